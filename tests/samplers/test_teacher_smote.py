import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from autobalance.samplers import TeacherSMOTE, resampler
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.diagnostics import diagnose
from autobalance.samplers.resampler import Resampler


def made(X, y, sample_weight=None, **arguments):
    sampler = TeacherSMOTE(random_state=0, **arguments)
    rows, labels = sampler.fit_resample(X, y, sample_weight)
    return rows[len(X) :], labels[len(X) :]


def test_a_tree_gains_in_validation_on_true_labels_and_not_on_shuffled_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    y = X.sum(axis=1) + rng.normal(size=600) > 2.5
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)

    def auc(labels, *sampler):
        return cross_val_score(make_pipeline(*sampler, tree), X, labels, scoring="roc_auc", cv=3)

    teacher = TeacherSMOTE(random_state=0)
    assert auc(y, teacher).mean() > auc(y).mean() + 0.03
    shuffled = [rng.permutation(y) for _ in range(4)]
    assert np.mean([auc(labels, teacher) for labels in shuffled]) == pytest.approx(0.5, abs=0.04)
    # A teacher that has met the validation rows would show in this measure.
    tree.fit(*made(X, shuffled[0]))
    assert roc_auc_score(shuffled[0], tree.predict_proba(X)[:, 1]) > 0.6


def test_the_teacher_labels_the_rows_between_two_rare_clusters_as_common():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    rows, labels = made(x, np.abs(x[:, 0]) > 0.8, k=200)
    assert not labels[np.abs(rows[:, 0]) < 0.7].any() and labels[np.abs(rows[:, 0]) > 0.9].all()


def test_the_rule_is_probability_over_share_to_the_power_of_the_bias(overlapping):
    X, y = overlapping
    teacher = LogisticRegression()
    for bias, cut in [(0, 1 / 2), (0.5, 1 / 3), (1, 1 / 5)]:
        rows, labels = made(X, y, teacher=teacher, rare_bias=bias)
        assert_array_equal(labels, LogisticRegression().fit(X, y).predict_proba(rows)[:, 1] > cut)
    assert not hasattr(teacher, "coef_")


def test_with_a_spread_the_share_of_rare_labels_rises_with_the_probability(overlapping):
    X, y = overlapping
    rows, labels = made(X, y, teacher=LogisticRegression(), rare_bias=0.8, spread=0.6, N=5000)
    log_odds = LogisticRegression().fit(X, y).decision_function(rows)
    needed_bias = log_odds / np.log(30 / 120)
    chances = ((1.4 - needed_bias) / 1.2).clip(0, 1)
    for low, high in [(0, 0.33), (0.33, 0.67), (0.67, 1)]:
        band = (low < chances) & (chances < high)
        assert labels[band].mean() == pytest.approx(chances[band].mean(), abs=0.05)


@pytest.mark.parametrize(("slope", "shift"), [(1, 3), (2, 4), (4, 4)])
def test_the_default_cut_is_near_the_best_for_f1(slope, shift):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(43_000, 1))
    y = rng.random(len(x)) < expit(slope * x[:, 0] - shift)
    rows, labels = made(x[:3000], y[:3000], teacher=LogisticRegression(), N=100)
    precision, recall, _ = precision_recall_curve(y[3000:], x[3000:, 0])
    best = np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert f1_score(y[3000:], x[3000:, 0] >= rows[labels].min()) > best - 0.015


@pytest.mark.parametrize("teacher", ["blend", "kernel", "trees", "linear", SVC()])
def test_n_counts_all_rows_and_every_class_gets_some(overlapping, teacher):
    X, y = overlapping
    X[:25] -= 4
    y = np.array(["common", "rare", "far"])[np.where(np.arange(150) < 25, 2, y)]
    sampler = TeacherSMOTE(N=250, teacher=teacher, random_state=0)
    rows, labels = sampler.fit_resample(X, y)
    assert_array_equal(rows[:150], X)
    assert_array_equal(labels, y[sampler.parents_])
    assert sampler.sampling_strategy_ == pd.Series(labels[150:]).value_counts().to_dict()
    assert (X.min(axis=0) <= rows).all() and (rows <= X.max(axis=0)).all()
    found = diagnose(X, y, rows, labels)
    assert (found["rows_added"], found["rows_removed"]) == (375, 0) and found["noise_rate"] < 0.3


def test_weights_reach_the_teacher_through_the_resampler():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    y = (np.abs(x[:, 0]) > 0.8).astype(int)
    weights = np.where(x[:, 0] < -0.8, 1e-6, 1)
    sampler = Resampler(TeacherSMOTE, {"teacher": "kernel"}, 0)
    rows, labels, lineage = sampler.traced(x, y, True, weights)
    assert rows[lineage.is_new & (labels == 1)].min() > 0
    assert_array_equal(y[lineage.parents], labels)


def test_gaps_and_categories_come_from_real_rows(overlapping):
    X, y = overlapping
    frame = pd.DataFrame({"a": np.where(y, np.nan, X[:, 0]), "b": X[:, 1], "empty": np.nan})
    frame["city"] = pd.Categorical(np.resize(["x", "y", None], 150))
    rows, labels = made(frame, y)
    pd.testing.assert_series_equal(rows.dtypes, frame.dtypes)
    assert_array_equal(rows["a"].isna(), labels)
    assert rows["empty"].isna().all() and rows["city"].nunique(dropna=False) == 3


def test_one_hot_groups_are_swapped_whole_and_other_flags_stay_together(overlapping):
    X, y = overlapping
    levels = np.eye(3)[np.arange(150) % 3]
    rows, _ = made(np.hstack([levels, levels, X, levels[:, 1:]]), y, k=100)
    assert (rows[:, :3].sum(axis=1) == 1).all() and (rows[:, 3:6].sum(axis=1) == 1).all()
    assert (rows[:, :3] != rows[:, 3:6]).any() and rows[:, -2:].sum(axis=1).max() == 1


class Counted(LogisticRegression):
    fits = 0

    def fit(self, X, y):
        type(self).fits += 1
        return super().fit(X, y)


def test_trials_on_the_same_rows_share_one_teacher(overlapping):
    X, y = overlapping
    expected = made(X, y, teacher=Counted(), k=3, N=50, rare_bias=1)
    Counted.fits = 0
    with reuse_neighbors({}):
        made(X, y, teacher=Counted())
        assert_array_equal(made(X, y, teacher=Counted(), k=3, N=50, rare_bias=1)[1], expected[1])
        assert Counted.fits == 1
        made(X, y[::-1], teacher=Counted())
        made(X, y, teacher=Counted(C=2))
    assert Counted.fits == 3


def test_shared_cuts_are_those_of_a_fit_alone(overlapping):
    expected = made(*overlapping, teacher="linear", k=60, spread=0.2)
    with reuse_neighbors({}):
        made(*overlapping, teacher="linear", N=50)
        assert_array_equal(made(*overlapping, teacher="linear", k=60, spread=0.2)[1], expected[1])


def test_a_fitted_sampler_holds_no_teacher_and_no_row(overlapping):
    sampler = TeacherSMOTE(random_state=0).fit(*overlapping)
    assert len(pickle.dumps(sampler)) < sampler.parents_.nbytes + 1000


def test_a_search_caps_its_rows_and_keeps_its_k(overlapping, monkeypatch):
    monkeypatch.setattr(resampler, "MAX_SYNTHETIC_ROWS", 77)
    sampler = Resampler(TeacherSMOTE, {"k": 50, "N": 200, "teacher": "linear"}, 0)
    assert len(sampler.fit_resample(*overlapping)[1]) == 227
    assert sampler.notes_ == ["synthetic rows capped at 77"] and sampler.sampler_.k_[1] == 50


def test_constant_columns_give_copies():
    rows, _ = made(np.ones((12, 2)), np.arange(12) < 2)
    assert rows.shape == (48, 2) and (rows == 1).all()


def test_bad_input_is_named(overlapping):
    X, y = overlapping
    with pytest.raises(ValueError, match=r"class True: found 1 rows, needs at least 2"):
        made(X, np.arange(150) == 0)
    with pytest.raises(ValueError, match="some weight in every class"):
        made(X, y, sample_weight=y)
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no row weights"):
        made(X, y, sample_weight=y + 1, teacher=KNeighborsClassifier())
    with pytest.raises(ValueError, match="'teacher' parameter"):
        made(X, y, teacher="oracle")
