"""What is known about a trial, and the leaderboard made of these records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import pandas as pd

from autobalance.decision.scoring import REPORTED, Scored
from autobalance.spaces.space import TUNED, Candidate

COMPLETE, PRUNED, SKIPPED, FAIL = "COMPLETE", "PRUNED", "SKIPPED", "FAIL"
RUNNING = "RUNNING"
CUT_SHORT = "the search ended before it did"
PORTFOLIO, COMPARISON, OPTIMIZER, REPEAT = "portfolio", "comparison", "optimizer", "repeat"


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
    """One run of a candidate. `repeat` counts its earlier runs, and is added to the seed."""

    number: int
    candidate: Candidate
    origin: str
    outcome: Outcome
    repeat: int = 0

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


def had_their_chance(trials: Sequence[Trial]) -> list[Trial]:
    """Without the trials that a search's end cut short, which a resumed search may run again."""
    return [trial for trial in trials if trial.outcome.reason != CUT_SHORT]


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials by falling objective; the earlier of two equal ones comes first."""
    complete = [trial for trial in trials if trial.outcome.state == COMPLETE]
    return sorted(complete, key=lambda trial: -trial.objective)


def runs_by_candidate(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Each candidate's completed first run and repeats, by falling mean objective."""
    runs: dict[Any, list[Trial]] = {}
    for trial in sorted(best_first(trials), key=lambda trial: trial.number):
        runs.setdefault(trial.candidate.identity, []).append(trial)
    return sorted(runs.values(), key=lambda own: -fmean(trial.objective for trial in own))


def leaders(trials: Sequence[Trial], count: int) -> list[list[Trial]]:
    """The runs of `count` good and varied candidates.

    Half are the best outright. For the other half the classifiers take turns, so that the
    optimizer's many near-copies of one candidate do not crowd out the rest.
    """
    ranked = runs_by_candidate(trials)
    seen: Counter[str] = Counter()
    turns = {}
    for first, *_ in ranked:
        turns[first.number] = seen[first.candidate.classifier.name]
        seen[first.candidate.classifier.name] += 1
    best, rest = ranked[: count // 2], ranked[count // 2 :]
    return (best + sorted(rest, key=lambda runs: turns[runs[0].number]))[:count]


def leaderboard(trials: Sequence[Trial]) -> pd.DataFrame:
    rest = [trial for trial in trials if trial.outcome.state != COMPLETE]
    frame = pd.DataFrame([_row(trial) for trial in best_first(trials) + rest])
    means = {
        trial.number: fmean(run.objective for run in runs)
        for runs in runs_by_candidate(trials)
        for trial in runs
    }
    frame["smoothed"] = frame["number"].map(means)
    first = ["number", "state", "sampler", "classifier", "objective", *REPORTED, *TUNED, "smoothed"]
    last = ["origin", "reason", "notes"]
    return frame.reindex(columns=[*first, *sorted(set(frame.columns) - {*first, *last}), *last])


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
