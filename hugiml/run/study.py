"""All that is decided before a run starts. Making a study reads no table and writes nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hugiml.data import Dataset
from hugiml.errors import InputError
from hugiml.gate.thresholds import Thresholds, load_thresholds
from hugiml.metrics import Metric, MetricChoice, known_metric
from hugiml.options import Options, flag
from hugiml.protocol import Contestant, Protocol, protocol_for
from hugiml.results.folders import holds_run
from hugiml.results.predictions import classes_of
from hugiml.results.records import Run, Settings
from hugiml.results.store import read_run
from hugiml.run import configuration, history
from hugiml.run.folder import choose_folder
from hugiml.run.selection import Selection
from hugiml.words import listing

if TYPE_CHECKING:
    from hugiml.gate.verdict import Verdict


@dataclass(frozen=True)
class OwnParts:
    """What the user brings, through hooks or as arguments."""

    contestants: Callable[[Protocol], Iterable[Contestant]]
    datasets: Iterable[Dataset] = ()
    metrics: Iterable[Metric] = ()


@dataclass(frozen=True)
class Study:
    options: Options
    protocol: Protocol
    settings: Settings
    selection: Selection
    metrics: MetricChoice
    root: Path  # the folder that the user is in
    folder: Path
    baseline: Run | None
    thresholds: Thresholds
    reused: Run | None

    @classmethod
    def of(cls, given: Options, own: OwnParts, root: Path, project: Options | None = None) -> Self:
        """`given` are the options of the command line, and `project` those of pyproject.toml."""
        defaults = project.values() if project else {}
        folder = choose_folder(configuration.filled_in(given, defaults), root)
        options, resumed = given, (given.resume or defaults.get("resume")) and holds_run(folder)
        earlier = history.earlier_run(folder) if resumed else None
        if resumed:
            options = configuration.filled_in(options, history.remembered(folder, earlier))
        options = configuration.filled_in(options, defaults)
        baseline, asked = _stored(options.baseline), options
        if baseline and not resumed:
            options = configuration.filled_in(options, baseline.options)
        options = configuration.without_idle_roles(options, given)
        configuration.check(options)
        protocol = protocol_for(options)
        settings, metrics = (
            protocol.settings(options),
            MetricChoice.parse(options.metric, own.metrics),
        )
        if resumed:
            history.check_settings(folder, earlier, options, metrics)
        try:
            selection = Selection(options, own.datasets, own.contestants(protocol))
        except InputError as error:
            raise InputError(f"{error}{_from_baseline(options, asked, protocol)}") from error
        thresholds = load_thresholds(root) if baseline else Thresholds()
        reused = _stored(options.reuse)
        return cls(
            options,
            protocol,
            settings,
            selection,
            metrics,
            root,
            folder,
            baseline,
            thresholds,
            reused,
        )

    def metric_for(self, dataset: Dataset) -> Metric:
        """The user's choice, or else the suite's, or else the protocol's."""
        default = dataset.metric or self.protocol.default_metric(dataset.task)
        metric = self.metrics.for_table(dataset.name, dataset.task, default)
        if dataset.weights is not None and not metric.takes_weights:
            own = "" if known_metric(metric.name) else ", or give its function a sample_weight"
            raise InputError(
                f"{dataset.name} has sample weights, and the metric {metric.name} cannot take them"
                f": choose another{own}"
            )
        metric.check_positive_class(classes_of(dataset))
        return metric

    def skip_reason(self, contestant: Contestant | str, dataset: Dataset) -> str | None:
        """Why a contestant, or the one with this label, cannot take part on the dataset."""
        if isinstance(contestant, str):
            if reason := self.selection.missing_library(contestant):
                return reason
            contestant = self.selection.shared_contestant(contestant, dataset.task)
        return self.protocol.skip_reason(contestant, dataset, self.metric_for(dataset))

    def verdict(self, run: Run) -> "Verdict | None":
        """The gate's, if there is a baseline."""
        if self.baseline is None:
            return None
        from hugiml.gate.verdict import compare  # with scipy, which collecting tests can do without

        return compare(self.baseline, run, self.thresholds)


def _from_baseline(options: Options, asked: Options, protocol: Protocol) -> str:
    """Where names come from that the user never typed, as after a model was renamed."""
    inherited = options.values().keys() - asked.values().keys()
    flags = [flag(name) for name in ("data", "datasets", f"{protocol.noun}s") if name in inherited]
    if not flags:
        return ""
    return (
        f"\nThe baseline chose {listing(flags)}. To rename or retire one of its cases, make a run "
        "with your own choice, and accept that as the baseline."
    )


def _stored(folder: str | None) -> Run | None:
    """Read now, so that a missing one stops the run before any fit."""
    return read_run(Path(folder).expanduser()) if folder else None
