import numpy as np
import pytest
from sklearn.model_selection import KFold, ShuffleSplit

from autobalance import InputError
from autobalance.data.dataset import check_dataset
from autobalance.data.folds import make_folds
from autobalance.data.splits import make_splits
from autobalance.data.subsamples import plan_subsamples

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(600, 2)), RNG.random(600) < 0.3
GROUPS, TIMES = RNG.integers(80, size=600), RNG.integers(40, size=600)


def splits_of(y=Y, cv=None, **order):
    return make_splits(check_dataset(X, y, **order), np.arange(600), cv, 0)[0]


@pytest.mark.parametrize(("grouped", "timed"), [(True, False), (False, True), (True, True)])
def test_groups_and_time_govern_every_split(grouped, timed):
    splits = splits_of(groups=GROUPS if grouped else None, times=TIMES if timed else None)
    assert len(splits) == 5
    for train, valid in splits:
        assert not set(train) & set(valid)
        assert bool(set(GROUPS[train]) & set(GROUPS[valid])) != grouped
        assert (TIMES[train].max() < TIMES[valid].min()) == timed


def test_few_positives_get_repeated_folds():
    assert len(splits_of(np.arange(600) < 6)) == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": GROUPS == 3, "groups": GROUPS}, "occurs in 1 group"),
        ({"y": TIMES > 35, "times": TIMES}, "fold 1 of 1 has no validation row of class False"),
        ({"cv": KFold(3), "groups": GROUPS}, "group on both sides"),
        ({"cv": KFold(3), "times": TIMES}, "from its future"),
        ({"cv": [(np.arange(400), np.arange(300, 600))]}, "validates on rows that it trains on"),
        ({"cv": [(np.arange(400), np.arange(400, 700))]}, "table of 600 rows does not have"),
        ({"cv": [(np.arange(400.0), np.arange(400, 600))]}, "two arrays of row positions"),
        ({"y": np.arange(600) < 4, "cv": 5}, "rarest class's 4 rows"),
        ({"groups": GROUPS[1:]}, "one value for each of 600 rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_bad_folds_are_found_before_the_search(arguments, message):
    with pytest.raises(InputError, match=message):
        splits_of(**arguments)


def test_validation_rows_do_not_touch_the_encoding():
    cv = ShuffleSplit(1, random_state=0)
    changed = X.copy()
    changed[next(cv.split(X))[1]] *= 1000
    datasets = [check_dataset(table, Y) for table in (X, changed)]
    first, second = (make_folds(d, plan_subsamples(d, 0), cv, 0).folds[0] for d in datasets)
    assert np.array_equal(first.X, second.X)
    assert not np.array_equal(first.X_valid, second.X_valid)


def test_subsamples_keep_the_rare_rows_and_cover_the_table():
    y = np.arange(300_000) < 3000
    data = check_dataset(RNG.normal(size=(len(y), 1)), y)
    subsamples = plan_subsamples(data, 0)
    parts = [subsamples.rows(index) for index in range(len(subsamples))]
    assert all(y[part].sum() == 3000 and len(part) <= 100_000 for part in parts)
    assert len(np.unique(np.concatenate(parts))) == len(y)
    observed = make_folds(data, subsamples, None, 0).observed
    assert np.average(observed.y, weights=observed.weight) == pytest.approx(0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_few_scattered_positives_can_be_split_in_time(seed):
    y = np.random.default_rng(seed).permutation(600) < 8
    assert all(y[train].any() and y[valid].any() for train, valid in splits_of(y, times=range(600)))


@pytest.mark.parametrize(("y", "groups"), [(Y, None), (Y, GROUPS), (np.arange(600) < 20, None)])
def test_each_fold_knows_its_rows_in_the_truth(y, groups):
    data = check_dataset(X, y, groups=groups)
    made = make_folds(data, plan_subsamples(data, 0), None, 0)
    slots = np.concatenate([fold.slots for fold in made.folds])
    assert sorted(slots) == list(range(len(made.observed.y)))
    for fold in made.folds:
        rows = made.observed.rows[fold.slots]
        assert np.corrcoef(fold.X_valid[:, 0], X[rows, 0])[0, 1] > 0.99
