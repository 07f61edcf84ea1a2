"""The logged model, and what follows a search: another threshold, an evaluation."""

import copy as copying
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from autobalance import AutoBalanceClassifier
from autobalance.store.folder import read_search_summary
from tests.servers import serving
from tests.support import (
    ENVIRONMENT,
    QUICK,
    churn,
    free_port,
    mlflow_runs,
)


def saved_model(folder):
    return str(next(folder.glob("mlartifacts/models/*/artifacts")))


def test_the_logged_model_says_what_it_is(searched):
    (logged,) = mlflow.MlflowClient(f"sqlite:///{searched.folder}/mlflow.db").search_logged_models(
        ["1"]
    )
    metrics = {metric.key: metric.value for metric in logged.metrics}
    assert logged.name.startswith("churn-") and logged.params["metric"] == "f1"
    assert metrics["estimate.f1"] == searched.model.estimate_["f1"]["value"]
    inputs = mlflow.models.Model.load(saved_model(searched.folder)).get_input_schema().input_dict()
    types = [inputs[name].type.name for name in ("spend", "plan", "paperless", "joined")]
    assert types == ["double", "string", "boolean", "datetime"]
    pins = Path(saved_model(searched.folder), "requirements.txt").read_text().split()
    assert all("==" in pin and "autobalance" not in pin for pin in pins)


def test_the_logged_model_takes_whatever_predict_takes(searched):
    loaded, X = mlflow.pyfunc.load_model(saved_model(searched.folder)), searched.X
    for rows in (X.astype({"plan": "category"}), X.iloc[:, ::-1].astype(str), X.to_numpy()):
        assert loaded.predict(rows)["prediction"].tolist() == searched.model.predict(X).tolist()


def test_mlflow_evaluates_the_logged_model(searched, store, host, tmp_path):
    table = searched.X.assign(status=searched.y)
    with host(store):
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("e", tmp_path.as_uri()))
        found = mlflow.models.evaluate(
            saved_model(searched.folder), table, targets="status", model_type="classifier"
        )
    assert found.metrics["accuracy_score"] == searched.model.score(searched.X, searched.y)
    assert found.metrics["roc_auc"] > 0.8


def test_a_loaded_model_does_not_hide_the_package(searched, tmp_path):
    script = f"""
import mlflow.pyfunc
mlflow.pyfunc.load_model({saved_model(searched.folder)!r})
from autobalance import AutoBalanceClassifier
"""
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, cwd=tmp_path, check=True)


def test_a_registered_model_is_served_and_answers_as_predict_does(searched, copy, cli, tmp_path):
    """With AUTOBALANCE_NEW_ENVIRONMENT set, from an environment of the model's requirements."""
    assert cli("log", copy, "--register", "churn").code == 0
    programs, environment = Path(sys.executable).parent, dict(ENVIRONMENT)
    if os.environ.get("AUTOBALANCE_NEW_ENVIRONMENT"):
        programs, environment["PYTHONPATH"] = tmp_path / "venv/bin", ""
        subprocess.run(["uv", "venv", "-p", sys.executable, programs.parent], check=True)
        pins = Path(saved_model(copy), "requirements.txt")
        subprocess.run(["uv", "pip", "install", "-p", programs.parent, "-r", pins], check=True)
    environment["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{copy}/mlflow.db"
    rows = searched.X.head(4).assign(
        plan=["pro", "unseen", None, "basic"], spend=[70, None, "?", 61.5]
    )
    records = rows.to_json(orient="records", date_format="iso")
    bodies = [
        ("application/json", f'{{"{key}": {records}}}') for key in ("dataframe_records", "inputs")
    ]
    port, expected = free_port(), searched.model.predict_proba(rows)[:, 0]
    serve = [programs / "python", "-m", "mlflow", "models", "serve", "-m", "models:/churn/1"]
    serve += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    with serving(serve, f"http://127.0.0.1:{port}/ping", env=environment, cwd=tmp_path):
        for kind, body in (*bodies, ("text/csv", rows.to_csv(index=False))):
            url = f"http://127.0.0.1:{port}/invocations"
            request = urllib.request.Request(url, body.encode(), {"Content-Type": kind})
            served = pd.DataFrame(json.load(urllib.request.urlopen(request))["predictions"])
            assert served["prediction"].tolist() == searched.model.predict(rows).tolist()
            assert np.allclose(served["probability"], expected)


def test_a_new_threshold_follows_the_search_and_makes_a_new_version(store, tmp_path, cli, host):
    folder, goal = tmp_path / "run", {"metric": "cost", "costs": (1, 20), "n_trials": 2}
    place = {"output_dir": folder, "tracking_uri": store, "experiment": "team", "register": "risk"}
    model = AutoBalanceClassifier(QUICK, **goal, **place).fit(*churn())
    uri = read_search_summary(folder).model_uri
    with host(store) as client:
        mlflow.register_model(uri, "by hand")
        answer = cli("threshold", folder, 0.9)
        names = "models:/risk/1", "models:/by hand/1", "models:/risk/2", uri
        loaded = [mlflow.pyfunc.load_model(name).metadata.metadata["threshold"] for name in names]
    assert answer.code == 0 and "warning" not in answer.err
    assert loaded == [model.threshold_, model.threshold_, 0.9, 0.9]
    (parent,), _ = mlflow_runs(store, "team")
    cost = read_search_summary(folder).assessment.estimate["cost"]["value"]
    assert parent.data.metrics["estimate.cost"] == cost > model.estimate_["cost"]["value"]
    assert len(client.search_model_versions("name = 'risk'")) == 2
    assert not (folder / "mlflow.db").exists()


def test_the_threshold_of_an_estimator_whose_folder_is_gone_moves_with_a_warning(searched, copy):
    model = copying.copy(searched.model)
    model._outputs = (copy, *model._outputs[1:])
    shutil.rmtree(copy)
    with pytest.warns(UserWarning, match="not in its files"):
        assert model.set_threshold(0.9).threshold_ == 0.9
    assert not copy.exists()


def test_evaluations_go_to_the_searchs_run(searched, copy, cli, tmp_path):
    X, y = churn(seed=1)
    X.assign(status=y).to_csv(tmp_path / "new.csv", index=False)
    assert cli("evaluate", copy, tmp_path / "new.csv", "--by", "plan").code == 0
    model = copying.copy(searched.model)
    model._outputs = (copy, *model._outputs[1:])
    scores = model.evaluate(X, y).set_index("metric")
    (parent,), _ = mlflow_runs(copy)
    assert parent.data.metrics["evaluation.f1.low"] == scores["low"]["f1"]
    assert 0 < parent.data.metrics["evaluation.by.basic.recall"] <= 1
    assert len(list(copy.glob("mlartifacts/*/artifacts/evaluations/*.json"))) == 2
