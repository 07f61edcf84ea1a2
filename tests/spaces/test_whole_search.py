"""Monotone columns and the user's own Pipeline, through the ways in that users take."""

import joblib
import numpy as np
import optuna
import pytest
from imblearn.over_sampling import ADASYN
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from autobalance import AutoBalanceClassifier, Objective, compare, load
from tests.spaces.tables import loans, steps_along

pytestmark = pytest.mark.filterwarnings("ignore:The new rows differ")
X, y = loans()
X["shop"] = [f"shop {row % 30}" for row in range(len(X))]
PIPELINE = make_pipeline(
    make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["debt", "income"]),
        (OneHotEncoder(), ["region", "shop"]),
    ),
    LogisticRegression(),
)
OWN = {"classifiers": [PIPELINE], "samplers": ["smote", "class_weight", ADASYN()], "cv": 2}


@pytest.mark.parametrize("compact", [False, True])
def test_the_final_probability_never_moves_against_a_monotone_column(compact):
    model = AutoBalanceClassifier(
        monotone={"debt": 1, "income": -1},
        samplers=["smote"],
        classifiers=["lightgbm", "additive"],
        n_trials=6,
        cv=2,
        compact=compact,
    ).fit(X, np.where(y, "bad", "good"))
    for fitted in (model, model.best_pipeline().fit(X, np.where(y, "bad", "good"))):
        for column, direction in model.monotone.items():
            steps = direction * steps_along(lambda r, m=fitted: m.predict_proba(r)[:, 0], X, column)
            assert steps.min() > -1e-9 and steps.max() > 0


def test_a_pipeline_on_named_columns_is_searched_saved_rebuilt_and_explained(tmp_path):
    model = AutoBalanceClassifier(**OWN, n_trials=10).fit(X, y)
    completed = model.leaderboard_.query("state == 'COMPLETE'")
    assert set(completed["sampler"]) == {"none", "smote", "class_weight", "ADASYN"}
    joblib.dump(model, tmp_path / "model.joblib")
    proba = joblib.load(tmp_path / "model.joblib").predict_proba(X[X.columns[::-1]])[:, 1]
    rebuilt = model.best_pipeline().fit(X, y).predict_proba(X)[:, 1]
    assert roc_auc_score(y, proba) > 0.65 and np.corrcoef(proba, rebuilt)[0, 1] > 0.9
    moved = model.explain(X[:20]).abs().max()
    assert moved[["income", "shop"]].min() > 0.01 and moved["age"] < 1e-6


def test_a_pipeline_on_named_columns_is_compared_and_serves_an_objective():
    assert compare({"loans": (X, y)}, **OWN, n_trials=1).scores["score"].notna().all()
    objective = Objective(X, y, **OWN, metric="roc_auc")
    study = optuna.create_study(directions=objective.directions)
    study.optimize(objective, n_trials=3)
    assert study.best_value > 0.65
    assert objective.pipeline(study.best_trial).fit(X, y).predict(X).shape == y.shape


def test_the_command_takes_directions_and_resumes_only_with_the_same(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(bad=y).to_csv("loans.csv", index=False)
    search = "search", "loans.csv", "--target", "bad", "--trials", 2, "--cv", 2, "--monotone"
    assert "COLUMN:up or COLUMN:down" in cli(*search, "debt:1").err
    assert cli(*search, "debt:up, age:down").code == 0
    steps = steps_along(lambda rows: load("run").predict_proba(rows)[:, 1], X, "age")
    assert steps.max() < 1e-9 and steps.min() < 0
    assert "differs in: space" in cli(*search, "debt:up").err
