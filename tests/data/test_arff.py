import numpy as np
import pytest
from scipy.io.arff import loadarff

from hugiml.data import Dataset

HEADER = "@relation r\n@attribute x {}\n@attribute y {{a,b}}\n@data\n"


@pytest.mark.parametrize("declared", [False, True])
def test_values_keep_their_exact_text(write, declared):
    spellings = {
        "'one, two'": "one, two",
        '"it\'s"': "it's",
        r"'O\'Neil'": "O'Neil",
        "s": "s",
        "S": "S",
        "'?'": "?",
        "NA": "NA",
        "' 5 % off '": " 5 % off ",
        "007": "007",
        "2024-01-31": "2024-01-31",
    }
    kind = "{" + ", ".join(spellings) + "}" if declared else "string"
    rows = "".join(f"{cell},a\n" for cell in spellings) + "?,b\n"
    column = Dataset.from_file(write(HEADER.format(kind) + rows, "t.arff"), "y").X["x"]
    assert column[:-1].tolist() == list(spellings.values())
    assert column.isna().tolist() == [False] * len(spellings) + [True]


@pytest.mark.parametrize(
    ("kind", "rows", "expected"),
    [
        ("INTEGER", "1.5,a\n2,b", [1.5, 2]),
        ("real [0, 9] % a range", "1,a,\n% a comment\n ? , b % another", [1, np.nan]),
        ("numeric", "{0 3}\n{1 b}", [3, 0]),
        ("numeric", "1\ta\n2 \t b", [1, 2]),
        ("numeric", "1 a\n,b", [1, np.nan]),
        ("date yyyyMMdd", "19700102,a\n?,b", [1, np.nan]),
        ("date 'EEE, d MMM yy h:mm a'", "'Wed, 31 Dec 69 6:00 PM',a\n?,b", [-0.25, np.nan]),
        (
            "date \"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"",
            "1970-01-02T03:00:00.000+0300,a\n?,b",
            [1, np.nan],
        ),
        ("date \"yyyy 'day' D\"", "'1970 day 33',a\n?,b", [32, np.nan]),
        ("date", "1970-01-02T12:00:00,a\n?,b", [1.5, np.nan]),
        ("DATE 'dd/MM/yyyy HH:mm'", "'01/02/1970 06:00',a\n?,b", [31.25, np.nan]),
    ],
)
def test_numbers_and_dates_are_read_in_every_legal_form(write, kind, rows, expected):
    dataset = Dataset.from_file(write(HEADER.format(kind) + rows, "t.arff"), "y")
    np.testing.assert_array_equal(dataset.X["x"], expected)
    assert dataset.y.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("levels", "cell", "expected"),
    [
        ("'one, two'", "'one, two'", "one, two"),
        ("'?'", "'?'", "?"),
        ("'?'", "?", None),
        ("q", '"q"', "q"),
        ("' p'", " p", "p"),
        ("'\"p\"'", '"p"', "p"),
        ("q", "%q,a\nq", "q"),
    ],
)
def test_a_value_reads_the_same_after_many_plain_ones(write, levels, cell, expected):
    content = HEADER.format(f"{{p,{levels}}}") + "p,a\n" * 9 + f"{cell},b\n"
    column = Dataset.from_file(write(content, "t.arff"), "y").X["x"]
    assert [value if isinstance(value, str) else None for value in column] == ["p"] * 9 + [expected]


def test_the_weights_of_rows_become_the_datasets(write):
    rows = "1,a,{2}\n2,?,{9}\n3,b\n{0 4}, {0.5}\n5\tb\t{3} % heavy\n"
    dataset = Dataset.from_file(write(HEADER.format("numeric") + rows, "t.arff"), "y")
    assert dataset.X.to_dict("list") == {"x": [1, 3, 4, 5]}
    assert dataset.weights.tolist() == [2, 1, 0.5, 3]


def test_names_may_be_quoted_and_set_off_by_tabs(write):
    content = "@RELATION\tmy data\n@ATTRIBUTE\t'it\\'s x'\t{'p' , 'q'}\n@attribute y{a,b}\n@DATA\n"
    assert list(Dataset.from_file(write(content + "p,a\nq,b\n", "t.arff"), "y").X) == ["it's x"]


@pytest.mark.parametrize(
    ("kind", "rows", "words"),
    [
        ("numeric", "1,a\n2,c\n", "line 6 has a value that its attribute does not declare"),
        ("numeric", "1,a\nhigh,b\n", "line 6 has text in a numeric attribute"),
        ("numeric", "1,a\n2\n", "line 6 does not have one value for each attribute"),
        ("string", "'open,a\n", "line 5 is not valid ARFF"),
        ("relational", "", "line 2 declares a type that cannot be read"),
        ("date", "soon,a\n", "'soon', which does not read as ISO"),
        ("date 'YYYY-ww'", "", "a date with the field 'YYYY'"),
        ("numeric", "{2 1}\n", "line 5 does not have one value for each attribute"),
        ("numeric", "", "no rows"),
    ],
)
def test_a_broken_file_is_refused_with_the_line(write, refused, kind, rows, words):
    refused(words, Dataset.from_file, write(HEADER.format(kind) + rows, "t.arff"), "y")


@pytest.mark.parametrize("name", ["sick", "segment"])
def test_real_files_read_as_in_scipy(shared, name):
    records, meta = loadarff(shared / f"data/{name}.arff")
    dataset = Dataset.from_file(shared / f"data/{name}.arff", meta.names()[-1])
    for column, values in dataset.X.items():
        expected = records[column]
        if values.dtype == "category":
            values, expected = values.astype(object).fillna("?"), expected.astype(str)
        np.testing.assert_array_equal(values.tolist(), expected)
