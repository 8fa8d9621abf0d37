"""Errors whose message is all that the user needs, so they are shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 50


class InputError(ValueError):
    """Something the user supplied cannot be used; the message names the cause."""


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """Up to three: those nearly the same, or else those that contain it, or else those like it."""
    by_folded = {choice.casefold(): choice for choice in known}
    name, folded = name.casefold(), list(by_folded)
    containing = sorted((choice for choice in folded if name in choice), key=len)[:3]
    near = get_close_matches(name, folded, cutoff=0.8) or containing
    return [by_folded[choice] for choice in near or get_close_matches(name, folded)]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known ones."""
    choices = list(known)
    if near := nearest(name, choices):
        hint = f"Did you mean {' or '.join(map(repr, near))}?"
    else:
        more = ", ..." if choices[_MOST_LISTED:] else ""
        hint = f"Choose from: {', '.join(choices[:_MOST_LISTED])}{more}"
    return InputError(f"unknown {kind} {name!r}. {hint}")
