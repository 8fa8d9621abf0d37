"""KGpip, with what it knows of the table at hand withheld."""

from hugiml.kgpip import KGpip
from hugiml.metrics import Metric


def kgpip(
    task: str,
    budget_seconds: float,
    seed: int,
    metric: Metric | None = None,
    positive: object = None,
    cores: int = 1,
) -> KGpip:
    return KGpip(task, budget_seconds, seed, metric=metric, pos_label=positive, n_jobs=cores)
