"""A dataset's ROC, precision-recall and calibration figures, from the stored predictions."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hugiml import words
from hugiml.errors import InputError, unknown_name
from hugiml.report.blocks import Block, Figure, Figures, Paragraph, Section
from hugiml.report.charts import COLOURS, FAINT, Chart, labels_of
from hugiml.results.cases import score_of
from hugiml.results.predictions import Predictions, predictions_of
from hugiml.results.records import Run
from hugiml.stats.curves import GRID, calibration_curve, ranking_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Drawing takes about half a second a dataset, which the end of a run can spare only once.
AFTER_A_RUN, IN_AN_EXPORT = 1, 4

_MOST_MODELS = 12

Curve = tuple[np.ndarray, np.ndarray]


class _Kind(NamedTuple):
    title: str
    x: str
    y: str
    caption: str


_KINDS = {
    "roc": _Kind("ROC", "false-positive rate", "true-positive rate", "The mean over the folds"),
    "precision-recall": _Kind("Precision-recall", "recall", "precision", "The mean over the folds"),
    "calibration": _Kind(
        "Calibration",
        "predicted probability",
        "observed share",
        "The test rows of all folds, in bins of equal size",
    ),
}


def classification_datasets(run: Run) -> list[str]:
    """Those that were run and have stored predictions."""
    stored = {case.dataset for case in run.cases if any(fold.predictions for fold in case.folds)}
    return [name for name, r in run.datasets.items() if name in stored and r.task != "regression"]


def default_curves(run: Run, most: int) -> list[Section]:
    """The curves of a run that has at most so many datasets to draw them for."""
    names = classification_datasets(run)
    return _sections(run, names if len(names) <= most and run.folders else [])


def asked_curves(run: Run, asked: list[str] | None) -> tuple[list[Section], list[str]]:
    """What `--curves` asks for, and a hint where the default leaves them out."""
    names = classification_datasets(run)
    if asked is not None:
        return _sections(run, names if asked == ["all"] else asked), []
    hint = "For ROC, precision-recall and calibration figures, add --curves DATASET, or all."
    return default_curves(run, IN_AN_EXPORT), [hint] if len(names) > IN_AN_EXPORT else []


def _sections(run: Run, datasets: Iterable[str]) -> list[Section]:
    known = classification_datasets(run)
    sections = []
    for name in dict.fromkeys(datasets):
        if name not in known:
            raise unknown_name("classification dataset with stored predictions:", name, known)
        sections.append(Section(f"curves-{name}", f"Curves on {name}", list(_blocks(run, name))))
    return sections


def _blocks(run: Run, dataset: str) -> Iterator[Block]:
    scored = [(score_of(case), case) for case in run.cases if case.dataset == dataset]
    sign = 1 if run.lower_is_better(scored[0][1].metric) else -1
    ranked = sorted((sign * s, case.model, case) for s, case in scored if s is not None)
    curves: dict[str, dict[str, Curve]] = {}
    for _, model, case in ranked[:_MOST_MODELS]:
        try:
            curves[model] = curves_of(list(predictions_of(run, case).values()))
        except InputError as error:
            yield Paragraph(f"{error}.", "note")
    label = run.datasets[dataset].positive_class
    figures = []
    for name, kind in _KINDS.items():
        if any(name in own for own in curves.values()):
            others = (
                "the likeliest class" if name == "calibration" else "each class against the rest"
            )
            subject = f"the positive class, {label}" if label else others
            chart = Chart(f"{kind.title} on {dataset}", (3, 3), partial(_draw, name, curves))
            figures.append(Figure(name, chart, f"{kind.title}. {kind.caption}, for {subject}."))
    if figures:
        yield Figures(figures)
    if lacking := [model for model, own in curves.items() if "calibration" not in own]:
        yield Paragraph(f"Without probabilities: {words.listing(lacking)}.", "note")
    if len(ranked) > _MOST_MODELS:
        yield Paragraph(f"Only the best {_MOST_MODELS} of {len(ranked)} are drawn.", "note")


def curves_of(folds: list[Predictions]) -> dict[str, Curve]:
    """Those that the model's outputs allow, by name."""
    ranking, calibration = [], []
    for fold in folds:
        probabilities = fold.outputs.get("predict_proba")
        scores = fold.outputs.get("decision_function", probabilities)
        if scores is None or fold.classes is None:
            continue
        weights = np.ones(len(fold.y)) if fold.weights is None else fold.weights
        counted = weights > 0
        y, weights = fold.classes.codes(fold.y)[counted], weights[counted]
        is_binary = len(fold.classes) == 2
        if not is_binary and probabilities is not None:
            scores = probabilities  # as for the AUC: only these compare between one class's rows
        present = np.unique(y)
        if len(present) > 1:
            classes = [fold.classes.positive] if is_binary else present
            each = [ranking_curves(y == k, scores[counted, k], weights) for k in classes]
            ranking.append(np.mean(each, axis=0))
        if probabilities is not None:
            rows = probabilities[counted]
            named = np.full(len(y), fold.classes.positive) if is_binary else rows.argmax(axis=1)
            calibration.append([y == named, rows[np.arange(len(y)), named], weights])
    curves = {}
    if ranking:
        roc, precision = np.mean(ranking, axis=0)
        curves["roc"] = np.append(0, GRID), np.append(0, roc)
        curves["precision-recall"] = GRID, precision
    if calibration:
        curves["calibration"] = calibration_curve(*np.hstack(calibration))
    return curves


def _draw(name: str, curves: dict[str, dict[str, Curve]], axes: "Axes") -> None:
    kind = _KINDS[name]
    if name != "precision-recall":
        axes.plot([0, 1], [0, 1], color=FAINT)
    names, lines, labels = labels_of(curves), [], []
    for i, (model, own) in enumerate(curves.items()):
        if name in own:
            dashes, colour = divmod(i, len(COLOURS))
            style = ("o" if name == "calibration" else "") + ("--" if dashes else "-")
            lines += axes.plot(*own[name], style, color=COLOURS[colour], lw=1.2, ms=3)
            labels.append(names[model])
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=kind.x, ylabel=kind.y)
    # Set afterwards, since older releases leave out a label that starts with an underscore.
    legend = axes.legend(lines, [" "] * len(lines), loc="upper left", bbox_to_anchor=(0, -0.16))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
