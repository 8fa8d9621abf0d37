"""The graph network of Li et al. (2018), as pure functions of either numpy or JAX arrays.

A graph grows one action at a time. With N places for nodes and V labels, the actions are

    0 .. N-1          an edge from that node to the newest one
    N .. 2N-1         an edge from the newest node to that node
    2N .. 2N+V-1      no more edges; add a node with that label
    2N+V              no more edges, and no more nodes

A node's edges must come in that order, so one sequence of actions leads to each graph. Node states
are computed afresh for each action, not carried over, so all of a graph's actions form one batch.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from hugiml.kgpip.graphs import ROOT

Array: TypeAlias = np.ndarray  # or one of JAX's, which behave alike
Weights = dict[str, Array]

HIDDEN = 32
_ROUNDS = 2
_FORBIDDEN = -1e9  # finite, since an infinity would make the gradients NaN


class States(NamedTuple):
    """A batch of unfinished graphs."""

    labels: Array  # graph × node; the root's labels follow the vocabulary's
    edges: Array  # graph × source × target, of booleans
    size: Array  # how many nodes each graph has so far

    def take(self, rows: Array) -> "States":
        return States(*(part[rows] for part in self))

    def distinct(self, groups: Array | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """A row for each distinct state within each group, and each row's place among those."""
        edges = np.packbits(self.edges.reshape(len(self.size), -1), axis=1)
        keys = np.column_stack([np.broadcast_to(groups, len(edges)), self.size, self.labels, edges])
        whole = keys.view(f"V{keys[0].nbytes}").ravel()
        return np.unique(whole, return_index=True, return_inverse=True)[1:]


def weight_shapes(n_labels: int, n_conditions: int) -> dict[str, tuple[int, ...]]:
    square = (HIDDEN, HIDDEN)
    return {
        "label": (n_labels + len(ROOT), HIDDEN),
        "newest": (1, HIDDEN),
        "condition": (n_conditions, HIDDEN),
        "messages": (_ROUNDS, 3 * HIDDEN, HIDDEN),
        "gate": square,
        "pool": square,
        "context": (2 * HIDDEN, HIDDEN),
        "add_node": (HIDDEN, n_labels + 1),
        "add_node_condition": (n_conditions, n_labels + 1),
        "add_edge": (HIDDEN, 2),
        "candidate": square,
        "candidate_context": square,
        "choose_node": (HIDDEN, 2),
    }


def log_probabilities(weights: Weights, states: States, conditions: Array) -> Array:
    """Graph × action."""
    xp = weights["label"].__array_namespace__()
    place = xp.arange(states.labels.shape[1])
    present = (place < states.size[:, None])[..., None]
    newest = (place == states.size[:, None] - 1)[..., None]

    nodes = weights["label"][states.labels] + newest * weights["newest"]
    nodes = nodes + (conditions @ weights["condition"])[:, None]
    edges = states.edges.astype(nodes.dtype)
    for layer in weights["messages"]:
        received = xp.concat([nodes, edges.mT @ nodes, edges @ nodes], axis=-1)
        nodes = nodes + xp.tanh(received @ layer)

    gates = (1 + xp.tanh(nodes @ weights["gate"])) / 2
    whole = (present * gates * (nodes @ weights["pool"])).sum(axis=1)
    last = (newest * nodes).sum(axis=1)
    context = xp.tanh(xp.concat([whole, last], axis=-1) @ weights["context"])

    pairs = nodes @ weights["candidate"] + (context @ weights["candidate_context"])[:, None]
    return action_log_probabilities(
        states,
        add_edge=context @ weights["add_edge"],
        choose_node=(xp.tanh(pairs) @ weights["choose_node"]).mT.reshape(len(nodes), -1),
        add_node=context @ weights["add_node"] + conditions @ weights["add_node_condition"],
    )


def action_log_probabilities(
    states: States, add_edge: Array, choose_node: Array, add_node: Array
) -> Array:
    """From the logits of the three decisions: yes or no, which edge, and which label or none."""
    xp = add_edge.__array_namespace__()
    places = states.labels.shape[1]
    rows, newest = xp.arange(len(states.size)), states.size - 1
    slots = xp.arange(2 * places)
    taken = xp.concat([states.edges[rows, :, newest], states.edges[rows, newest]], axis=-1)
    latest = xp.where(taken, slots, -1).max(axis=-1, keepdims=True)
    free = (slots > latest) & (slots % places < newest[:, None]) & (newest >= len(ROOT))[:, None]
    stop = xp.arange(add_node.shape[1]) == add_node.shape[1] - 1

    edge = _log_softmax(add_edge, free.any(axis=-1, keepdims=True) | xp.asarray([False, True]))
    node = _log_softmax(add_node, (states.size < places)[:, None] | stop)
    return xp.concat([edge[:, :1] + _log_softmax(choose_node, free), edge[:, 1:] + node], axis=-1)


def _log_softmax(logits: Array, allowed: Array) -> Array:
    xp = logits.__array_namespace__()
    logits = xp.where(allowed, logits, _FORBIDDEN)
    logits = logits - logits.max(axis=-1, keepdims=True)
    return logits - xp.log(xp.exp(logits).sum(axis=-1, keepdims=True))


def initial_weights(n_labels: int, n_conditions: int, rng: np.random.Generator) -> Weights:
    weights = {
        name: rng.normal(0, 0.5 if name in ("label", "newest") else shape[-2] ** -0.5, shape)
        for name, shape in weight_shapes(n_labels, n_conditions).items()
    }
    # Starting blind to the table, it departs from the overall best only on evidence.
    for name in ("condition", "add_node_condition"):
        weights[name] *= 0
    return {name: values.astype(np.float32) for name, values in weights.items()}
