import subprocess
import sys
import threading

import pytest

from autobalance.workers.deadline import Overdue, _interrupt_if_in
from tests.support import ENVIRONMENT

SCRIPT = """
import sys
import numpy as np
from lightgbm import LGBMClassifier
from autobalance.workers.deadline import Overdue, run_within

sys.setswitchinterval(1e-5)  # the fit moves on while it is watched, as on a busy machine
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


def test_a_thread_is_interrupted_only_in_the_frame_that_was_found_safe():
    finished_frame = (lambda: sys._getframe())()
    started, running, outcome = threading.Event(), threading.Lock(), []

    def work():
        with pytest.raises(Overdue):
            started.set()
            running.acquire()
        outcome.append("stopped")

    with running:
        (worker := threading.Thread(target=work)).start()
        started.wait()
        assert not _interrupt_if_in(worker.ident, finished_frame)
        while (frame := sys._current_frames()[worker.ident]).f_code is not work.__code__:
            pass
        assert _interrupt_if_in(worker.ident, frame)
    worker.join()
    assert outcome == ["stopped"]
