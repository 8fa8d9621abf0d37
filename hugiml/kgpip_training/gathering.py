"""Bring evaluations, AutoML runs, scripts and graph files together as one corpus."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

from hugiml.errors import InputError
from hugiml.kgpip import graphs as pipeline_graphs
from hugiml.kgpip import provenance
from hugiml.kgpip.embedding import embed, excerpt
from hugiml.kgpip.graphs import Graph
from hugiml.kgpip.knowledge import KnownTable, Outcome
from hugiml.kgpip_training import outcomes
from hugiml.kgpip_training.given_tables import GivenTables
from hugiml.kgpip_training.graph_file import read_graphs
from hugiml.kgpip_training.journal import read_evaluations
from hugiml.kgpip_training.names import in_steps, usable_settings
from hugiml.kgpip_training.scripts import read_scripts
from hugiml.results.store import read_run


@dataclass
class Corpus:
    tables: list[KnownTable] = field(default_factory=list)
    graphs: Counter[Graph] = field(default_factory=Counter)  # with neither a table nor a score
    unscored: list[Outcome] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)


@dataclass
class _Scores:
    fingerprint: str | None = None
    best: float = -math.inf
    outcomes: list[Outcome] = field(default_factory=list)


def gather(
    given: GivenTables,
    evaluations: Sequence[Path] = (),
    runs: Sequence[Path] = (),
    scripts: Sequence[Path] = (),
    graphs: Sequence[Path] = (),
    say: Callable[[str], None] = print,
) -> Corpus:
    if not (evaluations or runs or scripts or graphs):
        raise InputError(
            "give something to learn from: --evaluations, --runs, --scripts or --graphs"
        )
    corpus = Corpus()
    scores: dict[str, _Scores] = defaultdict(_Scores)
    counts = [(path, _add_evaluations(path, scores), "evaluated") for path in evaluations]
    counts += [(path, _add_run(path, scores, say), "built by AutoML systems") for path in runs]
    counts += [(path, _add_scripts(path, corpus, say), "found in code") for path in scripts]
    counts += [(path, _add_graphs(path, corpus), "found in graphs") for path in graphs]
    for path, count, how in counts:
        if not count:
            raise InputError(f"{path} holds no pipeline with a learner that KGpip has")
        corpus.sources.append(f"{path.resolve().name}: {count:,} pipelines {how}")
    corpus.tables = _known_tables({n: s for n, s in sorted(scores.items()) if s.outcomes}, given)
    return corpus


def _add_evaluations(path: Path, scores: dict[str, _Scores]) -> int:
    count = 0
    for name, entry in read_evaluations(path).items():
        found = outcomes.of_evaluations(entry["pipelines"])
        scores[name].fingerprint = entry.get("fingerprint")
        scores[name].best = max([scores[name].best, *(p["score"] for p in entry["pipelines"])])
        scores[name].outcomes += found
        count += len(found)
    return count


def _add_run(folder: Path, scores: dict[str, _Scores], say: Callable[[str], None]) -> int:
    run, count = read_run(folder), 0
    if not run.settings.budgets:
        raise InputError(f"{folder} is not an AutoML run, so it records no pipelines")
    unknown: set[str] = set()
    for name, dataset in run.datasets.items():
        folds = [fold for case in run.cases if case.dataset == name for fold in case.folds]
        found = list(outcomes.of_folds(folds, scores[name].best, unknown))
        scores[name].fingerprint = dataset.fingerprint
        scores[name].outcomes += found
        count += len(found)
    if unknown:
        say(f"skipped learners that KGpip does not have: {', '.join(sorted(unknown))}")
    return count


def _add_scripts(path: Path, corpus: Corpus, say: Callable[[str], None]) -> int:
    found = read_scripts(path, say)
    for graph, literals in found:
        corpus.graphs[graph] += 1
        [skeleton] = pipeline_graphs.skeletons(graph)
        if settings := usable_settings(skeleton.learner, literals):
            corpus.unscored.append(Outcome(skeleton, settings))
    return len(found)


def _add_graphs(path: Path, corpus: Corpus) -> int:
    # The corpus of the authors has hundreds of copies of one script.
    distinct = dict.fromkeys(read_graphs(path))
    found = [one for _, graph in distinct for one in pipeline_graphs.pipelines(in_steps(graph))]
    corpus.graphs.update(found)
    return len(found)


def _known_tables(scores: dict[str, _Scores], given: GivenTables) -> list[KnownTable]:
    """Tables that would be recognised as one another form a family."""
    tables, excerpts = [], []
    for name, scored in scores.items():
        dataset = given.find(name, scored.fingerprint)
        X, y, task = dataset.X, dataset.y, dataset.task
        excerpts.append((sample := excerpt(X, y), X.shape[1]))
        signature = provenance.sign(X, y)
        embedding, best = embed(sample, X.shape, task), outcomes.best_of_each(scored.outcomes)
        source = given.sources.get(name, "")
        tables.append(KnownTable(name, source, task, 0, embedding, signature, best))
    if not tables:
        return []
    signatures = [table.signature for table in tables]
    alike = np.array([provenance.recognise(one, signatures, width) for one, width in excerpts])
    _, families = connected_components(alike, directed=False)
    return [replace(table, family=int(n)) for table, n in zip(tables, families, strict=True)]
