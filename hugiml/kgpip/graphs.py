"""Pipeline graphs, whose nodes are library calls or steps and whose edges are data flow."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from hugiml.kgpip.steps import LEARNERS, PREPROCESSORS, Skeleton

ROOT = ("dataset", "read_csv")
READER = 1  # the node that data flows from


@dataclass(frozen=True)
class Graph:
    """Every graph opens with the nodes of ROOT, and the edge between them."""

    labels: tuple[str, ...]
    edges: frozenset[tuple[int, int]]


def rooted(labels: Iterable[str], edges: Iterable[tuple[int, int]]) -> Graph:
    """A graph from what follows the root. The first of `labels` is node 2."""
    return Graph((*ROOT, *labels), frozenset({(0, READER), *edges}))


def chain(skeleton: Skeleton) -> Graph:
    steps = (*skeleton.preprocessors, skeleton.learner)
    return rooted(steps, pairwise(range(READER, len(ROOT) + len(steps))))


def pipeline_into(graph: Graph, learner: int) -> Graph | None:
    """The preprocessors on the way from the data to one learner, or None if there is no way.

    Other nodes are bypassed, and repeats of a step are merged.
    """
    fed = _reached(graph.edges, READER)
    if learner not in fed:
        return None
    on_the_way = fed & _reached({(b, a) for a, b in graph.edges}, learner)
    found = {graph.labels[node] for node in on_the_way}
    steps = [*(step for step in PREPROCESSORS if step in found), graph.labels[learner]]
    place = {READER: READER, learner: READER + len(steps)}
    for node in on_the_way:
        if graph.labels[node] in PREPROCESSORS:
            place[node] = len(ROOT) + steps.index(graph.labels[node])
    inner = {(a, b) for a, b in graph.edges if b in on_the_way and a != learner}
    bypasses = {(a, b) for a, b in inner if a not in place}
    edges = {
        (place[source], place[target])
        for source in place
        for target in _reached(bypasses | {edge for edge in inner if edge[0] == source}, source)
        if target in place and place[source] != place[target]
    }
    return rooted(steps, edges)


def pipelines(graph: Graph) -> list[Graph]:
    """One pipeline for each learner that the data reaches. A graph with none is invalid."""
    learners = (node for node, label in enumerate(graph.labels) if label in LEARNERS)
    return list(dict.fromkeys(filter(None, (pipeline_into(graph, node) for node in learners))))


def skeletons(graph: Graph) -> list[Skeleton]:
    steps = (pipeline.labels[len(ROOT) :] for pipeline in pipelines(graph))
    return list(dict.fromkeys(Skeleton(labels[:-1], labels[-1]) for labels in steps))


def _reached(edges: Iterable[tuple[int, int]], start: int) -> set[int]:
    following: dict[int, list[int]] = {}
    for source, target in edges:
        following.setdefault(source, []).append(target)
    reached, waiting = {start}, [start]
    while waiting:
        new = set(following.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
