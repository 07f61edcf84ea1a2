import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from autobalance import AutoBalanceClassifier
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision import goal
from autobalance.metrics.calibration import fit_calibration
from autobalance.metrics.definitions import DEFINITIONS, Metric, searchable_metrics
from autobalance.metrics.metrics import measure
from tests.support import QUICK, churn


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4))
def test_metrics_equal_scikit_learns_with_ties_and_weights(seed, classes):
    rng = np.random.default_rng(seed)
    y, decisions = np.arange(60) % classes, rng.integers(classes, size=60)
    weight = rng.integers(1, 4, size=60).astype(float)
    observed = ValidationLabels(y, weight, np.arange(60), classes)
    proba = rng.integers(1, 8, size=observed.targets.shape) / 8
    mean = {"average": "binary" if classes == 2 else "macro", "sample_weight": weight}
    ranked = {"y_true": observed.targets.T, "y_score": proba.T, "sample_weight": weight}
    expected = {
        "recall": metrics.recall_score(y, decisions, **mean),
        "precision": metrics.precision_score(y, decisions, **mean),
        "f1": metrics.f1_score(y, decisions, **mean),
        "f2": metrics.fbeta_score(y, decisions, beta=2, **mean),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, decisions, sample_weight=weight),
        "roc_auc": metrics.roc_auc_score(**ranked),
        "average_precision": metrics.average_precision_score(**ranked),
    }
    if classes == 2:
        expected["mcc"] = metrics.matthews_corrcoef(y, decisions, sample_weight=weight)
        expected["brier"] = metrics.brier_score_loss(y, proba[0], sample_weight=weight)
        expected["cost"] = np.average(np.where(y, 7, 2) * (y != decisions), weights=weight)
    found = measure(expected, proba, decisions, observed, np.array([weight, weight]), (2, 7))
    assert {name: value[1] for name, value in found.items()} == pytest.approx(expected)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.002, -1), (50, 20)])
def test_calibration_is_logistic_regression_at_any_scale(scale, offset):
    rng = np.random.default_rng(0)
    signal = rng.standard_t(4, size=20_000)
    y = rng.random(20_000) < 1 / (1 + np.exp(4 - 1.5 * signal))
    scores = (signal * scale + offset).astype("f4")[None]
    slope, intercept = fit_calibration(scores, y[None], np.ones(20_000, dtype="f4"))[0]
    expected = LogisticRegression(C=1e6).fit(signal[:, None], y)
    assert slope * scale == pytest.approx(expected.coef_.item(), rel=0.02)
    assert intercept + slope * offset == pytest.approx(expected.intercept_.item(), rel=0.02)


def test_calibration_never_turns_a_model_over():
    y = np.arange(100) < 20
    assert fit_calibration(-y[None].astype("f4"), y[None], np.ones(100, dtype="f4"))[0, 0] > 0


def test_one_entry_makes_a_metric_that_a_search_aims_for_and_evaluates(monkeypatch):
    def errors(counts):
        return (counts.fp + counts.fn) / counts.total

    monkeypatch.setitem(DEFINITIONS, "errors", Metric("error rate", errors, is_loss=True))
    monkeypatch.setattr(goal, "METRICS", searchable_metrics())  # it is read at import
    model = AutoBalanceClassifier(QUICK, metric="errors", n_trials=2).fit(*churn())
    X, y = churn(2000, seed=1)
    found = model.evaluate(X, y).set_index("metric").loc["errors"]
    assert found["value"] == pytest.approx(1 - metrics.accuracy_score(y, model.predict(X)))
    assert found["estimate"] == pytest.approx(found["value"], abs=0.04)
    assert model.threshold_ == pytest.approx(0.5, abs=0.1)
