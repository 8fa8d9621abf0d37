"""The types of plain data: hyperparameters, and whatever JSON holds."""

from typing import TypeAlias

Setting: TypeAlias = float | str  # whole numbers and booleans too
Settings: TypeAlias = dict[str, Setting]
JsonObject: TypeAlias = dict[str, object]
