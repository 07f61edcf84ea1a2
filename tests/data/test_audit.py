import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler

from autobalance.data.audit import audit
from autobalance.data.dataset import check_dataset
from tests.support import churn

X, Y = churn()
NUMBERS = np.random.default_rng(0).normal(size=(300, 5))


def warnings_for(X, y):
    return " ".join(audit(check_dataset(X, y)))


def test_a_clean_table_gets_no_warning():
    assert warnings_for(X, Y) == warnings_for(NUMBERS, Y) == ""


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ((X.assign(row=range(300)), Y), "'row' looks like an identifier"),
        ((X.assign(refund=(Y == "left") * X["calls"].add(1)), Y), "'refund' gives the target away"),
        ((X.assign(why=np.where(Y == "left", "m", X["plan"])), Y), "'why' gives the target away"),
        (SMOTE(random_state=0).fit_resample(NUMBERS, Y), "lie on a line"),
        (RandomOverSampler(random_state=0).fit_resample(NUMBERS, Y), "are copies"),
        ((pd.concat([X, X]), pd.concat([Y, Y])), "Duplicates are kept in one fold"),
    ],
)
def test_warnings(table, message):
    assert message in warnings_for(*table)
