import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from hugiml import Dataset, Model, System
from hugiml.data.panel import PANELS
from hugiml.errors import InputError
from hugiml.nested_cv import catalogue
from hugiml.options import Options, seconds_in
from hugiml.run import configuration
from hugiml.run.selection import Selection

FRAME = pd.DataFrame({"x": range(20), "y": [0, 1] * 10})


def select(**options):
    given = Options.of(options)
    configuration.check(given)
    own = System("nb", print) if given.budget else Model("nb", GaussianNB())
    return Selection(given, [Dataset.from_frame(FRAME, "y", "mine")], [own])


def test_a_system_takes_part_once_for_each_distinct_budget():
    selection = select(budget="1H, 60m,30 s", systems="nb", control="nb")
    assert selection.labels == ["nb@30s", "nb@60m"]
    assert selection.contestant("nb@30s", "binary").budget == "30s"
    assert {("*", "flaml@30s"), ("*", "flaml@60m")} <= set(selection.left_out())
    assert select(budget="1h", systems="nb").labels == ["nb"]


def test_the_users_own_join_the_defaults():
    selection = select()
    assert selection.dataset_names == [*PANELS["quick"], "mine"]
    assert selection.labels == [*catalogue.DEFAULT_MODEL_IDS, "nb"]
    assert selection.left_out() == []


def test_names_replace_the_defaults_and_the_rest_count_as_deselected():
    selection = select(datasets=" mine, IrisSetosa,mine", models="nb")
    assert (selection.dataset_names, selection.labels) == (["mine", "IrisSetosa"], ["nb"])
    assert {("SpectorGrade", "*"), ("*", "lightgbm")} <= set(selection.left_out())
    assert {("mine", "*"), ("*", "nb")}.isdisjoint(selection.left_out())


def test_names_choose_among_a_folders_files_or_else_join_them(tmp_path):
    for name in "ab":
        FRAME.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "manifest.csv").write_text("file,target\na.csv,y\nb.csv,y\n")
    assert select(data=str(tmp_path), datasets="b").dataset_names == ["b"]
    assert select(data=str(tmp_path), datasets="mine").dataset_names == ["a", "b", "mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"datasets": "Mine"}, "Did you mean 'mine'"),
        ({"panel": "ful"}, "Did you mean 'full'"),
        ({"control": "xgbost"}, "Did you mean 'xgboost'"),
        ({"models": ","}, "names no model"),
        ({"datasets": ""}, "names no dataset"),
        ({"target": "y"}, "--bench-data"),
        ({"panel": "full", "datasets": "mine"}, "give one"),
        ({"systems": "flaml"}, "only when --bench-budget is given"),
        ({"trials": 0}, "from 1 to"),
        ({"trials": 2.5}, "whole number"),
        ({"metrics": "f1"}, "Did you mean 'metric'"),
        ({"workers": 0}, "at least 1"),
        ({"timeout": "soon"}, "like 30s"),
        ({"budget": "30s,0"}, "--bench-budget takes a time"),
        ({"budget": ""}, "--bench-budget takes a time"),
        ({"budget": "5s", "systems": "flmal"}, "Did you mean 'flaml'"),
        ({"budget": "5s", "systems": "autogluon"}, "--bench-python autogluon="),
        ({"budget": "5s", "models": "flaml"}, "--bench-systems"),
        ({"budget": "5s", "panel": "real"}, "unknown panel"),
        ({"budget": "5s", "runs": 0}, "from 1 to"),
        ({"python": "some/path"}, "NAME=ENVIRONMENT"),
        ({"python": "hugiml_core=some/path"}, "Did you mean 'hugiml-core'"),
    ],
)
def test_a_wrong_option_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        select(**options)


def test_a_missing_library_skips_a_default_model_but_refuses_a_named_one(monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda name: None if name == "xgboost" else name)
    assert "`baselines` extra" in select().missing_library("xgboost")
    with pytest.raises(InputError, match="`baselines` extra"):
        select(models="xgboost")


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(InputError, match="'lightgbm' is taken"):
        Selection(Options(), [], [Model("lightgbm", GaussianNB())])


@pytest.mark.parametrize(("text", "seconds"), [("30s", 30), ("1.5m", 90), ("2H", 7200), ("7", 7)])
def test_a_time_limit_has_units(text, seconds):
    assert seconds_in("timeout", text) == seconds
