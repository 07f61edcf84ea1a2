"""What commit 3353954 stored keeps opening. The fixture never changes.

The archive has what that release predicted beside its folders, pickles and compact model.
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
MODELS = "estimator", "neighbours", "compact", "pipeline", "suggested", "sparse", "own", "costs"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Unpack into the working folder, and give the rows, the labels and the predictions."""
    shutil.unpack_archive(ROOT / "tests/fixtures/release-3353954.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    X = pd.read_csv("shop.csv")
    return X, X.pop("status"), pd.read_csv("expected.csv")


def unpickled(name):
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


def facts():
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_predicts_as_before(stored, name):
    X, _, expected = stored
    rows = sparse.load_npz("sparse.npz") if name == "sparse" else X
    assert np.allclose(unpickled(name).predict_proba(rows)[:, 0], expected[name], atol=1e-6)


@pytest.mark.parametrize(("path", "name"), [("model.json", "compact"), ("finished", "finished")])
def test_a_saved_model_predicts_as_before(stored, path, name):
    X, _, expected = stored
    assert np.allclose(autobalance.load(path).predict_proba(X)[:, 0], expected[name], atol=1e-6)


def test_a_pickled_estimator_opens_whole(stored):
    X, y, expected = stored
    model = unpickled("estimator")
    assert (model.verdict_, model.estimate_) == (facts()["verdict"], facts()["estimate"])
    assert model.best_params_ == facts()["best_params"]
    assert model.predict(X).tolist() == expected["estimator_label"].tolist()
    assert np.allclose(model.explain(X[:20])["spend"], expected["reason"][:20], atol=1e-5)
    assert len(model.study_.trials) == len(model.leaderboard_) == facts()["trials"]
    assert model.best_pipeline().fit(X, y).score(X, y) > 0.7
    assert model.resample(X, y)["synthetic"].any()
    model.set_threshold(max_flagged=0.05)
    assert model.predict(X).tolist() == expected["label_within_budget"].tolist()


def test_an_unfitted_estimator_fits(stored):
    X, y, _ = stored
    assert len(unpickled("unfitted").fit(X, y).leaderboard_) == 3


def test_pickled_samplers_make_the_same_rows(stored):
    X, y, _ = stored
    rows = X[["spend", "age"]].fillna(40).to_numpy()
    sums = [sampler.fit_resample(rows, y)[0].sum() for sampler in unpickled("samplers")]
    assert sums == pytest.approx(facts()["resampled"])


def test_a_pickled_comparison_opens(stored):
    assert set(unpickled("comparison").scores["sampler"]) == {"none", "smote"}


def test_a_finished_folder_opens_whole(stored, cli):
    assert cli("report", "finished").code == cli("threshold", "finished", 0.3).code == 0
    assert autobalance.load("finished").threshold_ == 0.3


def test_a_killed_search_resumes_with_its_space_file(stored, tmp_path, cli):
    before = {path: path.read_bytes() for path in tmp_path.glob("unfinished/study/?.npz")}
    table = "shop.csv", "--target", "status", "--space", "space.toml"
    assert cli("search", *table, "--trials", 8, "--out", "unfinished").code == 0
    assert len(before) >= 5 and before == {path: path.read_bytes() for path in before}
    (parent,), children = mlflow_runs(tmp_path / "unfinished")
    assert len(children) == 8 and parent.info.status == "FINISHED"
