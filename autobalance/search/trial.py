"""What is known about a finished trial, and the leaderboard made of these records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from autobalance.decision.scoring import REPORTED, Scored
from autobalance.search.surface import Surface
from autobalance.spaces.space import Candidate

COMPLETE, PRUNED, SKIPPED, FAIL = "COMPLETE", "PRUNED", "SKIPPED", "FAIL"
RUNNING = "RUNNING"
PORTFOLIO, COMPARISON, OPTIMIZER = "portfolio", "comparison", "optimizer"


@dataclass(frozen=True)
class Outcome:
    """`culprits` names the entries that may have caused a skip or a failure.

    `class_counts` holds each fold's class sizes before and after sampling, and `early_losses`
    the log loss after each of the first folds.
    """

    state: str
    reason: str = ""
    culprits: Sequence[str] = ()
    metrics: dict[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    class_counts: Sequence[dict[str, list[int]]] = ()
    early_losses: Sequence[float] = ()
    encoding_seconds: float = 0.0
    scored: Scored | None = None


@dataclass(frozen=True)
class Trial:
    """`origin` is "portfolio", "comparison" or "optimizer"."""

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


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials by falling objective; the earlier of two equal ones comes first."""
    complete = [trial for trial in trials if trial.outcome.state == COMPLETE]
    return sorted(complete, key=lambda trial: -trial.objective)


def smoothed(trials: Sequence[Trial]) -> dict[int, float]:
    """Each completed trial's objective in the light of the trials that differ only in the sampler.

    A trial that misses a floor keeps its own, which is below that of any that meets it.
    """
    values = {trial.number: trial.objective for trial in best_first(trials)}
    peers: dict[Any, list[Trial]] = {}
    for trial in trials:
        if trial.number in values and not trial.outcome.metrics.get("floor_shortfall"):
            peers.setdefault(trial.candidate.host, []).append(trial)
    for group in filter(lambda group: len(group) > 1, peers.values()):
        choices = [trial.candidate.sampler for trial in group]
        fitted = Surface(choices).weights(choices) @ [trial.objective for trial in group]
        numbers = [trial.number for trial in group]
        values |= zip(numbers, np.maximum(fitted, -1).round(9).tolist(), strict=True)
    return values


def standings(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials by falling smoothed objective. The first is the search's best."""
    values = smoothed(trials)
    return sorted(best_first(trials), key=lambda trial: -values[trial.number])


def leaderboard(trials: Sequence[Trial]) -> pd.DataFrame:
    rest = [trial for trial in trials if trial.outcome.state != COMPLETE]
    frame = pd.DataFrame([_row(trial) for trial in standings(trials) + rest])
    frame["smoothed"] = frame["number"].map(smoothed(trials))
    first = ["number", "state", "sampler", "classifier", "objective", *REPORTED]
    first += ["k", "N", "r", "alpha_enh", "smoothed"]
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
