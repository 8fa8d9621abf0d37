"""Train KGpip's generators, so that for every known table one of them has never seen it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hugiml.kgpip.graphs import Graph, chain
from hugiml.kgpip.knowledge import CONDITIONS, GRAMMAR, Knowledge, KnownTable
from hugiml.kgpip.neighbourhood import Neighbourhood
from hugiml.kgpip_training.gathering import Corpus
from hugiml.kgpip_training.likelihood import Example, fit_generator

_GROUPS = 6
_STEPS = 500
_NOISE = 1.5
_UNSCORED_SHARE = 0.25  # of the tables' weight, since what people write need not score well


def learn(corpus: Corpus, seed: int) -> Knowledge:
    generators = []
    for unseen in _groups(corpus.tables):
        seen = [table for table in corpus.tables if table.family not in unseen]
        if examples := _examples(seen, corpus.graphs):
            generators.append((unseen, fit_generator(GRAMMAR, examples, _STEPS, seed, _NOISE)))
    return Knowledge(corpus.tables, generators, corpus.unscored, corpus.sources)


def _groups(tables: Sequence[KnownTable]) -> list[frozenset[int]]:
    """The families that each generator goes without. A small corpus cannot spare any from all."""
    families = sorted({table.family for table in tables})
    return list(dict.fromkeys(frozenset(families[n::_GROUPS]) for n in range(_GROUPS)))


def _examples(tables: Sequence[KnownTable], unscored: Counter[Graph]) -> list[Example]:
    """A table's neighbours exclude its own family, as they will for a new table."""
    examples = []
    for table in tables:
        others = [other for other in tables if other.family != table.family]
        share = 1 / (len(tables) - len(others))
        graphs = {chain(skeleton): share * merit for skeleton, merit in table.merits.items()}
        examples.append(Example(Neighbourhood(table.embedding, others).condition, graphs))
    if unscored:
        share = _UNSCORED_SHARE * max(len(tables), 1) / unscored.total()
        graphs = {graph: share * count for graph, count in unscored.items()}
        examples.append(Example(np.zeros(CONDITIONS), graphs))
    return examples
