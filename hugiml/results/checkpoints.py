"""Finished work, one small file each, from which a run resumes."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from hugiml.errors import InputError
from hugiml.results.records import FORMAT_VERSION, FoldRecord
from hugiml.results.store import write_atomically

FOLDER = "checkpoints"


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class CaseIdentity:
    """A case's names, and a digest of each thing that can move its scores."""

    dataset: str
    model: str
    parts: dict[str, str]

    @property
    def key(self) -> str:
        return digest(vars(self))


class Checkpoints:
    """Reads what earlier sessions stored. A damaged file counts as work not done."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / FOLDER
        self._folds: dict[str, dict[int, FoldRecord]] = defaultdict(dict)
        self._timings: dict[str, dict[str, Any]] = {}
        self._seen: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        self._damaged: set[str] = set()
        for path in self._folder.glob("*-*.json"):
            if entry := _read(path):
                self._remember(entry)
            elif not path.stem.endswith("timing"):
                self._damaged.add(path.stem.partition("-")[0])

    def folds(self, case: CaseIdentity) -> dict[int, FoldRecord]:
        return dict(self._folds.get(case.key, {}))

    def timing(self, case: CaseIdentity) -> dict[str, Any]:
        return self._timings.get(case.key, {})

    def why_again(self, case: CaseIdentity) -> str:
        """Why work that was stored under the case's names cannot be used, if it cannot."""
        if case.key in self._damaged:
            return "a stored fold was damaged"
        differences = (
            [part for part, value in case.parts.items() if earlier.get(part) != value]
            for earlier in self._seen.get((case.dataset, case.model), [])
        )
        nearest = min(differences, key=len, default=[])
        return f"changed {', '.join(nearest)}" if nearest else ""

    def add_fold(self, case: CaseIdentity, fold: FoldRecord) -> None:
        _write(self._folder / f"{case.key}-{fold.fold}.json", case=vars(case), fold=asdict(fold))

    def add_timing(self, case: CaseIdentity, timing: dict[str, Any]) -> None:
        _write(self._folder / f"{case.key}-timing.json", case=vars(case), timing=timing)

    def _remember(self, entry: dict[str, Any]) -> None:
        case = CaseIdentity(**entry["case"])
        if "fold" in entry:
            self._folds[case.key][entry["fold"]["fold"]] = FoldRecord(**entry["fold"])
            self._seen[case.dataset, case.model].append(case.parts)
        else:
            self._timings[case.key] = entry["timing"]


def recall(run_folder: Path, name: str) -> dict[str, Any]:
    """A choice that a resumed run repeats, such as its options or its worker allocations."""
    return _read(run_folder / FOLDER / f"{name}.json").get("values", {})


def remember(run_folder: Path, name: str, values: dict[str, Any]) -> None:
    _write(run_folder / FOLDER / f"{name}.json", values=values)


def _write(path: Path, **entry: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **entry}))


def _read(path: Path) -> dict[str, Any]:
    try:
        entry = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(entry, dict) or "format_version" not in entry:
        return {}
    if (version := entry["format_version"]) != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}: upgrade hugiml-bench")
    return entry
