import csv
import gzip
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hugiml.data import Dataset, files, limits
from hugiml.data.manifest import file_sources


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def dated(frame, layout):
    return as_csv(frame, date_format=layout)


def grouped(frame, marks):
    spelled = frame["income"].map("{:,.2f}".format, na_action="ignore")
    return frame.assign(income=spelled.str.translate(str.maketrans(",.", marks)))


SPELLINGS = {
    "plain": as_csv,
    "tabs": lambda t: as_csv(t, sep="\t"),
    "decimal commas": lambda t: as_csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: as_csv(t, decimal=","),
    "thousands commas": lambda t: as_csv(grouped(t, ",.")),
    "thousands points": lambda t: as_csv(grouped(t, ".,"), sep=";"),
    "byte-order mark": lambda t: "\ufeff" + as_csv(t),
    "Windows line ends": lambda t: as_csv(t, lineterminator="\r\n"),
    "title": lambda t: "Members, 2024\n\n" + as_csv(t),
    "padded title": lambda t: "Members,,,,,\n,,,,,\n" + as_csv(t),
    "title that is the target": lambda t: "label\n" + as_csv(t, sep=";", decimal=","),
    "empty rows": lambda t: as_csv(t).replace("\n", "\n\n,,,,,\n  \n"),
    "row of totals": lambda t: as_csv(t) + "Total,250000,,,31,60\n",
    "question marks": lambda t: as_csv(t, na_rep="?"),
    "NA": lambda t: as_csv(t, na_rep="NA"),
    "all quoted": lambda t: as_csv(t, quoting=csv.QUOTE_ALL),
    "spaces": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing separators": lambda t: as_csv(t).replace("\n", ",\n"),
    "loose accents": lambda t: as_csv(t).replace("ü", "u\u0308"),
    "Windows-1252": lambda t: as_csv(t).encode("cp1252"),
    "UTF-16": lambda t: as_csv(t, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda t: as_csv(t).encode("utf-16-le"),
    "old Mac line ends": lambda t: as_csv(t, lineterminator="\r"),
    "Stata's dots": lambda t: as_csv(t, na_rep="."),
    "blanks": lambda t: as_csv(t, sep=" ", na_rep="NA"),
    "aligned blanks": lambda t: re.sub(",(?! )", " \t  ", "  " + as_csv(t, na_rep="?")),
    "some trailing separators": lambda t: as_csv(t).replace("yes\n", "yes,,\n"),
    "separator after the header": lambda t: as_csv(t).replace("\n", ",\n", 1),
    "separators after the rows": lambda t: re.sub("(yes|no)\n", "\\1,\n", as_csv(t)),
    "joined files": lambda t: as_csv(t[:7]) + as_csv(t[7:55]) + "\ufeff" + as_csv(t[55:]),
    "units": lambda t: as_csv(t).replace("\n", "\nyears,1000 EUR,,,,verdict\n", 1),
    "questions": lambda t: as_csv(t).replace("\n", "\nAge?,Pay?,Where?,When?,In?,Glad?\n", 1),
    "two more header rows": lambda t: as_csv(t).replace("\n", "\na,b,c,d,e,f\ng,h,i,j,k,l\n", 1),
    "groups above the names": lambda t: "who,who,who,club,club,outcome\n" + as_csv(t),
    "day first": lambda t: dated(t, "%d/%m/%Y"),
    "month first": lambda t: dated(t, "%m/%d/%y"),
    "dotted dates": lambda t: dated(t, "%d.%m.%Y %H:%M"),
    "named months": lambda t: dated(t, "%b %d, %Y"),
    "zoned times": lambda t: dated(t, "%Y-%m-%dT02:00:00+02:00"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_csv_gives_the_clean_table(people, write, spelling):
    dataset = Dataset.from_file(write(SPELLINGS[spelling](people)), "label")
    clean = Dataset.from_frame(people, "label")
    pd.testing.assert_frame_equal(dataset.X, clean.X)
    assert dataset.fingerprint == clean.fingerprint


@pytest.mark.parametrize("suffix", [".csv.gz", ".TSV", ".tsv.gz", ".parquet", ".xlsx"])
def test_every_format_gives_the_same_dataset_named_after_its_file(people, tmp_path, suffix):
    path = tmp_path / f"club.v2{suffix}"
    if suffix == ".parquet":
        people.set_index("age").to_parquet(path)
    elif suffix == ".xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"label": ["what we predict"]}).to_excel(book, index=False)
            people.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    else:
        people.to_csv(path, index=False, sep="," if "csv" in suffix else "\t")
    dataset = Dataset.from_file(path, "label")
    assert dataset.name == "club.v2"
    assert dataset.fingerprint == Dataset.from_frame(people, "label").fingerprint


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('"a,""b""",1', 'a,"b"'),
        (' "a,b",1', "a,b"),
        ('"a\nb",1', "a\nb"),
        ('"",""\n,\n\nb,1', "b"),
        ('"a"b,1', "line 102 has a stray quote"),
        ("\na,1,1", "line 103 has 3 cells"),
    ],
)
def test_a_line_reads_the_same_after_many_regular_ones(write, refused, line, outcome):
    path = write("x,y\n" + "p,0\nq,1\n" * 50 + line + "\nr,0" * 20)
    if outcome.startswith("line"):
        refused(outcome, Dataset.from_file, path, "y")
    else:
        dataset = Dataset.from_file(path, "y")
        assert dataset.X["x"].tolist() == ["p", "q"] * 50 + [outcome] + ["r"] * 20
        assert not any("left out" in note for note in dataset.notes)


def test_after_warming_up_no_reader_imports_a_library(people, write, tmp_path):
    people.to_csv(tmp_path / "t.csv", sep=";")
    people.to_parquet(tmp_path / "t.parquet")
    people.to_excel(tmp_path / "t.xlsx")
    write("@relation r\n@attribute x real\n@attribute label {a,b}\n@data\n1,a\n2,b\n", "t.arff")
    script = """
import sys, pathlib
from hugiml.data import Dataset, warm_up
warm_up()
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    before = set(sys.modules)
    Dataset.from_file(path, "label")
    print(*(name for name in set(sys.modules) - before if name.count(".") < 2))
"""
    found = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert [name for name in found if not name.startswith("encodings.")] == []


def test_floats_are_read_to_the_last_bit(write):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["x", "y"])
    for options in ({}, {"sep": ";", "decimal": ","}):
        dataset = Dataset.from_file(write(as_csv(frame, **options)), "y")
        assert dataset.X["x"].tolist() == frame["x"].tolist()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("2,1.5,a\n1,2,b\n3,4,a\n", 3),
        ("0,1,2\n2,1.5,a\n1,2,b\n", 2),
        ("low,red,a\nlow,blue,b\nhigh,red,a\n", 3),
        ("1,5;2,5;a\n2,5;2;b\n3,5;4,5;a\n", 3),
    ],
)
def test_columns_without_a_header_are_numbered_and_no_row_is_lost(write, content, rows):
    dataset = Dataset.from_file(write(content), 2)
    assert list(dataset.X) == ["0", "1"]
    assert dataset.y.tolist() == ["a", "b", "a"][:rows]


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("row_name", ["{}", "car {}"])
def test_the_row_names_of_r_shift_no_column(write, separator, row_name):
    rows = [[f'"{row_name.format(i)}"', str(i % 3), f'"{"ab"[i % 2]}"'] for i in range(1, 9)]
    path = write("\n".join(map(separator.join, [['"x"', '"y"'], *rows])), "t.txt")
    frame = files.read_frame(path, "y")
    assert list(frame) == ["Unnamed: 0", "x", "y"]
    assert frame["x"].tolist() == [1, 2, 0, 1, 2, 0, 1, 2]


def test_blanks_part_the_cells_of_a_table_without_a_header(write):
    content = '18.0   8  307.\t"chevrolet malibu"\n 9.5   4  ?\t"ford"\n15.0   8  350.\t"ford"\n'
    dataset = Dataset.from_file(write(content, "cars.data"), 1)
    np.testing.assert_array_equal(dataset.X[["0", "2"]], [[18, 307], [9.5, np.nan], [15, 350]])
    assert dataset.X["3"].tolist() == ["chevrolet malibu", "ford", "ford"]


def test_a_header_of_numbers_and_words_is_no_row(write):
    dataset = Dataset.from_file(write("age,1,2\n30,5,0\n40,6,1\n"), "2")
    assert dataset.X.to_dict("list") == {"age": [30, 40], "1": [5, 6]}


def test_a_table_of_letters_loses_no_row_that_spells_its_header(write):
    dataset = Dataset.from_file(write("a,b\n" + "a,b\na,a\nb,a\nb,b\n" * 3), "b")
    assert len(dataset.y) == 12


def test_an_odd_first_row_among_words_is_settled_by_the_header_rows(write, refused):
    path = write("q,y\nWas it good?,Again?\n" + "agree,yes\ndisagree,no\n" * 20)
    refused("--bench-header-rows", Dataset.from_file, path, "y")
    assert [len(Dataset.from_file(path, "y", header_rows=n).y) for n in (1, 2)] == [41, 40]


@pytest.mark.parametrize(
    ("content", "target", "options", "first"),
    [
        ("x:y\n1,5:a\n2:b\n", "y", {"separator": ":"}, 1.5),
        ("x,y\nКиев,a\nОмск,b\n".encode("cp1251"), "y", {"encoding": "cp1251"}, "Киев"),  # noqa: RUF001
        ("0,1\n2,0\n3,1\n", 1, {"header_rows": 0}, 0),
    ],
)
def test_options_settle_the_layout_also_when_the_file_is_read_again(
    write, content, target, options, first
):
    dataset = Dataset.from_file(write(content), target, **options)
    assert dataset.X.iloc[0, 0] == first
    assert dataset.source.load(dataset.source.path).fingerprint == dataset.fingerprint


def test_a_manifest_gives_each_file_its_own_options(write, tmp_path):
    for name in ("a.csv", "b.csv"):
        write("x;y\n1.250;p\n2.500;q\n", name)
    write("file,target,decimal\na.csv,y,comma\nb.csv,y,point\n", "manifest.csv")
    assert [load().X["x"][0] for load in file_sources(tmp_path).values()] == [1250, 1.25]


@pytest.mark.parametrize(
    "options",
    [
        {"separator": "ab"},
        {"decimal": ";"},
        {"encoding": "x"},
        {"header_rows": -1},
        {"as_text": "z"},
    ],
)
def test_a_wrong_option_is_refused(write, refused, options):
    [value] = options.values()
    refused(repr(str(value)), Dataset.from_file, write("x,y\n1,a\n2,b\n"), "y", **options)


def test_any_table_can_be_read_without_a_target(write):
    frame = files.read_frame(write("Results\n\nmodel;auc\nnull;0,5\nforest;NA\n"))
    assert frame["model"].tolist() == ["null", "forest"]
    np.testing.assert_array_equal(frame["auc"], [0.5, np.nan])


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_any_text_that_the_csv_module_writes_comes_back(write, separator, quoting):
    rng = np.random.default_rng(0)
    pieces = ["a", "é", '"', "'", ",", ";", "|", " ", "\n", "\\", '""']
    rows = [[f"<{''.join(rng.choice(pieces, 4))}>" for _ in "xzy"] for _ in range(80)]
    with (path := write("")).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([list("xzy"), *rows])
    assert files.read_frame(path, "y").to_numpy().tolist() == rows


def test_separators_inside_cells_do_not_change_the_dialect(write):
    dataset = Dataset.from_file(write("tags,y\n" + "a;b;c;d,0\ne;f;g;h,1\n" * 20), "y")
    assert list(dataset.X["tags"].cat.categories) == ["a;b;c;d", "e;f;g;h"]


def test_a_stray_word_among_numbers_is_refused_unless_dropped_or_kept(people, write, refused):
    path = write(as_csv(people.astype({"age": object}).replace({"age": {70: "about 70"}})))
    refused("'age' looks like numbers, but 'about 70'", Dataset.from_file, path, "label")
    assert "age" not in Dataset.from_file(path, "label", drop=["age"]).X
    assert Dataset.from_file(path, "label", keep=["age"]).X["age"].dtype == "category"


def column_of(cells, separator=","):
    return f"x{separator}y\n" + "".join(f'"{c}"{separator}{i % 2}\n' for i, c in enumerate(cells))


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "a.csv", "a.csv: the file is empty"),
        ("\n,,\n", "a.csv", "the file is empty"),
        ("x,y\n", "a.csv", "no rows"),
        ("x,y\n1,a\n2,a\n", "a.csv", "only one class"),
        ("x,yy\n1,y\n2,n\n3,y\n", "a.csv", "unknown column 'y'. Did you mean 'yy'?"),
        ("1,2\n3,4\n", "a.csv", "columns are numbered from 0"),
        ("x,x,y\n1,2,3\n", "a.csv", "two columns are named 'x'"),
        ("x,z,y\n1,2,3\n\n4,5\n", "a.csv", "line 4 has 2 cells"),
        ("x,y\n1,2\n4,5,6\n", "a.csv", "line 3 has 3 cells"),
        ('x,y\n1,a\n"2,b\n3,a\n', "a.csv", "line 3 has a stray quote"),
        (column_of(["01/02/2024", "03/04/2024"]), "a.csv", "the day or the month first"),
        (column_of(["13/02/2024", "03/14/2024"]), "a.csv", "the day or the month first"),
        (column_of(["2024-01-31", "2024-02-31"]), "a.csv", "'2024-02-31' is not plainly"),
        (column_of([f"1,{n}" for n in range(100, 120)]), "a.csv", "the comma in '1,100'"),
        ("x,y\n1,a\n2,b\ny,x\nb,3\na,4\n", "a.csv", "its columns in another order"),
        ("x,y\ninf,a\n1,b\n", "a.csv", "holds inf"),
        ("x,y\n0.5,1,a\n0.7,2,b\n", "a.csv", "does not hold row names"),
        (column_of(["950", "1.250"], ";"), "a.csv", "marks thousands or decimals"),
        (bytes(range(256)) * 9, "a.csv", "not text"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 99)[:-12], "a.csv.gz", "cannot be read"),
        ("x,y\n1,2\n", "a.xlsx", "cannot be read"),
        ("x,y\n1,2\n", "a.parquet", "cannot be read"),
        ("x,y\n1,2\n", "a.json", "must end in .csv"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_the_cause(write, refused, content, name, words):
    refused(words, Dataset.from_file, write(content, name), "y")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_a_file_past_a_limit_is_refused(write, refused, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1 if limit == "MAX_COLUMNS" else 300)
    path = write(gzip.compress(b"x,y\n" + b"1,0\n2,1\n" * 100), "a.csv.gz")
    refused("limit", Dataset.from_file, path, "y")


def test_real_files_match_their_manifest(shared):
    manifest = pd.read_csv(shared / "data/manifest.csv", dtype={"target": str})
    assert len(manifest) == 26
    for row in manifest.itertuples():
        dataset = Dataset.from_file(shared / "data" / row.file, row.target)
        found = (*dataset.X.shape, dataset.X.isna().sum().sum(), dataset.task)
        assert found == (row.rows, row.columns, row.missing_cells, row.task), row.file
        assert row.task == "regression" or dataset.y.nunique() == row.classes


def test_cells_of_many_lines_do_not_decide_the_separator(write):
    text = "\n".join(["three words here"] * 30)
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "trace": [f'{text} "{i}"' for i in range(3)]})
    read = files.read_frame(write(as_csv(frame)))
    assert read.shape == (3, 2)
    assert read.x.tolist() == [0.5, 1.5, 2.5]
