import numpy as np
import pandas as pd
import pytest

from autobalance.data.dataset import check_dataset
from autobalance.encoding.left_out import LeftOutRates
from autobalance.encoding.table import Blocks


@pytest.mark.parametrize("role", ["nothing", "groups", "sample_weight"])
def test_a_row_gets_the_rate_that_an_encoder_without_it_would_give(role):
    rng = np.random.default_rng(0)
    shop = rng.integers(200, size=2000)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": rng.normal(size=len(shop))})
    y = rng.random(len(shop)) < rng.beta(1, 4, 200)[shop]
    roles = {"groups": rng.integers(700, size=2000) // 2, "sample_weight": rng.uniform(1, 2, 2000)}
    data = check_dataset(X, y, **{name: given for name, given in roles.items() if name == role})
    training = data.training()
    matrix = Blocks(training, data.schema).encoded(())[1]
    rate = matrix.columns.index("rate__shop")
    as_new = LeftOutRates(training).put_into(matrix)

    unit = roles["groups"] if role == "groups" else np.arange(len(y))
    for row in range(12):
        others = data.take(np.flatnonzero(unit != unit[row]))
        encoding = Blocks(others.training(), data.schema).encoded(())[0]
        expected = encoding.encode(data.frame.iloc[[row]])[0, rate]
        assert as_new[row, rate] == pytest.approx(
            expected, abs=0.02
        )  # the base rate moves a little
    assert np.abs(as_new[:12, rate] - matrix[:12, rate]).max() > 0.1
