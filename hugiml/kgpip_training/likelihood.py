"""Fit a graph generator by weighted maximum likelihood. The only importer of JAX."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
import optax

from hugiml.kgpip.generator import Generator, Grammar
from hugiml.kgpip.graphs import Graph
from hugiml.kgpip.network import Array, States, Weights, initial_weights, log_probabilities

_BATCH = 128
_RATE = 0.01
_DECAY = 0.05
_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0), optax.scale_by_adam(), optax.add_decayed_weights(_DECAY)
)


@dataclass(frozen=True)
class Example:
    """The graphs that belong to one condition, with their weights."""

    condition: np.ndarray
    graphs: dict[Graph, float]


def fit_generator(
    grammar: Grammar, examples: Sequence[Example], steps: int, seed: int, noise: float = 0.0
) -> Generator:
    """`noise` blurs the conditions, so that the network cannot tell the examples apart by them."""
    rng = np.random.default_rng(seed)
    states, conditions, targets = _decisions(grammar, examples)
    mass = targets.sum(axis=1, keepdims=True)
    weights = initial_weights(len(grammar.vocabulary), conditions.shape[1], rng)
    memory = _OPTIMISER.init(weights)
    batches = rng.choice(len(mass), (steps, _BATCH), p=mass.ravel() / mass.sum())
    for step, rows in enumerate(batches):
        blurred = conditions[rows] + rng.normal(0, noise, (_BATCH, conditions.shape[1]))
        batch = states.take(rows), blurred, targets[rows] / mass[rows]
        weights, memory = _descend(weights, memory, _RATE * (1 - step / steps), *batch)
    return Generator(grammar, {name: np.asarray(values) for name, values in weights.items()})


def _decisions(
    grammar: Grammar, examples: Sequence[Example]
) -> tuple[States, np.ndarray, np.ndarray]:
    """Each example's distinct states, with their condition and the weight of each action."""
    weighted = [(n, *item) for n, example in enumerate(examples) for item in example.graphs.items()]
    numbers, graphs, weights = zip(*weighted, strict=True)
    states, actions, owners = grammar.replay(graphs)
    example = np.array(numbers)[owners]
    first, merged = states.distinct(example)
    targets = np.zeros((len(first), grammar.stop + 1))
    np.add.at(targets, (merged, actions), np.array(weights)[owners])
    conditions = np.array([example.condition for example in examples])
    return states.take(first), conditions[example[first]], targets


@jax.jit
def _descend(
    weights: Weights, memory: Array, rate: float, states: States, conditions: Array, targets: Array
) -> tuple[Weights, Array]:
    def loss(weights: Weights) -> Array:
        return -(targets * log_probabilities(weights, states, conditions)).sum(axis=1).mean()

    direction, memory = _OPTIMISER.update(jax.grad(loss)(weights), memory, weights)
    return {name: weights[name] - rate * direction[name] for name in weights}, memory
