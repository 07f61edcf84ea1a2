"""The values that come beside a table."""

import numpy as np
import pytest

from autobalance import InputError
from autobalance.data.dataset import check_dataset
from tests.support import churn

X, Y = churn()


@pytest.mark.parametrize("name", ["y", "groups", "times", "sample_weight"])
def test_a_series_in_another_order_is_refused_by_name(name):
    given = {"y": Y} | {name: (Y if name == "y" else X["calls"]).sample(frac=1, random_state=0)}
    with pytest.raises(InputError, match=f"^{name} has the index of X in another order"):
        check_dataset(X, **given)


@pytest.mark.parametrize("name", ["y", "groups", "sample_weight"])
def test_a_shuffled_table_beside_an_unshuffled_series_is_refused(name):
    shuffled = X.sample(frac=1, random_state=0)
    given = {"y": Y[shuffled.index]} | {name: Y if name == "y" else X["calls"]}
    with pytest.raises(InputError, match=f"^{name} has the index of X in another order"):
        check_dataset(shuffled, **given)


def test_indexes_of_different_rows_pair_by_position():
    rows = X.sample(frac=0.7, random_state=0).index
    for table, y in (
        (X.loc[rows], Y[rows].reset_index(drop=True)),
        (X.loc[rows].reset_index(drop=True), Y[rows]),
    ):
        assert np.array_equal(check_dataset(table, y).y, Y[rows] == "left")


@pytest.mark.parametrize("labels", [("fraud", "other"), ("theft", "other")])
@pytest.mark.parametrize(
    ("rare_rows", "weights"), [(150, (1, 50)), (200, (1, 50)), (30, (9, 1)), (30, (20, 1))]
)
def test_weights_count_in_which_class_is_rare(labels, rare_rows, weights):
    is_rare = np.arange(300) < rare_rows
    data = check_dataset(X, np.where(is_rare, *labels), sample_weight=np.where(is_rare, *weights))
    assert data.labels[1] == labels[0]
