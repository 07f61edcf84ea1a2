import numpy as np
import pytest
from sklearn import metrics

from autobalance import AutoBalanceClassifier, InputError
from autobalance.data.dataset import check_dataset
from autobalance.data.validation_labels import validation_labels
from autobalance.decision.goal import goal_for
from autobalance.metrics.metrics import measure
from tests.support import QUICK, churn

RNG = np.random.default_rng(0)
RISK = RNG.beta(1, 5, 500)
RARE, FLAGGED = RNG.random(500) < RISK, RISK > 0.3
MISSED, FALSE_ALARMS = (RARE & ~FLAGGED).sum(), (FLAGGED & ~RARE).sum()
AUC, LOG_LOSS = metrics.roc_auc_score(RARE, RISK), metrics.log_loss(RARE, RISK)
AP, F1 = metrics.average_precision_score(RARE, RISK), metrics.f1_score(RARE, FLAGGED)


def money_lost(y, said):
    return 20 * ((y == 1) & (said == 0)).sum() + ((y == 0) & (said == 1)).sum()


def measured(metric, y, proba, decisions):
    data, goal = goal_for(check_dataset(RISK[:, None], y), metric)
    observed = validation_labels(data, np.arange(len(y)), np.ones(len(data.classes)))
    return measure([goal.measured], proba, decisions, observed, observed.weight)[
        goal.metric
    ], goal.sign


@pytest.mark.parametrize("labels", [(0, 1), ("stayed", "left")])
@pytest.mark.parametrize(
    ("metric", "value", "sign"),
    [
        (metrics.zero_one_loss, (MISSED + FALSE_ALARMS) / 500, -1),
        (metrics.f1_score, F1, 1),
        (money_lost, 20 * MISSED + FALSE_ALARMS, -1),
        (lambda y, p: 9 * y @ (1 - p) + (1 - y) @ p, 9 * MISSED + FALSE_ALARMS, -1),
        (lambda y, p: 2 * (y @ p) / (y.sum() + p.sum()), F1, 1),
        (metrics.log_loss, LOG_LOSS, -1),
        (metrics.average_precision_score, AP, 1),
        (lambda y, p: metrics.roc_auc_score(y, p), AUC, 1),
        (lambda y, p: metrics.log_loss(y, p), LOG_LOSS, -1),
        (lambda y, p: np.mean((y - p) ** 2), metrics.brier_score_loss(RARE, RISK), -1),
        (metrics.get_scorer("roc_auc"), AUC, 1),
        (metrics.get_scorer("average_precision"), AP, 1),
        (metrics.get_scorer("neg_log_loss"), -LOG_LOSS, 1),
        (metrics.get_scorer("f1"), F1, 1),
        (lambda model, X, y: (model.predict(X) != y).sum(), MISSED + FALSE_ALARMS, -1),
    ],
)
def test_a_metric_gets_what_it_is_made_for_and_keeps_its_direction(metric, value, sign, labels):
    y = np.array(labels)[RARE.astype(int)]
    assert measured(metric, y, RISK[None], FLAGGED) == (pytest.approx(value), sign)


def test_probabilities_of_three_classes():
    proba = RNG.dirichlet([1, 2, 4], 500)
    y = np.array(["a", "b", "c"])[RNG.multinomial(1, proba).argmax(axis=1)]
    value = metrics.log_loss(y, proba)
    for metric, sign in ((metrics.log_loss, -1), (metrics.get_scorer("neg_log_loss"), 1)):
        found = measured(metric, y, proba.T, proba.argmax(axis=1))
        assert found == (pytest.approx(-sign * value), sign)


@pytest.mark.parametrize(
    ("metric", "message"), [(lambda y, said: 1, "the same for both"), (len, "raised TypeError")]
)
def test_a_function_that_judges_nothing_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        measured(metric, RARE, RISK[None], FLAGGED)


def test_a_loss_is_minimised():
    X, y = churn()
    loss, gain = (
        AutoBalanceClassifier(QUICK, metric=metric, n_trials=2).fit(X, y)
        for metric in (metrics.zero_one_loss, metrics.accuracy_score)
    )
    assert loss.threshold_ == gain.threshold_
    assert loss.estimate_["zero_one_loss"]["value"] < 0.13


def test_costs_alone_select_on_cost():
    data = check_dataset(*churn())
    assert goal_for(data, None, costs=(1, 9))[1].metric == "cost"
    assert goal_for(data, None)[1].metric == goal_for(data, "f1", costs=(1, 9))[1].metric == "f1"
