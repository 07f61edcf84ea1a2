"""Shared stores and servers. CONTRIBUTING.md has the fuller runs of these tests."""

import json
import multiprocessing
import os
import pickle
from collections import Counter

import mlflow
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from packaging.version import Version

from autobalance import AutoBalanceClassifier, MLflowLogger
from tests.servers import mlflow_server, postgres_server, proxy
from tests.support import QUICK, churn, mlflow_runs

pytestmark = [
    pytest.mark.xdist_group("servers"),
    pytest.mark.filterwarnings("error:.*MLflow( yet|.s record)"),
]
X, Y = churn()
TRIALS = 3
TOGETHER = int(os.environ.get("AUTOBALANCE_TOGETHER", "2"))


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    with mlflow_server(tmp_path_factory.mktemp("server"), postgres) as uri:
        yield uri


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")


def together(job):
    """Run `job(number)` in several processes at once. They are forks, to save the imports."""
    import autobalance.report.search_report
    import autobalance.run
    import autobalance.tracking.mlflow_client.search_runs  # noqa: F401

    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=job, args=[n], daemon=True) for n in range(TOGETHER)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(600)
    assert [process.exitcode for process in processes] == [0] * TOGETHER


def search(uri, folder, experiment, trials=TRIALS):
    place = {"output_dir": folder, "tracking_uri": uri, "experiment": experiment}
    return AutoBalanceClassifier(QUICK, n_trials=trials, register=experiment, **place).fit(X, Y)


def assert_whole(uri, experiment, searches, trials):
    parents, children = mlflow_runs(uri, experiment)
    found = Counter(
        (run.data.tags["mlflow.parentRunId"], int(run.data.tags["autobalance.trial"]))
        for run in children
    )
    assert len(parents) == searches
    assert found == {(run.info.run_id, n): 1 for run in parents for n in range(trials)}
    assert {run.info.status for run in parents} == {"FINISHED"}
    assert all(run.info.status != "RUNNING" and run.data.params for run in children)
    return parents


def holds_secret(folder):
    return any(b"secret" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["sqlite", "postgres", *(["server"] if TOGETHER > 2 else [])])
def test_searches_that_start_together_on_a_new_store_all_log(kind, request, tmp_path):
    uri = f"sqlite:///{tmp_path}/all.db" if kind == "sqlite" else request.getfixturevalue(kind)
    together(lambda number: search(uri, tmp_path / f"run{number}", kind))
    assert_whole(uri, kind, TOGETHER, TRIALS)
    assert len(mlflow.MlflowClient(uri).search_model_versions(f"name = '{kind}'")) == TOGETHER
    for folder in tmp_path.glob("run*"):
        assert not holds_secret(folder)


def test_the_workers_of_one_study_log_each_trial_once(server, tmp_path):
    storage = JournalStorage(JournalFileBackend(str(tmp_path / "journal.log")))
    name = optuna.create_study(storage=storage).study_name

    def work(_):
        own = JournalStorage(JournalFileBackend(str(tmp_path / "journal.log")))
        study = optuna.load_study(study_name=name, storage=own)
        logger = MLflowLogger(tracking_uri=server, experiment="workers")
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), TRIALS, callbacks=[logger])

    together(work)
    with_login = MLflowLogger(tracking_uri=server.replace("//", "//me:secret@"))
    assert b"secret" not in pickle.dumps(with_login)
    assert_whole(server, "workers", 1, TOGETHER * TRIALS)


def thresholds(host, uri, *models):
    with host(uri):
        return [mlflow.pyfunc.load_model(name).metadata.metadata["threshold"] for name in models]


def test_failing_requests_leave_the_record_whole(server, tmp_path):
    """Some are refused, the first among them, and the answer about a new run or version is lost."""
    lost = Counter()

    def fault(number, path):
        lost[name := path.rpartition("mlflow/")[2]] += 1
        if (name, lost[name]) in {("runs/create", 3), ("model-versions/create", 1)}:
            return 503, True
        is_refused = number == 1 or (name == "runs/log-batch" and lost[name] % 3 == 0)
        return (429, False) if is_refused else None

    with proxy(server, fault) as uri:
        search(uri, tmp_path, "flaky")
    (parent,) = assert_whole(server, "flaky", 1, TRIALS)
    client = mlflow.MlflowClient(server)
    newest = len(client.search_model_versions("name = 'flaky'"))
    assert parent.data.tags["registered_model"] == f"models:/flaky/{newest}"
    model = client.get_logged_model(parent.data.tags["model_uri"].removeprefix("models:/"))
    assert model.status == "READY" and model.metrics
    if Version(mlflow.__version__) >= Version("3.18"):  # an older client sends these twice itself
        assert newest == len(client.search_logged_models([parent.info.experiment_id])) == 1


def test_a_server_that_goes_down_costs_nothing_and_gets_the_record_later(server, tmp_path, cli):
    is_down = (tmp_path / "study/tracking.json").exists
    with (
        proxy(server, lambda *_: (503, False) if is_down() else None) as uri,
        pytest.warns(UserWarning, match="record is incomplete.*autobalance log") as caught,
    ):
        model = search(uri.replace("//", "//me:secret@"), tmp_path, "outage", trials=4)
    assert len(model.leaderboard_) == 4 and (tmp_path / "report.html").exists()
    assert "secret" not in str([w.message for w in caught]) and not holds_secret(tmp_path)
    assert cli("log", tmp_path, "--tracking-uri", server).code == 0
    (parent,) = assert_whole(server, "outage", 1, 4)
    assert parent.data.tags["registered_model"] == "models:/outage/1"
    assert not (tmp_path / "mlflow.db").exists()
    page = f"{server}/#/experiments/{parent.info.experiment_id}/runs/{parent.info.run_id}"
    assert cli("ui", tmp_path).out.startswith(page)


@pytest.fixture
def old_server(tmp_path_factory, request):
    """MLflow 2 itself if its Python is named, or else a server that lacks logged models."""
    if python := os.environ.get("AUTOBALANCE_MLFLOW_2"):
        folder = tmp_path_factory.mktemp("old")
        found = mlflow_server(folder, f"sqlite:///{folder}/old.db", python)
    else:
        server = request.getfixturevalue("server")
        found = proxy(server, lambda _, path: (404, False) if "logged-models" in path else None)
    with found as uri:
        yield uri


def test_an_old_server_gets_the_model_as_an_artifact(old_server, tmp_path, cli, host):
    first = search(old_server, tmp_path, "old").threshold_
    assert cli("threshold", tmp_path, 0.9).err == ""
    assert_whole(old_server, "old", 1, 3)
    newest = json.loads((tmp_path / "summary.json").read_text())["model_uri"]
    found = thresholds(host, old_server, "models:/old/1", "models:/old/2", newest)
    assert found == [first, 0.9, 0.9]


def test_postgresql_gets_every_trial_once(postgres, tmp_path, store):
    """Optuna needs a database of its own, as it and MLflow both use Alembic's table."""
    import psycopg

    plain = "postgresql://" + postgres.partition("://")[2]
    with psycopg.connect(plain, autocommit=True) as connection:
        connection.execute("CREATE DATABASE optuna")
    place = {"output_dir": tmp_path / "run", "tracking_uri": store}
    for storage, count in ((None, 2), (f"{plain.rpartition('/')[0]}/optuna", 4)):
        model = AutoBalanceClassifier(QUICK, n_trials=count, storage=storage, **place).fit(X, Y)
    study = optuna.load_study(study_name=None, storage=f"{postgres.rpartition('/')[0]}/optuna")
    assert len(study.trials) == 4
    assert study.best_trial.number == model.leaderboard_["number"][0]
    assert study.best_trial.user_attrs["f1"] == model.leaderboard_["f1"][0]
