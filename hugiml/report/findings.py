"""What a comparison shows and what it rests on, in plain sentences.

`noun` is what the run compares: a model or a system.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hugiml.results.summary import Summary, View
from hugiml.stats.comparison import Comparison, Friedman
from hugiml.stats.elo import is_unbounded
from hugiml.stats.pairs import Pair
from hugiml.stats.rope import rope_for
from hugiml.stats.significance import ALPHA, DECIMALS, datasets_needed
from hugiml.words import count, interval, listing, metric_name, probability, score

TEST_NAMES = {"wilcoxon": "Wilcoxon signed-rank", "corrected_t": "Corrected resampled t-test"}

_MOST_CLAUSES = 10
_MOST_NAMES = 4  # in a list within the headline
_SURE = 0.95
_FEWEST_FOR_EQUIVALENCE = 5  # datasets; on fewer, the probabilities mostly reflect the prior


def headline(comparison: Comparison, noun: str) -> str:
    """Who leads, and whether that is more than chance."""
    if nothing := _nothing_to_rank(comparison, noun):
        return nothing
    return f"{_leader(comparison)} {_strength_of_lead(comparison, noun)}"


def verdict(comparison: Comparison, noun: str) -> str:
    """The headline, and all that differs by the one family of tests that decides."""
    sentences = [headline(comparison, noun)]
    if comparison.test and not _nothing_to_rank(comparison, noun):
        sentences.append(_what_differs(comparison, noun))
    if comparison.set_aside:
        where = _where_failing(comparison)
        sentences.append(f"Last, for failing{where}: {listing(comparison.set_aside)}.")
    return " ".join(sentences)


def _where_failing(comparison: Comparison) -> str:
    return " on most datasets" if comparison.n_datasets > 1 else ""


def _nothing_to_rank(comparison: Comparison, noun: str) -> str:
    if not comparison.n_datasets:
        return f"Nothing to compare: no dataset has a case of every {noun}."
    if comparison.all_failed:
        return "Nothing to compare: every case failed."
    if not comparison.family:
        fate = "is left" if comparison.set_aside or comparison.unranked else "ran"
        return f"Nothing to compare: only one {noun} {fate}."
    if all(pair.ties == comparison.n_datasets for pair in comparison.pairs):
        has_units = comparison.scale is not None and comparison.scale.has_units
        precision = f", to {DECIMALS} decimals" if has_units else ""
        return f"No difference: the {noun}s tie on every dataset{precision}."
    return ""


def leaders(comparison: Comparison) -> list[str]:
    """The first on the leaderboard, and any with the same mean rank."""
    standings = comparison.tested
    return [s.model for s in standings if s.mean_rank == standings[0].mean_rank]


def _leader(comparison: Comparison) -> str:
    first = leaders(comparison)
    if comparison.n_datasets > 1:
        datasets = count(len(comparison.scored), "dataset")  # where all failed, none is ahead
        verb = "share" if first[1:] else "has"
        return f"{listing(first, _MOST_NAMES)} {verb} the best mean rank over {datasets}."
    if first[1:]:
        return f"{listing(first, _MOST_NAMES)} tie for the best score."
    pair = comparison.pairs[0]
    scores = " against ".join(score(s.mean_score) for s in comparison.leaderboard[:2])
    # The interval of a pair outside the family would be a second verdict.
    if pair.interval and pair in comparison.family:
        kind = "uncorrected 95%" if len(comparison.family) > 1 else "95%"
        scores += f"; the difference's {kind} interval is {interval(pair.interval, '+')}"
    return f"{pair.a} has the best score, ahead of {pair.b} ({scores})."


def _strength_of_lead(comparison: Comparison, noun: str) -> str:
    """What the tests say of the first model against each rival."""
    if comparison.test is None:
        return (
            "There is no test: that needs several datasets, or several different splits of one, "
            "of known sizes."
        )
    family, first, control = comparison.family, comparison.order[0], comparison.control
    needed = datasets_needed(len(family))
    if comparison.n_datasets > 1 and len(comparison.scored) < needed:
        return (
            f"That could be chance, as there are too few datasets to tell: with "
            f"{len(comparison.tested)} {noun}s, Holm's correction needs at least {needed}."
        )
    own = [pair for pair in family if pair.a == first]
    worse = [pair.b for pair in own if pair.differs and pair.favours == first]
    better = [pair.b for pair in own if pair.differs and pair.favours != first]
    undecided = [pair.b for pair in own if not pair.differs]
    is_shared = len(leaders(comparison)) > 1
    subject, clauses = first if is_shared else "It", []
    if worse:
        everyone = len(worse) == len(comparison.tested) - 1 > 1
        rivals = f"every other {noun}" if everyone else listing(worse, _MOST_NAMES)
        clauses.append(f"is significantly better than {rivals}")
    if better:  # ranks ignore the size of a gap, and the test does not
        clauses.append(f"is significantly worse than {listing(better, _MOST_NAMES)}")
    sentence = f"{subject} {', but '.join(clauses)}" if clauses else ""
    if undecided:
        rivals = listing(undecided, _MOST_NAMES)
        gap = f"its {'gap to' if is_shared else 'lead over'} {rivals} could be chance"
        alone = f"The gap between {first} and {rivals}" if is_shared else f"Its lead over {rivals}"
        sentence = f"{sentence}; {gap}" if sentence else f"{alone} could be chance"
    if control not in (None, first) and len(comparison.tested) > 2:
        sentence += f" (only the pairs of the control, {control}, are tested)"
    return f"{sentence}."


def _what_differs(comparison: Comparison, noun: str) -> str:
    family, control = comparison.family, comparison.control
    level = f"the {ALPHA:.0%} level after Holm's correction"
    level += f" over the pairs of the control ({control})" if control else ""
    if differing := [pair for pair in family if pair.differs]:
        rest = " No other pair is shown to differ." if len(differing) < len(family) else ""
        where = "On this dataset, at" if comparison.n_datasets == 1 else "At"
        return f"{where} {level}, {_beats(differing)}.{rest}"
    return f"No pair is shown to differ at {level}, which does not show that the {noun}s are equal."


def holm(comparison: Comparison) -> str:
    """How many of the tested pairs differ, and by which test."""
    assert comparison.test is not None
    family = comparison.family
    n_differing = sum(pair.differs for pair in family)
    whose = f" with {comparison.control}" if comparison.control else ""
    return (
        f"Holm: {n_differing:,} of {count(len(family), 'pair')}{whose} shown to differ "
        f"({TEST_NAMES[comparison.test]}; * p < {ALPHA})."
    )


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
        f"{_chance_of_equivalence(view, first)} (better by more: {first.a} "
        f"{probability(first.p_better)}, {first.b} {probability(first.p_worse)})."
    )
    if sure := [f"{pair.a} / {pair.b}" for pair in others if (pair.p_equivalent or 0) >= _SURE]:
        sentence += f" Equivalent with at least {_SURE}: {listing(sure, 5)}."
    return sentence


def notable_equivalence(view: View) -> str:
    """Of the first pair alone, where the user chose the rope or the gap is surely too small."""
    comparison = view.comparison
    if not equivalence(view):
        return ""
    pair, is_chosen = comparison.family[0], comparison.rope != rope_for(comparison.scale, None)
    if not is_chosen and (pair.p_equivalent or 0) < _SURE:
        return ""
    return f"{_chance_of_equivalence(view, pair)}."


def _chance_of_equivalence(view: View, pair: Pair) -> str:
    return (
        f"The probability that {pair.a} and {pair.b} are practically equivalent, within "
        f"{rope(view)}, is {probability(pair.p_equivalent)}"
    )


def rope(view: View) -> str:
    comparison = view.comparison
    if not comparison.rope.relative:
        return f"{comparison.rope.width:g} in {metric_name(view.metric)}"
    lacks_best = comparison.scale is not None and comparison.scale.best is None
    return f"{100 * comparison.rope.width:g}% of the {'score' if lacks_best else 'error'}"


def leaders_by_metric(summary: Summary) -> str:
    """Where one ranking spans several metrics, who is first on each."""
    metrics = defaultdict(list)
    for metric, entry in summary.metrics.items():
        if entry.overall.pairs:
            datasets = count(entry.overall.n_datasets, "dataset")
            metrics[listing(leaders(entry.overall), 2)].append(
                f"{metric_name(metric)} ({datasets})"
            )
    parts = [f"{first} by {listing(names)}" for first, names in metrics.items()]
    return f"First by each metric alone: {'; '.join(parts)}." if summary.across and parts else ""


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
            f"Placed last and left out of every test, for failing{_where_failing(comparison)}: "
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
    if order and len(order) > 1:
        is_same = order == [standing.model for standing in comparison.tested]
        effect = (
            "does not change the order" if is_same else f"changes the order to {listing(order, 12)}"
        )
        others = "tested " if comparison.set_aside else ""
        yield (
            f"Every {others}{noun} has a score on {count(common, 'dataset')}; dropping the "
            f"other {n - common:,} {effect}."
        )


def has_partial_means(comparison: Comparison) -> bool:
    return comparison.n_common < len(comparison.scored)
