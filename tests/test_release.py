"""Programs that were written against a release keep working, and so does the manual's code."""

import inspect
import json
import re
import shutil
import subprocess
import sys

import pytest
import typer.main

import autobalance
from autobalance.cli import app
from autobalance.spaces.parse import load_space
from tests.support import ENVIRONMENT, ROOT, mlflow_runs

FIXTURES = ROOT / "tests/fixtures"


def arguments(function):
    return [
        str(parameter.replace(annotation=parameter.empty))
        + "*" * (parameter.kind.name == "KEYWORD_ONLY")
        for parameter in inspect.signature(function).parameters.values()
    ]


def own_methods(cls):
    """The public methods that this package defines, in the class or in its bases."""
    return [
        (name, function)
        for name, function in inspect.getmembers(cls, inspect.isfunction)
        if function.__module__.startswith("autobalance") and not name.startswith("_")
    ]


def public_surface(searched):
    surface = {}
    for module in (autobalance, autobalance.samplers):
        for name in set(module.__all__) - {"samplers", "InputError"}:
            found = getattr(module, name)
            surface[name] = arguments(found)
            for method, function in own_methods(found) if inspect.isclass(found) else []:
                surface[f"{name}.{method}"] = arguments(function)
    for name, command in typer.main.get_command(app).commands.items():
        surface[f"autobalance {name}"] = [parameter.opts[0] for parameter in command.params]
    model, (parents, children) = searched.model, mlflow_runs(searched.folder)
    surface["fitted"] = sorted(name for name in dir(model) if re.fullmatch(r"[a-z].*_", name))
    surface["sampler_ranking_"] = list(model.sampler_ranking_)
    surface["leaderboard_"] = [name for name in model.leaderboard_ if "classifier." not in name]
    for role, runs in (("parent", parents), ("child", children)):
        for kind in ("params", "metrics", "tags"):
            keys = {key for run in runs for key in getattr(run.data, kind)}
            varying = r"mlflow\.|classifier\.|reason|notes"
            surface[f"mlflow {role} {kind}"] = sorted(k for k in keys if not re.match(varying, k))
    return surface


def test_every_promised_name_is_still_offered(searched):
    """A name leaves the file only with an upgrade step in CHANGELOG.md."""
    promised = json.loads((FIXTURES / "public_surface.json").read_text())
    offered = public_surface(searched)
    lost = {
        owner: [name for name in names if name not in offered.get(owner, [])]
        for owner, names in promised.items()
    }
    assert {owner: names for owner, names in lost.items() if names} == {}


def run_python(arguments, folder):
    """Run Python beside a copy of the examples."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    options = {"cwd": folder, "env": ENVIRONMENT, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, *arguments], **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_example(name, folder):
    """Return what an example prints, and its child runs.

    It must give no warning, and every parent run must have finished.
    """
    printed = run_python(["-W", "error", f"examples/{name}.py"], folder)
    parents, children = mlflow_runs(folder / "runs" / name)
    assert {run.info.status for run in parents} == {"FINISHED"}
    return printed, children


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("precision_floor", "probability"),
        ("compare_samplers", "mean_rank"),
    ],
)
def test_examples_run(tmp_path, name, expected):
    printed, children = run_example(name, tmp_path)
    assert expected in printed and children


@pytest.mark.parametrize("name", ["one_line", "own_study", "raw_frame"])
def test_the_plugins_examples_log_metrics_and_diagnostics(tmp_path, name):
    printed, children = run_example(name, tmp_path)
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
    assert not list(tmp_path.rglob("MLmodel"))


def test_the_readmes_python_runs(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert "no resampling" in run_python(["-c", "\n".join(blocks)], tmp_path)


def test_the_docs_space_files_parse(tmp_path):
    page = (ROOT / "docs/search-spaces.md").read_text("utf-8")
    blocks = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    for block in blocks:
        (tmp_path / "space.toml").write_text(block)
        assert load_space(tmp_path / "space.toml").classifiers
    assert blocks
