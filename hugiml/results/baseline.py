"""Make a run the baseline."""

from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from hugiml import words
from hugiml.errors import InputError
from hugiml.results import checkpoints, predictions
from hugiml.results.cases import by_key, failure_of, is_superseded, score_of
from hugiml.results.folders import LOCK, holds_run, require_empty
from hugiml.results.labels import relabelled
from hugiml.results.records import Run
from hugiml.results.store import DamagedRun, read_run, save_run

# What a run leaves beside its three files. It would go on describing the old baseline.
_OUTDATED_FILES = ("summary.json", "report.html", "gate.md")
_OUTDATED_FOLDERS = (checkpoints.FOLDER, predictions.FOLDER)


def accept_run(source: Path, folder: Path, drop_missing: bool = False) -> Run:
    """Write the run's three files, and none of its predictions, in place of the baseline's."""
    if source.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"the run is in {folder} itself: give the baseline a folder of its own")
    run = _as_baseline(read_run(source), source)
    if not holds_run(folder):
        require_empty(folder)
    else:
        _require_idle(folder)
        if old := _readable_run(folder):
            _require_no_later_work(old, run, source, folder)
            if not drop_missing:
                _require_every_case(old, run, source)
        _remove_outdated(folder)
    folder.mkdir(parents=True, exist_ok=True)
    save_run(run, folder)
    return run


def _as_baseline(run: Run, source: Path) -> Run:
    cases = [case for case in run.cases if not is_superseded(run, case)]
    if not run.complete or not cases:
        raise InputError(f"the run in {source} is incomplete, so it cannot be a baseline")
    if failed := [failure_of(case) for case in cases if score_of(case) is None]:
        first = failed[0]
        raise InputError(
            f"{words.count(len(failed), 'case')} failed in {source}, first {first.model} on "
            f"{first.dataset} ({first.cause}), so it cannot be a baseline"
        )
    return replace(run, cases=cases, baseline=None, folders=())


def _require_idle(folder: Path) -> None:
    if not (folder / LOCK).exists():
        return
    try:
        FileLock(folder / LOCK).acquire(timeout=0).lock.release()
    except Timeout:
        raise InputError(f"a run is using {folder}") from None


def _readable_run(folder: Path) -> Run | None:
    try:
        return read_run(folder)
    except DamagedRun:  # as after a merge conflict, which a fresh baseline is to settle
        return None


def _require_no_later_work(old: Run, run: Run, source: Path, folder: Path) -> None:
    """With the two folders swapped, the baseline would take the place of the new run."""
    if old.started > run.started and (folder / checkpoints.FOLDER / "options.json").exists():
        raise InputError(
            f"{folder} holds a whole run that is newer than {source}, and it would be lost. Name "
            "the run first and the baseline second, or give the baseline a new folder"
        )


def _require_every_case(old: Run, run: Run, source: Path) -> None:
    if list(old.settings.budgets.values()) == list(run.settings.budgets.values()):
        old = relabelled(old, run.settings.budgets)
    gated = {key for key, case in by_key(old).items() if not is_superseded(old, case)}
    if missing := sorted(gated - by_key(run).keys()):
        dataset, model = missing[0]
        raise InputError(
            f"{source} lacks {words.count(len(missing), 'case')} of the baseline, such as {model} "
            f"on {dataset}, which would no longer be gated. Run them too; --drop-missing is only "
            "for cases that you have retired"
        )


def _remove_outdated(folder: Path) -> None:
    for name in _OUTDATED_FILES:
        (folder / name).unlink(missing_ok=True)
    for name in _OUTDATED_FOLDERS:
        ours = (path for end in ("json", "parquet") for path in (folder / name).glob(f"*.{end}"))
        for path in ours:
            path.unlink()
