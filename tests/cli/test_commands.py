import io
import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from autobalance.cli import app
from autobalance.cli.training import Roles, read_training
from autobalance.search.settings import DEFAULT_TRIALS
from tests.support import ENVIRONMENT, churn, command

X, Y = churn()


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = X.assign(status=Y, customer=[f"{i // 2:05}" for i in range(len(X))])
    frame.to_csv("churn.csv", index=False)
    return frame


def test_search_says_how_it_read_the_table_and_writes_only_to_its_folder(table, tmp_path):
    (tmp_path / "home").mkdir()
    table.loc[0, "status"] = None
    table.to_csv("churn.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    arguments = "--target", "status", "--group", "customer", "--drop", "calls", "--trials", 10
    done = subprocess.run(
        command("search", "churn.csv", *arguments),
        env=ENVIRONMENT | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
        check=True,
    )
    for said in (
        "299 rows",
        "number (1): spend",
        "positive class: left",
        "calls (--drop)",
        "1 row",
    ):
        assert said in done.stderr
    assert "Warning" not in done.stderr and "INFO" not in done.stderr
    assert done.stdout.startswith("Expected at threshold 0.")
    assert re.search(r"Best tried *\n.* [+-]0\.\d{3} .* N = \d", done.stdout)
    assert "autobalance predict run" in done.stdout
    with suppress(FileNotFoundError):  # MLflow 3.7 makes this folder, and leaves it empty
        (tmp_path / "mlruns").rmdir()
    assert {path.name for path in tmp_path.iterdir()} == {"churn.csv", "home", "run"}
    assert not list((tmp_path / "home").iterdir())


def test_predict_uses_the_users_labels_and_carries_an_id(searched, table, cli):
    table.loc[0, "customer"] = "=1+1"
    table.iloc[:, ::-1].to_csv("churn.csv", index=False)
    done = cli("predict", searched.folder, "churn.csv", "--id", "customer")
    found = pd.read_csv(io.StringIO(done.out), dtype={"customer": str})
    assert found["customer"][:3].tolist() == ["'=1+1", "00000", "00001"]
    assert found["prediction"].tolist() == searched.model.predict(X).tolist()
    assert np.allclose(found["probability"], searched.model.predict_proba(X)[:, 0])
    cli("predict", searched.folder, "churn.csv", "--threshold", 0, "--out", "all.csv")
    assert set(pd.read_csv("all.csv")["prediction"]) == {"left"}


def test_predict_names_missing_columns_and_spares_its_input(searched, table, cli):
    table.drop(columns="plan").to_csv("churn.csv", index=False)
    assert (
        "lacks 1 column(s) that the model was trained on: 'plan'"
        in cli("predict", searched.folder, "churn.csv").err
    )
    assert cli("predict", searched.folder, "churn.csv", "--out", "churn.csv").code == 2


def test_predict_warns_once_of_rows_that_differ(searched, table, cli):
    table.assign(plan="gold", calls=10**6).to_csv("churn.csv", index=False)
    (line,) = cli("predict", searched.folder, "churn.csv").err.splitlines()
    assert line.startswith("warning: ") and "'plan'" in line and "'calls'" in line


def test_predictions_that_cannot_be_written_leave_the_earlier_file_whole(searched, table, cli):
    resource = pytest.importorskip("resource")
    Path("out.csv").write_text("earlier")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        done = cli("predict", searched.folder, "churn.csv", "--out", "out.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert done.code == 1 and "out.csv" in done.err and Path("out.csv").read_text() == "earlier"


def test_the_weights_and_times_are_read_like_any_column(table):
    table["weight"] = ["1,5", "2"] * 150
    table.assign(joined=table["joined"].dt.strftime("%d.%m.%Y")).to_csv("churn.csv", index=False)
    data = read_training(
        Path("churn.csv"), Roles("status", None, None, "joined", [], [], "weight"), {}
    )
    assert data.weights[:2].tolist() == [1.5, 2] and "weight" not in data.schema.names
    assert data.times.tolist() == (table["joined"].rank(method="dense") - 1).tolist()


def test_three_classes_in_time_order(table, cli):
    table["status"] = np.where(table["calls"] > 4, "busy", table["status"])
    table.drop(columns="customer").to_csv("churn.csv", index=False)
    assert (
        cli("search", "churn.csv", "--target", "status", "--time", "joined", "--trials", 3).code
        == 0
    )
    found = pd.read_csv(io.StringIO(cli("predict", "run", "churn.csv").out))
    assert np.allclose(found.filter(like="probability_").sum(axis=1), 1)
    assert (found["prediction"] == table["status"]).mean() > 0.8


def test_threshold_updates_the_model_the_report_and_mlflow(searched, tmp_path, cli):
    folder = shutil.copytree(searched.folder, tmp_path / "copy")
    assert cli("threshold", folder, 0.0625).code == 0
    assert joblib.load(folder / "model.joblib").threshold_ == 0.0625
    assert json.loads((folder / "summary.json").read_text())["threshold"] == 0.0625
    assert "at threshold 0.0625" in (folder / "report.html").read_text()
    uri = json.loads((folder / "summary.json").read_text())["model_uri"]
    script = f"import mlflow; print(mlflow.pyfunc.load_model({uri!r}).metadata.metadata)"
    tracked = ENVIRONMENT | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
    logged = subprocess.check_output([sys.executable, "-c", script], env=tracked, cwd=tmp_path)
    assert b"'threshold': 0.0625" in logged


def test_compare_prints_the_ranks(table, cli):
    arguments = "--target", "status", "--drop", "customer", "--space", "fast", "--trials", 1
    done = cli("compare", "churn.csv", *arguments, "--cv", 2)
    assert done.code == 0 and "Mean rank" in done.out and "BDA-SMOTE" in done.out
    assert cli("report", "comparison").code == 0
    assert "has no model" in cli("predict", "comparison", "churn.csv").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.csv --target status", "nowhere.csv"),
        ("churn.csv --target churned", "paperless"),
        ("one.csv --target status", "one class"),
        ("few.csv --target status", "too few rows of class 'left': found 2"),
        ("churn.csv --target status --space bad.toml", "bad.toml: not valid TOML"),
        ("churn.csv --target status --group nobody", "no column 'nobody'"),
        ("churn.csv --target status --positive gone", "not one of the labels"),
        ("churn.csv --target status --time plan", "dates or numbers"),
        ("churn.csv --target status --costs 5", "two numbers"),
        ("churn.csv --target status --out churn.csv", "cannot be the output folder"),
    ],
)
def test_bad_input_exits_2_with_the_cause(table, tmp_path, cli, arguments, message):
    stayed = table.query("status == 'stayed'")
    stayed.to_csv("one.csv", index=False)
    pd.concat([stayed, table.query("status == 'left'")[:2]]).to_csv("few.csv", index=False)
    (tmp_path / "bad.toml").write_text("[oops")
    done = cli("search", *arguments.split())
    assert done.code == 2 and message in done.err and not (tmp_path / "run").exists()


def test_spaces_lists_and_prints_presets(cli):
    assert [line.split()[0] for line in cli("spaces").out.splitlines()] == [
        "boosters",
        "default",
        "fast",
        "paper",
        "thorough",
    ]
    assert "[samplers.bda_smote]" in cli("spaces", "paper").out
    assert cli("spaces", "slow").code == 2


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "autobalance", "--help"]
    done = subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "predict" in done.stdout and "typer" in loaded
    assert not loaded & {"numpy", "rich.console"}


def test_help_names_the_default_number_of_trials():
    # The help cannot import this number, since it loads no heavy library.
    search = get_command(app).commands["search"]
    (trials,) = (option for option in search.params if option.name == "trials")
    assert f"By default {DEFAULT_TRIALS}," in trials.help
