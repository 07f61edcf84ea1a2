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


def test_a_reset_index_pairs_by_position():
    some, every = (X.sample(frac=share, random_state=0).index for share in (0.7, 1))
    for rows, table, y in (
        (every, X.loc[every], Y[every].reset_index(drop=True)),
        (some, X.loc[some].reset_index(drop=True), Y[some]),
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
