import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autobalance.model.predictor import raw_scores
from autobalance.search.fitting import fit_classifier, rounds_kept
from autobalance.spaces.boosting import WholeCodes
from autobalance.spaces.build import build_pipeline
from tests.spaces.tables import candidate_for, examples, loans, scorer

X, y = loans()
BOOSTERS = ["lightgbm", "xgboost", "catboost"]


def split(candidate, data):
    rows = examples(candidate, data)[1]
    return [rows.take(part) for part in np.array_split(np.arange(len(rows.y)), 2)]


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_booster_stops_early_or_in_time_and_leaves_nothing(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    candidate, data = candidate_for(X, y, name, n_estimators=3000, learning_rate=0.3)
    rows, watched = split(candidate, data)
    stopped = fit_classifier(candidate, rows, 0, watched=watched)
    assert 1 < rounds_kept(stopped) < 200
    assert watched.X[0].tobytes() not in pickle.dumps(stopped)
    assert rounds_kept(fit_classifier(candidate, rows, 0, deadline=0)) <= 11
    assert rounds_kept(fit_classifier(candidate, rows, 0, watched=watched, deadline=0)) <= 11
    assert rounds_kept(fit_classifier(candidate, rows, 0, rounds=17)) == 17
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_booster_takes_raw_categories_and_its_pipeline_any_labels(name):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 30, 1500)
    X = pd.DataFrame({"shop": [f"shop {n}" for n in shop], "noise": rng.normal(size=len(shop))})
    labels = np.where(rng.random(len(shop)) < 0.05 + 0.7 * (shop % 5 == 0), "bad", "good")
    candidate, data = candidate_for(X, labels, name, feature_groups=["raw"], n_estimators=20)
    rows = examples(candidate, data)[1]
    rows.X[:, :-1] = 0  # only the codes are left, and they have no order
    fitted = fit_classifier(candidate, rows, 0, rounds=20)
    assert roc_auc_score(data.y, raw_scores(fitted, rows.X)[0]) > 0.8
    assert b"shop " not in pickle.dumps(fitted)
    pipeline = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, labels)
    assert roc_auc_score(labels == "bad", pipeline.predict_proba(X)[:, 0]) > 0.8
    assert (pipeline.predict(X) == labels).mean() > 0.8


def test_catboost_counts_no_level_of_one_row():
    codes = np.array([[1, 1, 1, 2, 3, 3]], dtype=float).T
    assert WholeCodes([0]).fit_transform(codes)[0].tolist() == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "weighting"),
    [
        ("lightgbm", {"is_unbalance": True}),
        ("lightgbm", {"scale_pos_weight": 20}),
        ("xgboost", {"scale_pos_weight": 20}),
        ("catboost", {"scale_pos_weight": 20}),
    ],
)
def test_a_boosters_own_weighting_stops_it_where_row_weights_would(name, weighting):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    y = (X.sum(axis=1) + rng.normal(size=len(X)) > 3.7).astype(int)
    shape = {"n_estimators": 300, "learning_rate": 0.1, "max_depth": 2}
    plain, data = candidate_for(X, y, name, **shape)
    rows, watched = split(plain, data)
    by_rows = replace(rows, weights=1 + 19.0 * rows.y)
    expected = rounds_kept(fit_classifier(plain, by_rows, 0, watched=watched))
    weighted = candidate_for(X, y, name, **shape, **weighting)[0]
    found = rounds_kept(fit_classifier(weighted, rows, 0, watched=watched))
    assert found == pytest.approx(expected, rel=0.5)


@pytest.mark.parametrize(
    "classifier",
    [
        GradientBoostingClassifier(n_estimators=10),
        make_pipeline(StandardScaler(), LogisticRegression()),
        CatBoostClassifier(iterations=10),
        "xgboost",
        "fourier",
    ],
    ids=lambda given: given if isinstance(given, str) else type(given).__name__,
)
def test_class_weights_reach_a_classifier_as_row_weights(classifier):
    values = {"n_estimators": 3} if classifier == "xgboost" else {}
    labels, means = np.where(y, "bad", "good"), {}
    for sampler in ("none", "class_weight"):
        candidate, data = candidate_for(X, labels, classifier, sampler, **values)
        pipeline = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, labels)
        risk = pipeline.predict_proba(X)[:, 0]
        searched = 1 / (1 + np.exp(-scorer(candidate, data)(X)))
        means[sampler] = np.array([risk.mean(), searched.mean()])
    assert (means["class_weight"] > means["none"] + 0.03).all()
