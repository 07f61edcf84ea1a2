import json
import os
import re
import resource
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import mlflow
import optuna
import pytest
from sklearn.dummy import DummyClassifier

from autobalance import AutoBalanceClassifier, InputError, Objective
from autobalance.credentials import connecting
from autobalance.store.destination import Destination
from autobalance.store.folder import read_search_summary
from autobalance.store.result import load_result
from autobalance.store.tracking_location import recall
from autobalance.tracking.description import describe_trials
from autobalance.tracking.mlflow_client.client import connect
from autobalance.tracking.publisher import Publisher
from tests.support import (
    QUICK,
    churn,
    mlflow_runs,
)


def test_every_trial_is_a_child_with_its_metrics(searched):
    (parent,), children = mlflow_runs(searched.folder)
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    logged = {
        int(run.data.tags["autobalance.trial"]): run.data.metrics.get("f1") for run in children
    }
    trials = searched.model.leaderboard_.dropna(subset="f1")
    assert len(logged) == 16 and [logged[n] for n in trials["number"]] == trials["f1"].tolist()
    bda = next(run.data for run in children if run.data.params["sampler"] == "bda_smote")
    folds = json.loads(bda.tags["class_counts"])["folds"]
    assert len(folds) == 5
    assert folds[0]["after"][1] - folds[0]["before"][1] == bda.metrics["synthetic.rows_added"] > 0
    measured = [trial.user_attrs for trial in searched.model.study_.trials]
    expected = measured[int(bda.tags["autobalance.trial"])]
    for name in ("recall", "roc_auc", "synthetic.noise_rate", "synthetic.impossible_rate"):
        assert bda.metrics[name] == expected[name]


def test_the_parent_has_the_result_its_charts_and_its_files(searched, host):
    (parent,), _ = mlflow_runs(searched.folder)
    model, tags = searched.model, parent.data.tags
    assert tags["verdict"] == model.verdict_
    assert f"F1 {model.estimate_['f1']['value']:.3f}" in tags["mlflow.note.content"]
    assert parent.data.metrics["estimate.f1.low"] == model.estimate_["f1"]["low"]
    client = mlflow.MlflowClient(f"sqlite:///{searched.folder}/mlflow.db")
    scores = model.leaderboard_.query("state == 'COMPLETE'").set_index("number")["f1"].sort_index()
    for name, expected in (("trial.f1", scores), ("best_so_far.f1", scores.cummax())):
        points = client.get_metric_history(parent.info.run_id, name)
        assert sorted((point.step, point.value) for point in points) == list(expected.items())
    (used,) = client.get_run(parent.info.run_id).inputs.dataset_inputs
    assert parent.data.params["table.fingerprint"].startswith(used.dataset.digest)
    assert {"type": "double", "name": "spend"} in json.loads(used.dataset.schema)["mlflow_colspec"]
    artifacts = searched.folder / "mlartifacts" / parent.info.run_id / "artifacts"
    names = {path.name for path in artifacts.iterdir()}
    assert {"report.html", "space.json", "summary.json", "sampler_ranking.json"} <= names
    assert len(list(artifacts.glob("plots/*.svg"))) >= 3
    with host(client.tracking_uri):
        assert len(client.load_table("1", "leaderboard.json", [parent.info.run_id])) == 16


def test_the_hosts_state_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "meant for another store")
    before = dict(os.environ), mlflow.get_tracking_uri()
    for _ in range(2):  # the second time in a folder that was deleted
        shutil.rmtree("run", ignore_errors=True)
        AutoBalanceClassifier(QUICK, n_trials=2, output_dir="run").fit(*churn())
    written = {path.parts[0] for path in Path().rglob("*") if path.is_file()}
    assert written == {"run"} and len(mlflow_runs(tmp_path / "run")[1]) == 2
    assert (dict(os.environ), mlflow.get_tracking_uri()) == before
    assert mlflow.active_run() is None


def test_the_active_run_is_the_parent_and_autolog_sees_no_inner_fit(store, host):
    with host(store) as client:
        experiment = mlflow.set_experiment("mine").experiment_id
        mlflow.sklearn.autolog(log_models=False, log_datasets=False)
        try:
            with mlflow.start_run() as outer:
                AutoBalanceClassifier(QUICK, n_trials=2).fit(*churn())
                optuna.create_study(direction="maximize").optimize(
                    Objective(*churn(), space=QUICK), n_trials=1
                )
                assert client.get_run(outer.info.run_id).data.params == {}
                DummyClassifier().fit([[0], [1]], [0, 1])
        finally:
            mlflow.sklearn.autolog(disable=True)
    assert client.get_run(outer.info.run_id).data.params["strategy"] == "prior"
    runs = client.search_runs([experiment])
    (search,) = (run for run in runs if "autobalance.study" in run.data.tags)
    assert len(runs) == 4 and search.data.tags["mlflow.parentRunId"] == outer.info.run_id


@pytest.mark.parametrize("variable", ["MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"])
def test_the_experiments_variables_are_followed(store, monkeypatch, variable):
    made = mlflow.MlflowClient(store).create_experiment("mine")
    monkeypatch.setenv(variable, "mine" if variable.endswith("NAME") else made)
    for given, expected in ((None, "mine"), ("other", "other")):
        with connect(None, store, given) as place:
            assert place.experiment.name == expected


def test_a_deleted_experiment_is_explained(searched, copy):
    mlflow.MlflowClient(f"sqlite:///{copy}/mlflow.db").delete_experiment("1")
    with pytest.raises(InputError, match="mlflow experiments restore"):
        AutoBalanceClassifier("fast", output_dir=copy).fit(searched.X, searched.y)


def test_a_registration_that_cannot_work_is_refused_at_the_start(store):
    for uri, name in ((None, "name"), (store, "a/b")):
        with pytest.raises(InputError, match="register needs"):
            AutoBalanceClassifier(QUICK, tracking_uri=uri, register=name).fit(*churn())


@pytest.mark.parametrize("share", [0.001, 0.5])
def test_a_cut_database_is_named(copy, share):
    path = copy / "mlflow.db"
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(InputError, match=f"{path} is damaged"), connect(copy, None, None):
        pass


def test_a_database_of_a_newer_mlflow_is_named(copy):
    with closing(sqlite3.connect(copy / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'future'")
        database.execute("DROP TABLE trace_tags")  # MLflow then tries to create its tables
    with pytest.raises(InputError, match="from a newer MLflow"), connect(copy, None, None):
        pass


def test_a_full_disk_at_the_start_is_named_and_leaves_no_half_database(tmp_path, cli):
    X, y = churn()
    X.assign(status=y).to_csv("churn.csv", index=False)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, before[1]))
    try:
        answer = cli("search", "churn.csv", "--target", "status", "--space", "fast")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert answer.code == 1 and re.search(r"disk is full.*mlflow\.db", answer.err)
    assert not any(path.stat().st_size for path in tmp_path.glob("run/*mlflow*"))


def record(folder):
    """What a folder's store says of its one search, without the ids."""
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    (parent,), children = mlflow_runs(folder)
    parent = client.get_run(parent.info.run_id)
    model = client.get_logged_model(parent.data.tags["model_uri"].removeprefix("models:/"))
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert [output.model_id for output in parent.outputs.model_outputs] == [model.model_id]
    assert model.artifact_location.startswith(folder.as_uri())
    runs = {
        run.info.run_name: (run.info.status, run.info.end_time, run.data.params, run.data.metrics)
        for run in (parent, *children)
    }
    history = client.get_metric_history(parent.info.run_id, "best_so_far.f1")
    return {
        "runs": runs,
        "chart": sorted((point.step, point.value) for point in history),
        "files": [found.path for found in client.list_artifacts(parent.info.run_id)],
        "table": parent.inputs.dataset_inputs[0].dataset.digest,
        "model": (model.name, model.status, model.params, {m.key: m.value for m in model.metrics}),
    }


def test_a_copied_folder_keeps_its_record_and_leaves_the_original_alone(searched, copy, cli, host):
    with connect(copy, None, None):
        assert record(copy) == record(searched.folder)
    assert recall(copy).run_id == mlflow_runs(copy)[0][0].info.run_id
    assert cli("threshold", copy, 0.9).err == ""
    for folder, threshold in ((copy, 0.9), (searched.folder, searched.model.threshold_)):
        with host(f"sqlite:///{folder}/mlflow.db"):
            loaded = mlflow.pyfunc.load_model(read_search_summary(folder).model_uri)
        assert loaded.get_raw_model().threshold_ == threshold


def test_a_move_that_is_cut_short_leaves_the_store_as_it_was(copy, monkeypatch):
    def fail(*_, **__):
        raise OSError("cut short")

    before = (copy / "mlflow.db").read_bytes()
    monkeypatch.setattr(shutil, "copytree", fail)
    with pytest.raises(InputError, match="cut short"), connect(copy, None, None):
        pass
    assert (copy / "mlflow.db").read_bytes() == before


@pytest.mark.parametrize(
    ("failure", "code", "said"),
    [(MemoryError, 1, "out of memory"), (RuntimeError, 2, "mlflow.db: runtimeerror")],
)
def test_a_store_that_fails_without_a_message_still_gets_a_reason(
    copy, cli, monkeypatch, failure, code, said
):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(sqlite3, "connect", fail)
    answer = cli("log", copy)
    assert answer.code == code and said in answer.err.lower()


def test_running_out_of_memory_is_seen_through_mlflows_own_error():
    with pytest.raises(MemoryError), connecting(None, str):
        raise mlflow.MlflowException("") from MemoryError()


def test_a_table_too_wide_for_mlflows_schema_is_logged_without_it(searched, store):
    result = load_result(searched.folder)
    columns = {f"the measurement number {n:030}": "number" for n in range(20_000)}
    about = replace(
        result.summary.about, table=replace(result.summary.about.table, columns=columns)
    )
    with Publisher(Destination(None, store, "wide"), None, about) as publisher:
        assert publisher.publish(result) == []
    (parent,), _ = mlflow_runs(store, "wide")
    assert parent.inputs.dataset_inputs and "model_uri" in parent.data.tags


def test_a_users_name_stays_text_in_the_description():
    row = {"number": 0, "sampler": "![x](//a) <b>|", "classifier": "svm", "f1": 0.5}
    line = describe_trials([row], "f1").splitlines()[-1]
    assert line.count("|") == 7 and not set(line) & set("[<")
