from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy

from hugiml.classifier.jit import bitsets
from hugiml.classifier.mining import MinedItems, mine


def gain(within, item, y, weight):
    def spread(rows):
        totals = np.bincount(y[rows], weight[rows], 2)
        return entropy(totals) * totals.sum() if rows.any() else 0

    split = spread(within) - spread(within & item) - spread(within & ~item)
    return split / weight[within].sum() if within.any() else 0


def brute_force(holds, items, y, weight, max_length, min_gain):
    found = {}
    for length in range(1, max_length + 1):
        for pattern in combinations(range(len(holds)), length):
            rows, passes = np.ones(len(y), bool), len(set(items.column[list(pattern)])) == length
            for step, item in enumerate(pattern):
                excused = step == 0 and length > 1 and items.may_lead[item]
                passes = passes and (excused or gain(rows, holds[item], y, weight) > min_gain)
                rows = rows & holds[item]
            if passes:
                found[pattern] = weight[rows] @ items.utility[list(pattern)].sum(axis=0)[y[rows]]
    return sorted(found, key=found.get, reverse=True)


@pytest.mark.parametrize("seed", range(12))
def test_pruned_search_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    rows, count = rng.integers(40, 200), 10
    holds = rng.random((count, rows)) < rng.uniform(0.2, 0.8, (count, 1))
    y = (holds[0] & holds[3] | (rng.random(rows) < 0.3)).astype(int)
    weight = rng.integers(1, 20, rows) / 4 if seed % 2 else np.ones(rows)
    items = MinedItems(
        bitsets(holds), rng.integers(0, 7, count), rng.random((count, 2)), rng.random(count) < 0.3
    )
    max_length, top_k, min_gain = seed % 3 + 1, rng.integers(1, 25), rng.choice([0.001, 0.01])
    expected = brute_force(holds, items, y, weight, max_length, min_gain)[:top_k]
    assert expected
    assert mine(items, y == 1, weight, max_length, top_k, min_gain) == expected
