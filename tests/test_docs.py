"""The manual's Python blocks and the examples run.

Each test leaves what the code printed in its temporary folder. `make docs` runs this file with
build/printed as the base of those folders, and the site shows their content.
"""

import io
import json
import re
import runpy
import shutil
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest

from autobalance.spaces.parse import load_space
from tests.support import ROOT, mlflow_runs

pytestmark = pytest.mark.filterwarnings("error")

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
PAGES_WITH_CODE = [page for page in PAGES if "```python" in page.read_text("utf-8")]


@pytest.fixture
def enter_folder(tmp_path_factory, monkeypatch):
    """Go to a new folder that has the examples, as the repository's root does."""

    def enter(name):
        folder = tmp_path_factory.mktemp(name, numbered=False)
        shutil.copytree(ROOT / "examples", folder / "examples")
        monkeypatch.chdir(folder)

    return enter


def keep_for_the_site(outputs):
    Path("printed.json").write_text(json.dumps(outputs))


def run_block(code, variables):
    """Run code, and return what a reader would see. Any warning but a plain UserWarning fails."""
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always", UserWarning)
        exec(code, variables)
    assert [warning for warning in caught if warning.category is not UserWarning] == []
    cautions = "".join(f"UserWarning: {warning.message}\n" for warning in caught)
    return cautions + printed.getvalue()


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_a_pages_python_blocks_run_in_turn(page, enter_folder):
    enter_folder(page.name)
    text = page.read_text("utf-8")
    variables = {"__name__": "__main__"}
    outputs = []
    for block in PYTHON_BLOCK.finditer(text):
        # With these empty lines, a traceback points at the right line of the page.
        lines_above = "\n" * text.count("\n", 0, block.start(1))
        outputs.append(run_block(compile(lines_above + block[1], page, "exec"), variables))
    assert len(outputs) == text.count("```python"), "an indented block would not be run"
    keep_for_the_site(outputs)


@pytest.fixture
def run_example(enter_folder):
    """Run an example, which must give no warning at all, and return what it prints."""
    import mlflow

    def run(name):
        enter_folder(f"{name}.py")
        with redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(f"examples/{name}.py", run_name="__main__")
        keep_for_the_site([printed.getvalue()])
        return printed.getvalue()

    yield run
    mlflow.set_tracking_uri(None)  # an example may have set it for the whole process


def child_runs(name):
    """Return an example's child runs in MLflow. Every parent run must have finished."""
    parents, children = mlflow_runs(Path.cwd() / "runs" / name)
    assert {run.info.status for run in parents} == {"FINISHED"}
    return children


@pytest.mark.parametrize(
    ("name", "expected"),
    [("precision_floor", "probability"), ("compare_samplers", "mean_rank")],
)
def test_an_example_prints_its_result_and_logs_its_trials(run_example, name, expected):
    assert expected in run_example(name)
    assert child_runs(name)


@pytest.mark.parametrize("name", ["one_line", "own_study", "raw_frame"])
def test_the_plugins_examples_log_metrics_and_diagnostics(run_example, name):
    printed = run_example(name)
    children = child_runs(name)
    assert "no resampling" in printed and "cannot tell" not in printed
    assert "FAILED" not in {run.info.status for run in children}
    smote = next(
        run
        for run in children
        if run.data.params["sampler"] == "smote" and run.info.status == "FINISHED"
    )
    assert all(0 < smote.data.metrics[each] <= 1 for each in ("recall", "f1", "roc_auc"))
    assert "smote" in smote.info.run_name.lower() and float(smote.data.params["k"]) >= 2
    assert smote.data.metrics["synthetic.rows_added"] > 0
    assert 0 <= smote.data.metrics["synthetic.noise_rate"] <= 1
    assert not list(Path.cwd().rglob("MLmodel"))


def test_three_months_of_a_fraud_model(run_example):
    from mlflow import MlflowClient

    assert "This model is better" in run_example("three_months")
    listed = pd.read_csv("runs/three_months/review_list.csv")
    assert len(listed) == 30 and listed["expected_saving"].is_monotonic_decreasing
    assert listed["reason_1"].mode()[0] == "km_from_home"
    client = MlflowClient(f"sqlite:///{Path.cwd()}/runs/three_months/february/mlflow.db")
    assert len(client.search_model_versions("name = 'fraud'")) == 1


def test_the_docs_space_files_parse(tmp_path):
    text = "".join(page.read_text("utf-8") for page in PAGES)
    blocks = re.findall(r"```toml\n(version = .*?)```", text, re.DOTALL)
    for block in blocks:
        (tmp_path / "space.toml").write_text(block)
        assert load_space(tmp_path / "space.toml").classifiers
    assert blocks
