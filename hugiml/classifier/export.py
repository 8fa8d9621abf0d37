"""A fitted model as plain data, for JSON. Format 1 is still read."""

from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from typing import TypeAlias, get_args

import numpy as np

from hugiml.classifier.marginals import Marginal
from hugiml.classifier.model import Evidence, Link, Removed, TermModel, Weighted, WeightedSum
from hugiml.classifier.table import InputColumn
from hugiml.classifier.terms import FORMS, KINDS, Factor, Term
from hugiml.columns import Column
from hugiml.errors import InputError

Record: TypeAlias = dict  # a JSON object

CLASSIFIER, REGRESSOR = "hugiml-classifier", "hugiml-regressor"
VERSION = 2
_KINDS_OF_FORMAT_1 = {
    "numbers": "number",
    "dates": "date",
    "durations": "duration",
    "levels": "category",
}
_BY_KEY = ("class_weight", "monotonic_cst")


def encode(model: TermModel, params: Mapping[str, object]) -> Record:
    return {
        "format": CLASSIFIER if len(model.classes) else REGRESSOR,
        "version": VERSION,
        "params": {name: _encode_param(value) for name, value in params.items()},
        "link": model.link,
        "has_offset": model.has_offset,
        "classes": model.classes.tolist(),
        "class_shares": list(model.class_shares),
        "columns": [
            asdict(column.source)
            | {
                "name": _plain(column.source.name),
                "had_infinity": column.had_infinity,
                "stand_in": column.stand_in,
            }
            for column in model.columns
        ],
        "sums": [
            {
                "intercept": fitted.intercept,
                "parts": [_encode_fields(part, model) for part in fitted.parts],
                "removed": [_encode_fields(removal, model) for removal in fitted.removed],
                "covariances": {j: matrix.tolist() for j, matrix in fitted.covariances.items()},
                "information": fitted.information,
            }
            for fitted in model.sums
        ],
        "marginals": {j: np.array(marginal).tolist() for j, marginal in model.marginals.items()},
    }


def decode(data: object, classifier: bool) -> tuple[TermModel, Record]:
    """The model, and the estimator's parameters."""
    if not isinstance(data, dict) or data.get("format") != (
        CLASSIFIER if classifier else REGRESSOR
    ):
        raise InputError(
            f"this JSON is not a HUGIML{'Classifier' if classifier else 'Regressor'} export"
        )
    if data.get("version") not in (1, VERSION):
        raise InputError(
            f"the export has version {data.get('version')}; this reads 1 and {VERSION}"
        )
    try:
        data = _upgraded(data) if data["version"] == 1 else data
        return _decode_model(data), {
            name: _decode_param(name, value) for name, value in data["params"].items()
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the export is damaged: {error!r}") from None


def _upgraded(data: Record) -> Record:
    """Format 1, whose classes each had a sum against the rest."""
    names = data["names"] or range(len(data["columns"]))
    columns = [
        {key: old[key] for key in ("levels", "zoned", "had_infinity")}
        | {"name": name, "kind": _KINDS_OF_FORMAT_1[old["holds"]]}
        for name, old in zip(names, data["columns"], strict=True)
    ]
    return data | {
        "link": "logit" if len(data["sums"]) == 1 else "normalised",
        "has_offset": False,
        "class_shares": [],
        "columns": columns,
        "sums": [fitted | {"covariances": {}, "information": 0} for fitted in data["sums"]],
        "marginals": {},
    }


def _decode_model(data: Record) -> TermModel:
    columns = [_decode_column(**column) for column in data["columns"]]
    sums = [
        WeightedSum(
            float(fitted["intercept"]),
            tuple(Weighted(**_decode_fields(part, len(columns))) for part in fitted["parts"]),
            tuple(
                Removed(**_decode_fields(removal, len(columns))) for removal in fitted["removed"]
            ),
            {int(j): np.array(matrix, float) for j, matrix in fitted["covariances"].items()},
            float(fitted["information"]),
        )
        for fitted in data["sums"]
    ]
    classes = np.array(data["classes"])
    if len(sums) != (1 if len(classes) <= 2 else len(classes)):
        raise ValueError(f"{len(sums)} sums for {len(classes)} classes")
    if data["link"] not in get_args(Link):
        raise ValueError(f"unknown link {data['link']!r}")
    marginals = {int(j): Marginal(*np.array(pair, float)) for j, pair in data["marginals"].items()}
    shares = tuple(data["class_shares"])
    return TermModel(data["link"], classes, shares, columns, sums, marginals, data["has_offset"])


def _decode_column(
    had_infinity: bool, stand_in: float | None = None, **fields: list
) -> InputColumn:
    hashable: Record = {key: _hashable(value) for key, value in fields.items()}
    return InputColumn(Column(**hashable), had_infinity, stand_in)


def _hashable(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _encode_param(value: object) -> object:
    if isinstance(value, Mapping):  # JSON would turn its keys into text
        return [[_plain(key), _plain(item)] for key, item in value.items()]
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else _plain(value)


def _decode_param(name: str, value: object) -> object:
    if (
        name in _BY_KEY
        and isinstance(value, list)
        and all(isinstance(pair, list) for pair in value)
    ):
        return {_hashable(key): item for key, item in value}
    return value


def _encode_fields(record: Weighted | Removed, model: TermModel) -> Record:
    return {
        name: _encode_term(value, model) if isinstance(value, Term) else value
        for name, value in record._asdict().items()
    }


def _decode_fields(record: Record, width: int) -> Record:
    fields = {
        name: _decode_term(value, width) if isinstance(value, dict) else value
        for name, value in record.items()
    }
    if record.get("evidence"):
        return fields | {"evidence": Evidence(*record["evidence"])}
    return fields


def _encode_term(term: Term, model: TermModel) -> Record:
    # JSON has no infinity, so an open end is left out.
    factors = [
        {name: value for name, value in factor._asdict().items() if isfinite(value)}
        | {"kind": KINDS[factor.kind]}
        for factor in term.factors
    ]
    form = FORMS[term.form]
    return {"text": model.text(term), "form": form, "constant": term.constant, "factors": factors}


def _decode_term(term: Record, width: int) -> Term:
    factors = tuple(Factor(**f | {"kind": KINDS.index(f["kind"])}) for f in term["factors"])
    # The kernel does not check its indices.
    if any(factor.column not in range(width) for factor in factors):
        raise ValueError("a term reads a column that the model does not have")
    return Term(factors, FORMS.index(term["form"]), float(term["constant"]))
