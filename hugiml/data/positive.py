"""Which class of a binary task is the positive one."""

import numpy as np
import pandas as pd

from hugiml.data import text
from hugiml.errors import InputError


def positive_place(y: pd.Series, wanted: object) -> int:
    """The place of the positive class among the sorted labels.

    Unless one is `wanted`, it is 1 or true where the labels are numbers or Booleans, and otherwise
    the rarer one. Of two that are equally common it is the later one, as in scikit-learn.
    """
    codes, labels = pd.factorize(y.to_numpy(), sort=True)
    names = [str(label) for label in labels]
    numbers = [_number(name) for name in names]
    if wanted is None:
        if 1 in numbers and None not in numbers:
            return numbers.index(1)
        sizes = np.bincount(codes)
        return int(np.flatnonzero(sizes == sizes.min())[-1])
    if (name := text.find(str(wanted), names)) is not None:
        return names.index(name)
    if (number := _number(str(wanted))) is not None and numbers.count(number) == 1:
        return numbers.index(number)
    raise InputError(
        f"the positive class {str(wanted)!r} is not a label of {y.name!r}, which holds"
        f" {' and '.join(map(repr, names))}"
    )


def _number(label: str) -> float | None:
    """What a label spells: ARFF files and command lines write numbers and Booleans as text."""
    try:
        return float({"true": "1", "false": "0"}.get(label.strip().lower(), label))
    except ValueError:
        return None
