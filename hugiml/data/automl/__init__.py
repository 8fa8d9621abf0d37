"""The datasets of the AutoML protocol: 121 public ones, and a few that need no network."""

from hugiml.data.automl import catalogue, quick

PANELS: dict[str, tuple[str, ...]] = {"quick": tuple(quick.TASKS), "full": tuple(catalogue.ENTRIES)}
