"""What the cells of one column of a text file become."""

import numpy as np
import pandas as pd
import pytest

from hugiml.data import Dataset

NAN = np.nan


@pytest.fixture
def read(write):
    """The values of a column with these cells, which are quoted if they hold the separator."""

    def read(cells, separator=",", beside="k", **options):
        rows = [["x", "other", "y"], *([c, beside, "ab"[i % 2]] for i, c in enumerate(cells * 2))]
        quoted = ([f'"{c}"' if separator in c else c for c in row] for row in rows)
        path = write("\n".join(map(separator.join, quoted)))
        return Dataset.from_file(path, "y", **options).X["x"].tolist()[: len(cells)]

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "00501"],
        ["1", "01", "001"],
        [str(n) for n in range(1000, 3000)] + ["0999"],
        ["038.9", "401.90", "250"],
        ["12345678901234567", "12345678901234568"],
        ["123456789012345678901234", "7"],
        ["0x1F", "0x20", "0x10"],
        [hex(n) for n in range(16, 40)],
        ["2E10", "1E5", "3E1"],
        ["+4915112345678", "+4915112345679"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "AB"],
        ["1st", "2nd", "3rd"],
        [f"Room {n}" for n in range(20)],
        [f"10.0.0.{n}" for n in range(20)],
        ["1,2", "3", "2,4"],
        ["1", "2", "3+"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_stay_as_they_are_written(read, cells):
    assert read(cells) == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "0.5", "-0.25", "1e-3", "1e+05"], [0, 0.5, -0.25, 0.001, 100_000]),
        (["07.25", "12.50"], [7.25, 12.5]),
        (["1.5", "12345678901234567890"], [1.5, 12345678901234567890.0]),
        (["1", ".", ".a", " ? ", '"NA"', "NAN"], [1, NAN, NAN, NAN, NAN, NAN]),
        (["12%", "1.1 %", "-5%"], [0.12, 0.011, -0.05]),
        (["$1,200.50", "-$3", "($4.25)", "$(1)", "0"], [1200.5, -3, -4.25, -1, 0]),
        (["₹12,34,567", "₹20"], [1234567, 20]),
        (["R$ 1.200,50", "R$ 3,00"], [1200.5, 3]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.5 EUR", "3 EUR"], [12.5, 3]),
        (["70kg", "81.5 kg"], [70, 81.5]),
        (["1 month", "36 months"], [1, 36]),
        (["−3 °C", "20 °C"], [-3, 20]),
        (["50 m²", "75 m²"], [50, 75]),
        (["50 km/h", "75 km/h"], [50, 75]),
    ],
)
def test_numbers_are_read_without_their_units(read, cells, expected):
    np.testing.assert_equal(read(cells), expected)


@pytest.mark.parametrize(
    ("form", "odd"),
    [
        ("{} kg", "500 g"),
        ("${}", "€5"),
        ("{}%", "0.5"),
        ("${}K", "$1.2M"),
        ("{}", "<5"),
        ("{}", "-"),
    ],
)
def test_a_cell_in_another_unit_or_form_is_refused(read, refused, form, odd):
    cells = [*map(form.format, range(1, 20)), odd]
    refused(f"{odd!r} is not plainly one", read, cells)
    assert read(cells, keep="x") == cells
    assert np.isnan(read(cells, missing_marks=odd)[-1])


def test_quotes_keep_a_mark_for_missing_as_text(read):
    np.testing.assert_equal(read(["EU", '"NA"', "NA", '""', " NA"]), ["EU", "NA", NAN, NAN, NAN])
    np.testing.assert_equal(read(["EU", "NA", "", "?"], missing_marks="?"), ["EU", "NA", NAN, NAN])


def test_a_column_can_be_named_as_text_or_as_numbers(read):
    assert read(["1.1", "1.10"], as_text="X") == ["1.1", "1.10"]
    assert read(["007", "120"], as_numbers="x") == [7, 120]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "cells", [["6.096", "7.125"], ["900", "1.250"], ["1,250", "900"], ["1,5", "20"], ["0.125"]]
)
def test_another_column_never_changes_a_number(read, separator, cells):
    readings = set()
    for beside in ("k", "1,2", "1.1", "1.234,5", "1,234.5"):
        try:
            readings.add(tuple(read(cells, separator, beside)))
        except ValueError as error:
            assert "--bench-decimal" in str(error)  # noqa: PT017
    assert len(readings) <= 1


@pytest.mark.parametrize(
    ("cells", "separator", "beside", "expected"),
    [
        (["6.096", "7.125"], ",", "1,2", [6.096, 7.125]),
        (["6.096", "7.125"], "\t", "k", [6.096, 7.125]),
        (["6,096", "7,125"], ";", "k", [6.096, 7.125]),
        (["45,000", "7,125"], ",", "0.5", [45_000, 7125]),
        (["900", "1,250"], ",", "k", [900, 1250]),
        (["$45,000", "$7,125"], ",", "k", [45_000, 7125]),
        (["900", "1.250"], ";", "0,5", [900, 1250]),
        (["1.5", "1.250"], ";", "0,5", [1.5, 1.25]),
    ],
)
def test_three_digits_after_a_mark_are_read_as_the_file_shows(
    read, cells, separator, beside, expected
):
    assert read(cells, separator, beside) == expected


@pytest.mark.parametrize(("separator", "beside"), [(";", "1.1"), (";", "k"), ("\t", "0,5")])
def test_a_point_that_may_mark_thousands_needs_the_decimal_mark(read, refused, separator, beside):
    arguments = ["45.000", "1.250"], separator, beside
    refused("the point in '45.000' marks thousands or decimals", read, *arguments)
    assert read(*arguments, decimal=",") == [45_000, 1250]
    assert read(*arguments, decimal="point") == [45, 1.25]


def as_dates(days):
    return pd.to_datetime(days, unit="D").strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    "layout", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d%b%y", "%b %d, %y", "%m/%d/%y %H:%M +0000"]
)
@pytest.mark.parametrize("years", [range(1940, 2000), range(1935, 2021, 3), range(2019, 2025)])
def test_two_digit_years_run_on_in_one_piece(read, layout, years):
    days = pd.to_datetime([f"{year}-01-{13 + 5 * year % 18}" for year in years])
    assert as_dates(read(days.strftime(layout).tolist())) == days.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("cells", "words", "options", "first"),
    [
        (["1/31/25", "1/31/35"], "the century", {"latest_year": 2060}, "2025-01-31"),
        (["1/31/25", "1/31/35"], "the century", {"latest_year": 2010}, "1925-01-31"),
        (["1/31/35", "1/31/40"], "the century", {"latest_year": 2060}, "2035-01-31"),
        (
            ["01/02/2024", "03/04/2024"],
            "day or the month",
            {"date_format": "%d/%m/%Y"},
            "2024-02-01",
        ),
        (["24-01-02", "24-02-28"], "year first or last", {"date_format": "%y-%m-%d"}, "2024-01-02"),
    ],
)
def test_an_ambiguous_date_is_refused_until_an_option_settles_it(
    read, refused, cells, words, options, first
):
    refused(words, read, cells)
    assert as_dates(read(cells, beside="2020-05-06", **options))[0] == first
