"""A term as text, in the data's own units. Every number is printed exactly."""

from collections.abc import Sequence
from math import inf, prod

import pandas as pd

from hugiml.classifier import terms
from hugiml.classifier.table import Column
from hugiml.classifier.terms import Factor, Term

MICROSECONDS_A_DAY = 86_400e6


def describe(term: Term, columns: Sequence[Column]) -> str:
    rules = [_condition(f, columns[f.column]) for f in term.factors if f.kind != terms.RAMP]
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


def printed_scale(term: Term, columns: Sequence[Column]) -> float:
    """The value of the printed term, divided by the value that the model weighs."""
    if term.form != terms.PRODUCT:
        return 1.0
    return prod(_scale(f, columns[f.column]) for f in term.factors if f.kind == terms.RAMP)


def _scale(ramp: Factor, column: Column) -> float:
    return ramp.scale if column.holds == "numbers" else ramp.scale / MICROSECONDS_A_DAY


def _condition(factor: Factor, column: Column) -> str:
    name = _name(column)
    if factor.kind == terms.MISSING:
        return f"{name} is missing"
    if factor.kind != terms.RANGE:
        relation = "==" if factor.kind == terms.LEVEL else "!="
        return f"{name} {relation} {column.levels[int(factor.low)]!r}"
    if factor.high == inf:
        if factor.low == -inf:
            return f"{name} is present"
        return f"{name} >= {_value(factor.low, column)}"
    below = f"{name} < {_value(factor.high, column)}"
    return below if factor.low == -inf else f"{_value(factor.low, column)} <= {below}"


def _ramp(ramp: Factor, column: Column) -> str:
    text = _name(column)
    if not ramp.is_linear:
        text = f"clip({text}, {_value(ramp.low, column)}, {_value(ramp.high, column)})"
    if column.holds != "numbers":
        return f"days({text} - {_value(ramp.origin, column)})"
    return f"({text}{_minus(ramp.origin)})" if ramp.origin else text


def _name(column: Column) -> str:
    name = column.name if column.name.isidentifier() else f"`{column.name}`"
    return f"finite({name})" if column.had_infinity else name


def _value(value: float, column: Column) -> str:
    if column.holds == "numbers":
        return _number(value)
    if column.holds == "durations":
        return f"'{pd.Timedelta(round(value), unit='us')}'"
    moment = pd.Timestamp(round(value), unit="us", tz="UTC" if column.zoned else None)
    return f"'{str(moment).removesuffix(' 00:00:00')}'"


def _minus(value: float) -> str:
    return f" {'-' if value > 0 else '+'} {_number(abs(value))}" if value else ""


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
