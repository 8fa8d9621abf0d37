"""A nested cross-validation in words, written from what the run recorded."""

from collections import defaultdict
from collections.abc import Iterator

from hugiml import words
from hugiml.results.records import CaseRecord, ModelRecord, Run

_DEFAULT_PREPROCESSING = (
    "the default, which fills in missing cells by the median or the most frequent level, one-hot "
    "encodes categories, and turns any free text into numbers"
)


def protocol_paragraphs(run: Run) -> Iterator[str]:
    yield (
        "Each model was evaluated by nested cross-validation. In each outer fold, the candidate "
        "with the best mean score on the inner folds was refitted on the training "
        "part and scored once on the test part. Preprocessing was fitted on training rows only. "
        "A dataset's score is the mean over its outer folds."
    )
    settings = {
        name: value for name, value in vars(run.settings).items() if value not in (None, {})
    }
    if run.datasets and all(d.split_kind == "given" for d in run.datasets.values()):
        settings = {k: v for k, v in settings.items() if k not in ("outer_folds", "repeats")}
    if settings:
        yield f"Settings: {words.assignments(settings)}."


def model_paragraphs(run: Run) -> Iterator[str]:
    """One for each model, or one for each form that it took on the run's kinds of task."""
    for label, forms in run.models.items():
        tasks_by_text = defaultdict(list)
        for task, record in forms.items():
            names = {name for name, d in run.datasets.items() if task in ("", d.task)}
            cases = [case for case in run.cases if case.model == label and case.dataset in names]
            tasks_by_text[_form(record, cases)].append(task)
        for text, tasks in tasks_by_text.items():
            where = f" on {words.listing(tasks)} tasks" if len(tasks_by_text) > 1 else ""
            yield f"{label}{where}: {text}"


def fold_columns(case: CaseRecord) -> dict[str, list[str]]:
    return {
        "chosen parameters": [words.assignments(fold.parameters) for fold in case.folds],
        "score": [words.score(fold.score) for fold in case.folds],
        "inner score": [words.score(fold.inner_score) for fold in case.folds],
    }


def _form(record: ModelRecord, cases: list[CaseRecord]) -> str:
    parts = [f"{words.clipped(record.estimator)}."]
    if any(record.grid):
        sizes = [case.candidates for case in cases if case.candidates]
        lead = f"{words.count(max(sizes), 'candidate')} from" if sizes else "Grid:"
        grids = "; or ".join(words.assignments(grid) or "the defaults" for grid in record.grid)
        parts.append(f"{lead} {grids}.")
    if record.fitting:
        parts.append(record.fitting)
    searches = {name for case in cases for fold in case.folds for name in fold.search.split(", ")}
    if shortcuts := sorted(searches - {"", "none", "general", "race"}):
        parts.append(
            "Its candidates shared work, which changes no score but shortens the tuning "
            f"({words.listing(shortcuts)})."
        )
    preprocessing = words.clipped(record.preprocessing).rstrip(".")
    if preprocessing == "ImputeAndEncode()":
        preprocessing = _DEFAULT_PREPROCESSING
    parts.append(f"Preprocessing: {preprocessing}." if preprocessing else "It gets the raw table.")
    if record.libraries:
        parts.append(f"Libraries: {words.versions(record.libraries)}.")
    return " ".join(parts)
