"""Which cases start before the long ones, so that a fault shows early in a run."""

from collections.abc import Mapping

from hugiml.execution.seating import MOST_EARLY_JOBS

Names = tuple[str, str]  # a dataset and a model's label

# Of all the work. The longest cases start that much later, and the shortest cannot fill the tail.
_SHARE = 0.05


def early_cases(efforts: Mapping[Names, float]) -> set[Names]:
    """Each model's shortest case and then the shortest others, as far as they fit the share."""
    ascending = sorted(efforts, key=efforts.__getitem__)
    shortest = set({label: (name, label) for name, label in reversed(ascending)}.values())
    early, room = set(), _SHARE * sum(efforts.values())
    for names in sorted(ascending, key=lambda names: names not in shortest):
        if efforts[names] <= room:
            early.add(names)
            room -= efforts[names]
    return early


def starting_order(efforts: Mapping[Names, float]) -> list[Names]:
    """In which to submit the cases, since that takes time and a free worker starts one at once."""
    early = early_cases(efforts)
    shortest = sorted(filter(early.__contains__, efforts), key=efforts.__getitem__)
    longest = sorted((n for n in efforts if n not in early), key=efforts.__getitem__, reverse=True)
    return [*shortest[:MOST_EARLY_JOBS], *longest, *shortest[MOST_EARLY_JOBS:]]
