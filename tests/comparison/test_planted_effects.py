"""The ranking and the effects, on scores whose truth is known."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from autobalance import AutoBalanceClassifier
from autobalance.comparison.additive import AdditiveModel
from autobalance.comparison.ranking import rank_samplers
from autobalance.comparison.scores import Bootstrapped, TrialScores
from tests import planted

SEARCH = {
    "k": {"int": [2, 15]},
    "N": {"int": [25, 200], "log": True},
    "alpha_enh": {"float": [0.1, 1.0]},
    "sigma": {"float": [0.0, 1.0]},
}


@pytest.mark.parametrize(("effect", "size"), [("k", 0.3), ("N", 0.2), ("alpha_enh", 0.1)])
def test_the_parameter_that_has_the_effect_gets_it(effect, size):
    sampler = {"class": "tests.planted.Planted", "fixed": {"effect": effect}, "search": SEARCH}
    space = {
        "samplers": {"none": {}, "planted": sampler},
        "classifiers": {"follower": {"class": "tests.planted.Follower"}},
    }
    model = AutoBalanceClassifier(space, metric="recall_at_half", n_trials=60, cv=2)
    spans = model.fit(*planted.table()).effects_.groupby("parameter")["difference"].agg(np.ptp)
    assert spans.pop(effect) == pytest.approx(size, rel=0.25)
    assert len(spans) == 3 and spans.max() < 0.01

    ranges = model.good_ranges_.set_index("parameter")
    assert ranges.loc["sigma", ["low", "high"]].tolist() == [0, 1]
    assert ranges.loc[effect, "low"] >= {"k": 9, "N": 100, "alpha_enh": 0.6}[effect]
    assert "sigma" in model.sampler_ranking_.set_index("sampler").loc["planted", "settings"]


def test_noise_is_seldom_given_a_shape():
    rng, names = np.random.default_rng(0), "abcd"
    models = [
        AdditiveModel({name: rng.random(8) for name in names}, rng.normal(size=8))
        for _ in range(40)
    ]
    assert np.mean([s.kind != "flat" for model in models for s in model.shapes.values()]) < 0.1


def test_two_effects_at_once_are_told_apart():
    rng = np.random.default_rng(0)
    places = {name: rng.random(12) for name in "abc"}
    model = AdditiveModel(places, places["a"] + (places["b"] > 0.5) + rng.normal(0, 0.02, 12))
    assert [shape.kind for shape in model.shapes.values()] == ["line", "steps", "flat"]


def test_a_moved_threshold_is_shown_beside_the_samplers():
    X, y = make_classification(500, weights=[0.9], random_state=0)
    timid = [LogisticRegression(C=0.005)]
    model = AutoBalanceClassifier(
        classifiers=timid, samplers=["smote"], metric="f1_at_half", n_trials=8
    )
    gains = model.fit(X, y).sampler_ranking_.set_index("sampler")["difference"]
    assert gains["threshold_only"] > 0.3 and "moving the threshold" in model.verdict_


def test_scores_that_differ_by_rounding_error_are_tied():
    def scores(sampler, value):
        metric = Bootstrapped(value, np.full(3, value), np.full(3, value), 0.01)
        return TrialScores(sampler, metric, metric, metric.inside)

    ranking = rank_samplers([scores("smote", 0.1 + 0.3 + 1e-16), scores("none", 2 / 5)], 1)
    assert [(row["sampler"], row["rank"]) for row in ranking] == [("none", 1), ("smote", 1)]
