"""From one table's finished contests to its scores, its folds and sampler against sampler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from statistics import median_low, mode
from typing import Any

import numpy as np
from scipy import stats

from autobalance.comparison.contest import Arena, Contest, Played, contests_of, winner_of
from autobalance.comparison.ranking import COLUMNS, Contender, one_row, rank_samplers
from autobalance.data.truth import Truth, truth_of
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored, reported_metrics
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import LEVEL, Draws, draw
from autobalance.metrics.metrics import measure, row_losses
from autobalance.search.settings import Task
from autobalance.spaces.space import TUNED
from autobalance.store.summary import Rows

Results = Mapping[Contest, Played]

_MAX_DRAWS, _MIN_DRAWS, _MAX_DRAWN_CELLS = 400, 30, 20_000_000
# Each draw calls the user's own metric twice for every sampler.
_OWN_METRIC_DRAWS = 60


@dataclass(frozen=True)
class Standings:
    """`scores` has a row a sampler, best first; `folds` one a contest; `duels` one a pair."""

    scores: Rows
    folds: Rows
    duels: Rows


def table_standings(
    name: str, arenas: Sequence[Arena], results: Results, task: Task, n_trials: int
) -> Standings:
    """Samplers are scored on the pooled outer rows. Repeats of a row share its weight."""
    goal, tests = task.goal, [test for arena in arenas for _, test in arena.splits]
    truth, *fold_truths = (_truth(arenas[0], rows) for rows in (np.concatenate(tests), *tests))
    draws = draw(truth, _draw_count(truth, goal), task.seed or 0)
    entries, metrics, folds, failed = {}, {}, [], []
    for sampler in task.space.samplers:
        contests = contests_of(name, sampler, arenas)
        parts = [results[contest] for contest in contests]
        if reasons := [str(part["reason"]) for part in parts if "reason" in part]:
            row = {"sampler": sampler, "outcome": "could not run", "reason": reasons[0]}
            failed.append({"table": name, **dict.fromkeys(COLUMNS), **row})
            continue
        winners = [winner_of(part, n_trials) for part in parts]
        for contest, winner, part, own in zip(contests, winners, parts, fold_truths, strict=True):
            found = _measured(_scored([part], own), own, goal)
            folds.append({**vars(contest), **winner, "score": found[goal.metric], **found})
        pooled, fielded = _scored(parts, truth), np.zeros(len(draws.inside), dtype=int)
        entries[sampler] = Contender([pooled], fielded, _typical(winners))
        metrics[sampler] = _measured(pooled, truth, goal)
    if not entries:
        raise InputError(f"{name}: no sampler could run: {failed[0]['reason']}")
    ranking = rank_samplers(entries, truth, draws, goal)
    scores = [{"table": name, **row, **metrics[row["sampler"]], "reason": ""} for row in ranking]
    for row in (*scores, *failed):
        del row["trial"]  # each fold has trials of its own
    return Standings(scores + failed, folds, _duels(scores, entries, truth, draws, goal))


def _truth(arena: Arena, rows: np.ndarray) -> Truth:
    return truth_of(arena.data, rows, np.ones(len(arena.data.classes)))


def _draw_count(truth: Truth, goal: Goal) -> int:
    most = _OWN_METRIC_DRAWS if goal.is_own else _MAX_DRAWS
    return int(np.clip(_MAX_DRAWN_CELLS // len(truth.y), _MIN_DRAWS, most))


def _scored(parts: Sequence[Played], truth: Truth) -> Scored:
    proba, decisions = (np.hstack([part[key] for part in parts]) for key in ("risk", "decisions"))
    return Scored(proba, np.empty(0), decisions, row_losses("log_loss", proba, truth))


def _measured(scored: Scored, truth: Truth, goal: Goal) -> dict[str, float]:
    names = reported_metrics(goal)
    found = measure(names, scored.scores, scored.decisions, truth, truth.weight, goal.costs)
    return {metric: float(value) for metric, value in found.items()}


def _typical(winners: Rows) -> dict[str, Any]:
    """The folds' commonest classifier, and of each number the median, as one that a fold had."""
    found = {}
    for name in ("classifier", "trials", *TUNED):
        values = [winner[name] for winner in winners if winner[name] is not None] or [None]
        are_numbers = all(isinstance(value, Real) for value in values)
        found[name] = median_low(values) if are_numbers else mode(values)
    return found


def _duels(
    scores: Rows, entries: Mapping[str, Contender], truth: Truth, draws: Draws, goal: Goal
) -> Rows:
    """Each pair's difference on the same draws. The intervals hold together (Bonferroni)."""
    drawn = {name: c.scores[0].metric(truth, draws.outside, goal) for name, c in entries.items()}
    pairs, duels = list(combinations(scores, 2)), []
    for first, second in pairs:
        spread = (drawn[first["sampler"]] - drawn[second["sampler"]]).std()
        margin = max(stats.norm.isf((1 - LEVEL) / 2 / len(pairs)) * spread, one_row(truth, goal))
        gap = first["score"] - second["score"]
        names = {"table": first["table"], "first": first["sampler"], "second": second["sampler"]}
        ends = {"low": float(gap - margin), "high": float(gap + margin)}
        duels.append({**names, "difference": gap, **ends})
    return duels
