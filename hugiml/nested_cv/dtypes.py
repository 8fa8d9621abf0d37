"""Give a column its first dtype back where a model selects columns by that dtype.

A dataset stores text as categories, and Booleans, dates and durations as numbers. A step that
asks for `object`, `bool` or `datetime` columns would otherwise find none, and drop them silently.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, FunctionType

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector

from hugiml.columns import Kind
from hugiml.estimators import Estimator

Selector = Callable[[pd.DataFrame], list[str]]

# For each kind, the dtype that stores it, and those that it may have had.
_FORMS = {
    "text": ("category", ("object", "string")),
    "boolean": ("int64", ("bool",)),
    "date": ("float64", ("datetime64[ns]",)),
    "duration": ("float64", ("timedelta64[ns]",)),
}
# The words by which code names a dtype, and what `select_dtypes` calls it.
_WORDS = {
    **dict.fromkeys(["object", "object_", "O"], "object"),
    **dict.fromkeys(["bool", "bool_", "boolean"], "bool"),
    **dict.fromkeys(["datetime", "datetime64", "datetime64[ns]"], "datetime"),
    **dict.fromkeys(["timedelta", "timedelta64", "timedelta64[ns]"], "timedelta"),
    "string": "string",
    "category": "category",
}


def wanted_dtypes(
    parts: Iterable[Estimator], table: pd.DataFrame, given_kinds: Mapping[str, Kind]
) -> dict[str, str]:
    """The columns that these estimators would miss, with the dtype by which they look for each."""
    selectors = [selector for part in parts for selector in _selectors(part)]
    if not selectors:
        return {}
    picks = _picks(selectors)
    asked = {}
    for kind, (stored, forms) in _FORMS.items():
        for form in reversed(forms):
            if any(form in picked and stored not in picked for picked in picks):
                asked[kind] = form
    if any("category" in picked and picked.isdisjoint({"float64", "object"}) for picked in picks):
        asked.pop("text", None)  # one of them takes the categories
    kinds: dict[str, str] = dict(given_kinds)
    for name, cells in table.select_dtypes("category").items():
        if not cells.cat.ordered:
            kinds[str(name)] = "text"
    return {name: asked[kind] for name, kind in kinds.items() if kind in asked and name in table}


def restored(cells: pd.Series, dtype: str) -> pd.Series:
    if dtype.startswith(("datetime", "timedelta")):
        spans = pd.to_timedelta(cells, unit="D").dt.round("us")
        return spans + pd.Timestamp(0) if dtype.startswith("datetime") else spans
    return cells.astype("boolean" if dtype == "bool" and cells.hasnans else dtype)


def _selectors(part: Estimator) -> Iterator[Selector]:
    if isinstance(part, ColumnTransformer):
        for _, _, columns in part.transformers:
            if isinstance(columns, make_column_selector):  # without its pattern for names
                include, exclude = columns.dtype_include, columns.dtype_exclude
                yield make_column_selector(dtype_include=include, dtype_exclude=exclude)
            else:
                yield from _selectors_in_code([columns])
    else:
        methods = (value for cls in type(part).__mro__ for value in vars(cls).values())
        yield from _selectors_in_code([*methods, *part.get_params(deep=False).values()])


def _selectors_in_code(values: Iterable[object]) -> Iterator[Selector]:
    """For each function that calls `select_dtypes`, a selector of the dtypes that it names."""
    for value in values:
        function = getattr(value, "__wrapped__", value)  # scikit-learn wraps `transform`
        if isinstance(function, FunctionType) and "select_dtypes" in function.__code__.co_names:
            named = {_WORDS[word] for word in _words(function.__code__) if word in _WORDS}
            if named:
                yield make_column_selector(dtype_include=sorted(named))


def _words(value: object) -> Iterator[str]:
    if isinstance(value, CodeType):
        value = (*value.co_names, *value.co_consts)
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple | frozenset):
        for item in value:
            yield from _words(item)


def _picks(selectors: list[Selector]) -> list[set[str]]:
    """The dtypes that each selector takes."""
    dtypes = {dtype for stored, forms in _FORMS.values() for dtype in (stored, *forms)}
    sample = pd.DataFrame({dtype: pd.Series([], dtype=dtype) for dtype in sorted(dtypes)})
    with warnings.catch_warnings(action="ignore"):  # the model's own calls will warn
        return [set(selector(sample)) for selector in selectors]
