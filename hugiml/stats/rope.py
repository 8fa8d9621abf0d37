"""The region of practical equivalence: how small a difference is too small to matter."""

from dataclasses import dataclass
from math import isfinite

from hugiml.errors import InputError
from hugiml.stats.scores import Scale

DEFAULT_SHARE = 0.01


@dataclass(frozen=True)
class Rope:
    width: float  # on either side of no difference
    relative: bool = False  # a share of the larger of the two errors, not in the metric's units

    @classmethod
    def parse(cls, text: str) -> "Rope":
        """From `0.005`, or `2%` for a share of the error."""
        number = text.strip().removesuffix("%")
        relative = number != text.strip()
        try:
            width = float(number) / (100 if relative else 1)
        except ValueError:
            width = -1
        if not isfinite(width) or width < 0 or (relative and width >= 1):
            raise InputError(
                f"--rope takes a difference in the metric, such as 0.005, or a share of the error "
                f"below 100%, such as 2%; not {text!r}"
            )
        return cls(width, relative)


DEFAULT_ROPE = Rope(DEFAULT_SHARE, relative=True)


def rope_for(scale: Scale | None, asked: Rope | None) -> Rope:
    """The rope of a comparison. `scale` is None for several metrics, which share no units."""
    if asked and (scale or asked.relative):
        return asked
    if scale and scale.best and not scale.has_units:
        return Rope(DEFAULT_SHARE * scale.best)
    return DEFAULT_ROPE
