"""Finished work, one small file each, from which a run resumes."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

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
        for path in self._folder.glob("*-*.json"):
            if entry := _read(path):
                self._remember(entry)

    def folds(self, case: CaseIdentity) -> dict[int, FoldRecord]:
        return dict(self._folds.get(case.key, {}))

    def timing(self, case: CaseIdentity) -> dict[str, Any]:
        return self._timings.get(case.key, {})

    def changes(self, case: CaseIdentity) -> list[str]:
        """What differs from the nearest stored case of the same names."""
        differences = (
            [part for part, value in case.parts.items() if earlier.get(part) != value]
            for earlier in self._seen.get((case.dataset, case.model), [])
        )
        return min(differences, key=len, default=[])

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
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
