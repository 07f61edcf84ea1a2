"""Programs that were written against a release keep working."""

import inspect
import json
import re
import tomllib

import typer.main

import autobalance
from autobalance.cli import app
from tests.support import ROOT, mlflow_runs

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


def test_an_installation_gets_every_package():
    """The tests run from the checkout, and would not miss one that pyproject.toml leaves out."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    folders = [path.parent.relative_to(ROOT) for path in ROOT.glob("autobalance/**/__init__.py")]
    packages = {".".join(folder.parts) for folder in folders}
    assert packages - set(settings["tool"]["setuptools"]["packages"]) == set()
