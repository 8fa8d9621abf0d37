"""The pipelines in a folder of Python scripts and notebooks. Nothing in it is run."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from hugiml.errors import InputError
from hugiml.kgpip.graphs import Graph, pipeline_into
from hugiml.kgpip.plain import Settings
from hugiml.kgpip.steps import LEARNERS
from hugiml.kgpip_training.flow import analyse

_MOST_BYTES = {".py": 2 * 10**6, ".ipynb": 200 * 10**6}  # a notebook holds its pictures
_TIMING = re.compile(r"^([ \t]*)%(?:time|timeit|prun)(?: +-\w+(?: \d+)?)* +", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?[%!?].*|[\w.]+\?+ *|pip install .*)$", re.MULTILINE)
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun)")


def read_scripts(path: Path, say: Callable[[str], None]) -> list[tuple[Graph, Settings]]:
    """Each pipeline, with its learner's hyperparameters. `say` hears of the files skipped."""
    if not path.exists():
        raise InputError(f"there is no {path}")
    found = []
    for file in _files(path):
        try:
            found += _pipelines(file)
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            say(f"skipped {file}: {error}")
    if not found:
        raise InputError(f"no script or notebook in {path} feeds data to a known learner")
    return found


def _files(path: Path) -> Iterator[Path]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        parts = file.relative_to(path).parts
        # Such as .ipynb_checkpoints, whose copies would count twice, and installed libraries.
        aside = any(part.startswith(".") or part == "site-packages" for part in parts)
        if file.suffix.lower() in _MOST_BYTES and file.is_file() and not aside:
            yield file


def _pipelines(file: Path) -> list[tuple[Graph, Settings]]:
    if file.stat().st_size > (limit := _MOST_BYTES[file.suffix.lower()]):
        raise ValueError(f"it is over {limit // 10**6} MB")
    content = file.read_bytes()
    graph, literals = analyse(
        _parse(content) if file.suffix.lower() == ".py" else _notebook(content)
    )
    learners = (node for node, label in enumerate(graph.labels) if label in LEARNERS)
    found = {
        (pipeline, repr(literals[node])): (pipeline, literals[node])
        for node in learners
        if (pipeline := pipeline_into(graph, node))
    }
    return list(found.values())


def _notebook(content: bytes) -> list[ast.stmt]:
    try:
        cells = json.loads(content)["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (LookupError, TypeError) as error:
        raise ValueError("it is not a notebook of format 4") from error
    if sum(map(len, sources)) > _MOST_BYTES[".py"]:
        raise ValueError("it is too long to follow")
    return [line for n, source in enumerate(sources, 1) for line in _cell(source, f"code cell {n}")]


def _cell(source: str, name: str) -> list[ast.stmt]:
    try:
        return _parse(source, name)  # a line of plain Python can start with % too
    except SyntaxError:
        if _OTHER_LANGUAGE.match(source):
            return []
        return _parse(_MAGIC.sub(r"\1pass", _TIMING.sub(r"\1", source)), name)


def _parse(source: str | bytes, name: str = "script") -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):  # of old escape sequences
        return ast.parse(source, name).body
