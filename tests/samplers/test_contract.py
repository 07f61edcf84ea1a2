"""What holds for every sampler."""

import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from autobalance import samplers
from autobalance.samplers import BDASMOTE, SMOTE, SMOTEIPF, AdaNSMOTE

CHECKS = [
    pytest.param(estimator, check, id=f"{name}-{check.func.__name__}")
    for name in samplers.__all__
    for estimator, check in estimator_checks_generator(getattr(samplers, name)(random_state=0))
]


@pytest.mark.filterwarnings("ignore:.*adds no rows")  # two checks use balanced classes
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def adding_class(sampler_class):
    """Every sampler, with SMOTE-IPF's filter off: it has tests of its own."""
    if sampler_class is not SMOTEIPF:
        return sampler_class
    return type("Unfiltered", (SMOTEIPF,), {"_filter": SMOTE._filter})


@pytest.mark.parametrize("r", [1, 2, 3.5, np.inf])
@pytest.mark.parametrize("wanted", [{1: 31}, {1: 47, 2: 333}])
def test_counts_are_exact_and_originals_come_first(adding_class, overlapping, wanted, r):
    X, y = overlapping
    y[np.flatnonzero(y == 0)[:20]] = 2
    sampler = adding_class(sampling_strategy=wanted, r=r, random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    assert Counter(y_new) == {**Counter(y), **wanted}
    assert_array_equal(X_new[: len(X)], X)
    assert_array_equal(y_new[: len(X)], y)
    assert np.isfinite(X_new).all()
    assert set(sampler.k_) == set(wanted)


def test_percentage_overrides_the_strategy(adding_class, overlapping):
    sampler = adding_class(N=200, sampling_strategy={1: 31}, random_state=0)
    assert Counter(sampler.fit_resample(*overlapping)[1]) == {0: 120, 1: 90}


def test_fitting_changes_neither_data_nor_arguments(sampler_class, overlapping):
    X, y = overlapping
    X.flags.writeable = y.flags.writeable = False
    sampler = sampler_class(k=40, N=50, random_state=0)
    if sampler_class is SMOTEIPF:
        sampler.set_params(voting="consensus")
    before = sampler.get_params()
    first, second = (sampler.fit_resample(X, y)[0] for _ in range(2))
    assert sampler.get_params() == before
    assert_array_equal(first, second)
    assert not np.array_equal(first, sampler.set_params(random_state=1).fit_resample(X, y)[0])


def test_integers_are_not_truncated(sampler_class, overlapping):
    X, y = overlapping
    X = (X * 5).astype(int)
    sampler = sampler_class(random_state=0)
    expected = sampler.fit_resample(X.astype(float), y)[0]
    assert (expected % 1 != 0).any()
    assert_array_equal(sampler.fit_resample(X, y)[0], expected)
    assert_array_equal(sampler.fit_resample(pd.DataFrame(X), y)[0], expected)


def test_scaled_flags_and_one_hot_groups_stay_valid(sampler_class, overlapping):
    X, y = overlapping
    rng = np.random.default_rng(1)
    flag = rng.choice([-0.3, 1.7], len(X))
    X = np.column_stack([X, flag, np.eye(3)[rng.integers(3, size=len(X))]]).astype(np.float32)
    X_new, _ = sampler_class(random_state=0).fit_resample(X, y)
    assert X_new.dtype == np.float32
    assert set(map(tuple, X_new[:, 4:])) <= set(map(tuple, X[:, 4:]))


def test_frames_keep_their_types_and_levels(sampler_class, overlapping):
    X, y = overlapping
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "city": np.where(y, rng.choice(["a", "b"], 150), rng.choice(["b", "c"], 150)),
            "size": X[:, 0].astype(np.float32),
            "grade": pd.Categorical(rng.choice([10, 20, 40, None], 150)),
            "member": rng.random(150) < 0.5,
            "flag": rng.integers(2, size=150),
            "id": [f"row {i}" for i in range(150)],
            "weight": pd.array(X[:, 1], dtype="Float64"),
        },
        index=np.arange(150)[::-1],
    )
    labels = pd.Series(np.where(y, "fraud", "fine"), index=frame.index, name="kind")
    untouched = frame.copy()
    result, kinds = sampler_class(random_state=0).fit_resample(frame, labels)
    pd.testing.assert_frame_equal(frame, untouched)
    pd.testing.assert_series_equal(result.dtypes, frame.dtypes)
    assert result.index.equals(kinds.index)
    fraud = result[kinds == "fraud"]
    assert fraud["size"].nunique() > 30
    for column in ["city", "grade", "member", "flag", "id"]:
        assert fraud[column].isin(frame.loc[labels == "fraud", column]).all()


def test_a_table_of_categories_alone_gives_real_combinations(adding_class, overlapping):
    X, y = overlapping
    frame = pd.DataFrame(np.where(X > 0.5, "high", "low"))
    result, labels = adding_class(random_state=0).fit_resample(frame, y)
    assert labels.sum() == 120
    assert set(map(tuple, result[labels == 1].values)) <= set(map(tuple, frame[y == 1].values))


def test_categories_count_in_distances():
    frame = pd.DataFrame({"x": [0.0, 0.1, 0.2, 0.3, 5, 6, 7, 8, 9], "c": list("ababccccc")})
    y = np.repeat([1, 0], [4, 5])
    new = SMOTE(k=1, N=5000, random_state=0).fit_resample(frame, y)[0][9:]
    assert 0.15 < new.loc[new["c"] == "a", "x"].max() <= 0.2


def test_a_single_row_is_oversampled_or_refused_with_counts(sampler_class, overlapping):
    X, y = overlapping[0], np.arange(150) == 0
    if sampler_class in (BDASMOTE, AdaNSMOTE):
        assert sampler_class().fit_resample(X, y)[1].sum() == 149
    else:
        with pytest.raises(ValueError, match=r"class True: found [01] .*needs at least 2"):
            sampler_class().fit_resample(X, y)


def test_memory_is_far_below_minority_times_majority(sampler_class):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [20_000, 1_000])
    X = rng.normal(size=(len(y), 3)) + 2 * y[:, None]
    tracemalloc.start()
    try:
        sampler_class(N=100, random_state=0).fit_resample(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1_000 * 8 / 4


@pytest.mark.parametrize("arguments", [{"k": 0}, {"r": 0.5}, {"N": 0}, {"alpha_enh": 0}])
def test_bad_arguments_are_named(overlapping, arguments):
    with pytest.raises(ValueError, match=f"'{next(iter(arguments))}' parameter"):
        BDASMOTE(**arguments).fit_resample(*overlapping)


def test_missing_numbers_are_refused(overlapping):
    X, y = overlapping
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        SMOTE().fit_resample(X, y)
    with pytest.raises(ValueError, match=r"\['b'\].*Impute"):
        SMOTE().fit_resample(pd.DataFrame(X, columns=list("abcd")), y)


def test_a_request_for_no_rows_warns(overlapping):
    with pytest.warns(UserWarning, match="adds no rows: N=1 "):
        SMOTE(N=1).fit_resample(*overlapping)


def test_grid_search_tunes_a_sampler_in_a_pipeline(overlapping):
    pipeline = make_pipeline(BDASMOTE(random_state=0), LogisticRegression())
    grid = {"bdasmote__N": [10, 600], "bdasmote__alpha_enh": [0.3, 0.9]}
    search = GridSearchCV(pipeline, grid, scoring="recall", cv=3, error_score="raise")
    assert search.fit(*overlapping).best_params_["bdasmote__N"] == 600
