"""A term as text, in the data's own units. Every number is printed exactly."""

from collections.abc import Sequence
from math import inf, prod

import pandas as pd

from hugiml.classifier import terms
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import Factor, Term

MICROSECONDS_A_DAY = 86_400e6


def describe(term: Term, columns: Sequence[InputColumn]) -> str:
    rules = [condition_text(f, columns[f.column]) for f in term.factors if f.kind != terms.RAMP]
    ramps = [f for f in term.factors if f.kind == terms.RAMP]
    if term.form == terms.ODD:
        return f"an odd number of ({', '.join(rules)})"
    if term.form in (terms.AT_LEAST, terms.EXACTLY):
        return f"{terms.FORMS[term.form]} {term.constant:.0f} of ({', '.join(rules)})"
    if not ramps:
        return " and ".join(rules)
    parts = [_ramp(f, columns[f.column]) for f in ramps]
    if term.form == terms.PRODUCT:
        text = " * ".join(parts)
    else:
        scales = [_number(_scale(f, columns[f.column])) for f in ramps]
        joint = " + " if term.form == terms.SUM else " - "
        text = joint.join(f"{part} / {scale}" for part, scale in zip(parts, scales, strict=True))
        text = f"abs({text})" if term.form == terms.DISTANCE else text
    text += _minus(term.constant * printed_scale(term, columns))
    if len(ramps) == 1 and text.startswith("("):
        text = text[1:-1]
    return f"{text} if {' and '.join(rules)}" if rules else text


def printed_scale(term: Term, columns: Sequence[InputColumn]) -> float:
    """The value of the printed term, divided by the value that the model weighs."""
    if term.form != terms.PRODUCT:
        return 1.0
    return prod(_scale(f, columns[f.column]) for f in term.factors if f.kind == terms.RAMP)


def _scale(ramp: Factor, column: InputColumn) -> float:
    return ramp.scale / MICROSECONDS_A_DAY if column.is_time else ramp.scale


def condition_text(factor: Factor, column: InputColumn) -> str:
    name = _name(column)
    if factor.kind == terms.MISSING:
        return f"{name} is missing"
    if factor.kind != terms.RANGE:
        relation = "==" if factor.kind == terms.LEVEL else "!="
        return f"{name} {relation} {column.source.levels[int(factor.low)]!r}"
    if factor.high == inf:
        if factor.low == -inf:
            return f"{name} is present"
        return f"{name} >= {value_text(factor.low, column)}"
    below = f"{name} < {value_text(factor.high, column)}"
    return below if factor.low == -inf else f"{value_text(factor.low, column)} <= {below}"


def _ramp(ramp: Factor, column: InputColumn) -> str:
    text = _name(column)
    if not ramp.is_linear:
        text = f"clip({text}, {value_text(ramp.low, column)}, {value_text(ramp.high, column)})"
    if column.source.kind == "ordered":
        return f"steps({text} - {value_text(ramp.origin, column)})"
    if column.is_time:
        return f"days({text} - {value_text(ramp.origin, column)})"
    return f"({text}{_minus(ramp.origin)})" if ramp.origin else text


def _name(column: InputColumn) -> str:
    name = column.name if column.name.isidentifier() else f"`{column.name}`"
    return f"finite({name})" if column.had_infinity else name


def value_text(value: float, column: InputColumn) -> str:
    if column.source.kind == "number":
        return _number(value)
    if column.source.kind == "ordered":
        return _level(value, column)
    if column.source.kind == "duration":
        return f"'{pd.Timedelta(round(value), unit='us')}'"
    moment = pd.Timestamp(round(value), unit="us", tz="UTC" if column.source.zoned else None)
    return f"'{str(moment).removesuffix(' 00:00:00')}'"


def _level(rank: float, column: InputColumn) -> str:
    """An ordered level. The published method's origin is a mean, which lies between two."""
    return f"{column.source.levels[int(rank)]!r}{_minus(rank % 1)}"


def _minus(value: float) -> str:
    return f" {'-' if value > 0 else '+'} {_number(abs(value))}" if value else ""


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
