"""A user's classifier learns in a search what it learns alone, on the user's labels."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from autobalance import AutoBalanceClassifier
from autobalance.data.dataset import check_dataset
from autobalance.model.predictor import log_odds, raw_scores
from autobalance.search.fitting import fit_classifier
from autobalance.spaces.build import build_pipeline
from autobalance.spaces.estimators import prepared
from autobalance.spaces.space import Candidate, Choice, Entry
from tests.spaces.tables import candidate_for, examples, scorer, steps_along

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
IS_RARE = (X["a"] + rng.normal(size=len(X)) > 1.2).to_numpy()
FRAUD = np.where(IS_RARE, "fraud", "ok")  # the rare label sorts first
TREES = {"n_estimators": 5, "n_jobs": 1}
COLUMNS = make_column_transformer((StandardScaler(), ["a", "b"]))


def rare_scores(fitted, rows):
    if hasattr(fitted, "predict_proba"):
        return log_odds(fitted.predict_proba(rows)[:, 0].astype(float))
    return -fitted.decision_function(rows)


@pytest.mark.parametrize(
    ("classifier", "y"),
    [
        (LGBMClassifier(scale_pos_weight=0.05, **TREES), FRAUD),
        (XGBClassifier(scale_pos_weight=0.05, **TREES), 1 - IS_RARE),
        (CatBoostClassifier(iterations=5, scale_pos_weight=0.05), ~IS_RARE),
        (CatBoostClassifier(iterations=5, class_weights=[9, 1]), FRAUD),
        (make_pipeline(StandardScaler(), CatBoostClassifier(5, class_weights=[9, 1])), FRAUD),
        (GaussianNB(priors=[0.9, 0.1]), FRAUD),
        (make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(priors=[0.9, 0.1])), FRAUD),
        (LinearSVC(class_weight={"fraud": 9}), FRAUD),
        (DummyClassifier(strategy="constant", constant="fraud"), FRAUD),
    ],
    ids=lambda given: type(given).__name__,
)
def test_arguments_mean_what_they_mean_on_the_users_labels(classifier, y):
    candidate, data = candidate_for(X, y, classifier)
    rows = examples(candidate, data)[1]
    searched = raw_scores(fit_classifier(candidate, rows, 0), rows.X)[0]
    matrix = np.asarray(rows.X)
    expected = rare_scores(prepared(classifier, 0).fit(matrix, y), matrix)
    np.testing.assert_allclose(searched, expected, atol=1e-4)
    rebuilt = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, y)
    np.testing.assert_allclose(rare_scores(rebuilt, X), expected, atol=1e-4)


@pytest.mark.parametrize("cls", [LGBMClassifier, XGBClassifier, CatBoostClassifier])
def test_a_spaces_scale_pos_weight_also_weights_the_later_label(cls):
    fixed = {"n_estimators": 30, "scale_pos_weight": 0.01}
    entry = Entry("booster", f"{cls.__module__}.{cls.__name__}", fixed)
    candidate = Candidate(Choice(Entry("none", None), {}), Choice(entry, {}))
    data = check_dataset(X, FRAUD)
    assert np.median(scorer(candidate, data)(X)) > 0
    rebuilt = build_pipeline(candidate, data.schema, data.counts, 0).fit(X, FRAUD)
    assert (rebuilt.predict(X) == "fraud").mean() > 0.5


def test_a_monotone_column_still_raises_the_risk_of_the_positive_class():
    classifier = HistGradientBoostingClassifier(max_iter=5)
    candidate, data = candidate_for(X, FRAUD, classifier, monotone={"a": 1})
    steps = steps_along(scorer(candidate, data), X, "a")
    assert steps.min() >= 0 and steps.max() > 0


@pytest.mark.parametrize(
    ("name", "alias"),
    [("catboost", "random_seed"), ("lightgbm", "random_seed"), ("xgboost", "seed")],
)
def test_a_seed_under_another_name_is_kept(name, alias):
    sampled = {"n_estimators": 3, "subsample": 0.5}
    if name == "lightgbm":
        sampled["subsample_freq"] = 1
    scores = []
    for own_seed, search_seed in [(7, 0), (7, 1), (8, 1)]:
        candidate, data = candidate_for(X, FRAUD, name, **sampled, **{alias: own_seed})
        rows = examples(candidate, data)[1]
        scores.append(raw_scores(fit_classifier(candidate, rows, search_seed), rows.X))
    assert np.array_equal(scores[0], scores[1]) and not np.array_equal(scores[1], scores[2])


def search(classifier):
    return AutoBalanceClassifier(classifiers=[classifier], samplers=["none"], n_trials=1, cv=2)


@pytest.mark.parametrize(
    "first", [StandardScaler(), make_column_transformer((GaussianRandomProjection(2), ["a", "b"]))]
)
def test_two_searches_of_an_unseeded_pipeline_agree(first):
    pipeline = make_pipeline(first, RandomForestClassifier(3))
    one, other = (search(pipeline).fit(X, FRAUD).predict_proba(X) for _ in range(2))
    assert np.array_equal(one, other)


def test_catboost_in_a_pipeline_is_searched_quietly(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    pipeline = make_pipeline(COLUMNS, StandardScaler(), CatBoostClassifier(5, class_weights=[3, 1]))
    model = clone(search(pipeline)).fit(X, FRAUD)
    assert model.estimate_["roc_auc"]["value"] > 0.7
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("picks_columns", [False, True])
def test_weights_are_routed_as_requested(picks_columns):
    weights = np.where(X["b"] > 0, 1.0, 0.1)
    with config_context(enable_metadata_routing=True):
        first = StandardScaler().set_fit_request(sample_weight=True)
        if picks_columns:
            first = make_column_transformer((first, ["a", "b"]))
        last = LogisticRegression().set_fit_request(sample_weight=True)
        model = search(make_pipeline(first, last)).fit(X, FRAUD, sample_weight=weights)
    member = model._result.predictor.members[0]
    if picks_columns:
        scaler = member.encoder.transformers_[0].transformers_[0][1]
    else:
        scaler = member.estimator.estimator[0]
    assert scaler.mean_[1] > 0.4  # without the weights, about 0
