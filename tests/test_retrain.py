import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier

import autobalance
from autobalance import AutoBalanceClassifier, InputError
from tests.support import QUICK, ROOT, churn, mlflow_runs, reads_a_release

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
X, Y = churn(600, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return AutoBalanceClassifier(QUICK, n_trials=4).fit(*churn())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def members(model):
    table = model.ensemble_.drop(columns="number").sort_index(axis="columns")
    table = table.dropna(axis="columns", how="all").astype({"weight": float}).round(6)
    return sorted(
        table.filter(regex="^(weight|sampler|classifier|k$|N$)").to_csv(index=False).split()
    )


def test_a_refit_keeps_the_members_and_learns_the_new_rows(model):
    flipped = X.assign(spend=100 - X["spend"])
    before = pickle.dumps(model)
    new = model.refit(flipped[flipped.columns[::-1]], Y)
    assert pickle.dumps(model) == before
    assert members(new) == members(model) and new.verdict_ == model.verdict_
    assert len(new.leaderboard_) == len(model.ensemble_) and new.threshold_ != model.threshold_
    assert list(new.feature_names_in_) == list(X) and new.oof_predictions_.shape == (600, 2)
    later, truth = churn(2000, seed=2)
    proba = new.predict_proba(later.assign(spend=100 - later["spend"]))[:, 0]
    assert new.estimate_["roc_auc"]["value"] == pytest.approx(
        roc_auc_score(truth == "left", proba), abs=0.04
    )
    assert not new._result.summary.optimism  # none of these rows is the search's


@pytest.mark.filterwarnings("error")
def test_a_table_that_has_grown_large_and_less_imbalanced_changes_no_other_setting():
    old = AutoBalanceClassifier(classifiers=["lightgbm"], samplers=["smote"], n_trials=3)
    old.fit(*churn(600))
    rows, y = churn(9500, seed=1)
    new = pickle.loads(pickle.dumps(old.refit(rows, y.mask(rows["spend"] > 56, "left"))))
    assert members(new) == members(old) and len(new.study_.trials) == len(old.ensemble_)
    assert not new.ensemble_["encoding.crosses"].any()


def test_the_limits_of_a_moved_operating_point_stay(model):
    moved = pickle.loads(pickle.dumps(model))
    new = moved.set_threshold(max_flagged=0.05).refit(X, Y)
    assert (new.predict(churn(3000, seed=2)[0]) == "left").mean() == pytest.approx(0.05, abs=0.025)
    assert moved.set_threshold(0.4).refit(X, Y).threshold_ == 0.4


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X.drop(columns="plan"), Y, "lacks 1 column.*'plan'"),
        (X.assign(age=1), Y, "did not have the column.*'age'"),
        (X.assign(calls="many"), Y, "'calls'.*not a number"),
        (X, Y.mask(X["calls"] > 5, "paused"), "does not know, such as 'paused'"),
        (X, Y.replace("left", "stayed"), "no class 'left'"),
        (X, Y[::-1], "index of X in another order"),
    ],
)
def test_changed_columns_or_classes_are_refused(model, rows, labels, message):
    with pytest.raises(InputError, match=message):
        model.refit(rows, labels)


class OneColumn(ClassifierMixin, BaseEstimator):
    """It learns nothing, so all its skill on noise comes from the search for `at`."""

    def __init__(self, at=0):
        self.at = at

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, self.at]


def test_members_that_were_selected_on_noise_do_not_look_good_on_the_same_rows():
    found, flattered = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        rows, y = rng.normal(size=(120, 25)), np.arange(120) % 4 == 0
        one_column = {"class": "tests.test_retrain.OneColumn", "search": {"at": {"int": [0, 24]}}}
        space = {"samplers": {"none": {}}, "classifiers": {"one": one_column}}
        new = (
            AutoBalanceClassifier(space, metric="roc_auc", n_trials=20).fit(rows, y).refit(rows, y)
        )
        found.append(new.estimate_["roc_auc"]["value"])
        flattered.append(found[-1] + new._result.summary.optimism["roc_auc"])
        assert new.set_threshold(0.3).estimate_["roc_auc"]["value"] == pytest.approx(found[-1])
    assert np.mean(flattered) > 0.55 and np.mean(found) < 0.52


def test_the_command_keeps_roles_and_logs_a_linked_version(cli, tmp_path):
    table = X.assign(status=Y, shop=np.arange(600) % 40, note="x", calls=X["calls"].astype(str))
    table[:300].to_csv("old.csv", index=False)
    table.to_csv("new.csv", index=False)
    uri = f"sqlite:///{tmp_path}/shared.db"
    roles = "--target=status", "--group=shop", "--drop=note", "--categorical=calls"
    quick = "--trials=2", "--classifiers=logistic", "--samplers=none"
    tracked = "--tracking-uri", uri, "--register", "churn"
    assert cli("search", "old.csv", *roles, *quick, *tracked).code == 0
    before = contents("run")
    for out in ("run", "run/next", "run/study"):
        assert "never changes" in cli("refit", "run", "new.csv", "--out", out).err
    done = cli("refit", "run", "new.csv", "--out", "next")
    assert done.code == 0 and "up to 50% of these rows" in done.err and contents("run") == before
    summary = json.loads(Path("next/summary.json").read_text())
    assert "grouped" in summary["search"]["validation"] and summary["table"]["rows"] == 600
    assert summary["table"]["columns"]["calls"] == "category"
    refit, search = mlflow_runs(uri)[0]
    assert search.info.run_id in refit.data.tags["autobalance.refit_of"]
    assert refit.data.tags["registered_model"] == "models:/churn/2"
    with pytest.raises(InputError, match="the search had groups"):
        autobalance.load("next").refit(X, Y)


def test_a_folder_refits_a_classifier_that_the_user_gave():
    given = [DecisionTreeClassifier(max_depth=2)]
    AutoBalanceClassifier(QUICK, classifiers=given, n_trials=2, output_dir="run").fit(*churn())
    assert autobalance.load("run").best_pipeline()[-1].max_depth == 2
    new = autobalance.load("run").refit(X, Y)
    assert {clone(member.estimator).max_depth for member in new._result.predictor.members} == {2}


@pytest.mark.parametrize(
    ("archive", "table", "names"),
    [
        ("format-1", "churn", ["run"]),
        ("format-1-objects", "churn", ["estimator.pickle"]),
        ("format-2", "shop", ["finished", "sparse.pickle"]),
        ("release-3353954", "shop", ["finished", "compact.pickle", "costs.pickle"]),
    ],
)
@reads_a_release
def test_what_every_release_stored_can_be_refitted(archive, table, names):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{archive}.zip")
    rows = pd.read_csv(f"{table}.csv")
    y = rows.pop("status")
    for name in names:
        is_pickle = name.endswith(".pickle")
        old = pickle.loads(Path(name).read_bytes()) if is_pickle else autobalance.load(name)
        given = sparse.load_npz("sparse.npz") if name.startswith("sparse") else rows
        new = old.refit(given, y, output_dir="new" if name == "run" else None)
        assert members(new) == members(old), name
        assert np.corrcoef(*(m.predict_proba(given)[:, 0] for m in (old, new)))[0, 1] > 0.85, name


@pytest.mark.parametrize(
    ("column", "first", "later"),
    [
        ("joined", ["25/03/2024", "05/06/2024"], ["05/06/2024", "07/02/2024"]),
        ("joined", ["03/25/2024", "06/05/2024"], ["06/05/2024", "02/07/2024"]),
        ("fee", ["1.234,5", "7,25"], ["1.234", "2.500"]),
    ],
)
def test_a_refit_reads_its_rows_as_predict_does(column, first, later):
    X, y = churn()
    old = AutoBalanceClassifier(QUICK, n_trials=1).fit(X.assign(**{column: first * 150}), y)
    rows = X.assign(**{column: later * 150})
    new = old.refit(rows, y)
    read_by = [each._result.predictor.schema.conform(rows, check=False) for each in (old, new)]
    assert read_by[0][column].tolist() == read_by[1][column].tolist()
    assert len(new.predict(rows)) == len(rows)


def test_a_refit_that_was_killed_finishes_when_it_is_run_again(searched, tmp_path):
    out = tmp_path / "new"
    first = searched.model.refit(searched.X, searched.y, output_dir=out)
    for name in ("summary.json", "model.joblib", "trials.csv", "report.html"):
        (out / name).unlink()
    with pytest.raises(InputError, match="refit of"):
        AutoBalanceClassifier("fast", output_dir=out).fit(searched.X, searched.y)
    again = searched.model.refit(searched.X, searched.y, output_dir=out)
    assert again.estimate_ == first.estimate_ and (out / "model.joblib").exists()


def test_a_refit_keeps_the_order_of_splits_that_it_does_not_have():
    in_order = list(TimeSeriesSplit(2).split(X))
    old = AutoBalanceClassifier(QUICK, n_trials=1, cv=in_order).fit(X, Y)
    twice = old.refit(X, Y).refit(X, Y)
    assert np.isnan(twice.oof_predictions_[:100]).all()
    assert not np.isnan(twice.oof_predictions_[-100:]).any()

    old.set_params(cv=list(KFold(2).split(X))).fit(X, Y)
    with pytest.warns(UserWarning, match="so its folds are random"):
        old.refit(X, Y)
