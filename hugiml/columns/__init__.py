"""The one rule for a column's kind and a target's task, shared by readers and estimators."""

from hugiml.columns.frames import as_frame, as_series
from hugiml.columns.kinds import LEVELLED, NUMERIC, Kind, kind_of, stored_kind, text_columns
from hugiml.columns.levels import MISSING, UNSEEN, levels_of
from hugiml.columns.schema import Column, Schema
from hugiml.columns.target import TASKS, Target, check_task, read_target

__all__ = [
    "LEVELLED",
    "MISSING",
    "NUMERIC",
    "TASKS",
    "UNSEEN",
    "Column",
    "Kind",
    "Schema",
    "Target",
    "as_frame",
    "as_series",
    "check_task",
    "kind_of",
    "levels_of",
    "read_target",
    "stored_kind",
    "text_columns",
]
