"""Numbers, dates, flags, categories and labels, as people type them."""

import csv

import numpy as np
import pandas as pd
import pytest

from autobalance.cli.tables import labelled_rows
from autobalance.columns.schema import Schema, frame_of
from autobalance.data.table import decide_columns
from autobalance.errors import InputError
from autobalance.io.formats import read_table

MANY = [str(number) for number in range(12)]


@pytest.fixture
def saved(tmp_path):
    def saved(cells, delimiter=",", beside="a", **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [["x", "y"], *([cell, beside] for cell in cells)]
            csv.writer(file, delimiter=delimiter).writerows(rows)
        return read_table(tmp_path / "t.csv", ["x"], **options)

    return saved


def listed(column):
    return [None if pd.isna(value) else value for value in column.tolist()]


@pytest.fixture(params=[1, 20], ids=["short", "long"])
def read(request, saved):
    """Read `cells` as column x: its values, with None for missing, and the notes.

    Long columns take shortcuts, and new rows must be read as the training rows were.
    """

    def read(cells, *arguments, **options):
        grid = saved(cells * request.param, *arguments, **options)
        reading, values, notes = decide_columns(grid.frame, grid.source)["x"]
        values = listed(frame_of({"x": values})["x"])[: len(cells)]
        schema = Schema(("x",), {"x": reading.kind}, True, {"x": reading})
        for cell, value in zip(cells, values, strict=True):
            assert listed(schema.conform({"x": cell}, check=False)["x"]) == [value]
        return values, " ".join(
            f"{sentence}: {example.quoted}" for sentence, example in notes.items()
        )

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", ".5", "-Inf", "1.234"], [1000, 2, 0.5, -np.inf, 1.234]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234,5", "1.000", "2\u00a0000,5", "3'000"], [1234.5, 1000, 2000.5, 3000]),
        (["0,125", "1,234", "NA"], [0.125, 1.234, None]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["−1", "(2.5)", "3-"], [-1, -2.5, -3]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["50%", "12.5 %", "0"], [0.5, 0.125, 0]),
        ([f"{n},5 kg" for n in range(30)], [n + 0.5 for n in range(30)]),
        (["1", "NA", "-", "?", "None", "#DIV/0!"], [1, None, None, None, None, None]),
        ([*MANY, "<1", ">20", "30+", "never"], [*range(12), 0.5, 20.5, 30, None]),
        (["1", "2", ">2", "never"], ["1", "2", ">2", "never"]),
        ([*MANY, "250.83", "V57"] * 2, [*MANY, "250.83", "V57"] * 2),
        (["TRUE", "false", ""], [True, False, None]),
        (["yes", " no "], ["yes", "no"]),
        (["Yes", "Yes", "yes", "Aa", "Aa", "aa", "aa"], ["Yes"] * 3 + ["Aa", "Aa", "aa", "aa"]),
        (["None", "Some", "N/A", "-"], ["None", "Some", None, "-"]),
        (["Market 101", "1.2.10"], ["Market 101", "1.2.10"]),
        (["0 days 00:01:30", "-1 days +23:00:00", "P1DT0H0M1S"], [90, -3600, 86401]),
        ([f"{n}:30" for n in range(12)], [3600 * n + 1800 for n in range(12)]),
    ],
)
def test_values(read, cells, expected):
    assert read(cells)[0] == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/2024", "1/2/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/24", "2/1/99 3:04 PM"], ["2024-01-31", "1999-02-01 15:04"]),
        (["9/30/1990 0:00:00", "1/2/1990 0:00:00"], ["1990-09-30", "1990-01-02"]),
        (["31.01.2024 10:00", "01.02.2024"], ["2024-01-31 10:00", "2024-02-01"]),
        (["01/01/2024", "2/2/2024"], ["2024-01-01", "2024-02-02"]),
        (["31 Jan 2024", "February 1, 2024"], ["2024-01-31", "2024-02-01"]),
        (["2024/01/02", "2024-01-02T10:00:00+02:00"], ["2024-01-02", "2024-01-02 10:00"]),
        (["2024-01-31", "2024-02-30", "2024-13-01", "soon"], ["2024-01-31", None, None, None]),
    ],
)
def test_dates(read, cells, expected):
    assert read([*cells, ""])[0] == [*(date and pd.Timestamp(date) for date in expected), None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3,5"], r"'3,5' \(line 4\) lacks the column's decimal mark"),
        (["1,234", "5"], r"'1,234' \(line 2\).*--decimal"),
        (["5%", "6"], r"'6' \(line 3\) is not in %"),
        (["$5", "€6"], r"'€6' \(line 3\) is not in \$"),
        (["01/02/2024", "03/04/2024"], r"'01/02/2024' \(line 2\).*--date-format"),
        (["31/01/2024", "01/31/2024"], r"'01/31/2024' \(line 3\) does not have the day first"),
    ],
)
def test_a_refusal_names_the_value_and_the_way_out(read, cells, message):
    with pytest.raises(InputError, match=f"column 'x': {message}.*--categorical 'x'"):
        read(cells)


def test_three_digits_after_a_mark_follow_the_file_or_the_option(read):
    assert read(["1.234", "5"])[0] == [1.234, 5]
    assert read(["1.234", "5"], ";", beside="2,5")[0] == [1234, 5]
    assert read(["1,234", "5"], beside="2.5")[0] == [1234, 5]
    assert read(["1,234", "5"], ";", decimal=",")[0] == [1.234, 5]
    with pytest.raises(InputError, match="--decimal"):
        read(["1.234", "5"], ";")


@pytest.mark.parametrize(
    ("cell", "date_format"),
    [
        ("01/02/2024", "%d/%m/%Y"),
        ("02/01/2024 00:00", "%m/%d/%Y"),
        ("20240201", "%Y%m%d"),
        ("24/02/01", "%y/%m/%d"),
    ],
)
def test_the_date_format_settles_the_order(read, cell, date_format):
    assert read([cell], date_format=date_format)[0] == [pd.Timestamp("2024-02-01")]


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["12 kg", "3 kg"], "not all values are numbers: '12 kg' (line 2)"),
        (["428", "250.83", "V57"], "not all values are numbers: 'V57' (line 4)"),
        ([*MANY, "about 3"], "such as 'about 3' (line 14)"),
        ([*MANY, "<1"], "'<1' as 0.5"),
        (["$5", "$6"], "'$5' as 5"),
        (["45416", "45338"], "spreadsheet dates"),
        (["0123", "4567"], "leading zeros"),
    ],
)
def test_doubtful_kinds_are_noted(read, cells, note):
    assert note in read(cells)[1]


@pytest.mark.parametrize("kind", ["number", "date", "flag", "category", "text"])
def test_new_rows_may_have_an_empty_column(saved, kind):
    frame = Schema(("x",), {"x": kind}, True).conform(saved(["", "NA"]))
    assert listed(frame["x"]) == [None, None]


def test_new_rows_with_other_kinds_of_value_are_refused(saved):
    assert Schema(("x",), {"x": "flag"}, True).conform(saved(["1", "no"]))["x"].tolist() == [1, 0]
    for kind, cell in [("number", "red"), ("date", "45416"), ("flag", "maybe")]:
        with pytest.raises(InputError, match=rf"'{cell}' \(line 2\)"):
            Schema(("x",), {"x": kind}, True).conform(saved([cell]))


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["yes ", "Yes", "Yes", "No", ""], ["Yes", "Yes", "Yes", "No"], "'yes' into 'Yes'"),
        (["a b", "a b", "A  B", "c"], ["a b", "a b", "a b", "c"], "'A  B' into 'a b'"),
        (["1.0", "0", "NA"], [1, 0], "'NA' as missing"),
        (["TRUE", "false"], [True, False], ""),
        (["Yes", "No", "NA"], ["Yes", "No"], "'NA' as missing"),
        (["ok", "ok", "ｏｋ", "bad"], ["ok", "ok", "ok", "bad"], "'ｏｋ' into 'ok'"),
        (["None", "Mild", "?"], ["None", "Mild"], "'None' (line 2) is a class"),
        (["NA", "EU"], ["NA", "EU"], "'NA' (line 2) is a class"),
        (["0", "1", "x"], ["0", "1", "x"], "text, since 'x' (line 4)"),
        (["01", "1", "2"], ["01", "1", "2"], ""),
        ([str(2**53), str(2**53 + 1)], [str(2**53), str(2**53 + 1)], ""),
        (["<5", ">5"], ["<5", ">5"], ""),
    ],
)
def test_labels(saved, capsys, cells, expected, note):
    table, labels = labelled_rows(saved(cells), "x")
    assert labels.tolist() == expected and len(table.frame) == len(expected)
    assert list(map(type, labels.tolist())) == list(map(type, expected))
    assert note in capsys.readouterr().err


def test_a_categorical_target_keeps_every_word(saved):
    labels = labelled_rows(saved(["0", "1", "N/A"]), "x", as_text=True)[1]
    assert labels.tolist() == ["0", "1", "N/A"]
