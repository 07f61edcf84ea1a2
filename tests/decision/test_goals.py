import json
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import f1_score, fbeta_score
from sklearn.neighbors import KNeighborsClassifier

from autobalance import AutoBalanceClassifier, InputError
from autobalance.data.dataset import check_dataset
from autobalance.data.validation_labels import ValidationLabels, validation_labels
from autobalance.decision.constraint_warnings import unmet_floor
from autobalance.decision.goal import Goal, check_goal, goal_for
from autobalance.decision.rule import Rule
from autobalance.decision.scoring import score_out_of_fold
from autobalance.decision.threshold import choose_rule
from autobalance.ensemble.greedy import greedy_shares
from autobalance.metrics.bootstrap import bootstrap
from autobalance.model.predictor import raw_scores
from tests.support import QUICK, churn

X, Y = churn()
ROWS = np.arange(len(Y))
LEFT = (Y == "left").to_numpy()
SCORES = (np.random.default_rng(0).normal(size=(1, len(Y))) + 2.5 * LEFT - 2).astype("f4")


def observed(weights=None, rows=ROWS):
    return validation_labels(check_dataset(X, Y, sample_weight=weights), rows, np.ones(2))


def fit(**arguments):
    return AutoBalanceClassifier(QUICK, n_trials=2, **arguments).fit(X, Y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.where(ROWS == 3, -1, 1), "negative.* 1 row"),
        (np.where(ROWS == 3, np.nan, 1), "missing"),
        (np.where(ROWS == 3, "heavy", "1"), "'heavy'"),
        (np.zeros(len(Y)), "zero in every row"),
        (~LEFT, "class 'left'"),
        ([1, 2], "one value for each"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        check_dataset(X, Y, sample_weight=weights)


def test_only_the_ratios_of_weights_matter():
    weights, goal = ROWS % 4, Goal("recall", min_precision=0.7)
    plain, small, large = (
        score_out_of_fold(SCORES, observed(each), goal)[1]
        for each in (None, weights / 1e6, weights * 1e6)
    )
    assert small == pytest.approx(large) and small != pytest.approx(plain)
    assert score_out_of_fold(SCORES, observed(np.full(len(Y), 7)), goal)[1] == pytest.approx(plain)
    assert observed(weights).rare_rows == (LEFT & (weights > 0)).sum()
    assert (
        check_dataset(X, Y, sample_weight=weights).fingerprint()
        != check_dataset(X, Y).fingerprint()
    )


def test_repeats_of_a_row_count_as_one_row():
    once, thrice = observed(), observed(rows=np.tile(ROWS, 3))
    assert thrice.rare_rows == once.rare_rows == LEFT.sum()
    expected = score_out_of_fold(SCORES, once, Goal())[1]
    assert score_out_of_fold(np.tile(SCORES, 3), thrice, Goal())[1] == pytest.approx(
        expected, abs=1e-4
    )
    probas = np.random.default_rng(0).random((8, 1, len(Y))) * (0.3 + 0.7 * LEFT)
    shares = greedy_shares(np.tile(probas, 3), thrice, 12)
    assert np.array_equal(shares, greedy_shares(probas, once, 12))
    assert np.allclose(bootstrap(thrice, 5, 0).inside * 3, np.tile(bootstrap(once, 5, 0).inside, 3))


def test_a_plain_goal_judges_the_classifiers_own_decisions():
    rows = np.random.default_rng(0).normal(size=(len(Y), 2)) + LEFT[:, None]
    near = KNeighborsClassifier(2).fit(rows, LEFT)  # two neighbours often tie
    scored, metrics = score_out_of_fold(raw_scores(near, rows), observed(), Goal("f1_at_half"))
    assert np.array_equal(scored.decisions, near.predict(rows))
    assert scored.calibration.tolist() == [[1, 0]]
    assert metrics["objective"] == pytest.approx(f1_score(LEFT, near.predict(rows)))


def test_a_plain_model_is_its_pipeline_at_one_half():
    model = fit(metric="recall_at_half", ensemble_size=1)
    assert model.threshold_ == 0.5
    before = model.estimate_["recall_at_half"]
    assert before == model.estimate_["recall"]
    model.set_threshold(0.05)
    assert model.estimate_["recall_at_half"] == before != model.estimate_["recall"]


def test_a_trial_that_misses_a_floor_ranks_below_one_that_meets_it():
    goal = Goal("recall", min_precision=0.6)
    constant, good = (
        score_out_of_fold(s, observed(), goal)[1] for s in (0 * SCORES, SCORES + 3 * LEFT)
    )
    assert constant["floor_shortfall"] > 0.4 and good["floor_shortfall"] == 0
    assert constant["objective"] < -1 < good["objective"]
    assert "floor_shortfall" not in score_out_of_fold(SCORES, observed(), Goal())[1]


@pytest.mark.parametrize(("value", "high", "warns"), [(0.58, 1.0, True), (0.88, 0.96, False)])
def test_a_floor_that_the_estimate_contradicts_is_reported(value, high, warns):
    estimate = {"precision": {"value": value, "low": 0.0, "high": high}}
    said = unmet_floor(Rule(0.5), True, SCORES, observed(), Goal(min_precision=0.9), estimate)
    assert ("the estimated precision is 0.58" in said) if warns else said is None


@pytest.mark.parametrize("name", ["precision", "recall"])
def test_a_promised_floor_holds_nine_times_in_ten(name):
    """The risk is uniform and calibrated, so a threshold's true precision and recall are known."""
    other = "recall" if name == "precision" else "precision"
    goal = Goal(other, confidence=0.9, **{f"min_{name}": 0.7})
    rng, cuts = np.random.default_rng(0), []
    for proba in rng.random((200, 1, 300)):
        y = (rng.random(300) < proba[0]).astype(int)
        cuts.append(
            choose_rule(proba, ValidationLabels(y, np.ones(300), np.arange(300), 2), goal)[
                0
            ].threshold
        )
    true = (1 + np.array(cuts)) / 2 if name == "precision" else 1 - np.square(cuts)
    assert (true >= 0.7).mean() >= 0.87 and np.median(true) < 0.78


def test_the_users_own_metric_drives_the_threshold_and_the_estimate():
    keen, wary = (
        fit(metric=lambda y, said, b=beta: fbeta_score(y == "left", said == "left", beta=b))
        for beta in (4, 0.25)
    )
    assert keen.threshold_ < 0.2 and wary.threshold_ > 0.45
    before = keen.estimate_["own_metric"]["value"]
    assert keen.set_threshold(0.9).estimate_["own_metric"]["value"] < before - 0.3


def test_an_own_metric_equals_its_built_in_twin_and_leaves_plain_terms():
    def f1(y, said):
        return f1_score(y, said, pos_label="left")

    data, goal = goal_for(check_dataset(X, Y), f1)
    metrics = score_out_of_fold(SCORES, observed(), replace(goal, threshold=0.3))[1]
    assert metrics["own_f1"] == pytest.approx(metrics["f1"])
    assert metrics["objective"] == pytest.approx(
        score_out_of_fold(SCORES, observed(), Goal(threshold=0.3))[1]["objective"]
    )
    assert json.loads(json.dumps(asdict(goal))) == asdict(goal)
    assert check_goal(2, partial(fbeta_score, beta=2)).metric == "fbeta_score"
    once, twice = (lambda y, said, n=n: n * (y == said).mean() for n in (1, 2))
    assert goal_for(data, once)[1] != goal_for(data, twice)[1]


@pytest.mark.parametrize("goal", [{"metric": "mcc"}, {"metric": "cost", "costs": (1, 9)}])
def test_the_searchs_metric_follows_the_threshold(goal):
    model = fit(**goal)
    values = [model.estimate_[goal["metric"]]["value"]]
    for point in ({"min_recall": 0.95}, {"threshold": 0.9}):
        values.append(model.set_threshold(**point).estimate_[goal["metric"]]["value"])
    assert len(set(values)) == 3
