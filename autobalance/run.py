"""One search from start to end: its folds, its trials, its model and its outputs."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import optuna

from autobalance.compact.distill import fit_compact, seconds_to_keep
from autobalance.comparison.findings import gather_findings
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.ensemble.finish import bootstrap_samples, finish
from autobalance.ensemble.fit_ensemble import fit_ensemble
from autobalance.ensemble.refit import refit_ratio
from autobalance.errors import InputError
from autobalance.metrics.names import metric_title, title
from autobalance.model.compact_format import is_ours
from autobalance.model.loading import COMPACT
from autobalance.process_state import one_thread, without_autolog
from autobalance.search.budget import Budget, Limits
from autobalance.search.facts import (
    search_facts,
    study_terms,
    table_facts,
    versions,
    with_final_facts,
)
from autobalance.search.loop import Listener, run_trials
from autobalance.search.optimizer import Optimizer
from autobalance.search.problem import Problem, prepare
from autobalance.search.progress import progress_bar
from autobalance.search.proposals import GivenCandidates, Proposals, carried_over
from autobalance.search.resume import resumed_task
from autobalance.search.schedule import Schedule
from autobalance.search.settings import Settings, Task
from autobalance.search.study import Study, open_study, quiet_optuna
from autobalance.search.trial import Trial, best_first, leaderboard
from autobalance.spaces.own_pipeline import own_encoder
from autobalance.spaces.space import Space
from autobalance.spaces.subset import with_classifiers
from autobalance.store import folder as files
from autobalance.store.journal import Journal
from autobalance.store.result import Result
from autobalance.store.summary import About, Summary
from autobalance.tracking.publisher import Publisher

_OUTPUTS = files.SUMMARY, files.TRIALS, files.MODEL, files.REPORT


@without_autolog
def run_search(
    data: Dataset,
    settings: Settings,
    started: float,
    source: dict[str, Any],
    on_warning: Callable[[str], None],
    adjust: Callable[[Result], Result] = lambda result: result,
    refit_of: str | None = None,
) -> tuple[Result, optuna.Study]:
    """Run a search, fit its model and write its outputs.

    `started` is when the budget began, and `source` says where the table came from.
    `adjust` may change the result before it is stored. After Ctrl-C the result holds the best
    model so far, and its summary says `interrupted`.
    """
    folder = settings.destination.output_dir
    task = resumed_task(settings.task, folder)
    if task.compact:
        _check_compact(data, task.space, folder)
    with ExitStack() as stack:
        stack.enter_context(one_thread)
        stack.enter_context(quiet_optuna)
        budget = Budget(settings.limits, started)
        problem = _timed_problem(data, task, budget)
        members = [(carried_over(member, problem), weight) for member, weight in task.members]
        task = replace(task, members=members)
        table_warnings = [*data.notes, *audit(problem.folds.sample)]
        for warning in table_warnings:
            on_warning(data.quoted_notes.get(warning, warning))

        table = table_facts(data, source)
        stack.enter_context(files.locked(folder, files.STUDY, _outputs(folder)))
        journal = None
        if folder is not None:
            terms = study_terms(table, task, problem.folds, refit_of)
            journal = Journal(folder, terms, task.space.name, table)
        study = open_study(problem, journal)
        about = About(table, search_facts(study, task, problem, refit_of), versions())
        publisher = stack.enter_context(Publisher(settings.destination, study, about))
        _plan_the_time_after_trials(budget, problem, task, publisher.closing_seconds)
        reminders = _reminders(folder, budget)

        schedule = Schedule(problem, budget, [*study.reruns, *task.starts])
        proposals: Proposals = schedule
        if members:
            proposals = GivenCandidates([member for member, _ in members])
        with progress_bar(settings.destination.verbose) as show:
            show_progress = partial(_show, show, study, task.goal.metric, budget)
            listeners: list[Listener] = [publisher.update, show_progress]
            interrupted = _run_trials(problem, study, proposals, budget, settings, listeners)
            show(1, f"{len(study.trials)} trials done; fitting the final model")
            samples = bootstrap_samples(problem, study.trials, budget)
            try:
                fit_model = fit_compact if task.compact else fit_ensemble
                fit = fit_model(problem, study.trials, task, budget, settings.workers.n_jobs)
                model = finish(problem, fit, task, samples)
            except KeyboardInterrupt:
                on_warning(_hurry(task, folder))
                interrupted = True
                task = replace(task, ensemble_size=1, compact=False, members=())
                no_time = Budget(Limits(time_budget=0.0), started)
                fit = fit_ensemble(problem, study.trials, task, no_time)
                model = finish(problem, fit, task, samples)

        notes = list(model.fit.notes)
        if not members and schedule.is_used_up(study.trials):
            notes.append(f"the space has nothing new to try after {len(study.trials)} trials")
        fit_warnings = list(fit.warnings)
        if budget.is_overrun() and not reminders and not interrupted:
            fit_warnings.append(_overrun(budget))
        summary = Summary(
            about=with_final_facts(about, model.predictor, task, len(study.trials)),
            findings=gather_findings(problem, study.trials, fit.trials, samples, fit.compaction),
            assessment=model.assessment,
            notes=notes,
            warnings=table_warnings + fit_warnings,
            interrupted=interrupted or fit.interrupted,
            model_uri=publisher.model_uri,
        )
        result = adjust(Result(model.predictor, summary, leaderboard(study.trials), model.evidence))
        unmet = filter(None, [model.assessment.unmet_floor])
        for warning in (*reminders, *fit_warnings, *unmet, *publisher.publish(result)):
            on_warning(warning)
    return result, study.optuna


def _timed_problem(data: Dataset, task: Task, budget: Budget) -> Problem:
    """Set up the search's problem, and tell the budget how long encoding the folds takes."""
    classifiers = {
        name: table
        for name, table in task.space.source["classifiers"].items()
        if not task.space.classifiers[name].compare_only
    }
    space = with_classifiers(task.space, classifiers)
    before = time.monotonic()
    problem = prepare(data, space, task.goal, task.cv, task.seed or 0)
    budget.encoding = time.monotonic() - before

    # One pipeline with a fixed classifier is a search for its sampler, and gets no new columns.
    if task.picks == 1 and problem.has_fixed_classifier and not task.members:
        return problem.without_generated_features()
    return problem


def _plan_the_time_after_trials(
    budget: Budget, problem: Problem, task: Task, closing_seconds: float
) -> None:
    budget.refit_ratio = refit_ratio(problem.folds, problem.subsamples)
    budget.has_rerun = problem.folds.is_large
    budget.closing_seconds = closing_seconds
    if task.compact:
        budget.finishing = partial(seconds_to_keep, problem.folds, budget)


def _run_trials(
    problem: Problem,
    study: Study,
    proposals: Proposals,
    budget: Budget,
    settings: Settings,
    listeners: Sequence[Listener],
) -> bool:
    """Run the trials, and say whether Ctrl-C ended them."""
    optimizer = Optimizer(problem, settings.task.optimizer)
    workers = settings.workers
    try:
        run_trials(
            problem, study, proposals, budget, workers, optimizer=optimizer, listeners=listeners
        )
    except KeyboardInterrupt:
        if not best_first(study.trials):
            raise
        return True
    if not best_first(study.trials):
        study.discard()  # so that the folder takes a mended space or budget
    return False


def _hurry(task: Task, folder: Path | None) -> str:
    """The warning for a Ctrl-C while the final model is being fitted."""
    text = "interrupted: fitting the best trial alone, unless you press Ctrl-C again"
    if task.compact:
        text += ". It will not be compact"
    if folder is not None:
        text += ". The trials are stored: the same call or command fits the whole model"
    return text


def _outputs(folder: Path | None) -> tuple[str, ...]:
    """The files that a search writes over. A compact model may have been copied there."""
    return (*_OUTPUTS, COMPACT) if folder and is_ours(folder / COMPACT) else _OUTPUTS


def _check_compact(data: Dataset, space: Space, folder: Path | None) -> None:
    if any(map(own_encoder, space.classifiers.values())):
        raise InputError("a compact model cannot learn from a Pipeline that picks columns")
    if data.is_sparse:
        raise InputError("a compact model needs a dense table. Pass X.toarray(), or no `compact`")
    if data.classes.dtype == object and not all(isinstance(c, str | int) for c in data.classes):
        raise InputError("a compact model needs labels that are text or numbers. Convert them")
    if folder and (folder / COMPACT).exists() and not is_ours(folder / COMPACT):
        raise InputError(
            f"{folder} holds {COMPACT} from something else, which we would write over. "
            "Use another folder"
        )


def _overrun(budget: Budget) -> str:
    return (
        f"the search took {budget.elapsed():.0f} s, beyond its time budget of {budget.seconds:g} s"
        ": encoding this table and fitting one model need that long"
    )


def _reminders(folder: Path | None, budget: Budget) -> list[str]:
    found = []
    if budget.closing_seconds and budget.left_for_trials([]) <= 0:
        found.append(
            "the time budget is too short for a search with an output folder or MLflow, whose "
            "set-up and outputs take several seconds; give it 20 or more"
        )
    if folder and (folder / files.SUMMARY).exists():
        with suppress(InputError):  # a damaged summary is about to be replaced
            earlier = files.read_search_summary(folder)
            if earlier.moved:
                found.append("the threshold was moved after the last search, and is now reset")
    return found


def _show(
    show: Callable[[float, str], None], study: Study, metric: str, budget: Budget, _: Trial
) -> None:
    text = f"{len(study.trials)} trials"
    for best in best_first(study.trials)[:1]:
        chosen = best.candidate
        text += f"; best: {title(chosen.sampler.name)} with {title(chosen.classifier.name)}, "
        text += f"{metric_title(metric)} {best.outcome.metrics[metric]:.3f}"
    counted = len(study.trials) / budget.n_trials if budget.n_trials else 0.0
    show(max(counted, budget.share_spent()), text)
