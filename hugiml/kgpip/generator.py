"""Sample graphs from the network, and measure their likelihood under it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hugiml.kgpip.graphs import READER, ROOT, Graph
from hugiml.kgpip.network import States, Weights, log_probabilities


@dataclass(frozen=True)
class Grammar:
    """Which graphs can be written, and the actions that write them."""

    vocabulary: tuple[str, ...]
    most_nodes: int

    @property
    def stop(self) -> int:
        return 2 * self.most_nodes + len(self.vocabulary)

    def start(self, count: int) -> States:
        labels = np.zeros((count, self.most_nodes), np.int32)
        labels[:, : len(ROOT)] = len(self.vocabulary) + np.arange(len(ROOT))
        edges = np.zeros((count, self.most_nodes, self.most_nodes), bool)
        edges[:, 0, READER] = True
        return States(labels, edges, np.full(count, len(ROOT), np.int32))

    def apply(self, states: States, actions: np.ndarray) -> States:
        """One action other than `stop` on each graph."""
        labels, edges, size = (part.copy() for part in states)
        kind, other = np.divmod(actions, self.most_nodes)
        into, out_of, added = kind == 0, kind == 1, kind > 1
        edges[into, other[into], size[into] - 1] = True
        edges[out_of, size[out_of] - 1, other[out_of]] = True
        labels[added, size[added]] = actions[added] - 2 * self.most_nodes
        return States(labels, edges, size + added)

    def actions(self, graph: Graph) -> list[int]:
        actions = []
        for node in range(len(ROOT), len(graph.labels)):
            actions.append(2 * self.most_nodes + self.vocabulary.index(graph.labels[node]))
            actions += [other for other in range(node) if (other, node) in graph.edges]
            actions += [self.most_nodes + o for o in range(node) if (node, o) in graph.edges]
        return [*actions, self.stop]

    def replay(self, graphs: Sequence[Graph]) -> tuple[States, np.ndarray, np.ndarray]:
        """Every state on the way to the graphs, the action taken there, and its graph's number."""
        scripts = [self.actions(graph) for graph in graphs]
        states, owners = self.start(len(graphs)), np.arange(len(graphs))
        steps = []
        for turn in range(max(map(len, scripts))):
            actions = np.array([scripts[owner][turn] for owner in owners])
            steps.append((*states, actions, owners))
            going = actions != self.stop
            states, owners = self.apply(states.take(going), actions[going]), owners[going]
        *parts, actions, owners = map(np.concatenate, zip(*steps, strict=True))
        return States(*parts), actions, owners

    def graphs(self, states: States) -> list[Graph]:
        names = (*self.vocabulary, *ROOT)
        return [
            Graph(
                tuple(names[label] for label in labels[:size]),
                frozenset((a, b) for a, b in np.argwhere(edges).tolist()),
            )
            for labels, edges, size in zip(*states, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Generator:
    grammar: Grammar
    weights: Weights

    def policy(self, states: States, condition: np.ndarray) -> np.ndarray:
        """The log-probability of each action in each state."""
        first, merged = states.distinct()
        conditions = condition[None].astype(np.float32)
        return log_probabilities(self.weights, states.take(first), conditions)[merged]

    def log_likelihoods(self, graphs: Sequence[Graph], condition: np.ndarray) -> np.ndarray:
        states, actions, owners = self.grammar.replay(graphs)
        chosen = self.policy(states, condition)[np.arange(len(actions)), actions]
        return np.bincount(owners, chosen)

    def sample(self, count: int, condition: np.ndarray, rng: np.random.Generator) -> list[Graph]:
        """Grow the graphs side by side. They come back in the order in which they finish."""
        states, finished = self.grammar.start(count), []
        while len(states.size):
            policy = self.policy(states, condition)
            actions = (policy + rng.gumbel(size=policy.shape)).argmax(axis=1)
            going = actions != self.grammar.stop
            finished += self.grammar.graphs(states.take(~going))
            states = self.grammar.apply(states.take(going), actions[going])
        return finished
