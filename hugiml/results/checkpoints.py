"""Finished work, one small file each, from which a run resumes."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from hugiml.atomic import private_folder, replacing
from hugiml.errors import InputError
from hugiml.json_data import Json
from hugiml.results.records import FORMAT_VERSION, FoldRecord

FOLDER = "checkpoints"

Timing = dict  # the fields of a `CaseRecord` that say how long it took, and where


def digest(value: Json) -> str:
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
        self._timings: dict[str, Timing] = {}
        self._seen: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        self._damaged: set[str] = set()
        for path in self._folder.glob("*-*.json"):
            if entry := _read(path):
                self._remember(entry)
            elif not path.stem.endswith("timing"):
                self._damaged.add(path.stem.partition("-")[0])

    def folds(self, case: CaseIdentity) -> dict[int, FoldRecord]:
        return dict(self._folds.get(case.key, {}))

    def knows(self, case: CaseIdentity) -> bool:
        """Whether any fold of the case was ever stored here, whole or not."""
        return case.key in self._folds or case.key in self._damaged

    def discard(self, case: CaseIdentity) -> None:
        """For work that has proved stale, which must not mix with the work that replaces it."""
        for path in self._folder.glob(f"{case.key}-*.json"):
            path.unlink()

    def timing(self, case: CaseIdentity) -> Timing:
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

    def add_timing(self, case: CaseIdentity, timing: Timing) -> None:
        _write(self._folder / f"{case.key}-timing.json", case=vars(case), timing=timing)

    def _remember(self, entry: dict) -> None:
        case = CaseIdentity(**entry["case"])
        if "fold" in entry:
            self._folds[case.key][entry["fold"]["fold"]] = FoldRecord(**entry["fold"])
            if entry["format_version"] == FORMAT_VERSION:  # older digests all differ from ours
                self._seen[case.dataset, case.model].append(case.parts)
        else:
            self._timings[case.key] = entry["timing"]


def recall(run_folder: Path, name: str) -> dict:
    """A choice that a resumed run repeats, such as its options or its worker allocations."""
    return _read(run_folder / FOLDER / f"{name}.json").get("values", {})


def remember(run_folder: Path, name: str, values: dict) -> None:
    _write(run_folder / FOLDER / f"{name}.json", values=values)


def _write(path: Path, **entry: Json) -> None:
    private_folder(path.parent)
    with replacing(path, synced=False) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, **entry}).encode())


def _read(path: Path) -> dict:
    try:
        entry = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(entry, dict) or "format_version" not in entry:
        return {}
    if (version := entry["format_version"]) not in (1, FORMAT_VERSION):
        raise InputError(f"{path} has format {version}: upgrade hugiml-bench")
    return entry
