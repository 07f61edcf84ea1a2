"""What commit dc08e3b stored keeps opening. The fixture never changes.

The archive has what that release predicted beside its folders, pickles and compact model.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend
from scipy import sparse

import autobalance
from tests.support import ROOT, mlflow_runs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
MODELS = (
    "budget",
    "classes",
    "compact",
    "costs",
    "estimator",
    "one_line",
    "own",
    "pipeline",
    "repeated",
    "sparse",
    "suggested",
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Unpack into the working folder, and give the rows, the labels and the predictions."""
    shutil.unpack_archive(ROOT / "tests/fixtures/release-dc08e3b.zip", tmp_path)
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


def test_a_logged_model_predicts_as_before(stored, tmp_path):
    import mlflow

    X, _, expected = stored
    (path,) = tmp_path.glob("finished/mlartifacts/models/*/artifacts")
    answer = mlflow.pyfunc.load_model(str(path)).predict(X)
    assert np.allclose(answer["probability"], expected["finished"], atol=1e-6)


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


def test_a_review_budget_flags_the_same_rows(stored):
    X, _, expected = stored
    assert unpickled("budget").predict(X).tolist() == expected["budget_label"].tolist()


def test_a_search_with_repeats_opens_and_refits(stored):
    X, y, _ = stored
    model = unpickled("repeated")
    assert len(model.study_.trials) == 100 and "repeat" in set(model.leaderboard_["origin"])
    assert model.refit(X, y).estimate_["roc_auc"]["value"] > 0.7


def test_an_unfitted_estimator_fits(stored):
    X, y, _ = stored
    assert len(unpickled("unfitted").fit(X, y).leaderboard_) == 3


def test_a_pickled_auto_balance_sampler_opens_whole(stored):
    X, y, _ = stored
    pipeline, expected = unpickled("one_line"), facts()["one_line"]
    sampler = pipeline[1]
    assert sampler.verdict_ == expected["verdict"]
    assert sampler.best_params_ == expected["best_params"]
    assert sampler.sampler_ranking_["sampler"].tolist() == expected["samplers"]
    assert len(sampler.study_.trials) == expected["trials"]
    rows = pipeline[0].transform(X)
    assert len(sampler.best_sampler_.fit_resample(rows, y)[1]) > len(y)
    assert unpickled("unfitted_sampler").fit(rows, y).verdict_


def test_the_users_own_study_is_summarized(stored):
    storage = optuna.storages.JournalStorage(
        JournalFileBackend(str(Path("own-study.log").resolve()))
    )
    summary = autobalance.summarize(optuna.load_study(study_name="own", storage=storage))
    earlier = unpickled("summary")
    assert earlier.verdict == facts()["study_verdict"]
    assert set(summary.sampler_ranking["sampler"]) == set(earlier.sampler_ranking["sampler"])


def test_pickled_samplers_make_the_same_rows(stored):
    X, y, _ = stored
    rows = X[["spend", "age"]].fillna(40).to_numpy()
    sums = [sampler.fit_resample(rows, y)[0].sum() for sampler in unpickled("samplers")]
    assert sums == pytest.approx(facts()["resampled"])


def test_a_comparison_opens_whole(stored, cli):
    comparison = unpickled("comparison")
    assert comparison.verdict == facts()["comparison_verdict"]
    assert {"none", "smote"} <= set(comparison.scores["sampler"])
    assert cli("report", "compared").code == 0


def test_a_finished_folder_opens_whole(stored, cli):
    assert cli("report", "finished").code == cli("threshold", "finished", 0.3).code == 0
    assert autobalance.load("finished").threshold_ == 0.3


def test_a_killed_search_resumes_with_its_space_file(stored, tmp_path, cli):
    before = {path: path.read_bytes() for path in tmp_path.glob("unfinished/study/[0-5].npz")}
    table = "shop.csv", "--target", "status", "--space", "space.toml"
    assert cli("search", *table, "--trials", 12, "--out", "unfinished").code == 0
    assert len(before) == 6 and before == {path: path.read_bytes() for path in before}
    (parent,), children = mlflow_runs(tmp_path / "unfinished")
    assert len(children) == 12 and parent.info.status == "FINISHED"
