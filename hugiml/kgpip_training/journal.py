"""The evaluations file: a line of JSON for each table, with the pipelines scored on it."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import NotRequired, TypedDict

from hugiml.errors import InputError
from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS
from hugiml.kgpip_training.evaluation import evaluate
from hugiml.kgpip_training.given_tables import GivenTables
from hugiml.kgpip_training.lines import numbered_lines
from hugiml.kgpip_training.outcomes import PipelineEvaluation

_OPENING = b'{"dataset": "'


class TableEvaluation(TypedDict):
    dataset: str
    fingerprint: NotRequired[str]
    pipelines: list[PipelineEvaluation]


def read_evaluations(path: Path) -> dict[str, TableEvaluation]:
    """By dataset. A later line replaces an earlier one."""
    entries = {}
    for number, line in numbered_lines(path):
        try:
            entry = json.loads(line)
            entries[str(entry["dataset"])] = entry
            for pipeline in entry["pipelines"]:
                _check(pipeline)
        except (ValueError, KeyError, TypeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"line {number} of {path} is not an evaluation: {cause}") from None
    return entries


def _check(pipeline: PipelineEvaluation) -> None:
    if pipeline["learner"] not in LEARNERS:
        raise ValueError(f"unknown learner {pipeline['learner']!r}")
    if unknown := set(pipeline["preprocessors"]) - set(PREPROCESSORS):
        raise ValueError(f"unknown preprocessor {unknown.pop()!r}")
    if not isinstance(pipeline["hyperparameters"], dict):
        raise ValueError("hyperparameters must be an object")
    loss, score = pipeline["loss"], pipeline["score"]
    if not {type(loss), type(score)} <= {int, float} or loss < 0 or score > 1:
        raise ValueError("a loss must be a number from 0 up, and a score a number up to 1")


def evaluate_tables(
    given: GivenTables, path: Path, seconds: float, seed: int, say: Callable[[str], None]
) -> bool:
    """Append the tables that the file lacks or that have changed. Returns whether all went well."""
    if not 0 < seconds < math.inf:
        raise InputError(f"--seconds must be a positive number, not {seconds}")
    if path.suffix.lower() == ".gz":
        raise InputError(f"cannot add to {path}; write a plain file, and compress it afterwards")
    done, well = _resume(path), True
    for name, load in given.loaders.items():
        try:
            dataset = load()
            if name in done and done[name].get("fingerprint") in (None, dataset.fingerprint):
                say(f"{name}: kept")
                continue
            pipelines = evaluate(dataset.X, dataset.y, dataset.task, seconds, seed)
        except (ValueError, OSError) as error:
            say(f"{name}: failed: {error}")
            well = False
            continue
        entry = {"dataset": name, "fingerprint": dataset.fingerprint, "pipelines": pipelines}
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")
        say(f"{name}: {len(pipelines)} pipelines")
    return well


def _resume(path: Path) -> dict[str, TableEvaluation]:
    """What is finished. A last line that an interruption cut short is taken away."""
    path.touch()
    content = path.read_bytes()
    tail = content.rpartition(b"\n")[2]
    if tail.startswith(_OPENING) and tail.count(b"{") > tail.count(b"}"):
        os.truncate(path, len(content) - len(tail))
        tail = b""
    done = read_evaluations(path)
    if tail:
        with path.open("ab") as file:
            file.write(b"\n")
    return done
