"""Files, headers and rows: untidy ones give the clean table or a message with the fix."""

import datetime
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from autobalance.cli.tables import read_cells, read_new_rows
from autobalance.cli.training import Roles, read_training
from autobalance.columns.schema import Schema, frame_of
from autobalance.data.table import check_columns, decide_columns
from autobalance.errors import InputError
from autobalance.io.formats import read_table
from autobalance.store.spreadsheet import csv_text

HEADER = "size,city,joined,active,churn\n"
ROWS = "1.5,Zürich,2024-01-31,true,Yes\n,Oslo,2024-02-01,false,No\n-3.25,,2024-03-15,true,No\n"
CLEAN = HEADER + ROWS
KINDS = {"size": "number", "city": "category", "joined": "date", "active": "flag"}


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def values_of(grid):
    found = decide_columns(grid.frame, grid.source)
    return frame_of({name: decision.values for name, decision in found.items()})


def assert_clean(grid):
    """Both as a training table and as new rows."""
    assert list(grid.frame) == ["size", "city", "joined", "active", "churn"]
    schema = Schema(tuple(grid.frame), KINDS | {"churn": "category"}, named=True)
    for frame in (values_of(grid), schema.conform(grid)):
        np.testing.assert_array_equal(frame["size"], [1.5, np.nan, -3.25])
        assert frame["city"].tolist() == ["Zürich", "Oslo", np.nan]
        assert frame["joined"].dt.strftime("%m%d").tolist() == ["0131", "0201", "0315"]
        assert frame["active"].tolist() == [1, 0, 1]
        assert frame["churn"].tolist() == ["Yes", "No", "No"]


UNTIDY = {
    "clean": (CLEAN, None),
    "bom": ("\ufeff" + CLEAN, None),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "tabs": (CLEAN.replace(",", "\t"), None),
    "spaces": (CLEAN.replace(",", " , "), None),
    "split accents": (CLEAN.replace("ü", "u\u0308"), None),
    "empty columns": (CLEAN.replace("\n", ",,\n"), None),
    "left margin": ("," + CLEAN.replace("\n", "\n,").removesuffix(","), None),
    "sep line": ("sep=|\n" + CLEAN.replace(",", "|"), None),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), None),
    "blank rows": ("\n" + HEADER + " \n" + ROWS + ",,,,\n", "3 lines with no values"),
    "title": ("churn\n\n" + CLEAN, "1 line above the header"),
    "padded title": ("Customers,,,,\n" + CLEAN, "1 line above the header"),
    "export details": ("From,the shop,today\n" + CLEAN, "1 line above the header"),
    "group names": ("Inputs,,,,Outcome\n" + CLEAN, "1 line above the header"),
    "units": (HEADER + "[kg],-,,,\n" + ROWS, "of units (from line 2)"),
    "totals": (CLEAN + "Total,,,,\n", "of totals (from line 5)"),
    "comment": (CLEAN + "# the end\n", "of comment (from line 5)"),
    "header again": (CLEAN + HEADER, "repeating the header (from line 5)"),
    "label's case": (CLEAN.replace("churn", "CHURN"), "'CHURN' for 'churn'"),
}


@pytest.mark.parametrize(("text", "note"), UNTIDY.values(), ids=UNTIDY)
def test_untidy_text_gives_the_clean_table(save, text, note):
    table = read_table(save(text), ["churn"])
    assert_clean(table)
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize("row", ["", " , ,,,", "# the end", HEADER.strip(), "Total,,,,"])
def test_rows_to_skip_are_found_far_down_a_file(save, row):
    grid = read_table(save(f"{HEADER}{ROWS * 50}{row}\n"))
    assert len(grid.frame) == 150 and "(from line 152)" in grid.notes[0]


@pytest.mark.parametrize("rest", ["\n", "\n" + ROWS])
def test_an_open_quote_far_down_a_file_swallows_no_rows(save, rest):
    with pytest.raises(InputError, match="line 152 cannot be split"):
        read_table(save(f'{HEADER}{ROWS * 50}1,Oslo,2024-01-01,true,"No{rest}'))


@pytest.mark.parametrize(
    "suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "CSV", "parquet", "xlsx"]
)
def test_every_format_gives_the_same_table(save, tmp_path, suffix):
    frame, path = pd.read_csv(save(CLEAN), parse_dates=["joined"]), tmp_path / f"other.{suffix}"
    write = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(suffix, frame.to_csv)
    write(path, index=False)
    assert_clean(read_table(path))


def test_a_zip_made_on_a_mac_is_read(tmp_path):
    with ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.mkdir("data")
        archive.writestr("data/t.csv", CLEAN)
        archive.writestr("data/.DS_Store", "\0")
        archive.writestr("__MACOSX/data/._t.csv", "\0")
    assert_clean(read_table(tmp_path / "t.zip"))
    with ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(InputError, match=r"one table.*more\.csv"):
        read_table(tmp_path / "t.zip")


def test_a_folder_of_parquet_parts_is_one_table(save, tmp_path):
    frame, folder = pd.read_csv(save(CLEAN)), tmp_path / "parts"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for row, number in enumerate([1, 2, 10]):
        frame[row : row + 1].to_parquet(folder / f"part-{number}.parquet")
    assert_clean(read_table(folder))
    frame.to_parquet(tmp_path / "split", partition_cols=["churn"])
    assert read_table(tmp_path / "split").frame["churn"].tolist() == ["No", "No", "Yes"]
    frame[["size"]].to_parquet(folder / "prices.parquet")
    with pytest.raises(InputError, match=r"prices\.parquet has other columns"):
        read_table(folder)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx"])
def test_a_damaged_file_is_refused(save, suffix):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(save(CLEAN, f"table.{suffix}"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(save, encoding):
    path = save(CLEAN, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert_clean(read_table(path, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "a header but no rows"),
        (ROWS, "line 1 looks like a row of values.*--no-header"),
        (CLEAN.replace("churn", "left"), "no column 'churn'; the header names 'size'"),
        (CLEAN + "1,Oslo,2024-01-01\n", "line 5 has 3 cells and the header has 5"),
        ("churn\n1,5\n2,5\n", "line 2 has 2 cells and the header has 1"),
        (CLEAN + "1,5,Oslo,2024-01-01,true,No\n", "line 5 has 6 cells"),
        (HEADER + '1,"Oslo,2024-01-01,true,No\n' + ROWS, "line 2 cannot be split"),
        (CLEAN.replace("Oslo", "Oslo\0"), "line 3 holds a NUL"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(save, text, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read_cells(save(text), ["churn"])


def test_a_line_number_counts_blank_lines_and_breaks_within_cells(save):
    grid = read_table(save(CLEAN.replace("Oslo", '"Os\nlo"') + "\nbig,,,,No\n"))
    with pytest.raises(InputError, match=r"'big' \(line 7\)"):
        Schema(tuple(grid.frame), KINDS, named=True).conform(grid)


def test_bad_paths_and_options_are_refused(save, tmp_path):
    for path, options, message in [
        (tmp_path, {}, "folder"),
        (tmp_path / "absent.csv", {}, "no such file"),
        (save(CLEAN), {"encoding": "morse"}, "unknown encoding"),
        (save(CLEAN), {"decimal": ";"}, "--decimal"),
        (save(CLEAN), {"date_format": "%Q"}, "--date-format"),
    ]:
        with pytest.raises(InputError, match=message):
            values_of(read_table(path, **options))


def test_empty_and_repeated_names_become_unique(save):
    table = read_table(save(",a,a,a_3,[b: c]\n0,1,2,3,4\n"))
    assert values_of(table).iloc[0].to_dict() == {
        "column_1": 0,
        "a": 1,
        "a_3_": 2,
        "a_3": 3,
        "[b: c]": 4,
    }
    assert len(table.notes) == 2


def test_prediction_keeps_the_kinds_of_training(save):
    path = save("id,CODE,size,other\n007 ,01,,1\nNA,2,,2\n9,3,,x\n")
    grid = read_table(path)
    frame = Schema(("code", "size"), {"code": "category", "size": "number"}, True).conform(grid)
    assert grid.frame["id"].tolist() == ["007 ", "NA", "9"]
    assert frame["code"].tolist() == ["01", "2", "3"]
    assert frame["size"].dtype == float and frame["size"].isna().all()


def test_a_workbook_is_read_by_sheet(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me"])
    book.active.append(["first"])
    data = book.create_sheet("data")
    for row in [
        ["Title"],
        [],
        ["stored", "typed", "when", "y"],
        [1.234, "1,5", datetime.datetime(2024, 1, 2, 3, 4), 1],
        ["n/a", "2,5", datetime.date(2024, 1, 3), 0],
    ]:
        data.append(row)
    book.save(path)
    frame = values_of(read_table(path, ["y"], sheet="data"))
    assert frame.iloc[0].tolist() == [1.234, 1.5, pd.Timestamp("2024-01-02 03:04"), 1]
    for sheet in (None, "absent"):
        with pytest.raises(InputError, match=r"--sheet .*'data'"):
            read_cells(path, ["y"], sheet=sheet)


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "code": pd.Categorical(["1", "2"]),
        "small": pd.array([1, None], dtype="Int8"),
        "when": pd.to_datetime(["2024-01-01 12:00"] * 2).tz_localize("Europe/Oslo"),
        "y": [1.0, 0.0],
    }
    pd.DataFrame(columns, index=["a", "b"]).to_parquet(tmp_path / "t.parquet")
    frame = values_of(read_table(tmp_path / "t.parquet"))
    assert frame.iloc[0].tolist() == ["1", 1.0, pd.Timestamp("2024-01-01 12:00"), 1]


def test_arff_and_keel(save):
    header = "% a comment\n" * 300 + (
        "@relation r\n@attribute 'the size' real [0.0, 9.0]\n@ATTRIBUTE grade{1,2}\n"
        "@attribute Class {'sí, claro', no}\n@inputs size, grade\n@outputs Class\n@data\n"
    )
    path = save(
        header + "1.5, 1, 'sí, claro'\n% more\n<null>, 2, no % checked\n?,2,no%it's\n", "t.dat"
    )
    frame = values_of(read_table(path))
    np.testing.assert_array_equal(frame["the size"], [1.5, np.nan, np.nan])
    assert frame["grade"].tolist() == ["1", "2", "2"]
    assert frame["Class"].tolist() == ["sí, claro", "no", "no"]
    with pytest.raises(InputError, match="sparse"):
        read_table(save(header + "{0 1.5, 2 no}\n", "t.arff"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_file_without_a_header_is_refused_or_numbered(tmp_path, suffix):
    rows = [[1, 2, 3], [4, 1, 2], [2, 2, 3], [1, 2, 3], [3, 5, 2]]
    frame, path = pd.DataFrame(rows), tmp_path / f"t.{suffix}"
    write = pd.DataFrame.to_csv if suffix == "csv" else pd.DataFrame.to_excel
    write(frame[1:], path, header=False, index=False)
    for wanted in ([], ["2"], ["y"]):
        with pytest.raises(InputError, match=r"1 looks like a row of values.*--no-header"):
            read_table(path, wanted)
    write(frame, path, header=False, index=False)
    numbered = values_of(read_table(path, no_header=True))
    assert list(numbered) == ["1", "2", "3"] and numbered.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("text", "target"), [(ROWS * 3, "Yes"), ("red,big,no\nred,small,yes\nblue,big,no\n", "no")]
)
def test_a_first_row_of_levels_is_no_header(save, text, target):
    with pytest.raises(InputError, match="--no-header"):
        read_table(save(text), [target])


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "1,2,y", "2024-01-01,2024-02-01,y"])
def test_numbers_can_still_be_names(save, header):
    grid = read_table(save(f"{header}\n" + "1,2.5,0\n3,1.5,1\n" * 5), header.split(",")[-1:])
    assert list(grid.frame) == header.split(",")


def test_new_rows_without_a_header_go_by_position(save):
    """The target comes first, so that its absence moves every column."""
    rows = [(n % 2, n, 100 + n, f"id{n}") for n in range(12)]

    def file(columns):
        return save("".join(",".join(str(row[at]) for at in columns) + "\n" for row in rows))

    roles = Roles("1", None, None, None, ["4"], [])
    numbered = read_training(file([0, 1, 2, 3]), roles, {"no_header": True}).schema
    named = check_columns(pd.DataFrame({"a": [1, 2], "b": [100, 111]})).schema
    for schema, columns, ids in [
        (numbered, [0, 1, 2, 3], ["4"]),
        (numbered, [1, 2, 3], []),
        (Schema.from_plain(numbered.to_plain()), [1, 2, 3], []),
        (numbered, [1, 2], []),
        (named, [1, 2], []),
        (named, [3, 1, 2], ["1"]),
    ]:
        table = read_new_rows(file(columns), schema, {}, ids, no_header=True)
        assert schema.conform(table, check=False).iloc[5].tolist() == [5, 105]
        assert all(table.frame[name][5] == "id5" for name in ids)
    with pytest.raises(InputError, match="takes 2 where the file has 3"):
        read_new_rows(file([3, 1, 2]), named, {}, no_header=True)
    with pytest.raises(InputError, match="4 features"):
        numbered.conform(pd.DataFrame(rows))


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for sheet, name in ((book.active, "old"), (book.create_sheet("shown"), "new")):
        sheet.append([name])
        sheet.append([1])
    book.active = 1
    book["Sheet"].sheet_state = "hidden"
    book.save(path)
    assert list(read_table(path).frame) == ["new"]
    assert list(read_table(path, sheet="Sheet").frame) == ["old"]


@pytest.mark.parametrize(
    ("type_", "code"),
    [
        (pa.decimal128(38, 0), 12345678901234567891),
        (pa.decimal128(38, 9), 12345678901234567891),
        (pa.int32(), 1001),
        (pa.int64(), 2**62 + 1),
        (pa.uint64(), 2**64 - 1),
    ],
)
def test_a_parquet_code_never_passes_through_a_float(tmp_path, type_, code):
    table = pa.table({"id": pa.array([code, None, code - 1], type_)})
    pq.write_table(table, tmp_path / "t.parquet")
    grid = read_table(tmp_path / "t.parquet")
    assert csv_text(grid.frame).split() == ["id", str(code), '""', str(code - 1)]
    schema = Schema(("id",), {"id": "category"}, named=True)
    for same in (grid, grid.frame.astype("category"), table, pl.from_arrow(table)):
        assert schema.conform(same)["id"].tolist() == [str(code), np.nan, str(code - 1)]


def test_parquet_keeps_far_dates_a_named_index_and_the_codes_of_folders(tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 2)]
    (part := tmp_path / "parts" / "shop=007").mkdir(parents=True)
    pq.write_table(pa.table({"end": days}), part / "t.pq", use_deprecated_int96_timestamps=True)
    for path in (part / "t.pq", part.parent):
        assert values_of(read_table(path))["end"].tolist() == days
    assert read_table(part.parent).frame["shop"].tolist() == ["007", "007"]
    pd.DataFrame({"a": [1, 2]}, pd.RangeIndex(10, 30, 10, name="id")).to_parquet(tmp_path / "t.pq")
    assert read_table(tmp_path / "t.pq").frame.to_dict("list") == {"id": [10, 20], "a": [1, 2]}


def test_each_arff_date_has_its_declared_format(save):
    header = (
        "@relation r\n@attribute a date \"dd/MM/yyyy\"\n@attribute b DATE 'MM/dd/yy hh:mm a'\n"
        "@attribute c date \"yyyyMMdd'T'HHmm\"\n@attribute d date\n@data\n"
    )
    row = "01/02/2024,'02/01/24 03:00 PM',20240201T1500,2024-02-01T15:00:00\n"
    frame = values_of(read_table(save(header + row, "t.arff")))
    assert frame.iloc[0].tolist() == [
        pd.Timestamp("2024-02-01"),
        *[pd.Timestamp("2024-02-01 15:00")] * 3,
    ]
