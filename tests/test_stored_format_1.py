"""What the first release stored keeps opening. The fixtures never change.

`format-1-objects.zip` was saved by commit cd05399, with what that commit predicted beside it.
"""

import json
import pickle
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

from autobalance.spaces.parse import load_space
from tests.support import ENVIRONMENT, ROOT, mlflow_runs

FIXTURES = ROOT / "tests/fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Unpack the objects into the working folder, and give their table and predictions."""
    shutil.unpack_archive(FIXTURES / "format-1-objects.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    X = pd.read_csv("churn.csv")
    y = X.pop("status")
    facts = json.loads((tmp_path / "expected.json").read_text())
    return X, y, {**facts, **pd.read_csv("expected.csv")}


def unpickled(name):
    with open(f"{name}.pickle", "rb") as file:  # noqa: PTH123
        return pickle.load(file)


def test_a_pickled_estimator_predicts_and_moves_its_threshold_as_before(stored):
    X, y, expected = stored
    model = unpickled("estimator")
    assert np.allclose(model.predict_proba(X)[:, 0], expected["estimator"], atol=1e-6)
    assert model.predict(X).tolist() == expected["estimator_label"].tolist()
    assert (model.verdict_, model.estimate_) == (expected["verdict"], expected["estimate"])
    assert model.get_params()["space"] == "fast" and model.verdict_ in model._repr_html_()
    assert model.best_pipeline().fit(X, y).score(X, y) > 0.8
    model.set_threshold(min_recall=0.9)
    assert 0.9 < model.threshold_ / expected["threshold_for_recall"] < 1  # floors have a margin now
    assert model.estimate_["roc_auc"] == pytest.approx(expected["estimate_for_recall"]["roc_auc"])
    assert model.estimate_["recall"]["value"] > expected["estimate_for_recall"]["recall"]["value"]
    again = pickle.loads(pickle.dumps(model))
    assert np.array_equal(again.predict(X), model.predict(X)) and again.estimate_ == model.estimate_


def test_a_pickled_pipeline_predicts_as_before_and_can_be_fitted(stored):
    X, y, expected = stored
    proba = unpickled("pipeline").predict_proba(X)[:, 0]
    assert np.allclose(proba, expected["pipeline"], atol=1e-6)
    refitted = unpickled("unfitted_pipeline").fit(X, y).predict_proba(X)[:, 0]
    assert np.corrcoef(refitted, proba)[0, 1] > 0.95


def test_pickled_samplers_make_the_same_rows(stored):
    X, y, expected = stored
    rows = X[["spend", "calls"]].fillna(50)
    samplers = unpickled("samplers")
    assert len(samplers) == 12
    for name, sampler in samplers.items():
        sums = sampler.fit_resample(rows, y)[0].sum().tolist()
        assert sums == pytest.approx(expected["sampler_sums"][name]), name


def test_the_saved_and_the_logged_model_predict_as_before(stored, tmp_path):
    X, _, expected = stored
    proba = joblib.load("finished/model.joblib").predict_proba(X)[:, 0]
    assert np.allclose(proba, expected["finished"], atol=1e-6)
    logged = next(tmp_path.glob("finished/mlartifacts/models/*/artifacts"))
    script = f"""
import autobalance.model.serving, mlflow, pandas as pd
rows = pd.read_csv("churn.csv").drop(columns="status")
mlflow.pyfunc.load_model({str(logged)!r}).predict(rows).to_csv("logged.csv")
"""
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
    assert np.allclose(pd.read_csv("logged.csv")["probability"], expected["finished"], atol=1e-6)


def test_a_killed_search_resumes(stored, tmp_path, cli):
    before = {path: path.read_bytes() for path in tmp_path.glob("unfinished/study/?.npz")}
    search = "search", "churn.csv", "--target", "status", "--space", "fast", "--trials", 16
    assert cli(*search, "--out", "unfinished").code == 0
    assert len(before) == 10 and before == {path: path.read_bytes() for path in before}
    assert len(pd.read_csv("unfinished/trials.csv")) == 16
    (parent,), children = mlflow_runs(tmp_path / "unfinished")
    assert len(children) == 16 and parent.info.status == "FINISHED"


def test_a_comparison_opens_and_its_command_still_runs(stored, cli):
    assert cli("report", "comparison").code == 0
    compare = "compare", "churn.csv", "--target", "status", "--space", "fast"
    assert cli(*compare, "--trials", 1, "--cv", 2).code == 0


def test_an_output_folder_of_format_1_opens_whole(tmp_path, cli, monkeypatch):
    """The fixture is from older libraries, so this also migrates its MLflow database."""
    shutil.unpack_archive(FIXTURES / "format-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    before = pd.read_csv("run/trials.csv")
    assert cli("predict", "run", "churn.csv", "--out", "now.csv").code == 0
    now, then = pd.read_csv("now.csv"), pd.read_csv("predictions.csv")
    assert now["prediction"].equals(then["prediction"])
    assert np.allclose(now["probability"], then["probability"], atol=1e-5)
    assert cli("report", "run").code == cli("threshold", "run", 0.3).code == 0
    search = "search", "churn.csv", "--target", "status", "--space", FIXTURES / "space-1.toml"
    assert cli(*search, "--trials", len(before) + 2).code == 0
    after = pd.read_csv("run/trials.csv").set_index("number").loc[before["number"]]
    # Format 1 averaged the scores of repeated folds, so its trials run again and are also kept.
    settings = ["sampler", "classifier", "N", "k", "alpha_enh"]
    assert after[settings].sort_index().equals(before.set_index("number")[settings].sort_index())
    assert len(list(tmp_path.glob("run/study-format-1/?.npz"))) == len(before)
    assert len(mlflow_runs(tmp_path / "run")[1]) == 2 * len(before) + 2


def test_a_space_file_of_format_1_opens():
    space = load_space(FIXTURES / "space-1.toml")
    assert list(space.samplers) == ["none", "class_weight", "bda_smote"]
    assert space.classifiers["linear"].search["class_weight"].values == (None, "balanced")
