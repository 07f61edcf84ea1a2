"""Copies, repeated entities and bursts in time, which the user did not name."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold

from autobalance import AutoBalanceClassifier
from autobalance.data.dataset import check_dataset
from autobalance.data.folds import make_folds
from autobalance.data.splits import make_splits
from autobalance.data.subsamples import plan_subsamples

START = pd.Timestamp("2021-01-01")


def sales(rows=1500):
    """Shops differ in risk, and every sale has measurements of its own."""
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=rows)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "city": shop % 12, "area": 20.5 + shop})
    X["amount"], X["minutes"] = rng.lognormal(size=(2, rows))
    return X, rng.random(rows) < np.where(rng.random(150) < 0.1, 0.7, 0.01)[shop]


def patients():
    """Four visits and one label each, which no column predicts for a new patient."""
    rng = np.random.default_rng(0)
    patient = np.repeat(rng.permutation(300), 4)
    X = pd.DataFrame({"patient": [f"p{n}" for n in patient], "pulse": rng.normal(size=1200)})
    for name, levels in (("age", 40), ("town", 12), ("height", 30)):
        X[name] = rng.integers(levels, size=300)[patient]
    return X, (rng.random(300) < 0.15)[patient]


def bursts(rows=2400):
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(600, size=rows))
    X = pd.DataFrame({"date": START + pd.to_timedelta(day, "D"), "x": rng.normal(size=rows)})
    return X, rng.random(rows) < np.where(rng.random(100) < 0.15, 0.6, 0.02)[day // 6]


def search(X, y):
    trees = ExtraTreesClassifier(20, min_samples_leaf=2)
    return AutoBalanceClassifier(classifiers=[trees], samplers=["none"], n_trials=1).fit(X, y)


@pytest.mark.parametrize("unique", ["amount", "cents", "moment"])
def test_a_measurement_is_no_identifier(unique):
    X, y = sales()
    cents = np.random.default_rng(0).choice(10**6, len(X), replace=False)
    values = {"amount": X["amount"], "cents": cents, "moment": START + pd.to_timedelta(cents, "s")}
    data = check_dataset(X[["shop", "city", "area"]].assign(own=values[unique]), y)
    assert data.copies is None and not data.found


@pytest.mark.parametrize("column", ["text", "number", "dropped"])
def test_repeated_entities_stay_on_one_side(column):
    X, y = patients()
    patient = X.pop("patient")
    if column != "dropped":
        X["patient"] = patient if column == "text" else patient.str[1:].astype(int)
    splits, scheme = make_splits(check_dataset(X, y), np.arange(len(y)), None, 0)
    assert not any(set(patient[train]) & set(patient[valid]) for train, valid in splits)
    assert ("'age' with 'town'" if column == "dropped" else "groups from 'patient'") in scheme


def test_the_estimate_is_for_new_patients():
    with pytest.warns(UserWarning, match="rows that share 'patient' share their label"):
        assert search(*patients()).estimate_["roc_auc"]["value"] < 0.6


def test_the_estimate_is_for_later_rows():
    X, y = bursts()
    with pytest.warns(UserWarning, match="bursts along 'date'"):
        model = search(X[:1600], y[:1600])
    later = average_precision_score(y[1600:], model.predict_proba(X[1600:])[:, 1])
    assert model.estimate_["average_precision"]["value"] == pytest.approx(later, abs=0.1)


def test_bursts_are_found_in_shuffled_rows_with_gaps_and_in_numbers():
    X, y = bursts()
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X.iloc[order].reset_index(drop=True), y[order]
    seconds = (X["date"] - START).dt.total_seconds()
    assert check_dataset(X.assign(date=X["date"].mask(X.index < 50)), y).found
    assert check_dataset(X.assign(batch="b" + seconds.astype(str)), y).found
    assert check_dataset(X[["x"]].assign(timestamp=seconds), y).found == {"times": "'timestamp'"}


@pytest.mark.parametrize("cause", ["step", "trend", "band", "weekday", "column", "shop"])
def test_a_date_whose_effect_holds_for_new_rows_is_no_time_order(cause):
    rng = np.random.default_rng(0)
    X, in_bursts = bursts()
    day = (X["date"] - START).dt.days
    risks = {
        "step": np.where(day < 100, 0.9, 0.01),
        "trend": (day / 600) ** 4,
        "band": np.where(day.between(200, 300), 0.6, 0.02),
        "weekday": np.where(X["date"].dt.day_of_week == 5, 0.6, 0.02),
    }
    y = rng.random(len(X)) < risks[cause] if cause in risks else in_bursts
    if cause == "column":
        X["x"] += 4 * y
    if cause == "shop":
        X["shop"], X["date"] = day // 6, START + pd.to_timedelta(day // 6, "D")
    assert "times" not in check_dataset(X, y).found


def test_a_number_that_decides_the_label_by_its_size_is_no_entity():
    X, _ = patients()
    assert not check_dataset(X[["age", "pulse"]], X["age"] > 32).found


SHUFFLED = KFold(3, shuffle=True, random_state=0)


def first_fold(X, y, cv, **arguments):
    data = check_dataset(X, y, cv=cv, **arguments)
    return data, make_folds(data, plan_subsamples(data, 0), cv, 0).folds[0]


@pytest.mark.parametrize("table", [patients, bursts])
@pytest.mark.parametrize("form", ["splitter", "list", "generator"])
@pytest.mark.filterwarnings("error")
def test_given_splits_override_every_guess(table, form):
    X, y = table()
    forms = {"splitter": SHUFFLED, "list": [*SHUFFLED.split(X)], "generator": SHUFFLED.split(X)}
    data, fold = first_fold(X, y, forms[form])
    train, _ = next(SHUFFLED.split(X))
    assert np.array_equal(fold.y, y[train])
    assert not any("default folds" in note for note in data.notes)
    assert fold.training.groups is None and fold.training.times is None


@pytest.mark.parametrize("table", [patients, bursts])
def test_a_number_of_folds_overrides_nothing(table):
    assert check_dataset(*table(), cv=3).found
    assert not check_dataset(*table(), cv=3, may_guess=False).found


def test_given_groups_stay_when_a_splitter_overrides_the_guess_of_times():
    X, y = bursts()
    groups = np.arange(len(y)) % 50
    assert "times" in check_dataset(X, y, groups=groups).found
    _, fold = first_fold(X, y, GroupKFold(3), groups=groups)
    assert fold.training.times is None and fold.training.groups is not None


def test_class_rates_come_from_later_rows_too_under_a_shuffled_splitter():
    X, y = bursts()
    X["batch"] = "b" + ((X["date"] - START).dt.days // 6).astype(str)
    _, fold = first_fold(X, y, SHUFFLED)
    rates = fold.X[:, fold.X.columns.index("rate__batch")]
    assert roc_auc_score(fold.y, rates) > 0.85
