"""What a comparison shows and what it rests on, in plain sentences.

`noun` is what the run compares: a model or a system.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hugiml.results.summary import View
from hugiml.stats.comparison import Comparison, Friedman
from hugiml.stats.elo import is_unbounded
from hugiml.stats.pairs import Pair
from hugiml.stats.significance import ALPHA, DECIMALS, datasets_needed
from hugiml.words import count, interval, listing, metric_name, probability, score

TEST_NAMES = {"wilcoxon": "Wilcoxon signed-rank", "corrected_t": "Corrected resampled t-test"}

_MOST_CLAUSES = 10
_SURE = 0.95
_FEWEST_FOR_EQUIVALENCE = 5  # datasets; on fewer, the probabilities mostly reflect the prior


def verdict(comparison: Comparison, noun: str) -> str:
    """What differs, by the one family of tests that decides."""
    aside = listing(comparison.set_aside)
    where = " on most datasets" if comparison.n_datasets > 1 else ""
    last = f" Last, for failing{where}: {aside}."
    return _tests_show(comparison, noun) + (last if aside else "")


def _tests_show(comparison: Comparison, noun: str) -> str:
    family, n, control = comparison.family, comparison.n_datasets, comparison.control
    if not n:
        return f"Nothing to compare: no dataset has a case of every {noun}."
    if comparison.all_failed:
        return "Nothing to compare: every case failed."
    if not family:
        return (
            f"Nothing to compare: only one {noun} {'is left' if comparison.set_aside else 'ran'}."
        )
    if comparison.test is None:
        return (
            f"{_leader(comparison)} There is no test: that needs several datasets, or several "
            "different splits of one, of known sizes."
        )
    level = f"the {ALPHA:.0%} level after Holm's correction"
    level += f" over the pairs of the control ({control})" if control else ""
    if differing := [pair for pair in family if pair.differs]:
        rest = " No other pair is shown to differ." if len(differing) < len(family) else ""
        where = "On this dataset, at" if n == 1 else "At"
        return f"{where} {level}, {_beats(differing)}.{rest}"
    if all(pair.ties == n for pair in comparison.pairs):
        has_units = comparison.scale is not None and comparison.scale.has_units
        precision = f", to {DECIMALS} decimals" if has_units else ""
        return f"No difference: the {noun}s tie on every dataset{precision}."
    if 1 < n < (needed := datasets_needed(len(family))):
        return (
            f"Too few datasets for any pair to differ: with {len(comparison.tested)} {noun}s, "
            f"Holm's correction needs at least {needed}."
        )
    lead = f"{_leader(comparison)} " if n == 1 else ""
    return (
        f"{lead}No pair is shown to differ at {level}, which does not show that the {noun}s are "
        "equal."
    )


def _leader(comparison: Comparison) -> str:
    pair = comparison.pairs[0]
    if not pair.wins:
        return f"{pair.a} and {pair.b} tie for the best score."
    scores = " against ".join(score(s.mean_score) for s in comparison.leaderboard[:2])
    # The interval of a pair outside the family would be a second verdict.
    if pair.interval and pair in comparison.family:
        kind = "uncorrected 95%" if len(comparison.family) > 1 else "95%"
        scores += f"; the difference's {kind} interval is {interval(pair.interval, '+')}"
    return f"{pair.a} has the best score, ahead of {pair.b} ({scores})."


def _beats(pairs: list[Pair]) -> str:
    beaten = defaultdict(list)
    for pair in pairs:
        winner, loser = (pair.a, pair.b) if pair.favours == pair.a else (pair.b, pair.a)
        beaten[winner].append(loser)
    alike = defaultdict(list)
    for winner, losers in beaten.items():
        alike[tuple(losers)].append(winner)
    groups = list(alike.items())
    clauses = [
        f"{listing(winners, 10)} {'each beat' if winners[1:] else 'beats'} {listing(losers, 10)}"
        for losers, winners in groups[:_MOST_CLAUSES]
    ]
    if unnamed := sum(len(losers) * len(winners) for losers, winners in groups[_MOST_CLAUSES:]):
        clauses.append(f"and so on for {count(unnamed, 'more pair')}")
    return "; ".join(clauses)


def equivalence(view: View) -> str:
    """Whether the first pair's difference matters, and which other pairs' surely does not."""
    comparison = view.comparison
    if not comparison.family or comparison.test is None:
        return ""
    if 1 < comparison.n_datasets < _FEWEST_FOR_EQUIVALENCE:
        return ""
    first, *others = comparison.family
    sentence = (
        f"The probability that {first.a} and {first.b} are practically equivalent, within "
        f"{rope(view)}, is {probability(first.p_equivalent)} (better by more: {first.a} "
        f"{probability(first.p_better)}, {first.b} {probability(first.p_worse)})."
    )
    if sure := [f"{pair.a} / {pair.b}" for pair in others if (pair.p_equivalent or 0) >= _SURE]:
        sentence += f" Equivalent with at least {_SURE}: {listing(sure, 5)}."
    return sentence


def rope(view: View) -> str:
    comparison = view.comparison
    if not comparison.rope.relative:
        return f"{comparison.rope.width:g} in {metric_name(view.metric)}"
    lacks_best = comparison.scale is not None and comparison.scale.best is None
    return f"{100 * comparison.rope.width:g}% of the {'score' if lacks_best else 'error'}"


def elo_caveat(win_rates: list[float], noun: str) -> str:
    if not is_unbounded(win_rates):
        return ""
    return (
        f"Some {noun} never beats those above it, so the size of that gap in Elo is arbitrary; "
        "read the order and the win rate."
    )


def friedman(comparison: Comparison, noun: str) -> str:
    test = comparison.friedman
    if test is None:
        return f"No Friedman test: it needs three {noun}s and two datasets."
    freedom = len(comparison.tested) - 1
    sentence = f"Friedman: chi-squared({freedom}) = {test.statistic:.2f}, {_outcome(test)}."
    if rest := comparison.friedman_without_failures:
        sentence += f" Among the {noun}s with no failure, {_outcome(rest)}."
    return sentence


def _outcome(test: Friedman) -> str:
    p = f"p = {test.p_value:.3g}" if test.p_value > 1e-300 else "p < 1e-300"
    return f"{p}: {'the mean ranks differ' if test.p_value < ALPHA else 'no difference shown'}"


def caveats(comparison: Comparison, noun: str) -> Iterator[str]:
    """Every way in which the figures rest on less than the title says."""
    if comparison.unranked:
        yield (
            f"Not ranked, as they ran on at most half as many datasets as another {noun}: "
            f"{listing(comparison.unranked)}."
        )
    if comparison.left_out:
        lacking = Counter(model for models in comparison.left_out.values() for model in models)
        yield (
            f"Left out, as not every {noun} ran on them: {listing(comparison.left_out)} "
            f"(absent: {listing(f'{model} on {n}' for model, n in lacking.items())})."
        )
    if comparison.set_aside:
        yield (
            f"Placed last and left out of every test, for failing on most datasets: "
            f"{listing(comparison.set_aside)}."
        )
    if comparison.unusable_control:
        yield (
            f"The control, {comparison.unusable_control}, has too few scores, so all pairs of the "
            f"other {noun}s are tested instead."
        )
    if any(standing.failures for standing in comparison.tested) and not comparison.all_failed:
        yield " ".join(_effects_of_failures(comparison, noun))


def _effects_of_failures(comparison: Comparison, noun: str) -> Iterator[str]:
    n, common, order = comparison.n_datasets, comparison.n_common, comparison.order_without_failures
    yield "A failed case ranks last and loses its pairings."
    if comparison.scale and has_partial_means(comparison):
        yield f"A {noun} that failed where another did not has no mean."
    if comparison.scale and (unscored := n - len(comparison.scored)):
        yield f"Means leave out the {count(unscored, 'dataset')} on which every {noun} failed."
    if order:
        is_same = order == [standing.model for standing in comparison.tested]
        effect = (
            "does not change the order" if is_same else f"changes the order to {listing(order, 12)}"
        )
        yield (
            f"Every {noun} has a score on {count(common, 'dataset')}; dropping the other "
            f"{n - common:,} {effect}."
        )


def has_partial_means(comparison: Comparison) -> bool:
    return comparison.n_common < len(comparison.scored)
