"""Tables and settings that once gave a score that was too good."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from autobalance import AutoBalanceClassifier
from tests.support import churn


def search(X, y, *classifiers, **arguments):
    arguments = {"samplers": ["none"], "n_trials": len(classifiers), **arguments}
    return AutoBalanceClassifier(classifiers=list(classifiers), **arguments).fit(X, y)


@pytest.mark.parametrize("identifier", [None, "number", "text"])
def test_copies_of_rare_rows_do_not_turn_noise_into_skill(identifier):
    rows = np.random.default_rng(0).normal(size=(1940, 6)).round(2)
    X = pd.DataFrame(np.vstack([rows, rows[:30], rows[:30]]), columns=list("abcdef"))
    y = (X.index < 30) | (X.index >= 1940)
    if identifier:
        numbers = np.random.default_rng(1).permutation(2000)
        X["id"] = numbers if identifier == "number" else [f"row-{n}" for n in numbers]
    with pytest.warns(UserWarning, match="copies"):
        model = search(X, y, KNeighborsClassifier(3))
    assert model.estimate_["f1"]["value"] < 0.15


def test_a_table_with_few_distinct_rows_by_nature_is_learned():
    X = np.random.default_rng(0).integers(0, 3, size=(600, 2))
    model = search(X, X.sum(axis=1) == 4, DecisionTreeClassifier())
    assert model.estimate_["f1"]["value"] == pytest.approx(1)


def test_repeated_folds_do_not_raise_the_estimate():
    X, y = churn(500)
    once, often = (
        search(X, y, DecisionTreeClassifier(), cv=cv).estimate_["roc_auc"]["value"]
        for cv in (RepeatedStratifiedKFold(n_repeats=n, random_state=0) for n in (1, 10))
    )
    assert often == pytest.approx(once, abs=0.04)


def test_a_column_that_gives_away_a_middling_class_is_named():
    y = np.repeat(["common", "middling", "rare"], [300, 100, 30])
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(430, 2)), columns=["noise", "leak"])
    X.loc[y == "middling", "leak"] += 100
    with pytest.warns(UserWarning, match="leak.* gives the target away"):
        search(X, y, LogisticRegression())


def test_a_trial_that_misses_the_floor_ranks_below_one_that_meets_it():
    rivals = DummyClassifier(), LogisticRegression()
    model = search(*churn(2000), *rivals, metric="recall", min_precision=0.7)
    assert model.best_params_["classifier"] == "LogisticRegression"


def test_shuffled_labels_and_identifiers_stay_at_chance():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(0, 900, 3000), "id": rng.permutation(3000)})
    X["buyer"] = [f"b{n}" for n in rng.integers(0, 1500, 3000)]
    X["amount"] = rng.lognormal(size=3000)
    model = AutoBalanceClassifier("fast", n_trials=12).fit(X, rng.random(3000) < 0.1)
    assert model.leaderboard_["encoding.crosses"].any()
    assert model.leaderboard_["roc_auc"].dropna().between(0.43, 0.57).all()
