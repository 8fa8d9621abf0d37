"""The folds that need not be fitted again: those of this run's earlier sessions, or of another."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hugiml.results.checkpoints import CaseIdentity, Checkpoints, Timing
from hugiml.results.predictions import FoldResult, Predictions
from hugiml.results.records import CaseRecord, FoldRecord, Run

_TIMING = ("case_seconds", "machine", "cpu_seconds", "waiting_seconds", "workers")

# The data, the positive class, the folds and the recipe: all that a case's scores follow from.
Content = tuple[str, str | None, str, str]


@dataclass(frozen=True)
class StoredCase:
    folds: dict[int, FoldRecord] = field(default_factory=dict)
    timing: Timing = field(default_factory=dict)
    why_again: str = ""  # why work that was stored under the case's names cannot be used
    checkpointed: bool = True


class Archive:
    """Finds stored folds, and stores new ones. A case's folds all come from one place."""

    def __init__(self, folder: Path, runs: Iterable[Run], keeps_timeouts: bool) -> None:
        """An overrun budget is a result, since trying again would give a second chance."""
        self._folder, self._checkpoints = folder, Checkpoints(folder)
        self._kept = ("ok", "timeout") if keeps_timeouts else ("ok",)
        self._cases: dict[Content, CaseRecord] = {}
        self._named: set[tuple[str, str]] = set()
        for run in runs:
            for case in run.cases:
                self._named.add((case.dataset, case.model))
                if case.dataset in run.datasets and case.folds and not case.tuned_by:
                    positive = run.datasets[case.dataset].positive_class
                    content = case.data_hash, positive, case.folds_hash, case.recipe_hash
                    self._cases.setdefault(content, case)

    def find(self, identity: CaseIdentity, content: Content) -> StoredCase:
        checkpoints = self._checkpoints
        why = checkpoints.why_again(identity)
        if checkpoints.knows(identity):
            stored = checkpoints.folds(identity)
            whole = {number: fold for number, fold in stored.items() if self._is_whole(fold)}
            why = why if whole == stored else "stored predictions were missing or damaged"
            return StoredCase(whole, checkpoints.timing(identity), why)
        if case := self._cases.get(content):
            folds = {fold.fold: fold for fold in case.folds if fold.status in self._kept}
            return StoredCase(folds, {n: getattr(case, n) for n in _TIMING}, checkpointed=False)
        if not why and (identity.dataset, identity.model) in self._named:
            why = "its data, settings, code or libraries have changed"
        return StoredCase(why_again=why)

    def add(self, identity: CaseIdentity, fold: FoldResult | FoldRecord) -> None:
        if isinstance(fold, FoldResult):
            fold.predictions.save(self._folder)  # first, so that no checkpoint lacks them
            fold = fold.record
        if fold.status in self._kept:
            self._checkpoints.add_fold(identity, fold)

    def add_timing(self, identity: CaseIdentity, timing: Timing) -> None:
        self._checkpoints.add_timing(identity, timing)

    def discard(self, identity: CaseIdentity) -> None:
        self._checkpoints.discard(identity)

    def _is_whole(self, fold: FoldRecord) -> bool:
        return fold.status != "ok" or Predictions.load([self._folder], fold.predictions) is not None
