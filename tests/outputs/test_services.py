"""A real Dask cluster, MLflow server and PostgreSQL, all on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import distributed
import optuna
import pandas as pd
import pytest

from autobalance import AutoBalanceClassifier, InputError, compare
from tests.support import (
    QUICK,
    answers,
    churn,
    free_port,
    mlflow_runs,
    need,
    running,
    wait_until,
    with_classifier,
)

X, Y = churn()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    workers = [*dask, "worker", address, "--nworkers", 2, "--nthreads", 1, *local]
    with (
        running([*dask, "scheduler", "--port", port, *local]),
        running(workers, cwd=tmp_path_factory.mktemp("elsewhere")),
        distributed.Client(address, timeout=120, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield address


@pytest.mark.xdist_group("dask")
def test_a_dask_worker_killed_mid_search_costs_no_trial(scheduler, tmp_path):
    space = with_classifier("KillsOneWorker", marker=str(tmp_path / "killed"))
    trials = AutoBalanceClassifier(space, n_trials=5, scheduler=scheduler).fit(X, Y).leaderboard_
    assert (tmp_path / "killed").exists()
    assert sorted(trials["number"]) == [*range(5)] and "FAIL" not in set(trials["state"])
    assert trials.query("classifier == 'odd'")["state"].iloc[0] == "COMPLETE"


@pytest.mark.xdist_group("dask")
def test_a_comparison_on_dask_equals_a_serial_one(scheduler):
    serial, spread = (
        compare((X, Y), space=QUICK, n_trials=2, scheduler=s) for s in (None, scheduler)
    )
    pd.testing.assert_frame_equal(serial.scores, spread.scores)


@pytest.mark.xdist_group("dask")
def test_a_trial_that_hangs_on_dask_costs_that_trial_only(scheduler):
    model = AutoBalanceClassifier(
        with_classifier("Hangs"), n_trials=2, trial_timeout=5, scheduler=scheduler
    )
    assert model.fit(X, Y).leaderboard_["state"].tolist() == ["COMPLETE", "FAIL"]


@pytest.mark.parametrize(
    ("argument", "address", "message"),
    [
        ("tracking_uri", "http://me:secret@127.0.0.1:{}", "cannot reach MLflow tracking"),
        ("storage", "postgresql://me:secret@127.0.0.1:{}/db", "cannot open the storage"),
        ("scheduler", "tcp://127.0.0.1:{}", "no Dask scheduler answers"),
    ],
)
def test_a_service_that_is_down_is_reported_at_the_start(argument, address, message):
    with pytest.raises(InputError, match=message) as error:
        AutoBalanceClassifier(QUICK, **{argument: address.format(free_port())}).fit(X, Y)
    assert "secret" not in str(error.value)


@contextmanager
def mlflow_server(folder, port):
    server = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    server += ["--workers", 1, "--backend-store-uri", f"sqlite:///{folder}/server.db"]
    with running(
        ["env", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false", *server], cwd=folder
    ) as process:
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield process


def test_a_tracking_server_that_goes_down_costs_no_trial_and_is_filled_in(tmp_path):
    port, out = free_port(), tmp_path / "run"
    uri = f"http://127.0.0.1:{port}"
    model = AutoBalanceClassifier(QUICK, n_trials=30, output_dir=out, tracking_uri=uri)
    with mlflow_server(tmp_path, port) as server:

        def pull_the_plug():
            wait_until((out / "study/4.npz").exists)
            os.killpg(server.pid, signal.SIGKILL)

        threading.Thread(target=pull_the_plug, daemon=True).start()
        with pytest.warns(UserWarning, match="MLflow's record is incomplete"):
            model.fit(X, Y)
    assert len(model.leaderboard_) == 30 and (out / "model.joblib").exists()
    with mlflow_server(tmp_path, port):
        model.fit(X, Y)
        (parent,), children = mlflow_runs(uri)
    assert len(children) == 30 and {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert not (out / "mlflow.db").exists()


@pytest.fixture
def postgres():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    programs = Path(need(next(filter(None, found), None), "PostgreSQL")).resolve().parent
    port = free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        initdb = [programs / "initdb", "-D", folder, "-U", "me", "-A", "trust", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
        server = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", folder]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running(server, cwd=folder, **user) as process:
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgresql://me@127.0.0.1:{port}/postgres"
            process.send_signal(signal.SIGINT)
            process.wait(60)


def test_postgresql_gets_every_trial_once(postgres, tmp_path):
    for storage, count in ((None, 3), (postgres, 5), (postgres, 7)):
        model = AutoBalanceClassifier(QUICK, n_trials=count, output_dir=tmp_path, storage=storage)
        model.fit(X, Y)
    study = optuna.load_study(study_name=None, storage=postgres.replace(":", "+psycopg:", 1))
    assert len(study.trials) == 7
    assert study.best_trial.number == model.leaderboard_["number"][0]
    assert study.best_trial.user_attrs["f1"] == model.leaderboard_["f1"][0]
