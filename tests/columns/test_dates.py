"""Centuries, zones and far dates."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from autobalance import InputError
from autobalance.columns.reading import Reading
from autobalance.columns.schema import Schema
from autobalance.data.labels import time_ranks
from autobalance.data.table import check_columns

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
TODAY = datetime.date.today().year
CLOCK = pd.Series(pd.date_range("2024-01-01 09:00", periods=40, freq="9D"))
OSLO = CLOCK.dt.tz_localize("Europe/Oslo")


def trained(column):
    """The training values, and the schema after it has been stored."""
    found = check_columns(pd.DataFrame({"t": column}))
    plain = json.loads(json.dumps(found.schema.to_plain(), allow_nan=False))
    return found.frame["t"].tolist(), pickle.loads(pickle.dumps(Schema.from_plain(plain)))


def read(schema, column):
    return schema.conform({"t": column}, check=False)["t"].tolist()


@pytest.mark.parametrize("written", ["%m/%d/%y", "%d.%m.%y %H:%M", "%d-%b-%y", "%B %d, %y"])
@pytest.mark.parametrize(
    ("first", "last"),
    [(1940, 1999), (TODAY - 104, TODAY - 20), (TODAY - 99, TODAY), (TODAY - 5, TODAY + 15)],
)
def test_two_digit_years_are_read_as_the_full_ones(written, first, last):
    days = pd.Series(pd.to_datetime([f"{year}-03-15" for year in range(first, last + 1)]))
    short = days.dt.strftime(written)
    for training in (short, days):
        values, schema = trained(training)
        assert values == days.tolist()
        assert read(schema, short[:1]) + read(schema, short[-1:]) == [days[0], days.iloc[-1]]


def test_a_new_year_takes_the_century_nearest_to_training():
    _, schema = trained([f"03/15/{year}" for year in range(40, 100)])
    years = [day.year for day in read(schema, ["03/15/35", "03/15/05", "03/15/2035"])]
    assert years == [1935, 2005, 2035]


def test_a_model_of_an_earlier_release_keeps_its_century_and_utc():
    reading = Reading.__new__(Reading)
    vars(reading).update(kind="date", day_first=False, words=("never",))
    schema = Schema(("t",), {"t": "date"}, True, {"t": reading})
    found = schema.conform({"t": ["03/15/55", "2024-01-01T10:00+02:00", "Never"]})["t"]
    assert found.tolist() == [pd.Timestamp("2055-03-15"), pd.Timestamp("2024-01-01 08:00"), pd.NaT]


@pytest.mark.parametrize(
    "training",
    [
        CLOCK,
        OSLO,
        OSLO.astype(str),
        OSLO.dt.strftime("%d/%m/%Y %I:%M %p %z"),
        OSLO.dt.tz_convert("dateutil/Europe/Oslo"),
    ],
    ids=["no zone", "zone", "offsets", "day first", "unnamed zone"],
)
def test_times_with_and_without_a_zone_show_the_same_clock(training):
    values, schema = trained(training)
    assert values == CLOCK.tolist()
    for new in (CLOCK, CLOCK.astype(str), OSLO, OSLO.astype(str), OSLO.tolist()):
        assert read(schema, new) == values and read(schema, new[:1]) == values[:1]
    zoned = pd.DataFrame({"t": OSLO})
    for table in (zoned[:3], pl.from_pandas(zoned), pa.Table.from_pandas(zoned)):
        assert schema.conform(table)["t"].tolist()[:3] == values[:3]


def test_times_of_another_zone_are_converted_or_refused():
    for training in (OSLO, CLOCK.dt.strftime("%Y-%m-%dT%H:%M-05:30")):
        in_utc = pd.to_datetime(training, utc=True)
        for new in (in_utc, in_utc.dt.strftime("%Y-%m-%dT%H:%M:%SZ")):
            assert read(trained(training)[1], new) == CLOCK.tolist()
    assert read(trained(OSLO)[1], ["9999-12-31T23:59:59Z"])[0].year == 9999
    with pytest.raises(InputError, match=r"times in UTC, .* UTC\+01:00 and UTC\+02:00"):
        read(trained(OSLO.astype(str))[1], OSLO.dt.tz_convert("UTC"))


def test_times_of_many_places_are_ordered_by_their_moments():
    times = pd.Series(["2024-01-01T12:00+09:00", "2024-01-01T08:00Z", "2024-01-01T06:00-05:00"])
    assert time_ranks(times).tolist() == [0, 1, 2]


@pytest.mark.parametrize("far", ["1970-01-01", "2054-06-01"])
def test_far_dates_get_the_warning_of_far_numbers(far):
    _, schema = trained(CLOCK)
    schema.conform({"t": CLOCK + pd.Timedelta(days=300)})
    for new in (far, [np.datetime64(far)] * 30):
        with pytest.warns(UserWarning, match=f"far outside the training range in 100%.*{far}"):
            schema.conform({"t": new})


@pytest.mark.parametrize("type_", ["int64", "Int32", "float64", "str", "object"])
def test_spreadsheet_serials_are_noted_whatever_their_type(type_):
    (note,) = check_columns(pd.DataFrame({"t": range(45000, 45040)}).astype(type_)).notes
    assert "spreadsheet dates" in note
