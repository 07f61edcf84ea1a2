"""Jobs for the tests of workers, in a module that a worker imports quickly."""

import os
import time
from contextlib import closing

from autobalance.workers.pool import Workers


def nap(_, seconds):
    time.sleep(seconds)
    return os.getpid()


def finish(pool, job, seconds=None):
    pool.submit("ticket", job, seconds)
    while not (found := pool.collect()):
        pass
    return found[0][1]


def grow(kept, megabytes):
    kept.append(b"x" * megabytes * 10**6)
    time.sleep(1.1 if megabytes else 0)  # loky looks at a worker's memory once a second
    return os.getpid()


def use_workers(_):
    with closing(Workers(n_jobs=2).open(nap, None)) as pool:
        return finish(pool, 0) != os.getpid()
