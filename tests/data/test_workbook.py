from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from hugiml.data import Dataset


@pytest.fixture
def save(tmp_path):
    def save(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_a_workbooks_dates_and_times_become_days(tmp_path):
    cells = {
        "date": [date(1970, 1, 3), date(1970, 2, 1)],
        "moment": [datetime(1970, 1, 2), datetime(1970, 1, 2, 6)],
        "clock": [time(0), time(18)],
        "span": [timedelta(hours=12), timedelta(hours=120)],
        "y": ["a", "b"],
    }
    book = openpyxl.Workbook()
    for row in (list(cells), *zip(*cells.values(), strict=True)):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    X = Dataset.from_file(tmp_path / "t.xlsx", "y").X
    assert X.T.to_numpy().tolist() == [[2, 31], [1, 1.25], [0, 0.75], [0.5, 5]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([6.096, 1.125, 900], [6.096, 1.125, 900]),
        ([6.096, "2,5", "NA"], [6.096, 2.5, np.nan]),
        ([1, "#DIV/0!", None], [1, np.nan, np.nan]),
        ([True, False, None], [1, 0, np.nan]),
        ([date(1970, 1, 2), "1970-01-03", "."], [1, 2, np.nan]),
        (["10001", "60614", "94110"], ["10001", "60614", "94110"]),
        ([10001, "02134", 60614], ["10001", "02134", "60614"]),
        ([1, 2, "3 or more"], ["1", "2", "3 or more"]),
    ],
)
def test_cells_keep_their_types_whatever_stands_beside_them(save, cells, expected):
    rows = [[cell, f"{i},5", i % 2] for i, cell in enumerate(cells)]
    X = Dataset.from_file(save([["x", "other", "y"], *rows]), "y").X
    np.testing.assert_equal(X["x"].tolist(), expected)


def test_a_word_among_many_numbers_is_refused(save, refused):
    path = save([["x", "y"], *([i, i % 2] for i in range(20)), ["150 lb", 1]])
    refused("'150 lb' is not plainly one", Dataset.from_file, path, "y")


def test_the_cells_that_pandas_merges_hold_for_all_their_rows(people, tmp_path):
    people = people.dropna().sort_values(["label", "city"])
    people.set_index(["label", "city"]).to_excel(tmp_path / "t.xlsx")
    dataset = Dataset.from_file(tmp_path / "t.xlsx", "label")
    assert dataset.y.tolist() == people["label"].tolist()
    assert dataset.X["city"].tolist() == people["city"].tolist()


def test_merged_titles_and_groups_of_names_are_no_data(save):
    rows = [["Trial"], ["y", "scores"], [None, "a", "b"], ["North"], ["p", 1], ["q", 2, 3]]
    dataset = Dataset.from_file(save(rows, ["A1:C1", "A2:A3", "B2:C2", "A4:C4", "B5:C5"]), "y")
    assert dataset.X.to_dict("list") == {"a": [1, 2], "b": [1, 3]}
    assert dataset.y.tolist() == ["p", "q"]


def test_a_sheet_can_be_named(people, tmp_path, refused):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        people.to_excel(book, sheet_name="all", index=False)
        people[:20].to_excel(book, sheet_name="Some", index=False)
    assert len(Dataset.from_file(path, "label", sheet="some").y) == 20
    refused("unknown sheet", Dataset.from_file, path, "label", sheet="none")


def test_a_cell_in_the_far_corner_is_refused_before_it_fills_the_memory(tmp_path, refused):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "y"
    book.save(tmp_path / "t.xlsx")
    refused("limit", Dataset.from_file, tmp_path / "t.xlsx", "y")
