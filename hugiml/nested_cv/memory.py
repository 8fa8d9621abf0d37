"""Rough memory needs, known before any fit."""

from sklearn.pipeline import Pipeline

from hugiml.errors import InputError
from hugiml.nested_cv.planning import FoldPlan
from hugiml.nested_cv.preprocessing import ImputeAndEncode, encoded_width
from hugiml.nested_cv.recipe import ModelRecipe

_LIBRARY_BYTES = 300 * 2**20
_MATRIX_COPIES = 2  # ours and the learner's working copy


def peak_bytes(plan: FoldPlan) -> int:
    """What one worker needs: the table, its training part, and the encoded matrix."""
    table = int(plan.dataset.X.memory_usage().sum())
    return _LIBRARY_BYTES + 2 * table + _matrix_bytes(plan, sum(_widths(plan).values()))


def check(plan: FoldPlan, recipe: ModelRecipe, memory_bytes: int) -> None:
    """Refuse a dense one-hot matrix that a worker with `memory_bytes` cannot hold."""
    if recipe.model.native or not _encodes(recipe.preprocessing):
        return
    widths = _widths(plan)
    widest = max(widths, key=widths.__getitem__)
    needed = _matrix_bytes(plan, sum(widths.values()))
    if widths[widest] > 1 and needed > memory_bytes:
        raise InputError(
            f"{plan.dataset.name}: column {widest!r} gives {widths[widest]:,} features, and the "
            f"dense matrix needs about {needed / 1e9:,.1f} GB, and a worker has "
            f"{memory_bytes / 1e9:,.1f} GB. Drop the column, or override the `preprocessing` "
            "fixture with another encoding."
        )


def _encodes(transformer: object) -> bool:
    """Whether the raw table goes straight into our encoder."""
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    return isinstance(transformer, ImputeAndEncode)


def _widths(plan: FoldPlan) -> dict[str, int]:
    table = plan.dataset.X
    classes = 0 if plan.classes is None else len(plan.classes)
    categories = table.select_dtypes("category").items()
    return dict.fromkeys(table, 1) | {name: encoded_width(c, classes) for name, c in categories}


def _matrix_bytes(plan: FoldPlan, width: int) -> int:
    return _MATRIX_COPIES * len(plan.dataset.X) * width * 4
