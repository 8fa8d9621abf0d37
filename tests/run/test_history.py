from dataclasses import replace

from hugiml.results.records import CaseRecord, DatasetRecord, ModelRecord, Run
from hugiml.run.history import with_earlier_cases

SETTINGS = {"outer_folds": 5, "inner_folds": 3, "repeats": 1, "seed": 42}


def run_of(*cases, data="data", recipe="recipe"):
    return Run(
        settings=SETTINGS,
        versions={"client": {"numpy": "2"}},
        datasets={d: DatasetRecord("binary", 9, 2, data, 1) for d, _ in cases},
        models={m: ModelRecord(m, [], "") for _, m in cases},
        cases=[CaseRecord(*c, "roc_auc", "ok", data_hash=data, recipe_hash=recipe) for c in cases],
    )


def names_after(run):
    earlier = run_of("ax", "ay", "bx", "by")
    return sorted(case.dataset + case.model for case in with_earlier_cases(run, earlier).cases)


def test_cases_that_were_not_selected_again_stay_once():
    assert names_after(run_of("ax")) == ["ax", "ay", "bx", "by"]


def test_cases_that_this_session_shows_to_be_out_of_date_go():
    assert names_after(run_of("ax", recipe="edited")) == ["ax", "ay", "by"]
    assert names_after(run_of("ax", data="edited")) == ["ax", "bx", "by"]
    assert names_after(replace(run_of("ax"), settings=SETTINGS | {"seed": 0})) == ["ax"]
    assert names_after(replace(run_of("ax"), versions={"client": {"numpy": "3"}})) == ["ax"]
