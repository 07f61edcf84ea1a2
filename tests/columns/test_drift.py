"""New rows that don't look like the training rows give one warning, and ordinary ones none."""

import numpy as np
import pandas as pd
import pytest

from autobalance.data.table import check_columns

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def shoppers(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": rng.normal(75, 12, rows),
            "spend": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3, 1, rows)),
            "member": rng.choice(["yes", "no"], rows),
            "allergy": rng.choice(["None", "nuts"], rows),
            "shop": [f"s{number}" for number in rng.zipf(1.3, rows)],
        }
    )


SCHEMA, NEW = check_columns(shoppers(1000, seed=0)).schema, shoppers(200, seed=1)


def test_ordinary_rows_give_no_warning_together_or_alone():
    for size in (200, 20, 3, 1):
        for start in range(0, 200, size):
            assert len(SCHEMA.read(NEW[start : start + size])) == 5
    assert SCHEMA.conform(NEW[:0]).shape == (0, 5)


def test_another_case_is_the_same_level():
    shouted = NEW.assign(member=NEW["member"].str.title(), shop=NEW["shop"].str.upper())
    frame = SCHEMA.conform(shouted)
    assert frame["member"].tolist() == NEW["member"].tolist()
    assert (frame["shop"] == "s1").sum() == (NEW["shop"] == "s1").sum() > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"member": ["oui", "no"] * 100}, "'member' has unseen levels in 50% .* 'oui'"),
        ({"shop": "new"}, "'shop' has unseen levels in 100%"),
        ({"weight": NEW["weight"] * 1000}, "'weight' is far outside the training range in 100%"),
        ({"weight": NEW["weight"] * 1.7}, r"'weight' has values about 1\.[67]\d* times"),
        ({"spend": NEW["spend"] / 100}, r"'spend' has values about 0\.0[01]\d* times"),
        ({"spend": "?"}, r"'spend' is empty in 100% of the rows, against \d+%"),
        ({"spend": "2000%"}, "'spend' has a percent sign"),
        ({"allergy": [None, "nuts"] * 100}, "'allergy' is empty in 50% .*keep_default_na"),
    ],
)
def test_a_change_is_named_with_its_share(change, message):
    with pytest.warns(UserWarning, match=message):
        SCHEMA.conform(NEW.assign(**change))
    assert len(SCHEMA.conform(NEW.assign(**change), check=False)) == 200


def test_one_warning_names_every_column_even_for_one_row():
    with pytest.warns(UserWarning, match="'weight'.*'member'") as caught:
        SCHEMA.read(NEW.iloc[0].to_dict() | {"member": "perhaps", "weight": 75_000})
    assert len(caught) == 1


def test_dates_in_the_other_order_are_read_so_and_named():
    schema = check_columns(pd.DataFrame({"day": ["31/01/2023", "01/02/2023"]})).schema
    assert schema.conform({"day": "05/02/2023"})["day"][0] == pd.Timestamp("2023-02-05")
    with pytest.warns(UserWarning, match="'day' has the month first"):
        found = schema.conform({"day": ["05/02/2023", "05/31/2023"]})
    assert found["day"][0] == pd.Timestamp("2023-05-02")


def test_a_new_word_among_counts_is_a_gap_and_is_named():
    schema = check_columns(pd.DataFrame({"n": [*map(str, range(20)), "never", "never"]})).schema
    assert np.isnan(schema.read({"n": "Never"})[0][0])
    with pytest.warns(UserWarning, match="'n' has new words, read as gaps, in 50%"):
        assert np.isnan(schema.read({"n": ["often", "2"]})[0][0])
    with pytest.warns(UserWarning, match="in under 1%"):
        schema.read({"n": ["often", *["2"] * 300]})
