"""From finished contests to a comparison's scores and summary."""

from collections.abc import Mapping
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from autobalance.comparison.across import across_tables, overall_verdict
from autobalance.comparison.contest import Arena, Contest
from autobalance.data.truth import truth_of
from autobalance.errors import InputError
from autobalance.search.settings import Task
from autobalance.selection.bootstrap import draw
from autobalance.selection.metrics import measure, row_losses
from autobalance.selection.ranking import COLUMNS, Contender, rank_samplers
from autobalance.selection.scoring import Scored, reported_metrics
from autobalance.selection.verdict import verdict
from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary

Results = Mapping[Contest, Mapping[str, np.ndarray]]

_MAX_DRAWS, _MIN_DRAWS, _MAX_DRAWN_CELLS = 400, 30, 20_000_000


def table_standings(
    name: str, arena: Arena, results: Results, task: Task, n_trials: int
) -> list[dict[str, Any]]:
    """One row a sampler, best first, scored on the pooled outer rows."""
    goal, rows = task.goal, np.concatenate([test for _, test in arena.splits])
    truth = truth_of(arena.data, rows, np.ones(len(arena.data.classes)))
    count = int(np.clip(_MAX_DRAWN_CELLS // len(rows), _MIN_DRAWS, _MAX_DRAWS))
    draws = draw(truth, count, task.seed or 0)
    entries, metrics, failed = {}, {}, []
    for sampler in task.space.samplers:
        parts = [results[Contest(name, sampler, fold)] for fold in range(len(arena.splits))]
        if reasons := [str(part["reason"]) for part in parts if "reason" in part]:
            row = {"sampler": sampler, "outcome": "could not run", "reason": reasons[0]}
            failed.append({"table": name, **dict.fromkeys(COLUMNS), **row})
            continue
        risk, decisions = (
            np.hstack([part[key] for part in parts]) for key in ("risk", "decisions")
        )
        scored = Scored(risk, np.empty(0), decisions, row_losses("log_loss", risk, truth))
        facts = {"classifier": mode(str(part["classifier"]) for part in parts)}
        entries[sampler] = Contender([scored], np.zeros(len(draws.inside), dtype=int), facts)
        found = measure(reported_metrics(goal), risk, decisions, truth, truth.weight, goal.costs)
        metrics[sampler] = {metric: float(value) for metric, value in found.items()}
    if not entries:
        raise InputError(f"{name}: no sampler could run: {failed[0]['reason']}")
    ranking = rank_samplers(entries, truth, draws, goal)
    extra = {"trials": n_trials, "reason": ""}
    return [{"table": name, **row, **metrics[row["sampler"]], **extra} for row in ranking] + failed


def summarise(
    about: ComparisonFacts, standings: Mapping[str, list[dict[str, Any]]], task: Task
) -> ComparisonSummary:
    metric = task.goal.metric
    rows = [row for table in standings.values() for row in table]
    scores = pd.DataFrame(rows).pivot(index="table", columns="sampler", values="score")
    found = across_tables(scores[list(task.space.samplers)].astype(float), task.goal.sign)
    best = [
        {key: ranking[0][key] for key in ("table", "sampler", "classifier", "score", "outcome")}
        | {"verdict": verdict(ranking, metric)}
        for ranking in standings.values()
    ]
    return ComparisonSummary(
        **vars(about),
        verdict=overall_verdict(found, len(best), metric) if best[1:] else best[0]["verdict"],
        best=best,
        failures=[row for row in rows if row["reason"]],
        **found,
    )
