"""From the models and tables that `compare` is given, to options and the user's own parts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hugiml.automl.system import System
from hugiml.data import Dataset
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles
from hugiml.errors import InputError
from hugiml.metrics import Metric, known_metric
from hugiml.nested_cv.model import Model
from hugiml.options import Options
from hugiml.protocol import Contestant, Protocol, protocol_for
from hugiml.run.configuration import without_idle_roles
from hugiml.run.study import OwnParts
from hugiml.words import listing

if TYPE_CHECKING:
    from hugiml.estimators import Estimator


class _Default:
    """For an argument whose None means something."""

    def __repr__(self) -> str:
        return "<default>"


DEFAULT = _Default()


def study_inputs(
    models: object, data: object, splits: object, keywords: Mapping[str, object]
) -> tuple[Options, OwnParts]:
    metric, metrics = metric_option(keywords.get("metric"))
    options = Options.of({**keywords, "metric": metric})
    protocol = protocol_for(options)
    names, contestants = _contestants(models, protocol)
    if names is not None:
        options = Options.of(options.values() | {f"{protocol.noun}s": names})
    datasets: list[Dataset] = []
    if data is not None:
        if options.panel or options.datasets or options.data:
            raise InputError("the argument data replaces panel= and datasets=: give one")
        options, datasets = _with_tables(options, data, splits, protocol)
    elif splits is not None:
        raise InputError("splits= describes a table given as data")
    return options, OwnParts(lambda _: contestants, datasets, metrics)


@contextmanager
def keywords_explained() -> Iterator[None]:
    """An error that names options of the command line also gives their keywords."""
    try:
        yield
    except InputError as error:
        if names := dict.fromkeys(re.findall(r"--bench-([a-z]+(?:-[a-z]+)*)", str(error))):
            keywords = listing(f"{name.replace('-', '_')}=" for name in names)
            error.args = (f"{error} (in Python, {keywords})",)
        raise


def metric_option(given: object) -> tuple[str | None, list[Metric]]:
    """A name, a `Metric`, or either by task: as the option's text, and the user's own metrics."""
    if given is None:
        return None, []
    by_task = given if isinstance(given, Mapping) else {"": given}
    names, own = {}, []
    for task, metric in by_task.items():
        if not isinstance(metric, str | Metric):
            raise InputError(
                f"metric= takes one name or one hugiml.Metric, or one for each task, not {metric!r}"
                ". Wrap a function as Metric(name, function, better=..., needs=...)"
            )
        names[task] = metric if isinstance(metric, str) else metric.name
        if isinstance(metric, Metric) and known_metric(metric.name) is not metric:
            own.append(metric)
    text = ",".join(f"{task}={name}" if task else name for task, name in names.items())
    return text, list(dict.fromkeys(own))


def _contestants(models: object, protocol: Protocol) -> tuple[list[str] | None, list[Contestant]]:
    if models is None:
        return None, []
    names: list[str] = []
    own: list[Contestant] = []
    for name, item in _named(models):
        if isinstance(item, str):
            names.append(item)
            continue
        if isinstance(item, Model | System):
            contestant = replace(item, name=name) if name else item
        else:  # Model says what is wrong with anything that is no estimator
            contestant = Model(
                name or getattr(item, "__name__", type(item).__name__), cast("Estimator", item)
            )
        if not issubclass(kind := type(contestant), protocol.contestant_type):
            how = "only with budget=" if issubclass(kind, System) else "only without budget="
            raise InputError(f"{contestant.name} is a {kind.__name__}, which runs {how}")
        if contestant.name in names:
            raise InputError(
                f"the name {contestant.name!r} is taken; name each {protocol.noun} in a "
                "dictionary, as in {'first': ..., 'second': ...}"
            )
        names.append(contestant.name)
        own.append(contestant)
    return names, own


def _with_tables(
    options: Options, data: object, splits: object, protocol: Protocol
) -> tuple[Options, list[Dataset]]:
    if isinstance(data, str) and data in protocol.panels and not Path(data).is_file():
        return replace(options, panel=data), []
    if _is_path(data) and splits is None:  # so that pytest can resume the run and rerun its cases
        return replace(options, data=os.fspath(data)), []  # type: ignore[call-overload]
    names: list[str] = []
    own, uses_roles, n_frames = [], False, 0
    if isinstance(splits, Iterator):
        splits = list(splits)  # each table reads them
    for name, item in _named(data):
        is_built = isinstance(item, Dataset) or (isinstance(item, str) and not _is_path(item))
        if is_built and splits is not None:
            what = getattr(item, "name", item)
            raise InputError(f"splits= is for DataFrames and files, and {what} has its own")
        if isinstance(item, str) and not _is_path(item):
            names += protocol.panels.get(item, [item])
            continue
        if isinstance(item, Dataset):
            found = [replace(item, name=name) if name else item]
        elif isinstance(item, str | os.PathLike):
            found, uses_roles = _from_path(Path(item), name, options.roles, splits), True
        else:
            n_frames, uses_roles = n_frames + 1, True
            name = name or ("table" if n_frames == 1 else f"table-{n_frames}")
            found = [_from_frame(item, name, options.roles, splits)]
        own += found
        names += [dataset.name for dataset in found]
    if any("," in name for name in names):
        raise InputError("a dataset's name must have no comma")
    plain = without_idle_roles(options, Options())
    if not uses_roles and plain != options:
        given = sorted(options.values().keys() - plain.values().keys())
        raise InputError(f"{given[0]}= describes a DataFrame or a file, and data holds neither")
    return replace(plain, datasets=",".join(names)), own


def _from_frame(frame: object, name: str, roles: Roles, splits: object) -> Dataset:
    if roles.target is None:
        raise InputError("say which column to predict, with target=")
    return Dataset.from_frame(frame, name=name, splits=splits, **vars(roles))  # type: ignore[arg-type]


def _from_path(path: Path, name: str | None, roles: Roles, splits: object) -> list[Dataset]:
    if splits is None and name is None:
        return [load() for load in file_sources(path, roles).values()]
    if roles.target is None:
        raise InputError(f"say which column of {path.name} to predict, with target=")
    return [Dataset.from_file(path, name=name, splits=splits, **vars(roles))]  # type: ignore[arg-type]


def _is_path(item: object) -> bool:
    """Whatever has a file's ending or a folder in it is one, so that a missing file says so."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    from hugiml.data.sources import known_names

    if item in known_names():
        return False
    path = Path(item).expanduser()
    return path.exists() or (":" not in item and bool(path.suffix or len(path.parts) > 1))


def _named(items: object) -> Iterable[tuple[str | None, object]]:
    """One thing, a list of them, or a dictionary from their names."""
    if isinstance(items, Mapping):
        return [(str(name), item) for name, item in items.items()]
    return [(None, item) for item in (items if isinstance(items, list | tuple) else [items])]
