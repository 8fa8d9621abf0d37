"""A fitted model as plain data, for JSON."""

from math import isfinite
from typing import Any

import numpy as np

from hugiml.classifier.explain import Model
from hugiml.classifier.model import Removed, Weighted, WeightedSum
from hugiml.classifier.table import Column
from hugiml.classifier.terms import FORMS, KINDS, Factor, Term

FORMAT = "hugiml-classifier"
VERSION = 1


def encode(model: Model, names: list[Any] | None, params: dict[str, Any]) -> dict[str, Any]:
    params = {name: _plain(value) for name, value in params.items()}
    if isinstance(params["class_weight"], dict):  # JSON would turn its keys into text
        params["class_weight"] = [[_plain(k), float(v)] for k, v in params["class_weight"].items()]
    return {
        "format": FORMAT,
        "version": VERSION,
        "params": params,
        "classes": model.classes.tolist(),
        "names": names,
        "columns": [column._asdict() for column in model.columns],
        "sums": [
            {
                "intercept": fitted.intercept,
                "parts": [_encode_record(part, model) for part in fitted.parts],
                "removed": [_encode_record(removal, model) for removal in fitted.removed],
            }
            for fitted in model.sums
        ],
    }


def decode(data: Any) -> tuple[Model, list[Any] | None, dict[str, Any]]:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError("this JSON is not a HUGIMLClassifier export")
    if data.get("version") != VERSION:
        raise ValueError(f"the export has version {data.get('version')}; this reads {VERSION}")
    try:
        columns = [Column(**c | {"levels": tuple(c["levels"])}) for c in data["columns"]]
        sums = [
            WeightedSum(
                float(fitted["intercept"]),
                tuple(Weighted(**_decode_record(p, len(columns))) for p in fitted["parts"]),
                tuple(Removed(**_decode_record(r, len(columns))) for r in fitted["removed"]),
            )
            for fitted in data["sums"]
        ]
        classes, names, params = np.array(data["classes"]), data["names"], dict(data["params"])
        if len(sums) != (1 if len(classes) == 2 else len(classes)):
            raise ValueError(f"{len(sums)} sums for {len(classes)} classes")
        if isinstance(params["class_weight"], list):
            params["class_weight"] = dict(params["class_weight"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the export is damaged: {error!r}") from None
    names = names and [tuple(name) if isinstance(name, list) else name for name in names]
    return Model(classes, columns, sums), names, params


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _encode_record(record: Weighted | Removed, model: Model) -> dict[str, Any]:
    return {
        name: _encode_term(value, model) if isinstance(value, Term) else value
        for name, value in record._asdict().items()
    }


def _decode_record(record: dict[str, Any], width: int) -> dict[str, Any]:
    return {
        name: _decode_term(value, width) if isinstance(value, dict) else value
        for name, value in dict(record).items()
    }


def _encode_term(term: Term, model: Model) -> dict[str, Any]:
    # JSON has no infinity, so an open end is left out.
    factors = [
        {name: value for name, value in factor._asdict().items() if isfinite(value)}
        | {"kind": KINDS[factor.kind]}
        for factor in term.factors
    ]
    form = FORMS[term.form]
    return {"text": model.text(term), "form": form, "constant": term.constant, "factors": factors}


def _decode_term(term: dict[str, Any], width: int) -> Term:
    factors = tuple(Factor(**f | {"kind": KINDS.index(f["kind"])}) for f in term["factors"])
    # The kernel does not check its indices.
    if any(factor.column not in range(width) for factor in factors):
        raise ValueError("a term reads a column that the model does not have")
    return Term(factors, FORMS.index(term["form"]), float(term["constant"]))
