"""Numbers, dates, flags, categories and labels, as people type them."""

import csv

import numpy as np
import pandas as pd
import pytest

from autobalance.errors import InputError
from autobalance.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Read `cells` as column x: its values, with None for missing, and the notes."""

    def read(cells, delimiter=",", beside="a", **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [["x", "y"], *([cell, beside] for cell in cells)]
            csv.writer(file, delimiter=delimiter).writerows(rows)
        table = read_table(tmp_path / "t.csv", **options)
        values = [None if pd.isna(value) else value for value in table.frame["x"].tolist()]
        return values, " ".join(table.notes)

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", ".5", "-Inf", "1.234"], [1000, 2, 0.5, -np.inf, 1.234]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234,5", "1.000", "2\u00a0000,5", "3'000"], [1234.5, 1000, 2000.5, 3000]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["−1", "(2.5)", "3-"], [-1, -2.5, -3]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["50%", "12.5 %", "0"], [0.5, 0.125, 0]),
        (["1", "NA", "-", "?", "None", "#DIV/0!"], [1, None, None, None, None, None]),
        (["TRUE", "false", ""], [True, False, None]),
        (["yes", " no "], ["yes", "no"]),
        (["None", "Some", "N/A", "-"], ["None", "Some", None, "-"]),
        (["Market 101", "1.2.10"], ["Market 101", "1.2.10"]),
    ],
)
def test_values(read, cells, expected):
    assert read(cells)[0] == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/2024", "1/2/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/24", "2/1/99 3:04 PM"], ["2024-01-31", "1999-02-01 15:04"]),
        (["31.01.2024 10:00", "01.02.2024"], ["2024-01-31 10:00", "2024-02-01"]),
        (["01/01/2024", "2/2/2024"], ["2024-01-01", "2024-02-02"]),
        (["31 Jan 2024", "February 1, 2024"], ["2024-01-31", "2024-02-01"]),
        (["2024/01/02", "2024-01-02T10:00:00+02:00"], ["2024-01-02", "2024-01-02 08:00"]),
    ],
)
def test_dates(read, cells, expected):
    assert read([*cells, ""])[0] == [*map(pd.Timestamp, expected), None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "about 3"], r"'about 3' \(line 4\) is not a number.*--categorical 'x'"),
        (["1", "2", *["unknown"] * 9], r"'unknown' \(line 4\) is not a number"),
        (["1.5", "2.5", "3,5"], r"'3,5' \(line 4\) lacks the column's decimal mark"),
        (["1,234", "5"], r"'1,234' \(line 2\).*--decimal"),
        (["5%", "6"], r"'6' \(line 3\) is not in %"),
        (["$5", "€6"], r"'€6' \(line 3\) is not in \$"),
        (["01/02/2024", "03/04/2024"], r"'01/02/2024' \(line 2\).*--date-format"),
        (["31/01/2024", "01/31/2024"], r"'01/31/2024' \(line 3\) does not have the day first"),
        (["2024-01-31", "2024-02-30"], r"'2024-02-30' \(line 3\) is not a valid date"),
        (["2024-01-31", "2024-02-01", "soon"], r"'soon' \(line 4\) is not a date"),
    ],
)
def test_a_refusal_names_the_value_and_the_way_out_works(read, tmp_path, cells, message):
    with pytest.raises(InputError, match=f"column 'x': {message}"):
        read(cells, target="y")
    assert read(cells, target="y", kinds={"x": "category"})[0] == cells
    assert list(read_table(tmp_path / "t.csv", target="y", ignore=["x"]).frame) == ["y"]


def test_three_digits_after_a_mark_follow_the_file_or_the_option(read):
    assert read(["1.234"])[0] == [1.234]
    assert read(["1.234"], ";", beside="2,5")[0] == [1234]
    assert read(["1,234"], beside="2.5")[0] == [1234]
    assert read(["1,234"], ";", decimal=",")[0] == [1.234]
    with pytest.raises(InputError, match="--decimal"):
        read(["1.234"], ";")


@pytest.mark.parametrize(
    ("cell", "date_format"),
    [("01/02/2024", "%d/%m/%Y"), ("02/01/2024 00:00", "%m/%d/%Y"), ("20240201", "%Y%m%d")],
)
def test_the_date_format_settles_the_order(read, cell, date_format):
    assert read([cell], date_format=date_format)[0] == [pd.Timestamp("2024-02-01")]


def test_doubtful_kinds_are_noted(read):
    assert "since '12 kg' (line 2) is not a number" in read(["12 kg", "3 kg"])[1]
    assert "spreadsheet dates" in read(["45416", "45338"])[1]
    assert "'0123' (line 2) as a number" in read(["0123", "4567"])[1]


@pytest.mark.parametrize("kind", ["number", "date", "flag", "category"])
def test_a_forced_kind_allows_an_empty_column(read, kind):
    assert read(["", "NA"], kinds={"x": kind})[0] == [None, None]


def test_a_forced_kind_refuses_other_values(read):
    assert read(["1", "no"], kinds={"x": "flag"})[0] == [True, False]
    for kind, cell in [("number", "red"), ("date", "45416"), ("flag", "maybe")]:
        with pytest.raises(InputError, match=rf"'{cell}' \(line 2\)"):
            read([cell], kinds={"x": kind})


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["yes ", "Yes", "Yes", "No", ""], ["Yes", "Yes", "Yes", "No", None], "'yes' into 'Yes'"),
        (["a b", "a b", "A  B", "c"], ["a b", "a b", "a b", "c"], "'A  B' into 'a b'"),
        (["1.0", "0", "NA"], [1, 0, None], "'NA' as missing"),
        (["TRUE", "false"], [True, False], ""),
        (["Yes", "No", "NA"], ["Yes", "No", None], "'NA' as missing"),
        (["None", "Mild", "?"], ["None", "Mild", None], "'None' (line 2) is a class"),
        (["NA", "EU"], ["NA", "EU"], "'NA' (line 2) is a class"),
        (["0", "1", "x"], ["0", "1", "x"], "text, since 'x' (line 4)"),
        (["01", "1", "2"], ["01", "1", "2"], ""),
    ],
)
def test_labels(read, cells, expected, note):
    labels, notes = read(cells, target="x")
    assert labels == expected
    assert list(map(type, labels)) == list(map(type, expected))
    assert note in notes


def test_a_categorical_target_keeps_every_word(read):
    assert read(["0", "1", "N/A"], target="x", kinds={"x": "category"})[0] == ["0", "1", "N/A"]
