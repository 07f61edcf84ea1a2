"""The checks of a training table and its labels."""

import numpy as np
import pytest

from autobalance import InputError
from autobalance.data.dataset import check_dataset
from tests.support import churn

X, Y = churn()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 300, "one class, 'a'"),
        (np.arange(300) < 1, r"found 1.*False: 299, True: 1"),
        (np.arange(300), "300 classes and the limit is 100"),
        (np.linspace(0, 1, 300), "continuous"),
        (Y.where(np.arange(300) > 1), r"missing \(NaN\) in 2 row"),
        (["a", "b", np.nan] * 100, r"missing \(NaN\) in 100 row"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(InputError, match=message):
        check_dataset(X, y)
