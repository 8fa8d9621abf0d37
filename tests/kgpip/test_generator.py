from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chisquare

from hugiml.kgpip.generator import Generator, Grammar
from hugiml.kgpip.graphs import rooted
from hugiml.kgpip.network import initial_weights, log_probabilities

CONDITION = np.array([0.5, -1.0])


def untrained(grammar):
    rng = np.random.default_rng(0)
    weights = initial_weights(len(grammar.vocabulary), 2, rng)
    weights["condition"] += rng.normal(0, 0.3, weights["condition"].shape)
    return Generator(grammar, weights)


def every_graph(grammar):
    for extra in range(grammar.most_nodes - 1):
        pairs = [pair for pair in combinations(range(2 + extra), 2) if pair != (0, 1)]
        edges = pairs + [pair[::-1] for pair in pairs]
        for labels in product(grammar.vocabulary, repeat=extra):
            for present in product([0, 1], repeat=len(edges)):
                yield rooted(labels, (e for e, p in zip(edges, present, strict=True) if p))


@pytest.mark.parametrize("grammar", [Grammar(("a", "b"), 3), Grammar(("a",), 4)])
def test_the_likelihoods_of_all_graphs_sum_to_one(grammar):
    likelihoods = untrained(grammar).log_likelihoods(list(every_graph(grammar)), CONDITION)
    assert np.exp(likelihoods).sum() == pytest.approx(1, abs=1e-5)


def test_graphs_are_sampled_as_often_as_their_likelihood_says():
    generator = untrained(Grammar(("a", "b"), 4))
    counts = Counter(generator.sample(6000, CONDITION, np.random.default_rng(0)))
    graphs = list(every_graph(generator.grammar))
    expected = 6000 * np.exp(generator.log_likelihoods(graphs, CONDITION))
    seen, common = np.array([counts[graph] for graph in graphs]), expected > 5
    pooled = [np.append(part[common], 6000 - part[common].sum()) for part in (seen, expected)]
    assert seen.sum() == 6000
    assert common.sum() > 30
    assert chisquare(*pooled).pvalue > 0.01


def test_numpy_and_jax_give_equal_log_probabilities():
    jax = pytest.importorskip("jax")
    generator = untrained(Grammar(("a", "b", "c"), 7))
    graphs = generator.sample(30, CONDITION, np.random.default_rng(0))
    states, _, _ = generator.grammar.replay(graphs)
    compiled = jax.jit(log_probabilities)(generator.weights, states, CONDITION[None])
    plain = generator.policy(states, CONDITION)
    assert type(plain) is np.ndarray
    np.testing.assert_allclose(compiled, plain, rtol=1e-4, atol=1e-4)
