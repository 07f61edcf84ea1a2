import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import parametrize_with_checks
from lightgbm import LGBMClassifier
from sklearn import clone, config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from autobalance import AutoBalanceSampler, InputError
from autobalance.metrics.names import title
from tests.support import churn, mlflow_runs

ROWS, LABELS = make_classification(1400, weights=[0.9], random_state=0)
X, Y, NEW_X, NEW_Y = ROWS[:400], LABELS[:400], ROWS[400:], LABELS[400:]
TIMID = LogisticRegression(C=0.01)


def quick(**arguments):
    return AutoBalanceSampler(TIMID, samplers=["smote"], **{"n_trials": 2} | arguments)


@parametrize_with_checks([quick()])
def test_imbalanced_learns_checks(estimator, check):
    check(estimator)


def test_it_lifts_a_classifier_that_flags_too_little_and_survives_a_pickle():
    model = make_pipeline(AutoBalanceSampler(TIMID), TIMID).fit(X, Y)
    model = pickle.loads(pickle.dumps(model))
    assert f1_score(NEW_Y, model.predict(NEW_X)) > 0.4
    assert len(model[0].study_.trials) >= 4
    assert model[0].verdict_.startswith(title(model[0].best_params_["sampler"]))
    assert "beats no resampling" in model[0].verdict_
    assert "recall goes from 0.00 to" in model[0].verdict_


def test_where_nothing_helps_the_rows_come_back_unchanged():
    apart = X + 100.0 * Y[:, None]
    sampler = quick()
    rows, labels = sampler.fit_resample(apart, Y)
    assert sampler.best_sampler_ is None and rows is apart and labels is Y


def test_a_frame_keeps_its_columns_and_types():
    frame, y = churn()
    frame = frame.drop(columns="joined").astype({"plan": "category"})
    booster = LGBMClassifier(n_estimators=5, learning_rate=0.05, verbose=-1, n_jobs=1)
    rows, labels = AutoBalanceSampler(booster, samplers=["smote"], n_trials=2).fit_resample(
        frame, y
    )
    pd.testing.assert_series_equal(rows.dtypes, frame.dtypes)
    assert len(rows) == len(labels) > len(frame)


def test_parallel_fits_share_an_output_folder(tmp_path):
    model = make_pipeline(quick(output_dir=tmp_path), TIMID)
    grid = GridSearchCV(model, {}, scoring="f1", cv=2, n_jobs=2, refit=False, error_score="raise")
    assert np.all(grid.fit(X, Y).cv_results_["mean_test_score"] > 0.1)
    assert len(list(tmp_path.rglob("mlflow.db"))) == 1
    assert [run.info.status for run in mlflow_runs(tmp_path)[0]] == ["FINISHED"] * 2


def test_a_wrong_estimator_is_named():
    with pytest.raises(InputError, match="estimator must be"):
        AutoBalanceSampler("svm").fit(X, Y)


def test_the_default_ends_early_and_a_number_of_trials_is_run_in_full():
    assert len(quick(n_trials=40, cv=2).fit(X, Y).study_.trials) < 10
    assert len(quick(n_trials=12, cv=2).fit(X, Y).study_.trials) == 12


def test_too_few_rare_rows_give_no_claim_that_nothing_helped():
    noise = np.random.default_rng(0).normal(size=(100, 3))
    verdict = quick().fit(noise, np.arange(100) < 6).verdict_
    assert "too wide to tell" in verdict and "No sampler helped" not in verdict


def test_a_pipeline_routes_groups_to_it():
    groups = np.tile(np.arange(100), 4)
    rows, labels = X[groups], (groups % 8 == 0).astype(int)
    sampler = AutoBalanceSampler(KNeighborsClassifier(1), samplers=["smote"], n_trials=1)
    with config_context(enable_metadata_routing=True):
        make_pipeline(sampler, KNeighborsClassifier(1)).fit(rows, labels, groups=groups)
    assert sampler.study_.best_value < 0.5
    assert sampler.fit(rows, labels).study_.best_value == pytest.approx(1)


@pytest.mark.parametrize("samplers", [["smote"], [SMOTE()]])
def test_a_pickle_holds_no_row(samplers):
    sampler = AutoBalanceSampler(TIMID, samplers=samplers, n_trials=2)
    assert len(sampler.fit_resample(X, Y)[1]) > len(Y)
    pickled = pickle.dumps(sampler)
    assert not any(cell.tobytes() in pickled for cell in X[:, 0])


def test_one_hot_labels_come_back_one_hot():
    rows, codes = make_classification(
        200, n_informative=4, n_classes=3, weights=[0.8, 0.1], random_state=0
    )
    new_rows, labels = quick().fit_resample(rows, np.eye(3, dtype=int)[codes])
    assert len(new_rows) > len(rows) and labels.shape == (len(new_rows), 3)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("n_rare", [2, 3])
def test_a_tiny_class_works_under_cross_validation(n_rare):
    labels = (np.arange(60) < n_rare).astype(int)
    model = make_pipeline(quick(), TIMID)
    assert cross_val_score(model, X[:60], labels, cv=n_rare, error_score="raise").min() > 0.5


def test_catboost_works_quietly(tmp_path, monkeypatch, capfd):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    booster = catboost.CatBoostClassifier(iterations=2, class_weights=[1, 3], thread_count=1)
    sampler = AutoBalanceSampler(make_pipeline(booster), samplers=["smote"], n_trials=2, cv=2)
    assert len(clone(sampler).fit(X, Y).sampler_ranking_) == 2
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


class Planted(GaussianNB):
    """It is right in a set share of the rows, by what kind of sampler made its training rows."""

    def __init__(self, teacher=0.8, smote=0.8):
        super().__init__()
        self.teacher = teacher
        self.smote = smote

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        self.kind_ = 0 if len(y) <= 100 else 1 if len(y) <= 200 else 2
        return self

    def predict(self, X):
        """The first column is the label, and the next three are noise for each kind of rows."""
        is_right = X[:, 1 + self.kind_] < (0.5, self.smote, self.teacher)[self.kind_]
        return np.where(is_right, X[:, 0], 1 - X[:, 0]).astype(int)

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


@pytest.mark.parametrize(
    ("teacher", "smote", "applied"),
    [(0.8, 0.86, "teacher_smote"), (0.65, 1.0, "smote"), (0.3, 0.62, "smote")],
)
def test_by_default_only_a_clear_lead_displaces_the_usual_best(teacher, smote, applied):
    labels = (np.arange(200) % 5 == 0).astype(int)
    rows = np.column_stack([labels, np.random.default_rng(0).random((200, 3))])
    samplers = ["teacher_smote", "smote"]
    sampler = AutoBalanceSampler(Planted(teacher, smote), samplers=samplers, cv=2).fit(rows, labels)
    assert sampler.study_.best_params["sampler"] == "smote"
    assert sampler.best_params_["sampler"] == applied
    assert sampler.verdict_.startswith(title(applied))
