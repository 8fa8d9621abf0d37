"""The 100 binary tasks on which S. Krishnamoorthy published the HUGIML results."""

import numpy as np
import pandas as pd

from hugiml.data import columns
from hugiml.data.dataset import Dataset
from hugiml.data.panel import boolean, real, synthetic

_TASKS = real.TASKS | synthetic.TASKS | boolean.TASKS

PANELS: dict[str, tuple[str, ...]] = {
    # Chosen for variety and low cost, not by any model's score.
    "quick": (
        "SpectorGrade",
        "HeartTransplantCensorStatus",
        "IrisVersicolor",
        "Grunfeld_HighInvest",
        "BreastCancerOriginal",
        "ANES96_Vote",
        "SynthMoonsNonlinear",
        "SynthOrdinalCategorical",
        "SynthCategoricalRules",
        "SynthHighCardinalityCategorical",
        "SynthMissingNotAtRandom",
        "mux_2addr_4data",
    ),
    "full": tuple(_TASKS),
    "real": tuple(real.TASKS),
    "synthetic": (*synthetic.TASKS, *boolean.TASKS),
}


def build(name: str) -> Dataset:
    features, label = _TASKS[name]()
    table = features.reset_index(drop=True)
    X = pd.DataFrame({str(k): columns.plain(c) for k, c in table.items() if c.nunique() > 1})
    y = pd.Series(np.asarray(label, "int64"), name="target")
    # The tasks are used as published: with every column, and with folds that ignore copies.
    return Dataset(
        name,
        X,
        y,
        "binary",
        scope="real" if name in real.TASKS else "synthetic",
        keep=tuple(X),
        duplicates="ignore",
        rounded_fingerprint=True,
    )
