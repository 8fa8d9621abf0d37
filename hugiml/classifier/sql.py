"""A fitted model as one SELECT statement, in the SQL that SQLite and DuckDB share."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from math import inf

import numpy as np

from hugiml.classifier import terms
from hugiml.classifier.model import TermModel, WeightedSum
from hugiml.classifier.table import OTHER_LEVEL, InputColumn
from hugiml.classifier.terms import Factor, Term
from hugiml.errors import InputError

DIALECTS = ("sqlite", "duckdb")
MAX_CLASSES = 100  # finding the largest score takes a comparison for each two
GROUP = 50  # terms in a bracket: both databases limit the depth of an expression
# Keeps SQLite from copying a subquery's expressions into each place that uses them.
NO_FLATTENING = "LIMIT 9223372036854775807 OFFSET 0"


def select(
    model: TermModel,
    table: str | Sequence[str],
    keep: Iterable[str],
    dialect: str | None,
    offset: str | None,
) -> str:
    """The statement. It reads the columns as numbers, then adds up the sums, then links them."""
    if dialect not in (None, *DIALECTS):
        raise InputError(f"dialect must be one of {DIALECTS}, not {dialect!r}")
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"to_sql takes at most {MAX_CLASSES} classes, not {len(model.classes)}")
    if model.has_offset and offset is None:
        raise InputError("the model was fitted with an offset: name its column, as offset=...")
    if offset is not None and len(model.classes):
        raise InputError("only HUGIMLRegressor takes an offset")
    names = [keep] if isinstance(keep, str) else list(keep)
    outputs = {"prediction", *(f"p_{label}".lower() for label in model.classes.tolist())}
    if taken := [name for name in names if name.lower() in outputs]:
        raise InputError(f"keep would give the result two columns named {taken[0]!r}")
    kept = [f"k{position}" for position in range(len(names))]
    inputs = [f"{_cell(name)} AS {alias}" for name, alias in zip(names, kept, strict=True)]
    inputs += [f"{_input(model.columns[j], dialect)} AS x{j}" for j in sorted(model.used_columns)]
    inputs.append(f"{_number(0) if offset is None else _cell(offset)} AS base")
    scores = [f"base + {_sum(fitted)} AS s{k}" for k, fitted in enumerate(model.sums)]
    source = ".".join(map(_identifier, [table] if isinstance(table, str) else table))
    query = f"{_select(inputs)}\nFROM {source} AS t"
    layers = [scores, *_link(model)]
    for layer in layers[:-1]:
        query = f"{_select(kept + layer)}\nFROM ({query}\n{NO_FLATTENING}) AS q"
    passed = [f"{alias} AS {_identifier(name)}" for alias, name in zip(kept, names, strict=True)]
    return f"{_select(passed + layers[-1])}\nFROM ({query}\n{NO_FLATTENING}) AS q"


def _link(model: TermModel) -> list[list[str]]:
    """The nested select lists, innermost first, that turn the scores into the output."""
    if model.link in ("identity", "log"):
        return [[f"{'exp(s0)' if model.link == 'log' else 's0'} AS prediction"]]
    labels = [_literal(label) for label in model.classes.tolist()]
    headings = [_identifier(f"p_{label}") for label in model.classes.tolist()]
    if model.link == "logit":
        prediction = f"CASE WHEN s0 > 0 THEN {labels[1]} ELSE {labels[0]} END AS prediction"
        return [
            [prediction, f"{_expit('-s0')} AS {headings[0]}", f"{_expit('s0')} AS {headings[1]}"]
        ]
    scores = [f"s{k}" for k in range(len(labels))]
    best = [
        *scores,
        f"{_at_largest(scores, scores)} AS top",
        f"{_at_largest(scores, labels)} AS prediction",
    ]
    shares = [f"exp({s} - top)" if model.link == "softmax" else _expit(s) for s in scores]
    total = " + ".join(f"e{k}" for k in range(len(labels)))
    return [
        best,
        ["prediction", *(f"{share} AS e{k}" for k, share in enumerate(shares))],
        ["prediction", *(f"e{k} / ({total}) AS {heading}" for k, heading in enumerate(headings))],
    ]


def _expit(score: str) -> str:
    return f"CASE WHEN {score} > -700 THEN 1 / (1 + exp(-({score}))) ELSE exp(-700) END"


def _at_largest(scores: list[str], results: list[str]) -> str:
    """The result that goes with the first of the largest scores."""
    cases = [
        f"WHEN {' AND '.join(f'{score} >= {later}' for later in scores[k + 1 :])} THEN {results[k]}"
        for k, score in enumerate(scores[:-1])
    ]
    return f"CASE {' '.join(cases)} ELSE {results[-1]} END"


def _input(column: InputColumn, dialect: str | None) -> str:
    value = _converted(column, dialect)
    return value if column.stand_in is None else f"COALESCE({value}, {_number(column.stand_in)})"


def _converted(column: InputColumn, dialect: str | None) -> str:
    """The column as the model reads it: a number, a level's code, or NULL."""
    cell, source = _cell(column.name), column.source
    if column.is_time:
        return _microseconds(cell, column, dialect)
    if source.kind == "number":
        value, largest = f"CAST({cell} AS DOUBLE)", _number(sys.float_info.max)
        # SQLite imports a CSV file's empty cell or NA as text, which it would cast to 0.
        filled = f"({value} <> 0 OR {cell} = {value})"
        return f"CASE WHEN {filled} AND {value} BETWEEN -{largest} AND {largest} THEN {value} END"
    cases = [f"WHEN {test} THEN {code}" for test, code in _level_tests(cell, source.levels)]
    unseen = "NULL" if source.kind == "ordered" else int(OTHER_LEVEL)
    return f"CASE WHEN {cell} IS NULL THEN NULL {' '.join(cases)} ELSE {unseen} END"


def _level_tests(cell: str, levels: Sequence[object]) -> Iterator[tuple[str, int]]:
    """Conditions and codes. The first that holds gives the level that `predict` would find."""
    text = f"CAST({cell} AS TEXT)"  # so that the number 1 finds the level "1"
    words = {level: code for code, level in enumerate(levels) if isinstance(level, str)}
    for word, code in words.items():
        if word != word.strip():
            yield f"{text} = {_literal(word)}", code
    for bare, code in {word.strip(): code for word, code in words.items()}.items():
        yield f"trim({text}) = {_literal(bare)}", words.get(bare, code)
    for code, level in enumerate(levels):
        if not isinstance(level, str):
            yield f"{cell} = {_literal(level)}", code
    for code, level in enumerate(levels):
        if isinstance(level, float) and abs(level) <= float(np.finfo(np.float32).max):
            single = np.float32(level)  # a column of singles holds 0.1 as 0.10000000149
            if float(str(single)) == level != float(single):
                yield f"{cell} = {_number(float(single))}", code


def _microseconds(cell: str, column: InputColumn, dialect: str | None) -> str:
    if dialect is None:
        raise InputError(
            f"the model reads the {column.source.kind}s in {column.name!r},"
            f" so give a dialect: {DIALECTS}"
        )
    if dialect == "duckdb":
        if column.source.kind == "duration":
            return f"CAST(epoch_us({cell}) AS DOUBLE)"
        stamp = "TIMESTAMPTZ" if column.source.zoned else "TIMESTAMP"
        return f"CAST(epoch_us(CAST({cell} AS {stamp})) AS DOUBLE)"
    if column.source.kind == "duration":
        raise InputError(f"SQLite has no durations: fit the model with {column.name!r} as a number")
    # strftime keeps only milliseconds, and may round them up, so the fraction is cut out.
    fraction = (
        f"CASE WHEN substr({cell}, 20, 1) = '.' THEN CAST(substr({cell}, 20) AS DOUBLE) ELSE 0 END"
    )
    whole = f"substr({cell}, 1, 19) || ltrim(substr({cell}, 20), '.0123456789')"
    return f"strftime('%s', {whole}) * 1e6 + round({fraction} * 1e6)"


def _sum(fitted: WeightedSum) -> str:
    parts = [_number(fitted.intercept)]
    parts += [f"{_number(part.weight)} * {_term(part.term)}" for part in fitted.parts]
    groups = (
        "\n    + ".join(parts[start : start + GROUP]) for start in range(0, len(parts), GROUP)
    )
    return " + ".join(f"({group})" for group in groups)


def _term(term: Term) -> str:
    factors = [_factor(factor) for factor in term.factors]
    total = " + ".join(factors)
    if term.form in (terms.AT_LEAST, terms.EXACTLY):
        relation = ">=" if term.form == terms.AT_LEAST else "="
        return f"CASE WHEN {total} {relation} {term.constant:.0f} THEN 1 ELSE 0 END"
    if term.form == terms.ODD:
        return f"(({total}) % 2)"
    value = {terms.PRODUCT: " * ", terms.SUM: " + "}.get(term.form, " - ").join(factors)
    if term.form == terms.DISTANCE:
        value = f"abs({value})"
    if term.constant:
        value = f"{value} - {_number(term.constant)}"
    return value if term.is_rule else f"COALESCE({value}, 0)"


def _factor(factor: Factor) -> str:
    x = f"x{factor.column}"
    if factor.kind == terms.RAMP:
        ends = [("<", factor.low), (">", factor.high)]
        clips = [
            f"WHEN {x} {beyond} {_number(end)} THEN {_number(end)}"
            for beyond, end in ends
            if abs(end) < inf
        ]
        clipped = f"CASE {' '.join(clips)} ELSE {x} END" if clips else x
        return f"({clipped} - {_number(factor.origin)}) / {_number(factor.scale)}"
    if factor.kind == terms.MISSING:
        test = f"{x} IS NULL"
    elif factor.kind == terms.RANGE:
        ends = [(">=", factor.low), ("<", factor.high)]
        bounds = [f"{x} {within} {_number(end)}" for within, end in ends if abs(end) < inf]
        test = " AND ".join(bounds) or f"{x} IS NOT NULL"
    else:
        test = f"{x} = {factor.low:.0f}"
    holds, fails = (0, 1) if factor.kind == terms.NOT_LEVEL else (1, 0)
    return f"CASE WHEN {test} THEN {holds} ELSE {fails} END"


def _select(expressions: Sequence[str]) -> str:
    return "SELECT\n  " + ",\n  ".join(expressions)


def _cell(name: str) -> str:
    # Without the table's name, SQLite would take an unknown column for a string.
    return f"t.{_identifier(name)}"


def _identifier(name: str) -> str:
    return _quoted(name, '"')


def _literal(value: object) -> str:
    if isinstance(value, bool | int):
        return str(value).upper()
    return _number(value) if isinstance(value, float) else _quoted(str(value), "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, 2 * mark) + mark


def _number(value: float) -> str:
    """With an exponent, since DuckDB reads other literals as decimals of limited range."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"
