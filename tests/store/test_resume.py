import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest
from filelock import FileLock

from autobalance import AutoBalanceClassifier, InputError
from tests.support import ENVIRONMENT, QUICK, churn, command, mlflow_runs, running, wait_until

X, Y = churn()
SPACE = """
[samplers.none]
[samplers.smote]
class = "autobalance.samplers.SMOTE"
search.k = { int = [2, 9] }
[classifiers.linear]
class = "sklearn.linear_model.LogisticRegression"
search.C = { float = [0.01, 10.0], log = true }
"""
KILL_REPEATS = int(os.environ.get("AUTOBALANCE_KILL_REPEATS", "1"))


def search_in(folder, out, trials, space=SPACE):
    X.assign(status=Y).to_csv(folder / "churn.csv", index=False)
    (folder / "space.toml").write_text(space)
    table = folder / "churn.csv", "--target", "status", "--space", folder / "space.toml"
    return ["search", *table, "--trials", trials, "--out", folder / out]


def finished(folder):
    return len(list(folder.glob("study/[0-9]*.npz")))


def trials_in(folder):
    return pd.read_csv(folder / "trials.csv").drop(columns="fit_seconds")


def assert_whole_in_mlflow(folder, count):
    (parent,), children = mlflow_runs(folder)
    assert sorted(int(run.data.tags["autobalance.trial"]) for run in children) == [*range(count)]
    assert "RUNNING" not in {run.info.status for run in (parent, *children)}
    assert all("fit_seconds" in run.data.metrics or run.data.tags["reason"] for run in children)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    subprocess.run(command(*search_in(folder, "run", 24)), env=ENVIRONMENT, check=True)
    return trials_in(folder / "run")


@pytest.mark.parametrize("seed", range(KILL_REPEATS))
def test_kill_9_at_random_moments_changes_nothing(tmp_path, cli, unbroken, seed):
    rng, out = random.Random(seed), tmp_path / "killed"
    arguments = search_in(tmp_path, "killed", 24)
    moments = [
        (lambda: (out / ".lock").exists(), 1.5),  # while the study and MLflow's database are made
        (lambda: finished(out) >= 3, 0.3),
        (lambda: finished(out) >= 15, 1.0),  # in the last trials, the refit or the outputs
    ]
    for reached, spread in moments:
        with running(command(*arguments)):
            wait_until(reached)
            time.sleep(rng.uniform(0, spread))
    assert cli(*arguments).code == 0
    pd.testing.assert_frame_equal(trials_in(out), unbroken)
    assert_whole_in_mlflow(out, 24)


def test_ctrl_c_leaves_a_model_and_the_search_goes_on(tmp_path, cli):
    out = tmp_path / "run"

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with running(
        command(*search_in(tmp_path, "run", 5000)), preexec_fn=as_in_a_terminal
    ) as process:
        wait_until(lambda: finished(out) >= 3)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert cli("predict", out, tmp_path / "churn.csv").out.count("\n") == 301
    before = trials_in(out)
    assert cli(*search_in(tmp_path, "run", len(before) + 3)).code == 0
    assert set(before["objective"].dropna()) <= set(trials_in(out)["objective"])
    assert_whole_in_mlflow(out, len(before) + 3)


def test_a_write_that_fails_part_way_loses_no_finished_trial(tmp_path, cli):
    assert cli(*search_in(tmp_path, "run", 8)).code == 0
    limit = (tmp_path / "run/study/journal.log").stat().st_size + 3000
    stopped = subprocess.run(
        command(*search_in(tmp_path, "run", 14), "--tracking-uri", "sqlite:///:memory:"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env=ENVIRONMENT | {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "StaticPool"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert stopped.returncode == 1 and "Finished work is kept" in stopped.stderr
    assert not (tmp_path / "run/study/journal.log").read_bytes().endswith(b"\n")
    assert cli(*search_in(tmp_path, "run", 14)).code == 0
    for trials in (8, 14):
        assert cli(*search_in(tmp_path, "whole", trials)).code == 0
    pd.testing.assert_frame_equal(trials_in(tmp_path / "run"), trials_in(tmp_path / "whole"))
    assert_whole_in_mlflow(tmp_path / "run", 14)


def test_a_trial_that_kills_the_process_is_given_up(tmp_path):
    space = SPACE + '[classifiers.odd]\nclass = "tests.misbehaving.Crashes"'
    arguments = command(*search_in(tmp_path, "run", 3, space))
    codes = [
        subprocess.run(arguments, env=ENVIRONMENT, capture_output=True).returncode for _ in range(4)
    ]
    assert codes == [-9, -9, -9, 0]
    assert (
        "died 3 times" in trials_in(tmp_path / "run").query("classifier == 'odd'")["reason"].item()
    )


@pytest.fixture
def copy(searched, tmp_path):
    return shutil.copytree(searched.folder, tmp_path / "moved here")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"y": Y.to_numpy()[::-1]}, "data"),
        ({"cv": 3}, "folds"),
        ({"metric": "mcc"}, r"metric \(was f1, now mcc\)"),
        ({"space": QUICK}, "space"),
        ({"random_state": 1}, "seed"),
    ],
)
def test_other_terms_in_the_same_folder_are_refused_by_name(copy, change, named):
    arguments = {"space": "fast", "output_dir": copy, **change}
    y = arguments.pop("y", Y)
    with pytest.raises(InputError, match=f"differs in: {named}"):
        AutoBalanceClassifier(**arguments).fit(X, y)


def test_a_moved_folder_is_extended_in_its_new_place(searched, copy):
    model = AutoBalanceClassifier("fast", n_trials=18, output_dir=copy, random_state=None).fit(X, Y)
    assert set(searched.model.leaderboard_["fit_seconds"]) < set(model.leaderboard_["fit_seconds"])
    assert_whole_in_mlflow(copy, 18)
    assert len(list(copy.glob("mlartifacts/models/*"))) == 2
    assert len(list(searched.folder.glob("mlartifacts/models/*"))) == 1


def test_a_busy_a_foreign_and_a_newer_folder_are_refused(copy, tmp_path, cli):
    with FileLock(copy / ".lock"), pytest.raises(InputError, match="already running"):
        AutoBalanceClassifier("fast", output_dir=copy).fit(X, Y)
    (tmp_path / "model.joblib").touch()
    with pytest.raises(InputError, match="from something else"):
        AutoBalanceClassifier("fast", output_dir=tmp_path).fit(X, Y)
    (copy / "summary.json").write_text(json.dumps({"format": 5}))
    assert "has format 5, and this release reads formats 1 to 4" in cli("report", copy).err
