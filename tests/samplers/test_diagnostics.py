import numpy as np
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import RandomOverSampler
from scipy.stats import ks_2samp

from autobalance import diagnose
from autobalance.samplers import BDASMOTE, SMOTE

Y = np.repeat([0, 1], [200, 30])
X = np.random.default_rng(0).normal(size=(230, 3)) + Y[:, None]


def test_a_case_worked_by_hand():
    real, y = [[0], [2], [10], [11], [12]], [1, 1, 0, 0, 0]
    found = diagnose(real, y, [*real, [2], [9]], [*y, 1, 1], X_valid=[[7], [0]], y_valid=[1, 1])
    assert found == {
        "rows_added": 2,
        "rows_removed": 0,
        "class_ratio": 0.75,
        "impossible_rate": 0,
        "noise_rate": 0.5,
        "noise_rate_held_out": 0,
        "duplicate_rate": 0.5,
        "novelty": 3.5 / 2,
        "coverage": 0.5,
        "shift": 0.5,
    }


def test_copies_are_recognised_in_any_order():
    new_X, new_y = RandomOverSampler(random_state=0).fit_resample(X, Y)
    found = diagnose(X, Y, new_X[::-1], new_y[::-1])
    assert (found["rows_added"], found["duplicate_rate"], found["novelty"]) == (170, 1, 0)


def test_cleaning_samplers_show_both_added_and_removed_rows():
    new_X, new_y = SMOTEENN(random_state=0).fit_resample(X, Y)
    kept = len({*map(tuple, X)} & {*map(tuple, new_X)})
    found = diagnose(X, Y, new_X, new_y)
    assert (found["rows_added"], found["rows_removed"]) == (len(new_y) - kept, 230 - kept)


def test_bda_smote_makes_no_noise_where_smote_does():
    safe, plain = (s(random_state=0).fit_resample(X, Y) for s in (BDASMOTE, SMOTE))
    assert diagnose(X, Y, *safe)["noise_rate"] == 0 < diagnose(X, Y, *plain)["noise_rate"]
    expected = ks_2samp(X[200:], plain[0][230:]).statistic.mean()
    assert diagnose(X, Y, *plain)["shift"] == pytest.approx(expected)
