"""From one table's finished contests to its scores, its folds and sampler against sampler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from statistics import median_low, mode
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from autobalance.comparison.contest import Arena, Contest, Played, contests_of, winner_of
from autobalance.comparison.ranking import COLUMNS, rank_samplers
from autobalance.comparison.scores import TrialScores, bootstrap_scores
from autobalance.data.truth import Truth, truth_of
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored, reported_metrics
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import LEVEL, draw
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
        pooled = _scored(parts, truth)
        entries[sampler] = bootstrap_scores(sampler, pooled, truth, draws, goal)
        metrics[sampler] = _typical(winners) | _measured(pooled, truth, goal)
    if not entries:
        raise InputError(f"{name}: no sampler could run: {failed[0]['reason']}")
    ranking = rank_samplers(list(entries.values()), goal.sign)
    scores = [{"table": name, **row, **metrics[row["sampler"]], "reason": ""} for row in ranking]
    for row in (*scores, *failed):
        del row["trial"]  # each fold has trials of its own
    return Standings(scores + failed, folds, _duels(scores, entries))


def _truth(arena: Arena, rows: np.ndarray) -> Truth:
    return truth_of(arena.data, rows, np.ones(len(arena.data.classes)))


def _draw_count(truth: Truth, goal: Goal) -> int:
    most = _OWN_METRIC_DRAWS if goal.is_own else _MAX_DRAWS
    return int(np.clip(_MAX_DRAWN_CELLS // len(truth.y), _MIN_DRAWS, most))


def _scored(parts: Sequence[Played], truth: Truth) -> Scored:
    proba, decisions = (np.hstack([part[key] for part in parts]) for key in ("risk", "decisions"))
    as_they_are = np.tile([1.0, 0.0], (len(proba), 1))
    scores = logit(proba.astype(float).clip(1e-12, 1 - 1e-12))
    return Scored(scores, as_they_are, decisions, row_losses("log_loss", proba, truth))


def _measured(scored: Scored, truth: Truth, goal: Goal) -> dict[str, float]:
    names = reported_metrics(goal)
    found = measure(names, expit(scored.scores), scored.decisions, truth, truth.weight, goal.costs)
    return {metric: float(value) for metric, value in found.items()}


def _typical(winners: Rows) -> dict[str, Any]:
    """The folds' commonest classifier, and of each number the median, as one that a fold had."""

    def middle(rows: Rows, name: str) -> Any:
        values = [row[name] for row in rows if row.get(name) is not None] or [None]
        return median_low(values) if all(isinstance(v, Real) for v in values) else mode(values)

    settings = [winner["settings"] for winner in winners]
    found = {name: middle(winners, name) for name in ("classifier", "trials", *TUNED)}
    return found | {"settings": {name: middle(settings, name) for own in settings for name in own}}


def _duels(scores: Rows, entries: Mapping[str, TrialScores]) -> Rows:
    """Each pair's difference on the same draws. The intervals hold together (Bonferroni)."""
    pairs, duels = list(combinations(scores, 2)), []
    for first, second in pairs:
        ours, theirs = (entries[row["sampler"]].metric for row in (first, second))
        reach = stats.norm.isf((1 - LEVEL) / 2 / len(pairs))
        margin = max(reach * (ours.outside - theirs.outside).std(), ours.resolution)
        gap = first["score"] - second["score"]
        names = {"table": first["table"], "first": first["sampler"], "second": second["sampler"]}
        ends = {"low": float(gap - margin), "high": float(gap + margin)}
        duels.append({**names, "difference": gap, **ends})
    return duels
