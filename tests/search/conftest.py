from types import SimpleNamespace

import numpy as np
import pytest

from autobalance.search.trial import COMPLETE, Outcome, Trial
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate, Choice

BALANCE = 500


class Clock:
    """Time that passes only when a test says so."""

    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def space():
    return load_space("fast")


@pytest.fixture
def trials():
    return []


@pytest.fixture
def finish(space, trials, clock):
    """Add a trial that took `seconds` to `trials`, without fitting anything."""

    def finish(
        values, objective=0.5, seconds=1.0, origin="portfolio", feature_groups=(), **outcome
    ):
        def choice(entry):
            own = {key.partition(".")[2]: v for key, v in values.items() if entry.name + "." in key}
            return Choice(entry, own, BALANCE)

        sampler = choice(space.samplers[values.get("sampler", "none")])
        classifier = choice(space.classifiers[values.get("classifier", "logistic")])
        outcome = {"state": COMPLETE, "scored": SimpleNamespace(scores=np.zeros(100))} | outcome
        found = Outcome(metrics={"objective": objective, "fit_seconds": seconds}, **outcome)
        candidate = Candidate(sampler, classifier, dict(feature_groups))
        trials.append(Trial(len(trials), candidate, origin, found))
        clock.now += seconds
        return trials[-1]

    return finish
