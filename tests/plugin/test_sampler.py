import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import parametrize_with_checks
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

from autobalance import AutoBalanceSampler, InputError
from tests.support import churn

ROWS, LABELS = make_classification(1400, weights=[0.9], random_state=0)
X, Y, NEW_X, NEW_Y = ROWS[:400], LABELS[:400], ROWS[400:], LABELS[400:]
TIMID = LogisticRegression(C=0.01)


def quick(**arguments):
    return AutoBalanceSampler(TIMID, samplers=["smote"], n_trials=3, **arguments)


@parametrize_with_checks([quick()])
def test_imbalanced_learns_checks(estimator, check):
    check(estimator)


def test_it_lifts_a_classifier_that_flags_too_little_and_survives_a_pickle():
    model = make_pipeline(AutoBalanceSampler(TIMID, n_trials=10), TIMID).fit(X, Y)
    model = pickle.loads(pickle.dumps(model))
    assert f1_score(NEW_Y, model.predict(NEW_X)) > 0.4
    assert model[0].study_.best_params["sampler"] == model[0].best_params_["sampler"] != "none"


def test_where_nothing_helps_the_rows_come_back_unchanged():
    apart = X + 100.0 * Y[:, None]
    sampler = quick()
    rows, labels = sampler.fit_resample(apart, Y)
    assert sampler.best_sampler_ is None and rows is apart and labels is Y


def test_a_frame_keeps_its_columns_and_types():
    frame, y = churn()
    frame = frame.drop(columns="joined").astype({"plan": "category"})
    booster = LGBMClassifier(n_estimators=5, learning_rate=0.05, verbose=-1, n_jobs=1)
    rows, labels = AutoBalanceSampler(booster, samplers=["smote"], n_trials=6).fit_resample(
        frame, y
    )
    pd.testing.assert_series_equal(rows.dtypes, frame.dtypes)
    assert len(rows) == len(labels) > len(frame)


def test_parallel_fits_share_an_output_folder(tmp_path):
    model = make_pipeline(quick(output_dir=tmp_path), TIMID)
    grid = GridSearchCV(model, {}, scoring="f1", cv=2, n_jobs=2, refit=False, error_score="raise")
    assert np.all(grid.fit(X, Y).cv_results_["mean_test_score"] > 0.1)
    assert len(list(tmp_path.rglob("identity.json"))) == 2


def test_a_wrong_estimator_is_named():
    with pytest.raises(InputError, match="estimator must be"):
        AutoBalanceSampler("svm").fit(X, Y)
