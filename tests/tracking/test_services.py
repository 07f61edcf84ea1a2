"""A real Dask cluster on loopback, and services that are down."""

import sys

import distributed
import pandas as pd
import pytest

from autobalance import AutoBalanceClassifier, InputError, compare
from tests.support import (
    QUICK,
    churn,
    free_port,
    running,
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
def test_a_service_that_is_down_is_reported_at_the_start(argument, address, message, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    with pytest.raises(InputError, match=message) as error:
        AutoBalanceClassifier(QUICK, **{argument: address.format(free_port())}).fit(X, Y)
    assert "secret" not in str(error.value)
