"""Sets of conditions whose parity agrees with a label, found on bitsets.

No smaller set gives any hint of such a set, so it cannot be grown a condition at a time.
"""

from math import comb

import numpy as np

from hugiml.classifier.jit import bitsets, kernel, popcount

MAX_SUBSETS = 50_000
DECODING_WORDS = 8
DECODING_STEPS = 8000


def short_parities(holds: np.ndarray, label: np.ndarray) -> list[list[int]]:
    """The best set of each small size, by trying them all. `holds` is conditions × rows."""
    longest = max(k for k in range(1, 7) if comb(max(len(holds), 12), k) <= MAX_SUBSETS)
    rows, best = bitsets(holds), np.full((longest, longest), -1)
    partial = np.repeat(bitsets(label[None]), longest + 1, axis=0)
    _enumerate(rows, len(label), partial, np.full(longest, -1), np.zeros(longest), best)
    return [found[found >= 0].tolist() for found in best[2:]]


def long_parity(holds: np.ndarray, label: np.ndarray) -> list[int]:
    """A set of any size, by information-set decoding (Prange 1962; Lee and Brickell 1988).

    Solve the parity equations exactly on as many random rows as there are conditions. When at
    most one of those rows has a wrong label, the solution fits the other rows too.
    """
    count = len(holds)
    taken = np.linspace(0, len(label) - 1, 64 * DECODING_WORDS).astype(int)
    equations = np.vstack([holds[:, taken], np.ones(len(taken), bool), label[taken]])
    # The extra words record which conditions have been added into each vector.
    vectors = np.hstack([bitsets(equations), bitsets(np.eye(count + 2, count, dtype=bool))])
    best = np.zeros(vectors.shape[1], np.uint64)
    _decode(vectors, np.random.default_rng(0).integers(len(taken), size=DECODING_STEPS), best)
    members = np.unpackbits(best[DECODING_WORDS:].view(np.uint8), bitorder="little")
    return np.flatnonzero(members).tolist()


@kernel
def _enumerate(
    rows: np.ndarray,  # (conditions, words)
    n_rows: int,
    partial: np.ndarray,  # (longest + 1, words): the label, XOR the first so many members
    stack: np.ndarray,  # (longest,): the set so far
    margins: np.ndarray,  # (longest,), filled
    best: np.ndarray,  # (longest, longest), filled
) -> None:
    """For each size, find the set whose parity agrees or disagrees most with the label."""
    depth = 0
    while depth >= 0:
        stack[depth] += 1
        if stack[depth] == len(rows):
            depth -= 1
            continue
        row, before, after, wrong = rows[stack[depth]], partial[depth], partial[depth + 1], 0
        for w in range(len(row)):
            after[w] = before[w] ^ row[w]
            wrong += popcount(after[w])
        if abs(2 * wrong - n_rows) > margins[depth]:
            margins[depth] = abs(2 * wrong - n_rows)
            for d in range(depth + 1):
                best[depth, d] = stack[d]
        if depth + 1 < len(stack):
            depth += 1
            stack[depth] = stack[depth - 1]


@kernel
def _decode(
    vectors: np.ndarray,  # (conditions + 2, words)
    draws: np.ndarray,  # (steps,)
    best: np.ndarray,  # (words,), filled
) -> None:
    """Exchange one pivot row a step. The last vector is the label minus the current solution."""
    count, width = len(vectors) - 1, vectors.shape[1]
    errors, fewest = vectors[count], 1 << 30
    for step in range(len(draws)):
        pivot, word, bit = vectors[step % count], 0, np.uint64(0)
        for offset in range(64 * DECODING_WORDS):
            place = (draws[step] + offset) % (64 * DECODING_WORDS)
            word = place >> 6
            bit = pivot[word] & (np.uint64(1) << np.uint64(place & 63))
            if bit:
                break
        for j in range(count + 1):
            if j != step % count and vectors[j, word] & bit:
                for w in range(width):
                    vectors[j, w] ^= pivot[w]
        if step % 4 == 0:  # neighbouring steps give much the same solutions
            for j in range(count + 1):
                keep = ~np.uint64(0) if j < count else np.uint64(0)
                wrong = 0
                for w in range(width):  # each member counts as one more error
                    wrong += popcount(errors[w] ^ (vectors[j, w] & keep))
                if wrong < fewest:
                    fewest = wrong
                    for w in range(width):
                        best[w] = errors[w] ^ (vectors[j, w] & keep)
