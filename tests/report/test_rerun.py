from dataclasses import replace

from hugiml.report.blocks import Command, Paragraph
from hugiml.report.rerun import how_to_rerun


def by_pytest(run, **changes):
    cases = [replace(case, test_id="test_a.py::test", **changes) for case in run.cases]
    selected = {
        "datasets": list(run.datasets),
        "contestants": list(dict.fromkeys(run.entrant(case.model).name for case in cases)),
    }
    return replace(run, cases=cases, selected=selected)


def texts(run, kind):
    return [block.text for block in how_to_rerun(run) if isinstance(block, kind)]


def test_only_cases_that_the_command_would_add_are_counted(made_up_run, automl_run):
    for whole in (made_up_run(3, 2), automl_run("30m"), automl_run("30m", "1h")):
        run = by_pytest(whole)
        run.deselected = [{"dataset": "unchosen", "model": "*"}, {"dataset": "*", "model": "mlp"}]
        skipped = run.cases.pop()
        run.skipped = [{"dataset": skipped.dataset, "model": skipped.model, "reason": "unfit"}]
        assert texts(run, Paragraph) == []
        del run.cases[:2]
        assert texts(run, Paragraph) == ["This includes 2 cases that the run lacks."]


def test_a_rescored_run_takes_a_second_command(made_up_run):
    run = by_pytest(made_up_run(3, 2), metric="f1", tuned_by="roc_auc")
    assert texts(run, Command)[1:] == ["hugiml report RUN --metric=binary=f1"]
