import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from autobalance.spaces.estimators import fit_weighted, prepared

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
y = (X[:, 0] + rng.normal(size=len(X)) > 1).astype(int)
WEIGHTS = 1 + 9.0 * y


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(GaussianRandomProjection(2), RandomForestClassifier(3)),
        VotingClassifier([("forest", RandomForestClassifier(3))], voting="soft"),
        CalibratedClassifierCV(LogisticRegression(), cv=StratifiedKFold(2, shuffle=True)),
    ],
    ids=["steps", "members", "splitter"],
)
def test_the_seed_reaches_every_unseeded_step_of_a_copy(estimator):
    before = repr(estimator)
    first, again, other = (prepared(estimator, s).fit(X, y).predict_proba(X) for s in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert repr(estimator) == before


def test_the_users_own_seeds_and_frozen_steps_are_left_alone():
    frozen = FrozenEstimator(GaussianRandomProjection(2).fit(X))
    copy = prepared(make_pipeline(frozen, LGBMClassifier(seed=7)), 0)
    assert frozen.estimator.random_state is None and copy[-1].random_state is None
    assert prepared(RandomForestClassifier(random_state=7), 0).random_state == 7


@pytest.mark.parametrize(
    "booster",
    [
        CatBoostClassifier(iterations=3, class_weights=[1, 3], random_seed=1),
        CatBoostClassifier(iterations=3, class_weights={0: 1, 1: 3}, silent=True),
        LGBMClassifier(n_estimators=3, n_jobs=1),
    ],
    ids=["list", "dict", "lightgbm"],
)
def test_a_booster_in_a_pipeline_is_copied_and_quiet(booster, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    copy = prepared(make_pipeline(StandardScaler(), booster), 0).fit(X, y)
    assert copy[-1] is not booster
    assert copy[-1].get_params().get("class_weights") == booster.get_params().get("class_weights")
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_routing", [True, False])
@pytest.mark.parametrize("requests", [(True, True), (False, True), (False, False), (None, None)])
def test_weights_go_to_the_steps_that_requested_them_or_else_to_the_last(requests, is_routing):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=requests[0])
        last = LogisticRegression().set_fit_request(sample_weight=requests[1])
    with config_context(enable_metadata_routing=is_routing):
        fitted = fit_weighted(prepared(make_pipeline(scaler, last), 0), X, y, WEIGHTS)
    scaled = StandardScaler().fit_transform(X, sample_weight=WEIGHTS if requests[0] else None)
    expected = LogisticRegression().fit(scaled, y, None if requests[1] is False else WEIGHTS)
    np.testing.assert_allclose(fitted.predict_proba(X), expected.predict_proba(scaled))


def test_a_classifier_without_metadata_routing_gets_its_weights():
    with config_context(enable_metadata_routing=True):
        fitted = fit_weighted(AdaBoostClassifier(n_estimators=3, random_state=0), X, y, WEIGHTS)
    expected = AdaBoostClassifier(n_estimators=3, random_state=0).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(fitted.predict_proba(X), expected.predict_proba(X))
