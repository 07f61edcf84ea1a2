"""A column that names people gives the model nothing about any one of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from autobalance import AutoBalanceClassifier
from autobalance.columns.schema import Schema
from autobalance.data.dataset import check_dataset
from autobalance.encoding.encoder import Encoder
from autobalance.encoding.table import FEATURE_GROUPS

PEOPLE = 400
RNG = np.random.default_rng(0)
WORDS = ["".join(letters) for letters in RNG.choice(list("bcdfghjklm"), (90, 6))]
FORMS = {
    "address": lambda n: f"person{n}@example.org",
    "address in brackets": lambda n: f"{name_of(n)} <person{n}@example.org>",
    "international": lambda n: f"+44 20 7946 {n:04}",
    "international digits": lambda n: f"+1415555{n:04}",
    "area code": lambda n: f"(415) 555-{n:04}",
    "hyphens": lambda n: f"415-555-{n:04}",
    "points": lambda n: f"415.555.{n:04}",
    "national": lambda n: f"07700 90{n:04}",
}


def name_of(n):
    return f"{WORDS[n % 30]} {WORDS[30 + n // 30]} {WORDS[60 + n % 29]}".title()


def visits(fewest=2, most=4):
    """Each person has a risk of their own, which only their name could tell."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(PEOPLE), rng.integers(fewest, most + 1, PEOPLE))
    X = pd.DataFrame({"x": rng.normal(size=len(person)), "till": rng.integers(3, size=len(person))})
    X["price"] = rng.lognormal(size=PEOPLE)[person] * rng.uniform(1, 1.1, len(person))
    risk = np.where(rng.random(PEOPLE) < 0.2, 0.6, 0.02)
    return X, rng.random(len(person)) < risk[person], person


def encoded_answers(X, y, columns):
    """Encode one row again for each row's values of `columns`, with every feature group."""
    encoder = Encoder(check_dataset(X, y, may_guess=False).schema, FEATURE_GROUPS).fit(X, y)
    asked = X.iloc[[0] * len(X)].reset_index(drop=True).assign(**X[columns])
    matrix = encoder.encode(encoder.schema.conform(asked, check=False))
    return pd.DataFrame(np.asarray(matrix), columns=matrix.columns)


def varying(answers):
    return answers.columns[answers.nunique() > 1].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_contacts_are_dropped_however_many_rows_each_has(form):
    X, y, person = visits(6, 8)
    data = check_dataset(X.assign(who=[*map(FORMS[form], person)]), y)
    assert data.dropped == {"who": "an identifier"}
    assert "Read as an identifier" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("who", lambda n: f"u{n}x"),
        ("who", name_of),
        ("who", lambda n: 3_000_000_000 + 7919 * n),
        ("CustomerID", lambda n: n),
        ("member_no", lambda n: 7 * n),
        ("home_phone", lambda n: 5_550_000.0 + n),
    ],
)
def test_other_names_of_people_reach_no_column(name, form):
    X, y, person = visits()
    X[name] = [*map(form, person)]
    assert not varying(encoded_answers(X, y, [name]))


@pytest.mark.parametrize("filler", [None, "guest"])
def test_only_the_gaps_and_a_common_level_are_left(filler):
    X, y, person = visits()
    X["who"] = [f"u{n}x" if n % 2 else filler for n in person]
    answers = encoded_answers(X, y, ["who"])
    assert answers.groupby(person % 2).nunique().max(axis=None) == 1
    assert varying(answers)
    schema = check_dataset(X, y).schema
    assert len(pickle.dumps(schema.readings["who"])) < 400
    for same in (schema, Schema.from_plain(schema.to_plain())):
        assert same.conform(X.replace({"u1x": "never seen"})).equals(schema.conform(X))


@pytest.mark.parametrize("scale", [1, 0.37], ids=["whole", "fractions"])
def test_a_persons_own_number_counts_by_its_size_alone(scale):
    X, y, person = visits()
    X["income"] = scale * np.random.default_rng(1).choice(90_000, PEOPLE, replace=False)[person]
    by_level = ("rate", "count", "code", "cross")
    found = varying(encoded_answers(X, y, ["income"]))
    assert "income" in found
    assert not [name for name in found if name.startswith(by_level) or name.endswith("__income")]


def test_first_and_last_name_are_not_crossed():
    X, y, person = visits()
    X["first"] = [WORDS[n % 20] for n in person]
    X["last"] = [WORDS[30 + n // 20] for n in person]
    found = varying(encoded_answers(X, y, ["first", "last"]))
    assert not [name for name in found if "first__last" in name]


def test_a_long_text_that_recurs_has_words_but_no_rate_or_count():
    X, y, person = visits()
    X["note"] = [f"{name_of(n)} called us on a Monday about a late parcel" for n in person]
    found = varying(encoded_answers(X, y, ["note"]))
    assert found and all(name.startswith(("word", "text")) for name in found)


def test_contacts_in_free_text_are_no_words():
    X, y, person = visits(6, 8)
    opening = "the customer asked us to get in touch about parcel"
    X["note"] = [
        f"{opening} p{row} at person{n}@example.org or 0770090{n:04}"
        for row, n in enumerate(person)
    ]
    stored = pickle.dumps(Encoder(check_dataset(X, y).schema, ["words"]).fit(X, y))
    assert b"parcel" in stored
    assert b"person1" not in stored and b"0770090" not in stored


def test_codes_amounts_and_times_stay():
    X, y, _ = visits()
    rng = np.random.default_rng(1)
    X["resource_id"] = rng.zipf(1.3, len(y)) % 100_000  # a third of the rows are in small levels
    X["part"] = [f"12-{n:04}-77" for n in rng.integers(100, size=len(y))]
    X["paid"] = rng.integers(10**6, size=len(y))
    X["mobile_data"] = rng.integers(10**9, size=len(y))
    X["created"] = rng.integers(1_600_000_000, 1_700_000_000, len(y))
    data = check_dataset(X, y)
    assert not data.dropped and not data.notes


def test_a_dropped_identifier_still_keeps_a_persons_rows_together():
    X, _, person = visits()
    data = check_dataset(X.assign(email=[*map(FORMS["address"], person)]), person % 7 == 0)
    assert data.found == {"groups": "'email'"} and "email" not in data.frame


@pytest.mark.filterwarnings("ignore:Read as an identifier")
def test_asking_a_model_about_each_address_tells_nothing():
    X, y, person = visits()
    X["email"] = [*map(FORMS["address"], person)]
    model = AutoBalanceClassifier(
        samplers=["none"], classifiers=["lightgbm"], n_trials=1, compact=True
    ).fit(X, y)
    asked = X.iloc[[0] * PEOPLE].assign(email=X["email"].unique())
    ever_rare = np.bincount(person, y) > 0
    assert roc_auc_score(ever_rare, model.predict_proba(asked)[:, 1]) == 0.5
    assert "email" not in model._result.predictor.schema.readings
