"""The logged model, and what follows a search: another threshold, an evaluation."""

import copy as copying
import shutil
import subprocess
import sys
from importlib.machinery import PathFinder
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import FunctionTransformer

from autobalance import AutoBalanceClassifier
from autobalance.store.folder import read_search_summary
from autobalance.tracking.mlflow_client.model import save_model
from autobalance.tracking.mlflow_client.requirements import requirements_of
from tests.support import (
    ENVIRONMENT,
    QUICK,
    churn,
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
    kinds = mlflow.models.Model.load(saved_model(searched.folder)).metadata["columns"]
    assert [kinds[name] for name in searched.X] == ["number", "number", "category", "flag", "date"]
    pins = Path(saved_model(searched.folder), "requirements.txt").read_text().split()
    assert all("==" in pin and "autobalance" not in pin for pin in pins)


@pytest.mark.filterwarnings("ignore:column 'x'", "ignore:Hint")
@pytest.mark.parametrize(
    ("labels", "settings"),
    [([0, 1], {}), (["a", "b", "c"], {}), ([False, True], {"metric": "cost", "costs": (1, "x")})],
)
def test_the_signature_lists_the_answers_columns_though_the_model_refuses_gaps(
    labels, settings, tmp_path
):
    X = pd.DataFrame({"x": np.arange(1.0, 121)})
    y = np.array(labels)[np.minimum(np.arange(120) // 45, len(labels) - 1)]
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["x"])), GaussianNB())
    model = AutoBalanceClassifier(classifiers=[pipeline], n_trials=1, **settings).fit(X, y)
    save_model(model._result.predictor, tmp_path, mlflow.models.Model())
    declared = mlflow.models.Model.load(tmp_path).get_output_schema()
    answer = pd.DataFrame(model._result.predictor.answer(X))
    assert declared.input_names() == list(answer.columns)
    assert declared.input_types() == mlflow.models.infer_signature(answer).inputs.input_types()


def test_the_logged_model_takes_whatever_predict_takes(searched):
    loaded, X = mlflow.pyfunc.load_model(saved_model(searched.folder)), searched.X
    for rows in (X.astype({"plan": "category"}), X.iloc[:, ::-1].astype(str), X.to_numpy()):
        assert loaded.predict(rows)["prediction"].tolist() == searched.model.predict(X).tolist()


def test_mlflow_evaluates_the_model_as_one_of_scikit_learn(searched, store, host, tmp_path):
    """The steps of docs/deployment.md."""
    table = searched.X.assign(status=searched.y)
    model = mlflow.pyfunc.load_model(saved_model(searched.folder)).get_raw_model()
    mlflow.sklearn.save_model(
        model, "for-evaluation", serialization_format="cloudpickle", pip_requirements=[]
    )
    with host(store):
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("e", tmp_path.as_uri()))
        found = mlflow.models.evaluate(
            "for-evaluation", table, targets="status", model_type="classifier"
        )
    assert found.metrics["accuracy_score"] == searched.model.score(searched.X, searched.y)
    assert found.metrics["roc_auc"] > 0.8


def test_a_loaded_model_does_not_hide_the_package(searched, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    mlflow.pyfunc.load_model(saved_model(searched.folder))
    assert PathFinder.find_spec("autobalance", sys.path[:1]) is None


def test_a_wide_sparse_model_needs_only_its_own_code_and_requirements(tmp_path):
    rng = np.random.default_rng(0)
    X, y = sparse.random(120, 2100, 0.01, "csr", random_state=0), rng.random(120) < 0.2
    model = AutoBalanceClassifier("fast", samplers=["smote"], n_trials=3).fit(X, y)
    (folder := tmp_path / "model").mkdir()
    save_model(model._result.predictor, folder, mlflow.models.Model())
    sparse.save_npz("rows.npz", X)
    pins = (folder / "requirements.txt").read_text()
    extras = {"optuna": "optuna", "imblearn": "imbalanced-learn", "lightgbm": "lightgbm"}
    absent = [module for module, name in extras.items() if name not in pins]
    script = f"""
import sys, numpy, scipy.sparse, mlflow.pyfunc
sys.modules.update(dict.fromkeys({absent}))
sys.path.insert(0, "model/code/autobalance.zip")
loaded = mlflow.pyfunc.load_model("model")
numpy.save("found.npy", loaded.predict(scipy.sparse.load_npz("rows.npz"))["probability"])
ours = [module for name, module in sys.modules.items() if name.startswith("autobalance.")]
assert all(".zip" in module.__file__ for module in ours)
"""
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
    assert "optuna" in absent and np.allclose(np.load("found.npy"), model.predict_proba(X)[:, 1])


def test_every_library_in_the_pickle_is_required():
    nested = make_pipeline(RandomOverSampler(), CalibratedClassifierCV(LGBMClassifier()))
    names = {pin.partition("==")[0] for pin in requirements_of(nested)}
    assert {"lightgbm", "imbalanced-learn", "scikit-learn"} <= names
    assert any("cloudpickle==" in pin for pin in requirements_of(FunctionTransformer(lambda x: x)))
    assert not any(pin.startswith("lightgbm") for pin in requirements_of(CalibratedClassifierCV()))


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
    assert not (tmp_path / "mlflow.db").exists()  # MLflow's default store was not opened
    before = mlflow_runs(searched.folder)[0][0].data.tags
    assert {name: len(text) for name, text in parent.data.tags.items()} == {
        name: len(text) for name, text in before.items()
    }
