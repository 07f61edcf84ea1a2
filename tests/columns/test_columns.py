import pickle
import re
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from autobalance import InputError
from autobalance.columns.schema import Schema
from autobalance.data.dataset import check_dataset
from autobalance.data.table import check_columns
from autobalance.encoding.encoder import Encoder
from tests.support import churn


def encoder_for(X, y):
    return Encoder(check_dataset(X, y).schema).fit(X, y)


@pytest.mark.parametrize(
    ("values", "reading"),
    [
        (["1", " 2.5", None, "?"], "number"),
        ([True, None, False], "flag"),
        (["2024-01-31", "2024-02-01T10:00:00Z"], "date"),
        (["a", "1", "b"], "category"),
        (pd.Categorical([1, 2, 3]), "category"),
        (pd.array([1, None], dtype="Int64"), "number"),
        (["1,5%", "2%"], "number, decimal comma, in %"),
        (["9/30/1990 0:00:00", "1/2/1990 0:00:00"], "date, month first"),
        ([f"GULL NUMBER {n}" for n in range(30)] * 10, "category"),
        ([f"hit gull number {n}" for n in range(60)], "text"),
        *(
            (["".join(chosen) for chosen in permutations(words.split())], "text")
            for words in (
                "包裹 丢失 退款 客服 谢谢",
                "荷物が 届かない 返金 して ください",
                "พัสดุ หาย คืนเงิน บริการ ขอบคุณ",
            )
        ),
        ([f"{city}{n}区" for city in ("北京", "上海") for n in range(20)] * 10, "category"),
    ],
)
def test_kinds(values, reading):
    assert check_columns(pd.DataFrame({"a": values})).schema.describe() == {"a": reading}


@pytest.mark.parametrize("labels", [[2021, 2022, 2023], [0, 1, 2], [2, 0, 1], [1.5, ("a", 1), "b"]])
def test_columns_match_by_name_whatever_the_labels_or_the_library(labels):
    values = np.random.default_rng(0).normal(size=(30, 3))
    X = pd.DataFrame(values, columns=labels)
    schema, reverse = check_columns(X).schema, X.iloc[:, ::-1]
    as_text = reverse.rename(columns=str)
    for table in (
        values,
        reverse,
        as_text,
        as_text.rename(columns=str.upper).assign(extra=1),
        pl.from_pandas(as_text),
        pa.Table.from_pandas(as_text),
        as_text.to_records(index=False),
        reverse.to_dict("list"),
    ):
        assert np.array_equal(schema.conform(table), values)


def test_one_refusal_names_every_column_that_can_be_read_in_two_ways():
    X = pd.DataFrame(
        {
            "paid": [f"{n % 12 + 1}/{n // 12 + 1}/2023" for n in range(60)],
            "fine": range(60),
            "size": [f"{n + 1},000" for n in range(60)],
        }
    )
    with pytest.raises(InputError, match=r"(?s)2 columns.*'paid'.*day or the month.*'size'"):
        check_columns(X)
    few = check_columns(X[:12])
    assert few.schema.kinds["paid"] == "category"
    assert "day or the month" in few.quoted_notes[few.notes[0]]
    with pytest.raises(InputError, match=r"(?s)2 columns.*'a': 'x'.*'b': 'y'"):
        check_columns(pd.DataFrame({"a": [1, 2], "b": [3, 4]})).schema.read({"a": "x", "b": "y"})


def test_notes_of_one_kind_are_merged():
    columns = {f"q{n}": ["?", "1", "2"] if n % 2 else ["?", "a", "b"] for n in range(26)}
    (note,) = check_columns(pd.DataFrame(columns)).notes
    assert note.startswith("Read as missing: columns 'q0' ('?'), 'q1'") and "16 more" in note


def test_durations_are_the_same_in_any_unit():
    waits = pd.DataFrame({"wait": pd.to_timedelta([1.5, 90, None] * 10, unit="s")})
    schema = check_columns(waits.astype("timedelta64[ms]")).schema
    for unit in ("ms", "us", "ns"):
        table = waits.astype(f"timedelta64[{unit}]")
        for same in (
            table,
            table[:3],
            pl.from_pandas(table),
            table.convert_dtypes(dtype_backend="pyarrow"),
        ):
            np.testing.assert_array_equal(schema.read(same)[0][:3], [1.5, 90, np.nan])


def test_no_text_that_occurs_once_is_stored():
    secrets = [f"secret{n}" for n in range(399)] + ["secret0"]
    X = pd.DataFrame({"remark": [f"he told me {word} today" for word in secrets]})
    X["key"] = secrets[:200] + [f"shop{n % 20}" for n in range(100)] + ["none"] * 100
    X["count"] = [*map(str, range(399)), "secret1"]
    schema = check_columns(X).schema
    assert schema.kinds == {"remark": "text", "key": "category", "count": "number"}
    assert schema.conform(X)["remark"].tolist() == X["remark"].tolist()
    assert re.findall(rb"secret\d+", pickle.dumps(schema)) == []


def test_a_large_category_is_known_in_any_spelling_and_stored_in_none():
    levels = [f"Shop{n}.Example.org" for n in range(100)] + ["ann.example.org", "007", "Aa", "aa"]
    schema = check_columns(pd.DataFrame({"to": levels * 5})).schema
    schema.conform({"to": levels})
    stored = pickle.dumps(schema)
    for text in ("example", "shop"):
        assert text.encode() not in stored.lower() and text.encode().hex().encode() not in stored
    for same in (pickle.loads(stored), Schema.from_plain(schema.to_plain())):
        found = same.conform({"to": ["SHOP7.example.org", "Ann.example.org", 7, "aa", "Aa"]})
        assert found["to"].tolist() == ["Shop7.Example.org", *levels[-4:-2], "aa", "Aa"]
        with pytest.warns(UserWarning, match="unseen levels"):
            same.conform({"to": "bob.example.org"})


def test_neither_a_note_nor_the_schema_holds_a_cell():
    numbers = [str(1000 + n * 37) for n in range(58)]
    X = pd.DataFrame(
        {
            "dose": [*numbers, "ask Ann", "ask Ann"],
            "code": ["12", "34", "56", "Ann"] * 15,
            "born": ["17/03/1951", "18/03/1951"] * 30,
            "branch": ["0171555", "0171556"] * 30,
            "pay": ["$71,234.56", "$5"] * 30,
            "site": [f"ann{'x' * (n % 7)}.org" for n in range(59)] + ["ANN.org"],
        }
    )
    found = check_columns(X)
    stored, quoted = " ".join(found.notes), " ".join(found.quoted_notes.values())
    assert "'dose' (2 of the rows, such as row 58)" in stored
    for cell in ("ask Ann", "'Ann'", "0171555", "71,234", "ANN."):
        assert cell in quoted and cell not in stored
    assert "1951" not in stored and b"ask ann" not in pickle.dumps(found.schema).lower()
    pay = found.schema.profiles["pay"]
    assert pay.limits == (-80_000, 150_000) and pay.sizes[2] == 71_000


@pytest.mark.parametrize("type_", ["int64", "str", "object"])
def test_whole_numbers_too_long_for_a_float_are_codes(type_):
    codes = pd.Series([1234567890123456789 + n % 5 for n in range(40)]).astype(type_)
    moments = pd.date_range("2024-01-01", periods=40, unit="ns").astype("int64").astype(type_)
    found = check_columns(pd.DataFrame({"account": codes, "nanoseconds": moments}))
    assert found.frame["account"].tolist() == codes.astype(str).tolist()
    assert found.schema.kinds["nanoseconds"] == "number"


def test_a_schema_of_format_1_keeps_every_text_as_a_level():
    schema = Schema.__new__(Schema)
    schema.__dict__.update(names=("a",), kinds={"a": "category"}, named=True)
    for same in (schema, Schema.from_plain(schema.to_plain())):
        assert same.conform({"a": ["?", "Yes", "yes"]})["a"].tolist() == ["?", "Yes", "yes"]


def test_the_last_day_of_9999_is_a_date():
    days = np.array(["2024-01-01", "2024-01-02", "9999-12-31"] * 2, dtype="datetime64[s]")
    X = pd.DataFrame({"ends": days})
    assert encoder_for(X, [0, 1] * 3).transform(X)[:3, 0].argsort().tolist() == [0, 1, 2]


def test_columns_match_by_name_and_missing_ones_are_named():
    X, y = churn()
    encoder = encoder_for(X, y)
    assert np.array_equal(encoder.transform(X.iloc[:, ::-1].assign(extra=1)), encoder.transform(X))
    with pytest.raises(InputError, match=r"lacks 2 column.*'calls', 'plan'"):
        encoder.transform(X.drop(columns=["calls", "plan"]))


def test_pandas_polars_and_numpy_encode_alike():
    X, y = churn()
    expected = encoder_for(X, y).transform(X)
    for other in (pl.from_pandas(X), X.to_numpy()):
        assert np.array_equal(encoder_for(other, y).transform(other), expected)


def test_awkward_columns_encode_to_finite_numbers():
    X, y = churn()
    X["huge"] = np.where(X["calls"] > 4, np.inf, X["calls"] * 1e300)
    X["empty"], X["constant"], X["id"] = np.nan, "same", [f"c{i}" for i in range(len(X))]
    X = pd.concat([X, X["calls"] ** 2], axis=1)
    data = check_dataset(X, y)
    assert data.dropped == {"empty": "empty", "constant": "constant", "id": "an identifier"}
    assert "calls_" in data.schema.kinds
    new = X.assign(plan="unseen", spend=-np.inf, joined=None, paperless=None)
    with pytest.warns(UserWarning, match="differ from the training rows"):
        assert np.isfinite(encoder_for(X, y).transform(new)).all()


def test_missingness_stays_visible():
    X = pd.DataFrame({"a": [1.0, 2, 3, 2, np.nan, 2]})
    matrix = encoder_for(X, [0, 1] * 3).transform(X)
    assert not np.array_equal(matrix[3], matrix[4])


def test_a_code_is_the_same_level_as_integer_float_or_text():
    X = pd.DataFrame({"ward": pd.Categorical([1, 2, 3] * 20)})
    encoder = encoder_for(X, [0, 1] * 30)
    for same in (2, 2.0, " 2"):
        assert encoder.transform(pd.DataFrame({"ward": [same]})).tolist() == [[0, 1, 0]]


def test_thousands_of_levels_make_one_column_that_does_not_know_its_rows_label():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(2000, size=6000)]})
    y = rng.random(6000) < 0.2
    matrix = Encoder(check_dataset(X, y).schema).fit_transform(X, y)
    assert matrix.shape == (6000, 1)
    assert abs(np.corrcoef(matrix[:, 0], y)[0, 1]) < 0.06
