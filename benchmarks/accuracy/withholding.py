"""How often is a known table missed in disguise, and an unrelated one taken for it?

    python benchmarks/accuracy/withholding.py TABLES

TABLES is the folder that benchmarks/kgpip/tables.py writes.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hugiml.data import Dataset
from hugiml.data.manifest import file_sources
from hugiml.kgpip.embedding import excerpt
from hugiml.kgpip.provenance import Signature, recognise, sign


def recognised(X: pd.DataFrame, y: pd.Series, known: list[Signature]) -> np.ndarray:
    return recognise(excerpt(X, y.loc[X.index]), known, X.shape[1])


def disguises(dataset: Dataset) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    X, y = dataset.X.sample(frac=0.75, random_state=0), dataset.y
    X = X.sample(frac=1, axis=1, random_state=0).set_axis(range(X.shape[1]), axis=1)
    numbers = y if dataset.task == "regression" else pd.Series(pd.factorize(y)[0], y.index)
    halves = numbers > numbers.median() if dataset.task == "regression" else numbers == 0
    yield "75% of the rows, columns renamed and shuffled", X, y
    yield "a tenth of the rows", X.head(len(y) // 10), y
    yield "half of the columns", X.iloc[:, : (X.shape[1] + 1) // 2], y
    yield "another target, the old one dropped", X.iloc[:, 1:], X[0]
    yield "a binarised target", X, halves
    yield "categories as integer codes", X.apply(coded), numbers
    yield "every number standardised", X.apply(standardised), standardised(y)
    yield "half of the columns, standardised", X.iloc[:, ::2].apply(standardised), y
    yield "the rows of one side of the target", X[halves.loc[X.index]], y


def standardised(column: pd.Series) -> pd.Series:
    return (column - column.mean()) / (column.std() or 1) if column.dtype.kind in "if" else column


def coded(column: pd.Series) -> pd.Series:
    return column.cat.codes.replace(-1, np.nan) if column.dtype == "category" else column


def main(datasets: list[Dataset]) -> None:
    known = [sign(dataset.X, dataset.y) for dataset in datasets]
    missed: dict[str, list[str]] = {"the whole, where a third was known": []}
    false = []
    for n, dataset in enumerate(datasets):
        for how, X, y in disguises(dataset):
            found = missed.setdefault(how, [])
            if not recognised(X, y, [known[n]])[0]:
                found.append(dataset.name)
        third = dataset.X.sample(frac=1 / 3, random_state=1)
        X = dataset.X.sample(frac=0.75, random_state=0)
        if not recognised(X, dataset.y, [sign(third, dataset.y.loc[third.index])])[0]:
            missed["the whole, where a third was known"].append(dataset.name)
        others = set(np.flatnonzero(recognised(X, dataset.y, known))) - {n}
        false += [f"{dataset.name} for {datasets[other].name}" for other in others]
    for how, names in missed.items():
        print(f"{how}: {len(names)} of {len(datasets)} missed", *names, sep="  ")
    print(f"{len(false)} of {len(known) * (len(known) - 1)} other pairs matched", *false, sep="; ")


if __name__ == "__main__":
    main([load() for load in file_sources(sys.argv[1]).values()])
