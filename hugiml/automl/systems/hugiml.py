"""HUGIML as it comes, without a search."""

from hugiml import classifier

classifier.warm_up()  # compilation counts with the imports


def hugiml(task: str, budget_seconds: float, seed: int) -> classifier.BaseHUGIML:
    if task == "regression":
        return classifier.HUGIMLRegressor()
    return classifier.HUGIMLClassifier()
