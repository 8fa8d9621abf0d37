"""What KGpip has learnt, and its file: arrays and a JSON record in one .npz, with no pickles."""

import json
import math
import zlib
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from hugiml.atomic import replacing
from hugiml.errors import InputError
from hugiml.kgpip.embedding import FEATURES
from hugiml.kgpip.generator import Generator, Grammar
from hugiml.kgpip.network import weight_shapes
from hugiml.kgpip.plain import JsonObject, Settings
from hugiml.kgpip.provenance import Signature
from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS, Skeleton

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("knowledge.npz")

STEPS = (*PREPROCESSORS, *LEARNERS)
GRAMMAR = Grammar(STEPS, most_nodes=len(PREPROCESSORS) + 3)
CONDITIONS = len(STEPS) + len(FEATURES)

TOLERATED_REGRET = 0.05  # a pipeline this far behind the best counts 1/e as much

_MOST_BYTES = 10**9
_PLAIN_FIELDS = ("name", "source", "task", "family")
_OutcomeRecord = tuple[list[str], Settings, float]  # the steps, the hyperparameters, the regret


def merit(regret: float) -> float:
    return math.exp(-regret / TOLERATED_REGRET)


@dataclass(frozen=True)
class Outcome:
    """How a skeleton did on a table, at its best hyperparameters."""

    skeleton: Skeleton
    hyperparameters: Settings
    regret: float = 0.0  # from 0 for the table's best pipeline to 1


@dataclass(frozen=True, eq=False)
class KnownTable:
    name: str
    source: str
    task: str
    family: int  # shared by the tasks that come from one table
    embedding: np.ndarray
    signature: Signature
    outcomes: list[Outcome]

    @cached_property
    def merits(self) -> dict[Skeleton, float]:
        """They sum to 1. A learner gains nothing from having been tried in more skeletons."""
        raw = {o.skeleton: merit(o.regret) for o in self.outcomes}
        by_learner: dict[str, list[float]] = {}
        for skeleton, value in raw.items():
            by_learner.setdefault(skeleton.learner, []).append(value)
        total = sum(map(max, by_learner.values()))
        scale = {name: max(m) / sum(m) / total for name, m in by_learner.items()}
        return {skeleton: value * scale[skeleton.learner] for skeleton, value in raw.items()}

    @cached_property
    def step_merits(self) -> np.ndarray:
        """For each of STEPS, the merit of the skeletons that have it."""
        totals = dict.fromkeys(STEPS, 0.0)
        for skeleton, value in self.merits.items():
            for step in (*skeleton.preprocessors, skeleton.learner):
                totals[step] += value
        return np.array(list(totals.values()))


@dataclass(frozen=True, eq=False)
class Knowledge:
    tables: list[KnownTable]
    generators: list[tuple[frozenset[int], Generator]]  # each with the families it never saw
    unscored: list[Outcome] = field(default_factory=list)  # hyperparameters found in scripts
    sources: list[str] = field(default_factory=list)  # in words


def save(knowledge: Knowledge, path: Path) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "sources": knowledge.sources,
        "steps": STEPS,
        "features": list(FEATURES),
        "tables": [_table_record(table) for table in knowledge.tables],
        "generators": [{"unseen_families": sorted(unseen)} for unseen, _ in knowledge.generators],
        "unscored": [_outcome_record(outcome) for outcome in knowledge.unscored],
    }
    arrays: dict[str, np.ndarray] = {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)}
    for part in fields(Signature) if knowledge.tables else ():
        values = [getattr(table.signature, part.name) for table in knowledge.tables]
        arrays[part.name] = np.concatenate(values)
    for n, (_, generator) in enumerate(knowledge.generators):
        arrays |= {f"{n}.{name}": values for name, values in generator.weights.items()}
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load(path: str | Path | None = None) -> Knowledge:
    """The knowledge in a file, by default the one that ships."""
    if path is None:
        return _shipped()
    if not Path(path).is_file():
        raise InputError(f"there is no knowledge file {path}; `hugiml kgpip train` writes one")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"{path} unpacks to over {_MOST_BYTES / 1e9:g} GB")
        with np.load(path, allow_pickle=False) as arrays:
            return _read(dict(arrays), path)
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a knowledge file ({error})") from error


@cache
def _shipped() -> Knowledge:
    return load(SHIPPED)


def _read(arrays: dict[str, np.ndarray], path: str | Path) -> Knowledge:
    record = json.loads(arrays["record"].tobytes())
    if (version := record["format_version"]) != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}: upgrade hugiml-bench")
    if (record["steps"], record["features"]) != (list(STEPS), list(FEATURES)):
        raise InputError(f"{path} was trained with other steps or features: train it again")
    tables = [
        KnownTable(
            **{key: entry[key] for key in _PLAIN_FIELDS},
            embedding=np.array(entry["embedding"], float).reshape(len(FEATURES)),
            signature=signature,
            outcomes=[_outcome(outcome) for outcome in entry["outcomes"]],
        )
        for entry, signature in zip(
            record["tables"], _signatures(arrays, record["tables"]), strict=True
        )
    ]
    shapes = weight_shapes(len(STEPS), CONDITIONS)
    generators = []
    for n, entry in enumerate(record["generators"]):
        weights = {name: arrays[f"{n}.{name}"].reshape(shape) for name, shape in shapes.items()}
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise ValueError("a weight is not finite")
        generators.append((frozenset(entry["unseen_families"]), Generator(GRAMMAR, weights)))
    unscored = [_outcome(outcome) for outcome in record["unscored"]]
    return Knowledge(tables, generators, unscored, record["sources"])


def _signatures(arrays: dict[str, np.ndarray], tables: list[dict[str, int]]) -> list[Signature]:
    parts = []
    for part in fields(Signature) if tables else ():
        length = "row_hashes" if part.name == "row_hashes" else "columns"
        ends = np.cumsum([entry[length] for entry in tables])
        parts.append(np.split(arrays[part.name], ends[:-1]))
    return [Signature(*values) for values in zip(*parts, strict=True)]


def _table_record(table: KnownTable) -> JsonObject:
    return {
        **{key: getattr(table, key) for key in _PLAIN_FIELDS},
        "columns": len(table.signature.counts),
        "row_hashes": len(table.signature.row_hashes),
        "embedding": table.embedding.round(4).tolist(),
        "outcomes": [_outcome_record(outcome) for outcome in table.outcomes],
    }


def _outcome_record(outcome: Outcome) -> _OutcomeRecord:
    steps = [*outcome.skeleton.preprocessors, outcome.skeleton.learner]
    return steps, outcome.hyperparameters, round(outcome.regret, 5)


def _outcome(entry: _OutcomeRecord) -> Outcome:
    (*preprocessors, learner), hyperparameters, regret = entry
    if learner not in LEARNERS or not set(preprocessors) <= set(PREPROCESSORS):
        raise ValueError(f"unknown steps in {entry[0]}")
    return Outcome(Skeleton(tuple(preprocessors), learner), dict(hyperparameters), float(regret))
