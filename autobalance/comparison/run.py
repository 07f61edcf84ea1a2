"""A sampler comparison from start to end: contests, their record, and the outputs."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autobalance.comparison.contest import Arena, Contest, make_arena, run_contest
from autobalance.comparison.standings import Results, summarise, table_standings
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.data.portions import plan_portions
from autobalance.errors import InputError
from autobalance.host import without_autolog
from autobalance.outputs.outbox import Outbox
from autobalance.outputs.progress import progress_bar
from autobalance.search.settings import Settings, Task
from autobalance.store import folder as files
from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.store.journal import check_same, new_id
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import FORMAT
from autobalance.version import __version__
from autobalance.workers.contract import Lost

_RECORD, _SCORES = "contests", "scores.csv"
_OUTPUTS = files.SUMMARY, files.REPORT, _SCORES, "best.csv", "ranks.csv", "pairs.csv"
_HANG_SECONDS_A_TRIAL = 600


@without_autolog
def run_comparison(
    tables: Mapping[str, Dataset], settings: Settings, on_warning: Callable[[str], None]
) -> tuple[ComparisonSummary, pd.DataFrame]:
    """The summary, and the scores with one row a table and sampler."""
    task, destination = settings.task, settings.destination
    folder, seed, n_trials = destination.output_dir, task.seed or 0, settings.limits.n_trials or 1
    if len(task.space.samplers) < 2:
        raise InputError("a comparison needs a space with at least two samplers")
    arenas, cautions = _arenas(tables, task.cv, seed)
    for caution in cautions:
        on_warning(caution)
    keys = {name: arena.fingerprint() for name, arena in arenas.items()}
    with ExitStack() as stack:
        stack.enter_context(files.locked(folder, _RECORD, _OUTPUTS))
        about = _identify(task, n_trials, folder, cautions)
        runs = None
        if destination.is_tracked:
            from autobalance.tracking.client import connect
            from autobalance.tracking.comparison_runs import ComparisonRuns

            place = connect(folder, destination.tracking_uri, destination.experiment)
            runs = ComparisonRuns(stack.enter_context(place), about)
        results = _contests(arenas, keys, settings)
        standings = {
            n: table_standings(n, arena, results, task, n_trials) for n, arena in arenas.items()
        }
        summary = summarise(about, standings, task)
        rows = [row for table in standings.values() for row in table]
        if runs is not None:
            outbox = Outbox("MLflow's record")
            outbox.post(partial(runs.finish, summary, rows, keys, _write(summary, rows, folder)))
            for caution in outbox.close():
                on_warning(caution)
    return summary, pd.DataFrame(rows)


def _arenas(
    tables: Mapping[str, Dataset], cv: int, seed: int
) -> tuple[dict[str, Arena], list[str]]:
    arenas, cautions = {}, []
    for name, data in tables.items():
        try:
            arenas[name] = make_arena(data, cv, seed)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        sample = data.take(plan_portions(data, seed).rows(0))
        cautions += [f"{name}: {text}" for text in audit(sample)]
    return arenas, cautions


def _identify(
    task: Task, n_trials: int, folder: Path | None, cautions: list[str]
) -> ComparisonFacts:
    """Tables are not among the terms: their contests are stored by content, so more can join."""
    seed = task.seed or 0
    terms = {"n_trials": n_trials, "cv": task.cv, "seed": seed}
    terms |= {**asdict(task.goal), "space": task.space.source}
    identity = {"format": FORMAT, "id": new_id(), **terms}
    if folder is not None:
        path = folder / _RECORD / "identity.json"
        if path.exists():
            identity = files.read_json(path)
            check_same(identity, terms, folder)
        else:
            path.parent.mkdir(exist_ok=True)
            files.write_json(path, identity)
    names = task.space.name, task.goal.metric, __version__
    return ComparisonFacts(identity["id"], n_trials, task.cv, seed, *names, cautions)


def _contests(arenas: dict[str, Arena], keys: dict[str, str], settings: Settings) -> Results:
    folder, limits = settings.destination.output_dir, settings.limits
    paths = {
        Contest(name, sampler, fold): folder
        and folder / _RECORD / f"{keys[name]}-{sampler}-{fold}.npz"
        for name, arena in arenas.items()
        for sampler in settings.task.space.samplers
        for fold in range(len(arena.splits))
    }
    results = {
        contest: files.read_arrays(path)
        for contest, path in paths.items()
        if path and path.exists()
    }
    waiting = [contest for contest in reversed(paths) if contest not in results]
    if not waiting:
        return results
    pool = settings.workers.open(run_contest, (arenas, settings.task, limits))
    with closing(pool), progress_bar(settings.destination.verbose) as show:
        while len(results) < len(paths):
            while waiting and pool.has_room():
                contest = waiting.pop()
                pool.submit(contest, contest, _HANG_SECONDS_A_TRIAL * (limits.n_trials or 1))
            for contest, result in pool.collect():
                if isinstance(result, Lost):  # not stored, so that resuming tries it again
                    result = {"reason": np.array(result.reason)}
                elif path := paths[contest]:
                    files.write_arrays(path, result)
                results[contest] = result
                show(len(results) / len(paths), f"{contest.table}: {contest.sampler}")
    return results


def _write(summary: ComparisonSummary, rows: list[dict[str, Any]], folder: Path | None) -> str:
    from autobalance.report.comparison_report import comparison_report

    report = comparison_report(summary)
    if folder is not None:
        files.write_text(folder / _SCORES, csv_text(pd.DataFrame(rows)))
        for name in ("best", "ranks", "pairs"):
            files.write_text(folder / f"{name}.csv", csv_text(pd.DataFrame(getattr(summary, name))))
        files.write_json(folder / files.SUMMARY, asdict(summary))
        files.write_text(folder / files.REPORT, report)
    return report
