"""Does the graph generator learn? Measured on the corpus of KGpip's authors.

    python benchmarks/accuracy/generator.py graph4code_large.txt.gz

The file is in https://github.com/CoDS-GCS/kgpip-public. Nothing trained here ships.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hugiml.kgpip import knowledge
from hugiml.kgpip.generator import Generator, Grammar
from hugiml.kgpip.graphs import ROOT, Graph, skeletons
from hugiml.kgpip.neighbourhood import Neighbourhood
from hugiml.kgpip.network import States, action_log_probabilities
from hugiml.kgpip_training.graph_file import read_graphs
from hugiml.kgpip_training.likelihood import Example, fit_generator
from hugiml.kgpip_training.names import in_steps

MOST_NODES = 15  # as in the paper
FOLDS = 3
SAMPLES = 1000
RARE = "rare"
NO_TABLE = np.zeros(1)  # the corpus comes without its datasets


@dataclass(frozen=True, eq=False)
class Frequencies(Generator):
    """Makes the network's decisions, under its rules, from how often each was taken."""

    bigram: bool = False  # whether a label's frequency depends on the label before it

    def situation(self, states: States) -> dict[str, np.ndarray]:
        rows, newest = np.arange(len(states.size)), states.size - 1
        slots, places = np.arange(2 * MOST_NODES), MOST_NODES
        edges = states.edges[rows, :, newest].sum(axis=1) + states.edges[rows, newest].sum(axis=1)
        return {
            "edges": edges.clip(max=3),
            "label": states.labels[rows, newest] * self.bigram,
            "reach": (newest[:, None] - slots % places).clip(0) + places * (slots // places),
        }

    def policy(self, states: States, condition: np.ndarray) -> np.ndarray:
        now = self.situation(states)
        return action_log_probabilities(
            states,
            add_edge=self.weights["add_edge"][now["edges"]],
            choose_node=self.weights["choose_node"][now["reach"]],
            add_node=self.weights["add_node"][now["label"]],
        )

    def counted(self, graphs: list[Graph]) -> "Frequencies":
        states, actions, _ = self.grammar.replay(graphs)
        now, slots, labels = self.situation(states), 2 * MOST_NODES, len(self.grammar.vocabulary)
        logits = (np.zeros((len(actions), width)) for width in (2, slots, labels + 1))
        free = np.exp(action_log_probabilities(states, *logits)[:, :slots]) > 0
        edge, asked = actions < slots, free.any(axis=1)
        add_edge, add_node = np.ones((4, 2)), np.zeros((labels + len(ROOT), labels + 1))
        np.add.at(add_edge, (now["edges"][asked], (~edge[asked]).astype(int)), 1)
        np.add.at(add_node, (now["label"][~edge], actions[~edge] - slots), 1)
        overall = add_node.sum(axis=0) + 1
        add_node += 10 * overall / overall.sum()
        chosen = np.bincount(now["reach"][edge, actions[edge]], minlength=slots)
        offered = np.bincount(now["reach"][edge][free[edge]], minlength=slots)
        counts = {"add_edge": add_edge, "add_node": add_node}
        counts["choose_node"] = (chosen + 0.1) / (offered + 1)
        return replace(self, weights={name: np.log(values) for name, values in counts.items()})


def split(corpus: list[tuple[str, Graph]], fold: int) -> tuple[list[Graph], list[Graph], Grammar]:
    """Distinct graphs, held out by dataset. A copy of a training graph is not held out."""
    names = np.random.default_rng(0).permutation(sorted({name for name, _ in corpus}))
    held = set(names[fold::FOLDS])
    uses = {(label, name) for name, g in corpus if name not in held for label in g.labels[2:]}
    common = {label for label, n in Counter(label for label, _ in uses).items() if n > 1}
    sides: dict[bool, dict[Graph, None]] = {False: {}, True: {}}
    for name, graph in corpus:
        labels = (label if label in common else RARE for label in graph.labels[len(ROOT) :])
        sides[name in held][Graph((*ROOT, *labels), graph.edges)] = None
    test = [graph for graph in sides[True] if graph not in sides[False]]
    return list(sides[False]), test, Grammar((*sorted(common), RARE), MOST_NODES)


def valid_share(graphs: list[Graph]) -> float:
    return float(np.mean([bool(skeletons(in_steps(graph))) for graph in graphs]))


def authors_corpus(path: Path, steps: int) -> None:
    whole = read_graphs(path)
    corpus = [(name, graph) for name, graph in whole if len(graph.labels) <= MOST_NODES]
    print(f"{len(corpus)} of {len(whole)} graphs have up to {MOST_NODES} nodes")
    rng = np.random.default_rng(0)
    losses: dict[str, list[float]] = {}
    sampled: dict[str, list[Graph]] = {}
    real = []
    for fold in range(FOLDS):
        train, test, grammar = split(corpus, fold)
        example = Example(NO_TABLE, dict.fromkeys(train, 1.0))
        real += train
        for name, model in {
            "label frequencies": Frequencies(grammar, {}).counted(train),
            "label bigrams": Frequencies(grammar, {}, bigram=True).counted(train),
            "network": fit_generator(grammar, [example], steps, seed=fold),
        }.items():
            losses.setdefault(name, []).extend(-model.log_likelihoods(test, NO_TABLE))
            sampled.setdefault(name, []).extend(model.sample(SAMPLES, NO_TABLE, rng))
    print(
        f"{len(losses['network'])} held-out graphs; {valid_share(real):.1%} of the rest are valid"
    )
    for name, values in losses.items():
        beaten = np.mean(np.less(losses["network"], values))
        print(
            f"{name:18} {np.mean(values):6.2f} nats a graph;",
            f"{valid_share(sampled[name]):.1%} of its samples are valid",
            "" if name == "network" else f"(the network is better on {beaten:.0%} of the graphs)",
        )


def shipped_generators() -> None:
    learnt, rng, valid = knowledge.load(), np.random.default_rng(0), []
    for unseen, generator in learnt.generators:
        for table in (table for table in learnt.tables if table.family in unseen):
            rest = [other for other in learnt.tables if other.family != table.family]
            graphs = generator.sample(50, Neighbourhood(table.embedding, rest).condition, rng)
            valid += [bool(skeletons(graph)) for graph in graphs]
    print(f"shipped: {np.mean(valid):.1%} of {len(valid)} samples for unseen tables are valid")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, nargs="?", help="without it, only the shipped file")
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()
    if options.graphs:
        authors_corpus(options.graphs, options.steps)
    shipped_generators()
