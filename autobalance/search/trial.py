"""What is known about a trial, and the leaderboard made of these records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from autobalance.decision.scoring import REPORTED, Scored
from autobalance.spaces.space import TUNED, Candidate

COMPLETE, PRUNED, SKIPPED, FAIL = "COMPLETE", "PRUNED", "SKIPPED", "FAIL"
RUNNING = "RUNNING"
# Reasons for not completing that the search itself acts on.
CUT_SHORT = "the search ended before it did"
NOTHING_NEW = "every candidate that could be drawn had been tried"
TOO_SLOW = "too slow for the time that it could have"
# A trial's origin: a start, the optimizer, or the ranking of the samplers.
PORTFOLIO, OPTIMIZER, COMPARISON = "portfolio", "optimizer", "comparison"


@dataclass(frozen=True)
class Outcome:
    """How a trial ended. `class_counts` has each fold's class sizes before and after sampling."""

    state: str
    reason: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    class_counts: Sequence[dict[str, list[int]]] = ()
    encoding_seconds: float = 0.0
    scored: Scored | None = None


@dataclass(frozen=True)
class Trial:
    """A candidate, who proposed it, and how it did on the folds."""

    number: int
    candidate: Candidate
    origin: str
    outcome: Outcome

    @property
    def scored(self) -> Scored:
        assert self.outcome.scored is not None
        return self.outcome.scored

    @property
    def objective(self) -> float:
        return self.outcome.metrics["objective"]

    @property
    def seconds(self) -> float:
        return self.outcome.metrics.get("fit_seconds", 0.0)


def not_cut_short(trials: Sequence[Trial]) -> list[Trial]:
    """The trials but those that a search's end stopped, which a resumed search may run again."""
    return [trial for trial in trials if trial.outcome.reason != CUT_SHORT]


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials by falling objective; the earlier of two equal ones comes first."""
    complete = [trial for trial in trials if trial.outcome.state == COMPLETE]
    return sorted(complete, key=lambda trial: -trial.objective)


def leaders(ranked: Sequence[Trial], count: int) -> list[Trial]:
    """Pick `count` good and varied trials from those `ranked` best first.

    Half are the best outright. For the other half the classifiers take turns, so that the
    optimizer's many near-copies of one candidate do not crowd out the rest.
    """
    seen: Counter[str] = Counter()
    place_in_its_classifier = {}
    for trial in ranked:
        place_in_its_classifier[trial.number] = seen[trial.candidate.classifier.name]
        seen[trial.candidate.classifier.name] += 1
    best = ranked[: count // 2]
    rest = sorted(ranked[count // 2 :], key=lambda trial: place_in_its_classifier[trial.number])
    return [*best, *rest][:count]


def leaderboard(trials: Sequence[Trial]) -> pd.DataFrame:
    """One row a trial: the completed ones best first, and then the others."""
    rest = [trial for trial in trials if trial.outcome.state != COMPLETE]
    frame = pd.DataFrame([_row(trial) for trial in best_first(trials) + rest])
    frame["smoothed"] = frame.get("objective")
    first = ["number", "state", "sampler", "classifier", "objective", *REPORTED, *TUNED, "smoothed"]
    last = ["origin", "reason", "notes"]
    middle = sorted(set(frame.columns) - {*first, *last})
    return frame.reindex(columns=[*first, *middle, *last])


def _row(trial: Trial) -> dict[str, Any]:
    outcome = trial.outcome
    return {
        **trial.candidate.params,
        **outcome.metrics,
        "number": trial.number,
        "state": outcome.state,
        "origin": trial.origin,
        "reason": outcome.reason,
        "notes": "; ".join(outcome.notes),
    }
