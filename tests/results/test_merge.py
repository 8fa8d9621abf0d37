from dataclasses import replace

import pytest

from hugiml.errors import InputError
from hugiml.results.merge import merge
from hugiml.results.records import ModelRecord
from hugiml.results.summary import summarise

A, B = [0.9, 0.8, 0.7], [0.6, 0.85, 0.5]


@pytest.mark.parametrize(
    "parts",
    [
        [{"a": A}, {"b": B}],
        [{"a": A[:1], "b": B[:1]}, {"a": [..., *A[1:]], "b": [..., *B[1:]]}],
    ],
)
def test_parts_merge_into_the_whole(run_of, parts):
    merged, notes = merge({"x": run_of(parts[0]), "y": run_of(parts[1])})
    assert (summarise(merged), notes) == (summarise(run_of({"a": A, "b": B})), [])


def test_a_repeated_case_is_never_chosen_silently(run_of):
    runs = {"x": run_of({"a": A}), "y": run_of({"a": B})}
    with pytest.raises(InputError, match=r"a on d0 scores 0\.9 in x but 0\.6 in y"):
        merge(runs)
    for prefer, scores in [("first", A), ("last", B)]:
        assert [case.score for case in merge(runs, prefer)[0].cases] == scores
    assert "Repeated cases: 3" in merge({"x": runs["x"], "y": runs["x"]})[1][0]


@pytest.mark.parametrize("what", ["data", "folds"])
def test_other_data_or_folds_are_refused(run_of, what):
    runs = {"x": run_of({"a": A}), "y": run_of({"b": B}, **{f"{what}_hash": "other"})}
    with pytest.raises(InputError, match=f"d0 does not have the same {what} in x and y"):
        merge(runs, "last")


def test_other_protocols_are_refused(run_of):
    with pytest.raises(InputError, match="different protocols"):
        merge({"x": run_of({"a": A}), "y": replace(run_of({"b": B}), protocol="automl")})


def test_two_models_under_one_name_are_refused(run_of):
    x, y = run_of({"a": [0.9]}), run_of({"a": [..., 0.8]})
    x.models["a"], y.models["a"] = (
        {"binary": ModelRecord("SVC()", [{"C": [c]}], "")} for c in (1, 2)
    )
    with pytest.raises(InputError, match="a has another estimator, grid"):
        merge({"x": x, "y": y})


def test_each_case_keeps_the_options_of_its_own_run(run_of):
    runs = {m: replace(run_of({m: [0.9]}, test_id=m), options={"models": m}) for m in "ab"}
    merged, _ = merge(runs)
    assert [merged.options_of(case)["models"] for case in merged.cases] == ["a", "b"]
