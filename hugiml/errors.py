"""Errors whose message is all that the user needs, so they are shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user supplied cannot be used; the message names the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known ones."""
    choices = list(known)
    folded = [choice.casefold() for choice in choices]
    near = get_close_matches(name.casefold(), folded, n=3)
    near = near or [choice for choice in folded if name.casefold() in choice][:3]
    if near:
        hint = f"Did you mean {' or '.join(repr(choices[folded.index(n)]) for n in near)}?"
    else:
        hint = f"Choose from: {', '.join(choices[:15])}{', ...' if len(choices) > 15 else ''}"
    return InputError(f"unknown {kind} {name!r}. {hint}")
