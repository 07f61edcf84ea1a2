"""A sampler comparison from start to end: contests, their record, and the outputs."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autobalance.comparison.across import summarise
from autobalance.comparison.contest import Arenas, contests_of, make_arena, run_contest
from autobalance.comparison.standings import Results, table_standings
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.data.portions import plan_portions
from autobalance.decision.goal import Goal, check_goal
from autobalance.errors import InputError
from autobalance.process_state import without_autolog
from autobalance.search.progress import progress_bar
from autobalance.search.resume import resumed_space
from autobalance.search.settings import Settings, Task
from autobalance.spaces.for_table import for_table
from autobalance.store import folder as files
from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.store.journal import check_same, new_id
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import FORMAT
from autobalance.store.writing import write_arrays, write_json, write_text
from autobalance.tracking.background_sender import BackgroundSender
from autobalance.version import __version__
from autobalance.workers.contract import Lost

TABLES = "scores", "best", "ranks", "pairs", "folds", "duels"
_RECORD = "contests"
_OUTPUTS = files.SUMMARY, files.REPORT, *(f"{name}.csv" for name in TABLES)
_HANG_SECONDS_A_TRIAL = 600


def shared_goal(tables: Mapping[str, Dataset], metric: Any, *point: Any) -> Goal:
    """One goal for all tables. The user's own metric is tried on the labels of each."""
    goal = check_goal(max(len(data.classes) for data in tables.values()), metric, *point)
    probed = [goal.probed(data.labels) for data in tables.values()]
    return probed[0]


@without_autolog
def run_comparison(
    tables: Mapping[str, Dataset],
    settings: Settings,
    repeats: int,
    on_warning: Callable[[str], None],
    raw: Mapping[str, Any] | None = None,
) -> ComparisonSummary:
    """`raw` has the tables as the user gave them, which a Pipeline among the classifiers needs."""
    destination = settings.destination
    folder, n_trials = destination.output_dir, settings.limits.n_trials or 1
    task = replace(
        settings.task, space=resumed_space(settings.task.space, _stored_identity(folder))
    )
    settings = replace(settings, task=task)
    if len(task.space.samplers) < 2:
        raise InputError("a comparison needs a space with at least two samplers")
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"repeats must be a whole number of at least 1, got {repeats!r}")
    arenas, cautions = _arenas(tables, raw or {}, task, repeats)
    for caution in cautions:
        on_warning(caution)
    with ExitStack() as stack:
        stack.enter_context(files.locked(folder, _RECORD, _OUTPUTS))
        about = ComparisonFacts(
            id=_identify(task, n_trials, folder),
            n_trials=n_trials,
            cv=task.cv,
            seed=task.seed or 0,
            space=task.space.name,
            metric=task.goal.metric,
            version=__version__,
            warnings=cautions,
            repeats=int(repeats),
            classifiers=list(task.space.classifiers),
        )
        runs = None
        if destination.is_tracked:
            from autobalance.tracking.mlflow_client.client import connect
            from autobalance.tracking.mlflow_client.comparison_runs import ComparisonRuns

            place = connect(folder, destination.tracking_uri, destination.experiment)
            runs = ComparisonRuns(stack.enter_context(place), about)
        results = _contests(arenas, settings)
        standings = [table_standings(n, own, results, task, n_trials) for n, own in arenas.items()]
        summary = summarise(about, standings, task)
        if runs is not None:
            keys = {name: own[-1].fingerprint() for name, own in arenas.items()}
            sender = BackgroundSender("MLflow's record")
            sender.post(
                partial(runs.finish, summary, summary.scores, keys, _write(summary, folder))
            )
            for caution in sender.close():
                on_warning(caution)
    return summary


def _arenas(
    tables: Mapping[str, Dataset], raw: Mapping[str, Any], task: Task, repeats: int
) -> tuple[Arenas, list[str]]:
    arenas, cautions = {}, []
    for name, data in tables.items():
        try:
            space = for_table(task.space, data, raw.get(name))
            arenas[name] = [make_arena(data, space, task, repeat) for repeat in range(repeats)]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        sample = data.take(plan_portions(data, task.seed or 0).rows(0))
        cautions += [f"{name}: {text}" for text in (*data.notes, *audit(sample))]
    return arenas, cautions


def _stored_identity(folder: Path | None) -> dict[str, Any]:
    path = folder and folder / _RECORD / "identity.json"
    return files.read_json(path) if path and path.exists() else {}


def _identify(task: Task, n_trials: int, folder: Path | None) -> str:
    """Tables and repeats are no terms: contests are stored by content, so more can join."""
    terms = {"n_trials": n_trials, "cv": task.cv, "seed": task.seed or 0}
    terms |= {**asdict(task.goal), "space": task.space.source}
    if folder and (stored := _stored_identity(folder)):
        check_same(stored, terms, folder)
        return stored["id"]
    identity = {"format": FORMAT, "id": new_id(), "space_name": task.space.name, **terms}
    if folder:
        (folder / _RECORD).mkdir(exist_ok=True)
        write_json(folder / _RECORD / "identity.json", identity)
    return identity["id"]


def _contests(arenas: Arenas, settings: Settings) -> Results:
    folder, limits = settings.destination.output_dir, settings.limits
    keys = {name: [arena.fingerprint() for arena in own] for name, own in arenas.items()}
    paths = {
        c: folder and folder / _RECORD / f"{keys[name][c.repeat]}-{sampler}-{c.fold}.npz"
        for name, own in arenas.items()
        for sampler in settings.task.space.samplers
        for c in contests_of(name, sampler, own)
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
                    write_arrays(path, result)
                results[contest] = result
                show(len(results) / len(paths), f"{contest.table}: {contest.sampler}")
    return results


def _write(summary: ComparisonSummary, folder: Path | None) -> str:
    from autobalance.report.comparison_report import comparison_report

    report = comparison_report(summary)
    if folder is not None:
        for name in TABLES:
            write_text(folder / f"{name}.csv", csv_text(pd.DataFrame(getattr(summary, name))))
        write_json(folder / files.SUMMARY, asdict(summary))
        write_text(folder / files.REPORT, report)
    return report
