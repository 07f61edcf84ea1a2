"""A sampler comparison from start to end: the outer folds, the searches and the outputs."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd

from autobalance.comparison import record
from autobalance.comparison.across import summarise
from autobalance.comparison.one_table import score_table
from autobalance.comparison.outer_folds import FoldsByTable, make_outer_folds
from autobalance.comparison.searched import distinct
from autobalance.comparison.searches import Results, run_searches
from autobalance.comparison.tables import Comparison
from autobalance.comparison.tuning import compared_samplers
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.data.subsamples import plan_subsamples
from autobalance.decision.goal import Goal, check_goal
from autobalance.errors import InputError
from autobalance.process_state import without_autolog
from autobalance.report.comparison_method import method_paragraphs
from autobalance.search.resume import resumed_space
from autobalance.search.settings import Settings, Task
from autobalance.spaces.for_table import for_table
from autobalance.store.comparison_summary import (
    GIVEN_SPLITS,
    PROTOCOL,
    ComparisonFacts,
    ComparisonSummary,
)
from autobalance.store.destination import Destination
from autobalance.store.terms import terms_of
from autobalance.tracking.background_sender import BackgroundSender
from autobalance.version import __version__


def shared_goal(tables: Mapping[str, Dataset], metric: Any, *point: Any) -> Goal:
    """Check one goal for all tables. The user's own metric is tried on the labels of each."""
    most_classes = max(len(data.classes) for data in tables.values())
    goal = check_goal(most_classes, metric, *point)
    probed = [goal.probed(data.labels) for data in tables.values()]
    return probed[0]


@without_autolog
def run_comparison(
    tables: Mapping[str, Dataset],
    settings: Settings,
    repeats: int,
    on_warning: Callable[[str], None],
    raw: Mapping[str, Any] | None = None,
) -> tuple[ComparisonSummary, Comparison]:
    """Compare the samplers on checked tables, and write and log the results.

    `raw` has the tables as the user gave them, which a Pipeline among the classifiers needs.
    """
    destination = settings.destination
    folder = destination.output_dir
    space = resumed_space(settings.task.space, record.stored_identity(folder))
    task = replace(settings.task, space=space)
    settings = replace(settings, task=task)
    if len(space.samplers) < 2:
        raise InputError("a comparison needs a space with at least two samplers")
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"repeats must be a whole number of at least 1, got {repeats!r}")

    folds = _split_tables(tables, raw or {}, task, repeats)
    cautions = _cautions(tables, task.seed or 0)
    for caution in cautions:
        on_warning(caution)

    with ExitStack() as stack:
        stack.enter_context(record.held(folder, on_warning))
        about = _facts(settings, folds, int(repeats), cautions)
        runs = _open_runs(destination, about, stack)
        results = run_searches(folds, settings)
        summary = _summary(about, folds, results, task)
        comparison = _comparison(summary, results)
        if runs is None:
            return summary, comparison

        from autobalance.report.comparison_report import comparison_report

        report = comparison_report(summary)
        if folder is not None:
            record.write_outputs(folder, summary, comparison, report)
        fingerprints = {name: own[-1].fingerprint() for name, own in folds.items()}
        sender = BackgroundSender("MLflow's record")
        sender.post(partial(runs.finish, summary, fingerprints, report, comparison.to_latex()))
        for caution in sender.close():
            on_warning(caution)
    return summary, comparison


def _split_tables(
    tables: Mapping[str, Dataset], raw: Mapping[str, Any], task: Task, repeats: int
) -> FoldsByTable:
    folds = {}
    for name, data in tables.items():
        try:
            space = for_table(task.space, data, raw.get(name))
            folds[name] = make_outer_folds(data, space, task.cv, repeats, task.seed or 0)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return folds


def _cautions(tables: Mapping[str, Dataset], seed: int) -> list[str]:
    """Collect what was assumed about each table, and what looks wrong with it."""
    cautions = []
    for name, data in tables.items():
        sample = data.take(plan_subsamples(data, seed).rows(0))
        cautions += [f"{name}: {text}" for text in (*data.notes, *audit(sample))]
    return cautions


def _facts(
    settings: Settings, folds: FoldsByTable, repeats: int, cautions: list[str]
) -> ComparisonFacts:
    """Describe the comparison, and check that it is the one that its folder holds.

    Tables, splits and repeats are not among the terms that must be the same. A search is stored
    under its rows and folds, so more of them can join.
    """
    task = settings.task
    terms: dict[str, Any] = {
        "n_trials": settings.limits.n_trials,
        "cv": task.cv if isinstance(task.cv, int) else GIVEN_SPLITS,
        "seed": task.seed or 0,
    }
    all_terms = terms | terms_of(task.goal, task.space)
    return ComparisonFacts(
        **terms,
        id=record.identify(settings.destination.output_dir, all_terms, task.space.name),
        space=task.space.name,
        metric=task.goal.metric,
        version=__version__,
        warnings=cautions,
        repeats=repeats,
        classifiers=list(task.space.classifiers),
        protocol=PROTOCOL,
        schemes={name: own[0].scheme for name, own in folds.items()},
    )


def _open_runs(destination: Destination, about: ComparisonFacts, stack: ExitStack) -> Any:
    """Open the comparison's run in MLflow, if it is tracked. The `stack` closes the connection."""
    if not destination.is_tracked:
        return None
    from autobalance.tracking.mlflow_client.client import connect
    from autobalance.tracking.mlflow_client.comparison_runs import ComparisonRuns

    place = connect(destination.output_dir, destination.tracking_uri, destination.experiment)
    return ComparisonRuns(stack.enter_context(place), about)


def _summary(
    about: ComparisonFacts, folds: FoldsByTable, results: Results, task: Task
) -> ComparisonSummary:
    samplers = compared_samplers(task.space, task.goal)
    tables = [score_table(name, own, samplers, results, task.goal) for name, own in folds.items()]
    searched = distinct([row for result in results.values() for row in result.searched])
    return summarise(about, tables, samplers, task.goal, searched)


def _comparison(summary: ComparisonSummary, results: Results) -> Comparison:
    trials = [vars(search) | row for search, result in results.items() for row in result.trials]
    return Comparison(
        verdict=summary.verdict,
        scores=pd.DataFrame(summary.scores),
        best=pd.DataFrame(summary.best),
        ranks=pd.DataFrame(summary.ranks),
        pairs=pd.DataFrame(summary.pairs),
        friedman_p=summary.friedman_p,
        folds=pd.DataFrame(summary.folds),
        duels=pd.DataFrame(summary.duels),
        trials=pd.DataFrame(trials),
        metric=summary.metric,
        method="\n\n".join(method_paragraphs(summary)),
    )
