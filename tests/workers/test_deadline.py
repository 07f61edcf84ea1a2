import subprocess
import sys

from tests.support import ENVIRONMENT

SCRIPT = """
import numpy as np
from lightgbm import LGBMClassifier
from autobalance.workers.deadline import Overdue, run_within

rng = np.random.default_rng(0)
X = rng.random((200, 5))

def for_ever():
    while True:
        LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(X, X[:, 0] > 0.5).predict(X)

for seconds in rng.uniform(0.002, 0.012, 150):
    try:
        run_within(seconds, for_ever)
    except Overdue:
        pass
"""


def test_lightgbm_can_be_stopped_at_any_moment_without_a_crash():
    assert (
        subprocess.run([sys.executable, "-c", SCRIPT], env=ENVIRONMENT, timeout=300).returncode == 0
    )
