"""Small tasks of every kind, from tables that ship with our dependencies or from a fixed seed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hugiml.data.dataset import Dataset
from hugiml.data.panel.real import statsmodels_table


def _affairs() -> pd.DataFrame:
    table = statsmodels_table("fair")
    jobs = {name: table[name].astype(int).astype(str) for name in ("occupation", "occupation_husb")}
    return table.assign(**jobs, target=table["affairs"] > 0).drop(columns="affairs")


def _party() -> pd.DataFrame:
    return statsmodels_table("anes96").rename(columns={"PID": "target"})


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    return load_diabetes(as_frame=True, scaled=False).frame


def _fertility() -> pd.DataFrame:
    table = statsmodels_table("fertility")
    return table.loc[:, "1960":"1985"].assign(target=table["2010"]).dropna(subset="target")


def _churn(rows: int = 2000) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    plan = rng.choice(["basic", "family", "business", "student"], rows, p=[0.4, 0.3, 0.2, 0.1])
    region, months = rng.integers(0, 30, rows), rng.integers(1, 72, rows)
    bill, rating = rng.uniform(10, 120, rows).round(2), rng.integers(1, 6, rows)
    odds = rng.normal(0, 0.8, 30)[region] + 2 * ((plan != "business") & (bill > 70))
    odds += 2 * (months < 12) - 0.7 * rating
    silent = rng.random(rows) < np.where(rating < 3, 0.5, 0.1)  # so the gaps tell something
    return pd.DataFrame(
        {
            "plan": np.where(rng.random(rows) < 0.05, None, plan),  # type: ignore[call-overload]
            "region": [f"region-{number}" for number in region],
            "months": months,
            "bill": bill,
            "rating": np.where(silent, np.nan, rating),
            "target": np.where(odds + rng.logistic(size=rows) > 0, "left", "stayed"),
        }
    )


_TOPICS = {
    "account": "password login email locked profile reset username verify",
    "billing": "invoice charge refund card price receipt payment discount",
    "delivery": "shipped courier late address tracking depot missing arrived",
    "product": "broken battery screen manual size colour warranty noise",
}
_FILLER = "hello please help my the order again today still thanks why when cannot need about new"


def _tickets(rows: int = 1500) -> pd.DataFrame:
    rng = np.random.default_rng(2)
    topics = rng.choice(list(_TOPICS), rows, p=[0.15, 0.3, 0.35, 0.2])
    any_word = " ".join([*_TOPICS.values(), _FILLER, _FILLER]).split()

    def message(topic: str) -> str:
        own = rng.choice(_TOPICS[topic].split(), rng.integers(1, 4))
        return " ".join(rng.permutation([*own, *rng.choice(any_word, rng.integers(4, 10))]))

    return pd.DataFrame(
        {
            "message": [message(topic) for topic in topics],
            "channel": rng.choice(["chat", "email", "phone"], rows),
            "days_since_order": rng.integers(0, np.where(topics == "delivery", 20, 60)),
            "target": topics,
        }
    )


def _rents(rows: int = 2000) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    district, area = rng.integers(0, 25, rows), rng.integers(20, 160, rows)
    floor, built = rng.integers(0, 9, rows), rng.integers(1900, 2025, rows)
    lift = rng.random(rows) < 0.5
    rate = rng.uniform(8, 18, 25)[district] + abs(built - 1965) / 12 + floor * (lift - 0.6)
    return pd.DataFrame(
        {
            "district": [f"district-{number}" for number in district],
            "area": area,
            "floor": floor,
            "lift": lift,
            "built": np.where(rng.random(rows) < 0.2, np.nan, built),
            "target": (area * (rate + rng.normal(0, 2.5, rows)) + 200).round(),
        }
    )


TASKS = {
    "affairs": (_affairs, "binary"),
    "party-identification": (_party, "multiclass"),
    "diabetes-progression": (_diabetes, "regression"),
    "fertility-2010": (_fertility, "regression"),
    "synthetic-churn": (_churn, "binary"),
    "synthetic-tickets": (_tickets, "multiclass"),
    "synthetic-rents": (_rents, "regression"),
}


def build(name: str) -> Dataset:
    table, task = TASKS[name]
    dataset = Dataset.from_frame(table(), "target", name, task=task, duplicates="ignore")
    scope = "synthetic" if name.startswith("synthetic") else "real"
    return replace(dataset, scope=scope, keep=tuple(dataset.X), rounded_fingerprint=True)
