"""A trial's value is what `cross_val_score` gives that trial's pipeline."""

import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from autobalance import AutoBalanceSampler, AutoBalanceSearchCV, score_trial, suggest_sampler

LABELS = {
    "numbers": [0, 1],
    "rare sorts first": [1, 0],
    "text": ["ok", "fraud"],
    "three classes": ["c", "a", "b"],
}
SPLITTERS = [
    3,
    RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
    StratifiedShuffleSplit(1, test_size=0.4, random_state=0),
]


def new_trial(seed=0):
    sampler = optuna.samplers.RandomSampler(seed)
    return optuna.create_study(direction="maximize", sampler=sampler).ask()


def table(container, labels, seed):
    """Return rows, labels, and steps that turn such rows into numbers."""
    shares = [0.8] if len(labels) == 2 else [0.65, 0.2]
    options = {"n_informative": 3, "n_redundant": 0, "n_classes": len(labels), "weights": shares}
    X, codes = make_classification(90, 4, flip_y=0, random_state=seed, **options)
    y = np.array(labels)[codes]
    if container == "sparse":
        return sparse.csr_matrix(X.clip(0)), y, [MaxAbsScaler()]
    if container == "array":
        return X, y.tolist(), [StandardScaler(copy=False)]
    X[::7, 0] = np.nan
    if container == "array with gaps":
        return X, y, [SimpleImputer()]
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(90)[::-1] * 2)
    frame["kind"] = np.where(X[:, 1] > 0, "big", "small")
    columns = make_column_transformer((SimpleImputer(), ["a", "b"]), (OneHotEncoder(), ["kind"]))
    return frame, pd.Series(y, index=frame.index), [columns]


def share_right(estimator, X, y):
    return estimator.score(X, y)


def scorers(labels):
    """Scorers of labels, of scores and of probabilities, by name and as objects."""
    found = ["f1_macro", "matthews_corrcoef", "neg_log_loss", share_right]
    if len(labels) > 2:
        return [*found, "roc_auc_ovr", "average_precision"]
    rare_precision = metrics.make_scorer(
        metrics.average_precision_score, response_method="decision_function", pos_label=labels[1]
    )
    return [*found, "roc_auc", rare_precision] + ["average_precision"] * (1 in labels)


CASES = {
    "container": st.sampled_from(["array", "array with gaps", "frame", "sparse"]),
    "labels": st.sampled_from(list(LABELS.values())),
    "cv": st.sampled_from(SPLITTERS),
    "seed": st.integers(0, 1000),
    "data": st.data(),
}


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(**CASES, is_sampler_first=st.booleans())
def test_score_trial_gives_the_mean_of_cross_val_score(
    container, labels, cv, seed, data, is_sampler_first
):
    X, y, steps = table(container, labels, seed)
    scorer, trial = data.draw(st.sampled_from(scorers(labels))), new_trial(seed)
    sampler = suggest_sampler(trial, y, samplers=["none", "smote", "bda_smote", "undersample"])
    steps = [sampler, *steps] if is_sampler_first else [*steps, sampler]
    pipeline = make_pipeline(*steps, LogisticRegression())

    expected = cross_val_score(pipeline, X, y, scoring=scorer, cv=cv, error_score="raise").mean()
    assert score_trial(trial, pipeline, X, y, scorer, cv) == pytest.approx(expected, abs=1e-6)


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(**CASES)
def test_a_search_gives_the_scores_of_cross_val_score(container, labels, cv, seed, data):
    X, y, steps = table(container, labels, seed)
    scorer = data.draw(st.sampled_from(scorers(labels)))
    index = data.draw(st.integers(0, 3))
    search = AutoBalanceSearchCV(
        make_pipeline(*steps, LogisticRegression()),
        {"logisticregression__C": [0.1, 1.0, 10.0]},
        samplers=["teacher_smote" if seed % 4 == 0 else "smote"],
        scoring=scorer,
        cv=cv,
        n_trials=4,
        refit=lambda results: index,
    ).fit(X, y)

    expected = cross_val_score(search.best_estimator_, X, y, scoring=scorer, cv=cv)
    found = [search.cv_results_[f"split{n}_test_score"][index] for n in range(len(expected))]
    assert found == pytest.approx(expected, abs=1e-6)
    assert search.study_.trials[index].value == pytest.approx(expected.mean(), abs=1e-6)


ROWS, CODES = make_classification(300, weights=[0.88], random_state=0)


def test_the_default_folds_and_the_other_metrics_are_scikit_learns():
    trial = new_trial()
    pipeline = make_pipeline(suggest_sampler(trial, CODES, samplers=["smote"]), SVC())
    score_trial(trial, pipeline, ROWS, CODES, "roc_auc")
    for name in ("recall", "precision", "f1", "roc_auc", "average_precision"):
        expected = cross_val_score(pipeline, ROWS, CODES, scoring=name).mean()
        assert trial.user_attrs[name] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("function", "scoring", "sign"),
    [(metrics.matthews_corrcoef, "matthews_corrcoef", 1), (metrics.log_loss, "neg_log_loss", -1)],
)
def test_a_function_is_scored_as_its_scorer(function, scoring, sign):
    y = np.where(CODES, "fraud", "ok")
    expected = cross_val_score(LogisticRegression(), ROWS, y, scoring=scoring).mean()
    found = score_trial(new_trial(), LogisticRegression(), ROWS, y, function)
    assert sign * found == pytest.approx(expected, abs=1e-6)


def test_ranking_metrics_take_the_classes_that_scikit_learns_do_not():
    y = np.where(CODES, "fraud", "ok")
    expected = cross_val_score(SVC(), ROWS, CODES, scoring="average_precision").mean()
    assert score_trial(new_trial(), SVC(), ROWS, y, "average_precision") == pytest.approx(expected)

    X, y, _ = table("array", LABELS["three classes"], 0)
    expected = cross_val_score(LogisticRegression(), X, y, scoring="roc_auc_ovr").mean()
    assert score_trial(new_trial(), LogisticRegression(), X, y, "roc_auc") == pytest.approx(
        expected
    )


class Shy(LogisticRegression):
    """Its `predict` is not its probability at 0.5, as with an SVC or a tuned threshold."""

    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.8).astype(int)]


@pytest.mark.parametrize(
    "classifier", [Shy(), LGBMClassifier(n_estimators=10, scale_pos_weight=0.05, verbose=-1)]
)
def test_f1_at_half_is_that_of_the_pipelines_own_predictions_on_the_users_labels(classifier):
    y = np.where(CODES, "fraud", "ok")
    expected = metrics.f1_score(y, cross_val_predict(classifier, ROWS, y), pos_label="fraud")
    assert expected > 0.2
    assert score_trial(new_trial(), classifier, ROWS, y, "f1_at_half") == pytest.approx(expected)


def test_the_sampler_is_tuned_on_a_sparse_matrix_as_it_is():
    rng = np.random.default_rng(0)
    y = (rng.random(400) < 0.08).astype(int)
    rates = np.full((400, 300), 0.03)
    rates[y == 1, :20] = 0.2
    X = sparse.csr_matrix(rng.poisson(rates) * 0.2)
    sampler = AutoBalanceSampler(MultinomialNB(), metrics.get_scorer("f1"), ["smote"]).fit(X, y)
    pipeline = make_pipeline(sampler.best_sampler_, MultinomialNB())
    expected = cross_val_score(pipeline, X, y, scoring="f1").mean()
    assert sampler.study_.best_value == pytest.approx(expected) and expected > 0.2
