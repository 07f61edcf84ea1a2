"""`compare` tunes every sampler, treats them equally, and records all that it tuned."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification

from autobalance import compare
from autobalance.comparison.outer_folds import Search, make_outer_folds
from autobalance.comparison.tuning import Job, Shared, run_search
from autobalance.data.dataset import check_dataset
from autobalance.decision.goal import Goal
from autobalance.spaces.parse import load_space
from tests import planted
from tests.support import LOGISTIC

RANGES = {"k": {"int": [2, 15]}, "N": {"int": [25, 800], "log": True}}


class Peaked(BaseEstimator):
    """Gives `planted.Follower` a recall that falls with the distance from the best k and N."""

    def __init__(self, k=5, N=100, best_k=5, best_N=100):
        self.k, self.N, self.best_k, self.best_N = k, N, best_k, best_N

    def fit_resample(self, X, y):
        recall = 0.95 - 0.6 * distance(self.k, self.N, self.best_k, self.best_N)
        return np.vstack([X, [[np.quantile(X[y == 1, 0], recall)]]]), np.append(y, 1)


def distance(k, N, best_k, best_N):
    """In units of each parameter's whole range."""
    return np.hypot((k - best_k) / 13, np.log(N / best_N) / np.log(32))


@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_a_default_search_recovers_a_planted_k_and_n():
    """The two peaks are far apart, so no fixed setting can pass. Random draws miss by .22."""
    peaks = {"low": {"best_k": 3, "best_N": 700}, "high": {"best_k": 14, "best_N": 30}}
    path = "tests.comparison.test_tuning.Peaked"
    samplers = {
        name: {"class": path, "fixed": peak, "search": RANGES} for name, peak in peaks.items()
    }
    space = {"samplers": samplers, "classifiers": {"follower": {"class": "tests.planted.Follower"}}}
    found = compare(planted.table(), space=space, metric="recall_at_half", cv=8)

    misses = []
    for name, peak in peaks.items():
        folds = found.folds[found.folds["sampler"] == name]
        misses += list(distance(folds["k"], folds["N"], **peak))
        typical = found.scores.set_index("sampler").loc[name]
        assert abs(typical["k"] - peak["best_k"]) <= 1
        assert 1 / 1.5 < typical["N"] / peak["best_N"] < 1.5
    assert np.mean(misses) < 0.15


@pytest.fixture(scope="module")
def with_svm():
    table = make_classification(150, 5, weights=[0.8], random_state=0)
    samplers = ["smote", "bda_smote", "class_weight"]
    return compare(table, samplers=samplers, classifiers=["svm"], cv=2)


def test_the_optimizer_draws_at_least_half_of_each_samplers_trials(with_svm):
    trials = with_svm.trials
    assert set(trials.groupby(["sampler", "fold"]).size()) == {10}
    for _, own in trials[trials["k"].notna()].groupby(["sampler", "fold"]):
        assert own["origin"].tolist() == 3 * ["start"] + 5 * ["optimizer"] + 2 * [
            "other classifier"
        ]
        assert len(own[["k", "N", "r", "alpha_enh"]][:8].drop_duplicates()) == 8
    assert "in 20 of these 40 trials" in with_svm.method


def test_outer_folds_start_from_other_settings_and_samplers_from_the_same(with_svm):
    starts = with_svm.trials.query("origin == 'start' and k > 0")
    pairs = {key: list(own["k"] * own["r"]) for key, own in starts.groupby(["sampler", "fold"])}
    assert pairs["smote", 0] == pairs["bda_smote", 0] != pairs["smote", 1]


def test_no_resampling_chooses_from_every_classifier_that_a_sampler_gets(with_svm):
    columns = [name for name in with_svm.trials if name.startswith(("classifier", "encoding."))]
    for _, trials in with_svm.trials.groupby("fold"):
        plain = trials[trials["sampler"] == "none"]
        tried = set(plain[columns].itertuples(index=False))
        assert set(trials[columns].itertuples(index=False)) == tried and len(tried) == 10
        winner = plain.loc[plain["objective"].idxmax(), columns]
        assert (trials.loc[trials["number"] == 0, columns][1:] == winner).all(axis=None)


def test_all_that_was_tuned_is_in_the_tables_and_the_method(with_svm):
    tuned = ["classifier.C", "classifier.gamma", "classifier.features", "encoding.arithmetic"]
    for frame in (with_svm.folds, with_svm.scores, with_svm.best, with_svm.trials):
        assert frame[tuned].notna().all(axis=None)
    for _, fold in with_svm.folds.iterrows():
        own = with_svm.trials.query("sampler == @fold.sampler and fold == @fold.fold")
        best = own.loc[own["objective"].idxmax()]
        assert best[[*tuned, "settings"]].tolist() == fold[[*tuned, "settings"]].tolist()
        assert 0 < fold["threshold"] < 1
    for words in (
        "C (from 0.1 to 300 on a log scale)",
        "gamma (from 0.002 to 1 on a log scale)",
        "the scaling of the features (standard, quantile or whiten)",
        "generated features, on the tables that allow them: arithmetic",
        "For SMOTE we tuned k (from 2 to 15)",
        "no resampling is also the threshold-only baseline",
    ):
        assert words in with_svm.method


def test_a_sampler_with_few_settings_tries_each_once_and_then_other_classifiers():
    smote = {"class": "autobalance.samplers.SMOTE", "search": {"r": {"choice": [1, 2]}}}
    space = {"samplers": {"none": {}, "smote": smote}, "classifiers": {"logistic": LOGISTIC}}
    table = make_classification(150, 5, weights=[0.8], random_state=0)
    trials = compare(table, space=space, n_trials=6, cv=2).trials.query("sampler == 'smote'")
    assert trials["origin"].tolist() == 2 * (2 * ["start"] + 4 * ["other classifier"])
    assert sorted(trials["r"][:2]) == [1, 2]


def test_a_large_table_gets_the_ranges_that_a_search_gives_it():
    booster = {
        "class": "lightgbm.LGBMClassifier",
        "fixed": {"num_leaves": 2},
        "search": {"n_estimators": {"int": [2, 4]}},
        "stopping": {"n_estimators": {"int": [10, 12]}},
    }
    space = load_space({"samplers": {"none": {}}, "classifiers": {"booster": booster}})
    X = np.random.default_rng(0).normal(size=(12_000, 1))
    splits = [(np.arange(10_000), np.arange(10_000, 12_000))]
    folds = make_outer_folds(check_dataset(X, X[:, 0] > 1), space, splits, repeats=1, seed=0)
    found = run_search(Shared({"large": folds}, Goal(), 1), Job(Search("large", "none", 0, 0)))
    assert found.chosen["classifier.n_estimators"] > 4
    assert found.searched[0]["values"] == "from 10 to 12 on large tables"
