"""Models, systems and datasets added here join the defaults of `pytest benchmarks/`."""


def pytest_hugiml_models():
    """For example: Model("knn", KNeighborsClassifier(), grid={"n_neighbors": [3, 9]})."""
    return []


def pytest_hugiml_systems():
    """For example: System("mine", lambda task, budget_seconds, seed: MyAutoML(budget_seconds))."""
    return []


def pytest_hugiml_datasets():
    """For example: Dataset.from_file("churn.csv", target="churned")."""
    return []
