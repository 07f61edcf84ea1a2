import pickle

import numpy as np
from sklearn.datasets import make_circles
from sklearn.metrics import roc_auc_score

from autobalance.encoding.features import Features
from autobalance.spaces.fourier import FourierClassifier


def test_it_finds_a_ring_at_any_scale_and_does_not_grow_with_the_rows():
    X, y = make_circles(1200, noise=0.1, factor=0.5, random_state=0)
    sizes = []
    for rows, scale in ((300, 1), (900, 1000)):
        model = FourierClassifier(random_state=0).fit(scale * X[:rows], y[:rows])
        assert roc_auc_score(y[900:], model.predict_proba(scale * X[900:])[:, 1]) > 0.98
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] == sizes[1]


def test_no_quantile_knot_is_one_rows_value():
    X = np.random.default_rng(0).normal(size=(30, 3))
    knots = np.concatenate([curve[0] for curve in Features("quantile").fit(X).curves_])
    assert np.abs(knots[:, None] - X.ravel()).min() > 1e-7
