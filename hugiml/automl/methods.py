"""An AutoML run in words, written from what it recorded."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hugiml import words
from hugiml.automl import budgets
from hugiml.results import pipelines
from hugiml.results.cases import values_of
from hugiml.results.labels import system_of
from hugiml.results.records import CaseRecord, Run

_DEFAULT_METRICS = {
    "macro_f1": (
        "Macro F1 is the unweighted mean of the F1 of each label that occurs in the test part or "
        "in the predictions."
    ),
    "r2": "R² is not clipped.",
}
_WAITING_SHARE = 0.1


def conditions(run: Run) -> str:
    """What every system was given."""
    labels = [_with_unit(label) for label in run.settings.budgets]
    # A table's own splits may set another number of runs than the settings do.
    counts = sorted({len(case.folds) for case in run.cases if case.status == "ok"})
    runs = " or ".join(map(str, counts or values_of(run, "runs")))
    cores = " or ".join(map(str, values_of(run, "cores")))
    sizes = dict.fromkeys(words.amount(size / 2**30) for size in values_of(run, "memory_bytes"))
    memory = f"{' or '.join(sizes)} GiB of memory" if sizes else "no memory limit"
    return (
        f"{'Budgets' if len(labels) > 1 else 'Budget'} {words.listing(labels)}; "
        f"{runs} {'run' if runs == '1' else 'runs'} per case, each with "
        f"{cores} {'core' if cores == '1' else 'cores'} and {memory}.{_load_warning(run)}"
    )


def protocol_paragraphs(run: Run) -> Iterator[str]:
    seeds = " or ".join(f"{seed} + r" for seed in values_of(run, "seed"))
    yield (
        "Each system chose and fitted a pipeline on a training part within a time budget, and was "
        f"scored on the test part. {conditions(run)} Run r, counted from 0, has the seed "
        f"{seeds}, for the system and for the split, which all systems share: scikit-learn's "
        "train_test_split with 25% of the rows for testing, not stratified, unless a dataset has "
        "splits of its own, or groups or times to keep apart. A dataset's score is the mean over "
        "its runs."
    )
    limits = "; ".join(
        f"{seconds + budgets.grace_seconds(seconds):g} s and "
        f"{budgets.prediction_seconds(seconds) + budgets.grace_seconds(seconds):g} s "
        f"under {_with_unit(label)}"
        for label, seconds in run.settings.budgets.items()
    )
    least = f"{budgets.LEAST_SECONDS:g} s"
    yield (
        "The clock ran from the start of loading the data to the fitted pipeline. A run was "
        f"killed, as a timeout, at the budget plus a grace of {budgets.GRACE_SHARE:.0%} or "
        f"{least}, whichever is longer. Prediction had its own limit of "
        f"{budgets.PREDICTION_SHARE:.0%} of the budget, at least {least}, plus the same grace. "
        f"With the grace, the two limits were {limits}."
    )
    used = {case.metric for case in run.cases}
    if explained := [text for metric, text in _DEFAULT_METRICS.items() if metric in used]:
        yield " ".join(explained)


def system_paragraphs(run: Run) -> Iterator[str]:
    """Each system once, unless it was not the same under every budget."""
    labels: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for label, forms in run.models.items():
        for record in forms.values():
            what, form = (
                words.clipped(t).rstrip(".") for t in (record.estimator, record.preprocessing)
            )
            parts = [f"{what}.", f"Input: {form}." if form else "It gets the raw table."]
            if record.libraries:
                parts.append(f"Libraries: {words.versions(record.libraries)}.")
            labels[system_of(run, label), " ".join(parts)][label] = None
    n_forms = Counter(system for system, _ in labels)
    for (system, text), names in labels.items():
        yield f"{system if n_forms[system] == 1 else words.listing(names)}: {text}"


def fold_columns(case: CaseRecord) -> dict[str, list[str]]:
    return {
        "learner": [pipelines.learner(run.pipeline) for run in case.folds],
        "score": [words.score(run.score) for run in case.folds],
    }


def _with_unit(budget: str) -> str:
    return f"{budget} s" if budget[-1].isdigit() else budget


def _load_warning(run: Run) -> str:
    starved = sum(
        (case.waiting_seconds or 0)
        > max(_WAITING_SHARE * (case.case_seconds or 0) * (case.workers or 1), 1)
        for case in run.cases
    )
    if not starved:
        return ""
    return (
        f" The machine was busy: {words.count(starved, 'case')} waited for a core over "
        f"{_WAITING_SHARE:.0%} of the time, which can lower scores."
    )
