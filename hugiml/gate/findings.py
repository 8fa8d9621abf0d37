"""What the gate has to say about some cases."""

from dataclasses import dataclass
from typing import Literal

from hugiml.results.cases import Key

# The gravest first. Only the first two fail the gate.
Kind = Literal[
    "broken", "regression", "does not repeat", "improvement", "time not gated", "not compared"
]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    reason: str
    cases: tuple[Key, ...] = ()
