"""Which cases start before the long ones, so that a fault shows early in a run."""

from collections.abc import Mapping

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
