"""The CPU time of KGpip's own preprocessors beside scikit-learn's, to fit a fold and transform it.

    python benchmarks/speed/kgpip_steps.py

A search pays this for each fold and each refit, and a prediction pays `transform` for each of the
ensemble's dozens of fits.
"""

from collections.abc import Callable
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.impute import SimpleImputer

from hugiml.kgpip.pipelines import STEPS
from hugiml.kgpip.table import EncodedRows
from hugiml.kgpip.workers import lean

SHAPES = [(800, 20), (25_000, 20), (3000, 300)]  # rows, and columns of each kind
# The part of the rows that each works on, and scikit-learn's nearest equivalent.
RIVALS = {
    "impute": ("numbers", partial(SimpleImputer, strategy="median", add_indicator=True)),
    "standardise": ("numbers", preprocessing.StandardScaler),
    "quantile": (
        "numbers",
        partial(preprocessing.QuantileTransformer, n_quantiles=48, output_distribution="normal"),
    ),
    "spline": ("numbers", partial(preprocessing.SplineTransformer, 8, 1, knots="quantile")),
    "one-hot": (
        "codes",
        partial(preprocessing.OneHotEncoder, handle_unknown="ignore", sparse_output=False),
    ),
    "target-encode": ("codes", partial(preprocessing.TargetEncoder, target_type="continuous")),
}


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * min(repeat(call, timer=process_time, number=1, repeat=2))


def compared(name: str, count: int, width: int) -> dict[str, object]:
    random, (part, rival) = np.random.default_rng(0), RIVALS[name]
    numbers, y = random.standard_normal((count, width), np.float32), random.normal(size=count)
    if name == "impute":
        numbers[random.random(numbers.shape) < 0.05] = np.nan
    rows = EncodedRows(numbers, random.integers(6, size=(count, width), dtype=np.int32))
    if part == "codes":
        rows = EncodedRows(numbers[:, :0], rows.codes)
    ours, theirs, matrix = STEPS[name](), rival(), getattr(rows, part)
    own_fit = milliseconds(lambda: ours.fit_transform(rows, y))
    their_fit = milliseconds(lambda: theirs.fit_transform(matrix, y))
    own_row = milliseconds(lambda: ours.transform(rows[:1]))
    their_row = milliseconds(lambda: theirs.transform(matrix[:1]))
    return {
        "step": name,
        "shape": f"{count} × {width}",
        "our fit, ms": own_fit,
        "their fit, ms": their_fit,
        "fit ratio": their_fit / own_fit,
        "one-row ratio": their_row / own_row,
    }


if __name__ == "__main__":
    with lean():
        table = pd.DataFrame([compared(name, *shape) for name in RIVALS for shape in SHAPES])
    print(table.round(1).to_string(index=False))
