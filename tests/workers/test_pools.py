"""Worker processes, and a real Dask cluster on loopback."""

import multiprocessing
import sys
import time
from contextlib import closing

import distributed
import pandas as pd
import pytest

from autobalance import AutoBalanceClassifier, compare
from autobalance.workers.contract import Lost
from autobalance.workers.pool import Workers
from tests.jobs import finish, grow, nap, use_workers
from tests.support import (
    QUICK,
    churn,
    free_port,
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
def test_a_job_on_dask_is_timed_from_when_it_runs(scheduler):
    with (
        closing(Workers(scheduler=scheduler).open(nap, None)) as pool,
        distributed.Client(scheduler, set_as_default=False) as other,
    ):
        other.wait_for_workers(2, timeout=120)
        busy = [other.submit(time.sleep, 4, pure=False, workers=[w]) for w in other.nthreads()]
        wait_until(lambda: len(other.call_stack()) == len(busy))
        assert not isinstance(finish(pool, 0, seconds=2), Lost)
        assert "hung" in finish(pool, 3600, seconds=0.1).reason


def test_a_worker_that_grows_is_not_restarted():
    with closing(Workers(isolated=True).open(grow, [])) as pool:
        assert len({finish(pool, megabytes) for megabytes in (0, 350, 0)}) == 1


def test_workers_start_inside_a_multiprocessing_pool():
    with multiprocessing.get_context("spawn").Pool(1) as outer:
        assert outer.map(use_workers, [0]) == [True]
