"""Small tables, a quick space, and real servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

reads_a_release = pytest.mark.skipif(
    int(pd.__version__.split(".")[0]) < 3, reason="old libraries cannot read what newer ones stored"
)
ROOT = Path(__file__).parent.parent
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "MLFLOW_DISABLE_TELEMETRY": "true"}
AMOUNT = {"N": {"int": [25, "balance"], "log": True}}
LOGISTIC = {
    "class": "sklearn.linear_model.LogisticRegression",
    "search": {"C": {"float": [0.01, 100.0], "log": True}},
}
QUICK = {
    "samplers": {
        "none": {},
        "bda_smote": {
            "class": "autobalance.samplers.BDASMOTE",
            "search": {
                "k": {"int": [2, 15]},
                "r": {"choice": [1, 2]},
                "alpha_enh": {"float": [0.1, 1.0]},
                **AMOUNT,
            },
        },
    },
    "classifiers": {"logistic": LOGISTIC},
}


def with_classifier(name, **fixed):
    """A space in which `tests.misbehaving.<name>` runs beside logistic regression."""
    odd = {"class": f"tests.misbehaving.{name}", "fixed": fixed}
    return {"samplers": {"none": {}}, "classifiers": {"odd": odd, "logistic": LOGISTIC}}


def churn(rows=300, seed=0):
    """A mixed table with missing values; about one row in seven has left."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "spend": rng.normal(50, 10, rows).round(2),
            "calls": rng.poisson(3, rows),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "paperless": rng.random(rows) < 0.5,
            "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
        }
    )
    pull = (X["spend"] - 50) / 6 + (X["plan"] == "basic") + rng.normal(size=rows)
    X.loc[rng.random(rows) < 0.05, "spend"] = np.nan
    return X, pd.Series(np.where(pull > np.quantile(pull, 0.86), "left", "stayed"), name="status")


def command(*arguments):
    return [sys.executable, "-m", "autobalance", *map(str, arguments)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def answers(url):
    try:
        return urllib.request.urlopen(url, timeout=5).status == 200
    except OSError:
        return False


@contextmanager
def running(arguments, **options):
    """A process and its children, all ended on the way out."""
    options = {
        "env": ENVIRONMENT,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    } | options
    with subprocess.Popen(list(map(str, arguments)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def need(found, what):
    """Skip without an outside program, except where the CI script has installed them all."""
    if not found:
        (pytest.fail if os.environ.get("AUTOBALANCE_TEST_ALL") else pytest.skip)(f"no {what}")
    return found


def mlflow_runs(place, experiment="autobalance"):
    """The parent runs and the child runs of an output folder or a tracking URI."""
    from mlflow import MlflowClient

    client = MlflowClient(place if isinstance(place, str) else f"sqlite:///{place}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    return [run for run in runs if "mlflow.parentRunId" not in run.data.tags], children
