"""`compare`: a whole run in one call, through the session that pytest uses."""

import sys
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hugiml.api.finished_run import FinishedRun, Sources
from hugiml.api.inputs import DEFAULT, keywords_explained, study_inputs
from hugiml.errors import InputError
from hugiml.results.cases import failure_of
from hugiml.run.engines import Venue
from hugiml.run.progress import Meter
from hugiml.run.scratch import ScratchFolder
from hugiml.run.session import Ending, Session
from hugiml.run.study import Study
from hugiml.words import count


@keywords_explained()
def compare(
    models: object = None,
    data: object = None,
    *,
    preprocessing: object = DEFAULT,
    splits: object = None,
    dask: object = False,
    **options: object,
) -> FinishedRun:
    """Compare models on tables, as `pytest benchmarks/` does.

    Parameters
    ----------
    models
        Ids of built-in models, `Model` objects, or bare estimators: one, a list, or a dictionary
        by name. With `budget=`, ids of systems and `System` objects. By default, the default ids.
    data
        A DataFrame, a path, the name of a dataset or a panel, or a `Dataset`: one, a list, or a
        dictionary by name. A DataFrame with no name is called "table". By default, the quick panel.
    preprocessing
        An unfitted transformer in place of the default one, or None for none.
    splits
        For a DataFrame or a file: a scikit-learn splitter, or pairs of row positions.
    dask
        True for a local cluster, or a Dask client. By default the cases run in this process.
    **options
        Each `--bench-NAME` option, such as `target`, `metric`, `trials`, `group` or `budget`.
        `metric` may also be a `Metric`, or a dictionary by task. `target` and the other roles of
        columns apply to every frame and file. `dir` keeps the run in a folder; without it the run
        lasts as long as the result. Neither `conftest.py` nor `pyproject.toml` is read.

    Returns
    -------
    FinishedRun
        The scores, statistics and predictions. A case that fails or is skipped, and a gate that
        fails, give a warning.

    Raises
    ------
    hugiml.errors.InputError
        A `ValueError`, for a mistake in the arguments or tables that are all refused.

    Examples
    --------
    >>> from hugiml import compare
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    >>> run = compare(models, load_iris(as_frame=True).frame, target="target")
    >>> run.results.set_index("model").score.round(1).to_dict()
    {'bayes': 1.0, 'guess': 0.5}
    """
    given, own = study_inputs(models, data, splits, options)
    scratch = None if given.dir or given.resume else ScratchFolder("run")
    study = Study.of(replace(given, dir=str(scratch.path)) if scratch else given, own, Path.cwd())
    if preprocessing is DEFAULT:
        preprocessing = study.protocol.default_preprocessing()
    elif study.protocol.default_preprocessing() is None:
        raise InputError(f"a {study.protocol.noun} does its own preprocessing")
    with closing(Session(study, Meter.on_stderr(), is_kept=not scratch)) as session:
        selection = study.selection
        names = [(d, label) for d in selection.dataset_names for label in selection.labels]
        session.open(names, Venue(dask, owns_process=False))
        session.deselect([])
        complete = False
        try:
            _run_cases(session, names, preprocessing)
            complete = True
        finally:
            session.meter.clear()
            ending = session.finish(complete)
            sources = Sources(study, preprocessing, scratch)
            finished = FinishedRun(
                ending.run, ending.verdict, [*session.notes, *ending.notes], sources
            )
            if not scratch:
                finished.write_reports(study.folder)
                if not complete:
                    _say(
                        f"The run stopped early. Go on with dir={str(study.folder)!r}, resume=True"
                    )
    _warn_of_failures(ending)
    return finished


def _run_cases(session: Session, names: list[tuple[str, str]], preprocessing: object) -> None:
    study, cases = session.study, []
    for name, label in sorted(names, key=session.turn) if session.engine.overlaps else names:
        if (dataset := study.selection.available(name)) is None:
            session.skip(name, label, str(study.selection.unavailable[name]))
        elif reason := study.skip_reason(label, dataset):
            session.skip(name, label, reason)
        else:
            contestant = study.selection.shared_contestant(label, dataset.task)
            cases.append(session.start(dataset, contestant, preprocessing))
    if not any(case.table.plan for case in cases):
        reasons = [case.table.refusal for case in cases] or [
            s["reason"] for s in session.run.skipped
        ]
        raise InputError("; ".join(dict.fromkeys(reasons)))
    for case in cases:
        session.wait(case)
        if case.skip_reason:
            session.skip(case.identity.dataset, case.identity.model, case.skip_reason)
        else:
            session.meter.n_failed += session.record(case).status != "ok"


def _warn_of_failures(ending: Ending) -> None:
    """A script that only reads the scores would otherwise miss them."""
    complaints = []
    if failed := [failure_of(case) for case in ending.run.cases if case.score is None]:
        first = failed[0]
        complaints.append(
            f"{count(len(failed), 'case')} failed, first {first.model} on {first.dataset}: "
            f"{first.cause}. The column `error` of `results` has each traceback"
        )
    if skipped := ending.run.skipped:
        complaints.append(
            f"{count(len(skipped), 'case')} did not run, first because {skipped[0]['reason']}"
        )
    if ending.verdict and not ending.verdict.passed:
        complaints.append("the gate failed: see the run's `gate`")
    for complaint in complaints:
        warnings.warn(complaint, stacklevel=4)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
