"""What release 1.1 stored keeps opening. The fixture never changes.

`format-2.zip` has what that release predicted beside its folders and pickles. The compact model's
file has its own fixture, in `tests/model/test_compact.py`.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import autobalance
from tests.support import ROOT, mlflow_runs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
TABLE = "shop.csv", "--target", "status", "--space", "fast"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Unpack into the working folder, and give the table and the predictions."""
    shutil.unpack_archive(ROOT / "tests/fixtures/format-2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return pd.read_csv("shop.csv").drop(columns="status"), pd.read_csv("expected.csv")


def unpickled(name):
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["estimator", "compact", "pipeline", "sparse"])
def test_a_pickle_predicts_as_before(stored, name):
    X, expected = stored
    rows = sparse.load_npz("sparse.npz") if name == "sparse" else X
    assert np.allclose(unpickled(name).predict_proba(rows)[:, 0], expected[name], atol=1e-6)


def test_a_pickled_estimator_decides_and_explains_as_before(stored):
    X, expected = stored
    model, facts = unpickled("estimator"), json.loads(Path("expected.json").read_text())
    assert (model.verdict_, model.estimate_) == (facts["verdict"], facts["estimate"])
    assert model.predict(X).tolist() == expected["estimator_label"].tolist()
    assert np.allclose(model.explain(X[:20])["spend"], expected["reason"][:20], atol=1e-5)
    assert len(model.study_.trials) == len(model.leaderboard_) == 8
    model.set_threshold(max_flagged=0.05)
    assert model.predict(X).tolist() == expected["label_within_budget"].tolist()


def test_a_finished_folder_opens_whole(stored, cli):
    X, expected = stored
    proba = autobalance.load("finished").predict_proba(X)[:, 0]
    assert np.allclose(proba, expected["finished"], atol=1e-6)
    assert cli("report", "finished").code == cli("threshold", "finished", 0.3).code == 0
    assert autobalance.load("finished").threshold_ == 0.3


def test_a_killed_search_resumes(stored, tmp_path, cli):
    before = {path: path.read_bytes() for path in tmp_path.glob("unfinished/study/?.npz")}
    assert cli("search", *TABLE, "--trials", 5, "--out", "unfinished").code == 0
    assert len(before) == 4 and before == {path: path.read_bytes() for path in before}
    (parent,), children = mlflow_runs(tmp_path / "unfinished")
    assert len(children) == 5 and parent.info.status == "FINISHED"


def test_a_comparison_opens_and_its_command_still_runs(stored, cli):
    assert cli("report", "comparison").code == 0
    assert cli("compare", *TABLE, "--samplers", "smote", "--trials", 1, "--cv", 2).code == 0
