"""Numbers and lists as people write them, in plain text that each format then escapes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

UNKNOWN = "-"

_METRICS = {"roc_auc": "AUC", "macro_f1": "macro F1", "r2": "R²", "rmse": "RMSE", "mae": "MAE"}
_METRICS |= {"f1": "F1", "f1_macro": "macro F1", "log_loss": "log loss"}
_LONGEST_VALUE = 400
_PLAIN_SIGNS = str.maketrans("×²−†█░", "x2-+#-")


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


def score(value: float | None, sign: str = "") -> str:
    if value is None:
        return UNKNOWN
    # Four decimals would hide a small loss, such as a squared error. Below these is rounding error.
    if 1e-12 < abs(value) < (5e-5 if sign else 1e-3):
        return format(value, f"{sign}.3g")
    return format(value, f"{sign}z.4f" if abs(value) < 1e4 else f"{sign}.4g")


def amount(value: float | None) -> str:
    """A time or a size, to about three digits."""
    if value is None:
        return UNKNOWN
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < value < 0.001:
        return "<0.001"
    return f"{value:,.{sum(value < limit for limit in (100, 10, 1))}f}"


def interval(bounds: tuple[float, float] | None, sign: str = "") -> str:
    return f"[{score(bounds[0], sign)}, {score(bounds[1], sign)}]" if bounds else UNKNOWN


def p_value(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<.0001" if value < 0.0001 else f"{value:.4f}"


def probability(value: float | None) -> str:
    """Never 0 or 1, which would claim certainty."""
    if value is None:
        return UNKNOWN
    return "<0.01" if value < 0.01 else ">0.99" if value > 0.99 else f"{value:.2f}"


def share(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:z.1%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 8) -> str:
    """`a, b and c`, cut short where it is long."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def printable(text: str) -> str:
    """One line with no control characters, which could steer a terminal or break a table."""
    return "".join(char if char.isprintable() else " " for char in text)


def encodable(text: str, encoding: str | None) -> str:
    """The text as an output in that encoding can take it: with plain signs, or else escapes."""
    if encoding is None or text.encode(encoding, "ignore").decode(encoding) == text:
        return text
    return text.translate(_PLAIN_SIGNS).encode(encoding, "backslashreplace").decode(encoding)


def without_numbers(message: str) -> str:
    """What stays the same when one fault is met on tables of different sizes."""
    return re.sub(r"(?<![\w'\"-])(0x[0-9a-f]+|\d+)\b", "#", message)


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={clipped(str(value))}" for name, value in values.items())


def by_text(entries: Iterable[tuple[str, str]]) -> Iterator[str]:
    """From pairs of a text and a name: each text once, after the names that it applies to."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for text, name in entries:
        groups[text][name] = None
    for text, names in groups.items():
        yield f"{listing(names, 3)}: {text.rstrip('.')}."


def versions(libraries: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in libraries.items())
