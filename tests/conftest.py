import os
import shutil
import sys
from types import SimpleNamespace

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process."""
    from autobalance.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["autobalance", *map(str, arguments)])
        monkeypatch.setenv("MPLCONFIGDIR", os.environ.get("MPLCONFIGDIR", ""))
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def searched(tmp_path_factory):
    """One finished search with an output folder. Tests copy the folder before changing it."""
    from autobalance import AutoBalanceClassifier
    from tests.support import churn

    X, y = churn()
    folder = tmp_path_factory.mktemp("searched") / "churn"
    model = AutoBalanceClassifier("fast", n_trials=16, output_dir=folder).fit(X, y)
    model._outputs = None, None, None  # or its `evaluate` would log to the folder
    return SimpleNamespace(X=X, y=y, model=model, folder=folder)


@pytest.fixture
def copy(searched, tmp_path):
    return shutil.copytree(searched.folder, tmp_path / "copy")
