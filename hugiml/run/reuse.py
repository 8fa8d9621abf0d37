"""The folds that need not be fitted again: those of this run's earlier sessions, or of another."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hugiml.results.checkpoints import CaseIdentity, Checkpoints, Timing, digest
from hugiml.results.predictions import FoldResult, Predictions
from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, Run

_TIMING = ("case_seconds", "machine", "cpu_seconds", "waiting_seconds", "workers")


class Content(NamedTuple):
    """All that a case's scores follow from."""

    data_hash: str
    kinds_hash: str
    positive_class: str | None
    folds_hash: str
    recipe_hash: str
    probe_hash: str

    @classmethod
    def of(cls, table: DatasetRecord, case: CaseRecord) -> "Content":
        kinds, probe = digest(table.given_kinds), digest(table.metric_probe)
        return cls(
            case.data_hash, kinds, table.positive_class, case.folds_hash, case.recipe_hash, probe
        )


@dataclass(frozen=True)
class StoredCase:
    folds: dict[int, FoldRecord] = field(default_factory=dict)
    timing: Timing = field(default_factory=dict)
    why_again: str = ""  # why work that was stored under the case's names cannot be used
    checkpointed: bool = True
    is_borrowed: bool = False  # from another run than this one


class Archive:
    """Finds stored folds, and stores new ones. A case's folds all come from one place."""

    def __init__(
        self, folder: Path, earlier: Run | None, other: Run | None, keeps_timeouts: bool
    ) -> None:
        """An overrun budget is a result, since trying again would give a second chance."""
        self._folder, self._checkpoints = folder, Checkpoints(folder)
        self._kept = ("ok", "timeout") if keeps_timeouts else ("ok",)
        self._earlier, self._others = _by_content(earlier), _by_content(other)
        cases = (case for run in (other, earlier) if run for case in run.cases)
        self._named = {(case.dataset, case.model): case for case in cases}
        self._stale: set[str] = set()

    def find(self, identity: CaseIdentity, content: Content) -> StoredCase:
        checkpoints = self._checkpoints
        why = checkpoints.why_again(identity)
        if checkpoints.knows(identity):
            stored = checkpoints.folds(identity)
            whole = {number: fold for number, fold in stored.items() if self._is_whole(fold)}
            why = why if whole == stored else "stored predictions were missing or damaged"
            return StoredCase(whole, checkpoints.timing(identity), why)
        if case := self._earlier.get(content) or self._others.get(content):
            folds = {fold.fold: fold for fold in case.folds if fold.status in self._kept}
            timing = {name: getattr(case, name) for name in _TIMING}
            is_borrowed = content not in self._earlier
            return StoredCase(folds, timing, checkpointed=False, is_borrowed=is_borrowed)
        if not why and (case := self._named.get((identity.dataset, identity.model))):
            why = _difference(case, identity)
        return StoredCase(why_again=why)

    def add(self, identity: CaseIdentity, fold: FoldResult | FoldRecord) -> None:
        if isinstance(fold, FoldResult):
            fold.predictions.save(self._folder)  # first, so that no checkpoint lacks them
            fold = fold.record
        if fold.status in self._kept:
            if identity.key in self._stale:
                self._stale.remove(identity.key)
                self._checkpoints.discard(identity)
            self._checkpoints.add_fold(identity, fold)

    def add_timing(self, identity: CaseIdentity, timing: Timing) -> None:
        self._checkpoints.add_timing(identity, timing)

    def mark_stale(self, identity: CaseIdentity) -> None:
        """Its folds go when the first new one comes, so that a passing failure loses nothing."""
        self._stale.add(identity.key)

    def _is_whole(self, fold: FoldRecord) -> bool:
        return fold.status != "ok" or Predictions.load([self._folder], fold.predictions) is not None


def _by_content(run: Run | None) -> dict[Content, CaseRecord]:
    if run is None:
        return {}
    found = {}
    for case in run.cases:
        has_folds = any(fold.status in ("ok", "timeout") for fold in case.folds)
        if has_folds and case.dataset in run.datasets and not case.tuned_by:
            found[Content.of(run.datasets[case.dataset], case)] = case
    return found


def _difference(case: CaseRecord, identity: CaseIdentity) -> str:
    """Why a case of the same names cannot be used, as far as its row in results.csv tells."""
    if case.status != "ok":
        return "it had failed"
    if not case.code_hash:
        return "it was stored by an earlier release"
    stored = {
        "data": case.data_hash,
        "folds": case.folds_hash,
        "code": case.code_hash,
        "libraries": case.libraries_hash,
    }
    changed = [name for name, value in stored.items() if identity.parts[name] != value]
    return f"changed {', '.join(changed) or 'settings'}"
