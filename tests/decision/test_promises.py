"""Floors, review budgets and the estimate, against planted truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from autobalance import AutoBalanceClassifier
from autobalance.compact import student
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.budget import without_own_labels
from autobalance.decision.estimate import with_all_rows
from autobalance.decision.goal import Goal
from autobalance.decision.threshold import choose_rule
from tests.support import QUICK, churn


def validation_labels(y, unit=None):
    unit = np.arange(len(y)) if unit is None else unit
    return ValidationLabels(y.astype(int), np.ones(len(y)), unit, int(y.max()) + 1)


@pytest.mark.parametrize("rows_each", [1, 5])
@pytest.mark.parametrize("name", ["precision", "recall"])
def test_a_floor_holds_four_times_in_five_by_default(name, rows_each):
    """The risk is uniform and calibrated, so a threshold's true precision and recall are known."""
    goal = Goal("recall" if name == "precision" else "precision", **{f"min_{name}": 0.7})
    rng, unit, cuts = np.random.default_rng(0), np.repeat(np.arange(200), rows_each), []
    for proba in rng.random((150, 1, 200)):
        observed = validation_labels((rng.random(200) < proba[0])[unit], unit)
        cuts.append(choose_rule(proba[:, unit], observed, goal)[0].threshold)
    true = (1 + np.array(cuts)) / 2 if name == "precision" else 1 - np.square(cuts)
    assert (true >= 0.7).mean() >= 0.8 and np.median(true) < 0.78


def test_the_result_gives_the_chance_of_the_floors():
    model = AutoBalanceClassifier(QUICK, n_trials=1, min_recall=0.7).fit(*churn())
    assert model._result.summary.assessment.floor_chance >= 0.85
    with pytest.warns(UserWarning, match=r"chance of meeting that on new rows is \d\d?%"):
        model.set_threshold(min_precision=0.99)
    assert model._result.summary.assessment.floor_chance < 0.3


def three_classes(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=[0.85, 0.1, 0.05])
    evidence = 2.0 * (rng.normal(size=(3, rows)) + 2.0 * np.eye(3)[:, y])
    return softmax(evidence + np.log([[0.85], [0.1], [0.05]]), axis=0), y


@pytest.mark.parametrize("name", ["precision", "recall"])
def test_a_floor_holds_for_each_of_three_classes(name):
    (proba, y), (new, new_y) = three_classes(3000, 0), three_classes(50_000, 1)
    rule, met = choose_rule(proba, validation_labels(y), Goal(**{f"min_{name}": 0.8}))
    said = rule.decide(new)
    among = new_y if name == "recall" else said
    assert met and min((said == new_y)[among == code].mean() for code in range(3)) >= 0.8


def test_a_floor_that_one_class_cannot_meet_names_it():
    X, y = churn(600)
    y = y.mask((y == "stayed") & (X.index % 10 == 0), "random")
    with pytest.warns(UserWarning, match="cannot be met reliably for every class.* for class '"):
        AutoBalanceClassifier(QUICK, n_trials=1, min_recall=0.7).fit(X, y)


@pytest.mark.parametrize("leverage", [0, 0.8])
def test_a_rows_own_label_is_taken_out_of_the_final_models_scores(leverage):
    """The final model knows more than the folds' models did, and that must stay."""
    rng = np.random.default_rng(0)
    in_folds = rng.normal(-3, 1.2, 50_000)
    scores = in_folds + rng.normal(0, 0.8, len(in_folds))
    y = rng.random(len(scores)) < expit(scores)
    fitted, in_folds = expit(scores + leverage * (y - expit(scores))), expit(in_folds + 0.2)
    final = without_own_labels(fitted[None], in_folds[None], validation_labels(y))
    flagged = [(expit(scores) > np.quantile(p, 0.99)).mean() for p in (fitted, final, in_folds)]
    assert flagged[1] == pytest.approx(0.01, rel=0.12) and flagged[2] > 0.015
    assert flagged[0] < 0.008 or not leverage


def share_of_budget(model, new, budget):
    """These costs would flag every row, so the whole budget is used."""
    threshold = model.set_threshold(costs=(1, 1000), max_flagged=budget).threshold_
    return (model.predict_proba(new)[:, 1] >= threshold).mean() / budget


def small_shops(rows, seed):
    """Shops of about four training rows each, of which one in ten is risky."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, rows // 4, 3 * rows)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": rng.normal(size=len(shop))})
    y = rng.random(len(shop)) < np.where(rng.random(rows) < 0.1, 0.6, 0.02)[shop]
    return X[:rows], y[:rows], X[rows:]


@pytest.mark.parametrize("compact", [False, True])
def test_the_budget_holds_with_many_small_categories(compact, monkeypatch):
    monkeypatch.setattr(student, "_MAX_ROWS", 1_000)
    monkeypatch.setattr(student, "_ROUNDS", 40)
    X, y, new = small_shops(16_000, 0)
    model = AutoBalanceClassifier(QUICK, n_trials=1, cv=2, compact=compact).fit(X, y)
    assert 0.8 < share_of_budget(model, new, 0.02) < 1.15


def test_the_budget_holds_for_a_classifier_that_recalls_its_rows():
    fixed = {"n_neighbors": 60, "weights": "distance"}
    knn = {"class": "sklearn.neighbors.KNeighborsClassifier", "fixed": fixed}
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 2))
    y = rng.logistic(X[:, 0] - 4) > 0
    space = {"samplers": {"none": {}}, "classifiers": {"knn": knn}}
    model = AutoBalanceClassifier(space, n_trials=1).fit(X[:4000], y[:4000])
    assert 0.8 < share_of_budget(model, X[4000:], 0.05) < 1.15


@pytest.mark.parametrize(
    ("auc", "rare", "f1"), [(0.8, 200, 0.43), (0.5, 200, 0.4), (0.8, 20, 0.406)]
)
def test_the_estimate_moves_towards_the_apparent_score_unless_that_is_luck(auc, rare, f1):
    values = {"roc_auc": auc, "f1": 0.4}
    expected = {name: {"value": value, "low": 0, "high": 1} for name, value in values.items()}
    moved = with_all_rows(expected, {"roc_auc": 0.8, "f1": 0.46}, rare)
    assert moved["f1"]["value"] == pytest.approx(f1) and moved["roc_auc"]["value"] == auc


def test_false_alarms_and_the_cost_of_no_model():
    X, y = churn()
    model = AutoBalanceClassifier(QUICK, n_trials=1, costs=(1, 10)).fit(X, y).set_threshold(0)
    rare_share = (y == "left").mean()
    assert model.estimate_["false_alarms"]["value"] == pytest.approx(1 - rare_share, abs=0.01)
    assert model._result.summary.assessment.cost_unflagged == pytest.approx(10 * rare_share)


@pytest.mark.parametrize("point", [{"max_flagged": 0.005}, {"threshold": 0.93}])
def test_precision_agrees_with_the_counts_where_few_rows_are_flagged(point):
    X, y = churn()
    estimate = AutoBalanceClassifier(QUICK, n_trials=1).fit(X, y).set_threshold(**point).estimate_
    caught = estimate["recall"]["value"] * (y == "left").mean()
    flagged = caught + estimate["false_alarms"]["value"]
    assert estimate["precision"]["value"] == pytest.approx(caught / flagged, abs=0.001)
