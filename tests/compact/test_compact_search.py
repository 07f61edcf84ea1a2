"""`compact=True`, from the search to the folder, the commands and MLflow."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import autobalance
from autobalance import AutoBalanceClassifier, InputError
from autobalance.compact import distill as compact
from autobalance.compact import student
from autobalance.search import budget
from tests.support import QUICK, churn

BOOSTER = {"class": "lightgbm.LGBMClassifier", "search": {"n_estimators": {"int": [10, 20]}}}


@pytest.fixture(autouse=True)
def small_students(monkeypatch):
    monkeypatch.setattr(student, "_MAX_ROWS", 1_000)
    monkeypatch.setattr(student, "_ROUNDS", 25)
    monkeypatch.setattr(budget, "_MAX_SAMPLES", 30)


def fitted(X, y, space=QUICK, weights=None, **given):
    model = AutoBalanceClassifier(space, compact=True, **{"n_trials": 3, "cv": 3} | given)
    return model.fit(X, y, sample_weight=weights)


def test_a_compact_search_ships_model_json_everywhere(cli, tmp_path):
    import mlflow.pyfunc

    X, y = churn()
    table, out = tmp_path / "churn.csv", tmp_path / "run"
    X.assign(status=y).to_csv(table, index=False)
    search = "search", table, "--target", "status", "--out", out, "--trials", 2, "--cv", 2
    done = cli(*search, "--classifiers", "logistic", "--compact")
    assert done.code == 0 and "Against the ensemble: average precision" in done.out
    assert "Against the ensemble" in (out / "report.html").read_text("utf-8")
    assert json.loads((out / "summary.json").read_text())["compact"]["synthetic_rows"] > 900

    model = autobalance.load(out / "model.json")
    (logged,) = out.glob("mlartifacts/models/*/artifacts")
    assert "scikit-learn" not in (logged / "requirements.txt").read_text()
    assert (logged / "model.json").read_text() == (out / "model.json").read_text()
    served = mlflow.pyfunc.load_model(str(logged)).predict(X)
    assert np.array_equal(served["probability"], model.proba(X)[0])

    assert cli("threshold", out, 0.25).code == 0
    assert autobalance.load(out / "model.json").threshold_ == 0.25
    shutil.copy(out / "model.json", tmp_path)
    assert cli("predict", tmp_path / "model.json", table).out == cli("predict", out, table).out

    assert cli(*search, "--classifiers", "logistic").code == 0
    assert not (out / "model.json").exists()
    (out / "model.json").write_text("{}")
    refused = cli(*search, "--classifiers", "logistic", "--compact")
    assert "model.json from something else" in refused.err
    assert (out / "model.json").read_text() == "{}"
    with pytest.raises(InputError, match=r"model\.json from something else"):  # beside no study
        AutoBalanceClassifier(QUICK, n_trials=1, output_dir=tmp_path).fit(X, y)


def test_the_student_follows_its_teacher_and_keeps_the_decision_rules():
    (X, y), (new, observed) = churn(400), churn(1000, seed=1)
    model = fitted(X, y, weights=np.arange(400) % 3, metric="cost", costs=("calls", 20))
    teacher = AutoBalanceClassifier(QUICK, n_trials=3, cv=3).fit(X, y)
    proba = model.predict_proba(new)[:, 0]
    assert np.corrcoef(proba, teacher.predict_proba(new)[:, 0])[0, 1] > 0.9
    assert proba.mean() == pytest.approx((observed == "left").mean(), abs=0.04)
    assert np.allclose(model.explain(new[:3]).sum(axis=1), proba[:3])
    model.set_threshold(min_recall=0.9)
    assert model.evaluate(new, observed).set_index("metric")["value"]["recall"] > 0.8


def test_several_classes_and_the_same_model_from_the_same_seed():
    X, _ = churn()
    y = pd.cut(X["spend"].fillna(50), [0, 38, 58, 100], labels=["low", "mid", "high"]).astype(str)
    model, again = (fitted(X, y, n_trials=1, cv=2) for _ in range(2))
    assert model.score(X, y) > 0.9 and np.allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.array_equal(model.predict_proba(X), again.predict_proba(X))


def test_the_estimate_on_noise_is_that_of_chance():
    """The teacher recalls its rows, so a student would pass on any label that it had seen."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3))).assign(shop=rng.integers(200, size=600).astype(str))
    tree = {"class": "sklearn.tree.DecisionTreeClassifier"}
    space = {"samplers": {"none": {}}, "classifiers": {"tree": tree}}
    model = fitted(X, rng.random(600) < 0.25, space, n_trials=1, metric="f1_at_half")
    assert model.estimate_["roc_auc"]["value"] == pytest.approx(0.5, abs=0.07)


def test_a_folds_teacher_is_chosen_without_that_folds_labels(monkeypatch):
    seen = []
    choose = compact._chosen_without_each_fold
    monkeypatch.setattr(
        compact, "_chosen_without_each_fold", lambda *given: seen.append(given) or choose(*given)
    )
    fitted(*churn())
    shortlist, folds, task = seen[0]
    before = choose(shortlist, folds, task).members
    folds.observed.y[folds.folds[0].slots] ^= 1
    del folds.observed.__dict__["targets"]
    after = choose(shortlist, folds, task).members

    def facts(members):
        return [
            (member.trial.number, member.share, member.calibration.tolist()) for member in members
        ]

    assert facts(before[0]) == facts(after[0]) and facts(before[1]) != facts(after[1])


def test_a_large_table_ships_its_best_lightgbm_trial():
    X, y = churn(9_500)
    space = {"samplers": {"none": {}}, "classifiers": {"lightgbm": BOOSTER}}
    model = fitted(X, y, space, n_trials=1)
    plain = AutoBalanceClassifier(space, n_trials=1, cv=3).fit(X, y)
    assert model._result.summary.findings.compact.synthetic_rows is None
    assert np.array_equal(model.predict_proba(X[:500]), plain.predict_proba(X[:500]))
    for each in (model, plain):
        assert any("raises the estimate" in note for note in each._result.summary.notes)


def test_a_wide_table_and_a_budget_that_is_spent_still_give_a_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 320))
    y = X[:, 310] > 1
    model = fitted(X, y, n_trials=None, time_budget=0.01, cv=2)
    assert np.corrcoef(model.predict_proba(X)[:, 1], y)[0, 1] > 0.5


def test_what_cannot_be_compact_is_refused_before_the_search():
    X, y = churn()
    with pytest.raises(InputError, match="dense table"):
        fitted(sparse.random(300, 5, 0.5, format="csr", random_state=0), y)
    with pytest.raises(InputError, match="text or numbers"):
        fitted(X, y.map(Path))
    with pytest.raises(InputError, match="True or False"):
        AutoBalanceClassifier(compact="no").fit(X, y)
