"""KGpip, with what it knows of the table at hand withheld."""

from hugiml.kgpip import KGpip


def kgpip(task: str, budget_seconds: float, seed: int) -> KGpip:
    return KGpip(task, time_budget=budget_seconds, random_state=seed)
