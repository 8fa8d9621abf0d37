"""Tables as other programs export them, and the options for cells in every format."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from hugiml import compare
from hugiml.columns import UNSEEN, Column
from hugiml.data import Dataset
from hugiml.data.audit import audit
from hugiml.data.form import DatasetForm
from hugiml.data.manifest import file_sources
from hugiml.data.roles import Roles

NAN = np.nan
FORMATS = ["csv", "xlsx", "parquet", "arff", "frame"]


def table(**columns):
    """Forty rows, in which the given cells recur."""
    columns = {"k": [3, 1, 4, 1, 5], **columns, "y": columns.get("y", [0, 1])}
    return pd.DataFrame({name: (list(cells) * 40)[:40] for name, cells in columns.items()})


@pytest.fixture
def load(tmp_path):
    def load(frame, form="csv", **options):
        if form == "frame":
            return Dataset.from_frame(frame, "y", **options)
        path = tmp_path / f"table.{form}"
        if form == "arff":
            numeric = frame.select_dtypes("number")
            head = [f"@attribute {c} {'numeric' if c in numeric else 'string'}\n" for c in frame]
            rows = frame.to_csv(index=False, header=False)
            path.write_text(f"@relation r\n{''.join(head)}@data\n{rows}")
        else:
            getattr(frame, "to_excel" if form == "xlsx" else f"to_{form}")(path, index=False)
        return Dataset.from_file(path, "y", **options)

    return load


def assert_starts(column, expected):
    np.testing.assert_allclose(column.iloc[: len(expected)], expected)


@pytest.mark.parametrize("form", FORMATS)
def test_options_for_cells_hold_in_every_format(load, form, refused):
    frame = table(a=[-999.0, 1.5, np.inf], word=["none", "u"], zip=[10115, 80331], n=["007", "012"])
    options = {"missing_marks": ["-999", "none", "inf"], "as_text": "zip", "as_numbers": "n"}
    X = load(frame, form, **options).X
    assert_starts(X["a"], [NAN, 1.5, NAN])
    assert X["word"].isna().tolist()[:2] == [True, False]
    assert X["zip"].tolist()[:2] == ["10115", "80331"]
    assert_starts(X["n"], [7, 12])
    refused("unknown column 'zap'", load, frame, form, as_text="zap")


@pytest.mark.parametrize("form", FORMATS)
def test_a_date_format_without_separators_orders_the_rows(load, form):
    frame = table(day=[31012024, 1022024, 15032024], price=[45678901, 99887766])
    dataset = load(frame, form, time="day", date_format="%d%m%Y")
    assert_starts(dataset.times, [19753, 19754, 19797])
    assert_starts(dataset.X["price"], [45678901, 99887766])
    assert_starts(dataset.X["k"], [3, 1, 4])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" $ -   ", " $ 1.50 ", " $ (2.00)"], [0, 1.5, -2]),
        (["-   €", "1.200,50 €"], [0, 1200.5]),
        (["#NV", "#WERT!", "#¡VALOR!", "1.5"], [NAN, NAN, NAN, 1.5]),
        (pd.to_timedelta(["84h", "-6h", "3h"]), [3.5, -0.25, 0.125]),
        (["12:00 AM", "6:00:00 am", "12:00 PM", "6:00PM"], [0, 0.25, 0.5, 0.75]),
    ],
)
def test_cells_as_excel_and_pandas_write_them(load, cells, values):
    assert_starts(load(table(a=cells)).X["a"], values)


def test_a_word_among_a_frames_numbers_makes_no_categories(load, refused):
    numbers = [n + 0.5 for n in range(20)]
    assert_starts(load(table(a=["?", *numbers]), "frame").X["a"], [NAN, 0.5, 1.5])
    refused("'<5' is not plainly one", load, table(a=["<5", *numbers]), "frame")
    assert load(table(a=[1, "NA", "b"]), "frame").X["a"].tolist()[:3] == ["1", "NA", "b"]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "foot",
    [
        [["Summe", 112, 20]],
        [[None, 112, 20]],
        [["合計", 112, 20]],
        [["Total", 112, 20], ["Average", 2.8, 0.5], ["Source: a survey", None, None]],
    ],
)
def test_totals_are_no_row(load, form, foot):
    clean = table(shop="uv")[["shop", "k", "y"]]
    summed = pd.concat([clean.astype(object), pd.DataFrame(foot, columns=clean.columns)])
    assert load(summed, form).fingerprint == load(clean, form).fingerprint


def test_an_ordinary_last_row_stays(load):
    assert len(load(table(y=[1, -1] * 18 + [1, 1, -1, 1])).y) == 40  # the others add up to 1
    assert len(load(table(grade=["Good", "Average"])[["grade", "y"]]).y) == 40


def test_classes_in_doubt_are_refused_until_settled(load, refused):
    sections = table(y=["1.1", "1.10", "1.2"])
    refused("'1.1' and '1.10'", load, sections)
    assert load(sections, as_text="y").classes.tolist() == ["1.1", "1.10", "1.2"]
    assert load(sections, as_numbers="y").task == "binary"
    typed_by_hand = table(y=["Yes", "yes", "No"])
    refused("several letter cases", load, typed_by_hand)
    assert len(load(typed_by_hand, task="multiclass").classes) == 3


@pytest.mark.parametrize(
    "names",
    [["", "X"], ["X.1", "X"], ["v1"], ["Unnamed..0"], ["unnamed_0"], ["Unnamed: 0_x"], ["Obs"]],
)
def test_an_index_that_other_programs_renamed_is_no_feature(load, names):
    frame = table(**dict.fromkeys(names, range(1, 41)))[[*names, "k", "y"]]
    assert list(load(frame).X) == ["k"]


def test_an_index_of_labels_is_no_feature(load):
    assert list(load(table(index=[f"r{n}" for n in range(40)])).X) == ["k"]
    assert list(load(table(index=["DAX", "FTSE", "SMI"])).X) == ["k", "index"]


def test_a_few_years_of_growth_are_no_row_id():
    growth = np.arange(16) * 900 + np.tile([0, 170], 8)
    frame = pd.DataFrame({"output": growth, "y": growth / 100 + np.tile([0, 5, -4, 2], 4)})
    assert audit(Dataset.from_frame(frame, "y")) is None


def test_copies_are_found_under_new_timestamps():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(100, 2))).assign(y=rng.integers(0, 2, 100))
    stamps = pd.date_range("2024", periods=300, freq="s")
    dataset = Dataset.from_frame(pd.concat([rows] * 3).assign(loaded=stamps), "y")
    assert dataset.copies.tolist() == list(range(100)) * 3
    discrete = pd.DataFrame(rng.integers(0, 3, (300, 3)), columns=list("aby"))
    assert Dataset.from_frame(discrete.assign(loaded=stamps), "y").copies is None


def test_levels_are_found_with_or_without_their_spaces():
    padded, bare = pd.Series([" a", " b"]), pd.Series(["a", "b", "c"])
    assert Column.learn(bare).codes(padded).tolist() == [0, 1]
    assert Column.learn(padded).codes(bare).tolist() == [0, 1, UNSEEN]


def test_a_later_table_is_read_with_the_datasets_options(load):
    frame = table(a=[-999, 2], job=[" ?", " u", " v"], day=["01/02/2024", "03/02/2024"])
    frame["member"] = ["TRUE", "FALSE"] * 20
    dataset = load(frame, missing_marks=["-999", "?"], date_format="%d/%m/%Y")
    for later in (frame, frame.astype(str), frame.astype("category"), dataset.X):
        pd.testing.assert_frame_equal(DatasetForm(dataset).features(later), dataset.X)


@pytest.mark.parametrize("number", [45300, 20240131, 1_706_659_200])
def test_dates_that_arrive_as_other_numbers_are_refused(load, refused, number):
    frame = table(day=["2024-01-31", "2024-06-30"])
    refused("'day' held dates", DatasetForm(load(frame)).features, frame.assign(day=number))


def test_numbers_that_fit_a_date_format_by_chance_stay_numbers(load):
    prices = [101025, 101035, *range(450000, 450018)]
    assert_starts(load(table(price=prices), date_format="%d%m%y").X["price"], prices)


def test_a_level_that_looks_like_a_gap_stays_a_level_later(load):
    frame = table(job=[" ?", "NA", "u"])
    dataset = load(frame, "frame")
    pd.testing.assert_frame_equal(DatasetForm(dataset).features(frame), dataset.X)


def test_a_folders_option_for_cells_applies_where_the_column_is(tmp_path):
    table(zip=[10115, 80331, 20095]).to_csv(tmp_path / "with.csv", index=False)
    table().to_csv(tmp_path / "without.csv", index=False)
    (tmp_path / "manifest.csv").write_text("file,target\nwith.csv,y\nwithout.csv,y\n")
    run = compare(DummyClassifier(), tmp_path, as_text="zip", outer_folds=2, inner_folds=2)
    assert len(run.results) == 2
    loaded = file_sources(tmp_path, Roles(as_text="zip"))["with"]()
    assert loaded.X["zip"].tolist()[:2] == ["10115", "80331"]
    assert "There is no column 'zip' to take as text." in " ".join(run.notes)
