import re

from hugiml.results.records import CaseRecord, DatasetRecord, Entrant, ModelRecord, Run
from hugiml.run.earlier_cases import with_earlier_cases


def run_of(*cases, data="data", recipe="recipe", numpy="2"):
    return Run(
        options={"models": ",".join(dict.fromkeys(m for _, m in cases))},
        versions={"client": {"numpy": numpy}},
        datasets={d: DatasetRecord("binary", 9, 2, data, 1) for d, _ in cases},
        entrants={m: Entrant(m) for _, m in cases},
        models={m: {"binary": ModelRecord(m, [], "")} for _, m in cases},
        cases=[CaseRecord(*c, "roc_auc", "ok", data_hash=data, recipe_hash=recipe) for c in cases],
    )


def resumed(run, earlier=None, changed=()):
    return with_earlier_cases(run, earlier or run_of("ax", "ay", "bx", "by"), changed)[0]


def names(run):
    return sorted(re.sub(r"@\w{6} ", "@ ", f"{case.dataset} {case.model}") for case in run.cases)


def test_cases_that_were_not_selected_again_stay_once_and_stay_selected():
    run = resumed(run_of("ax", numpy="3"))
    assert names(run) == ["a x", "a y", "b x", "b y"]
    assert (run.options, run.versions["client"]) == ({"models": "x,y"}, {"numpy": "2 / 3"})


def test_cases_of_a_model_or_table_that_has_changed_stay_under_another_name():
    edited = ["a x", "a y", "b x@earlier", "b y"]
    assert names(resumed(run_of("ax", recipe="edited"))) == edited
    assert names(resumed(run_of("ax"), changed={"x"})) == edited
    assert names(resumed(run_of("ax", data="edited"))) == ["a x", "a@ y", "b x", "b y"]


def test_a_case_that_was_set_aside_is_replaced_when_it_is_redone():
    halfway = resumed(run_of("ax", recipe="edited"))
    assert names(resumed(run_of("bx", recipe="edited"), halfway)) == ["a x", "a y", "b x", "b y"]


def test_so_is_a_case_of_an_edited_table_that_an_interrupted_session_did_not_reach():
    halfway = resumed(run_of("ax", data="edited"))
    assert names(resumed(run_of("ay", data="edited"), halfway)) == ["a x", "a y", "b x", "b y"]
