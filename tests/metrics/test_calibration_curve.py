import numpy as np
import pytest
from scipy.special import expit, logit

from autobalance import AutoBalanceClassifier
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.estimate import with_own_curves
from autobalance.metrics.bootstrap import bootstrap
from autobalance.metrics.calibration import apply_curve
from autobalance.metrics.calibration_curve import fit_curve
from tests.support import QUICK

GRID = expit(np.linspace(-25, 18, 2000))
RISKS = {
    "a floor, then a climb": lambda x: 0.02 + 0.98 * expit(6 * (x - 1.3)),
    "a ceiling": lambda x: 0.45 * expit(5 * (x - 0.8)),
    "a shelf": lambda x: 0.15 * expit(8 * x) + 0.8 * expit(8 * (x - 1.8)),
}


@pytest.mark.parametrize("risk", RISKS.values(), ids=RISKS)
def test_probabilities_follow_a_risk_that_is_no_line_in_log_odds(risk):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 1))
    model = AutoBalanceClassifier(QUICK, n_trials=1).fit(X, rng.random(len(X)) < risk(X[:, 0]))
    new = np.linspace(-2, 2.3, 200)[:, None]
    proba = model.predict_proba(new)[:, 1]
    true = risk(new[:, 0])
    assert (np.diff(proba) > 0).all() and np.abs(proba - true).mean() < 0.015
    assert true[(proba > 0.1) & (proba < 0.2)].mean() == pytest.approx(0.15, abs=0.04)
    assert np.allclose(model.explain(new[::50]).sum(axis=1), proba[::50])
    before = model.estimate_["brier"]
    assert model.set_threshold(0.3).estimate_["brier"] == pytest.approx(before)


def test_a_few_calibrated_rows_leave_the_curve_nearly_straight():
    rng = np.random.default_rng(0)
    changes = []
    for proba in expit(rng.normal(-2.5, 1.5, (30, 300))):
        curve = fit_curve(proba, rng.random(300) < proba, np.ones(300))
        changes.append(np.ptp(logit(apply_curve(proba, curve)) - logit(proba)))
    assert np.median(changes) < 0.3


@pytest.mark.parametrize(
    ("proba", "target"),
    [
        (np.linspace(0, 1, 5000), np.arange(5000) > 4000),
        (np.linspace(0, 1, 5000), np.arange(5000) < 1000),
        (np.full(50, 0.1), np.arange(50) < 5),
        (np.array([0.0, 1.0]), np.array([True, False])),
    ],
    ids=["separated", "reversed", "constant", "two wrong rows"],
)
def test_the_curve_rises_whatever_the_rows(proba, target):
    curve = fit_curve(proba, target, np.ones(len(proba)))
    assert (np.diff(curve.sum(axis=0)) > 0.04).all()
    assert (np.diff(apply_curve(GRID, curve)) >= 0).all()


def test_a_draws_curve_does_not_see_the_rows_that_it_is_scored_on():
    rng = np.random.default_rng(0)
    proba = rng.random((1, 1, 400)).astype("f4")
    y = (rng.random(400) < 0.2).astype(int)
    observed = ValidationLabels(y, np.ones(400), np.arange(400), 2)
    draws = bootstrap(observed, 1, 0)
    flipped = ValidationLabels(y ^ (draws.outside[0] > 0), np.ones(400), np.arange(400), 2)
    assert np.array_equal(*(with_own_curves(proba, each, draws) for each in (observed, flipped)))
