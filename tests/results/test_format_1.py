"""The folders in format_1/ were written by commit c3e6b36."""

from pathlib import Path

import pandas as pd
import pytest

import hugiml
from hugiml.errors import InputError
from hugiml.results.records import Entrant
from hugiml.results.store import read_run, save_run

OLD = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", ["nested", "automl"])
def test_every_cell_is_kept_and_survives_being_saved_again(name, tmp_path):
    run = read_run(OLD / name)
    save_run(run, tmp_path)
    assert read_run(tmp_path) == run
    for file in ("results.csv", "folds.csv"):
        old, new = (pd.read_csv(folder / file) for folder in (OLD / name, tmp_path))
        pd.testing.assert_frame_equal(new[old.columns], old)
    hugiml.load_run(OLD / name).save(tmp_path / "copy")
    assert run.cases[-1].model in (tmp_path / "copy/export/report.md").read_text().replace("\\", "")


def test_budgets_and_variants_become_fields():
    assert read_run(OLD / "automl").entrant("constant@4s") == Entrant("constant", 4)
    nested = read_run(OLD / "nested")
    assert nested.entrant(nested.cases[-1].model) == Entrant(
        "logistic-regression", None, "test_weak"
    )
    assert nested.options["outer_folds"] == nested.settings.outer_folds == 3


def test_it_says_that_it_has_no_predictions():
    with pytest.raises(InputError, match="format 1, which kept none"):
        hugiml.load_run(OLD / "nested").rescore("accuracy")


@pytest.mark.filterwarnings("ignore:the gate failed")  # for lack of the test that made a variant
def test_it_still_serves_as_a_baseline():
    run = hugiml.compare("logistic-regression", baseline=OLD / "nested", datasets="SpectorGrade")
    assert [change.gain for change in run.gate.changes] == [0]


def test_a_lone_carriage_return_in_its_cells_is_read(tmp_path):
    for file in (OLD / "nested").iterdir():
        (tmp_path / file.name).write_bytes(
            file.read_bytes().replace(b",none,,", b",none,10%\r20%,")
        )
    assert read_run(tmp_path).cases[-1].folds[0].note == "10%\r20%"
