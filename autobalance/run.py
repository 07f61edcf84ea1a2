"""One search from start to end: folds, study, loop, model, and the views of them."""

import platform
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

import optuna

from autobalance.compact.distill import conclude_compact, seconds_to_keep
from autobalance.comparison.findings import caveats, gather_findings
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds, make_folds
from autobalance.data.portions import Portions, plan_portions
from autobalance.encoding.column_usage import column_uses
from autobalance.ensemble.conclude import Conclusion, conclude
from autobalance.ensemble.refit import refit_ratio
from autobalance.errors import InputError
from autobalance.metrics.names import metric_title, title
from autobalance.model.compact_format import is_ours
from autobalance.model.loading import COMPACT
from autobalance.process_state import one_thread, without_autolog
from autobalance.search.budget import Budget, Limits
from autobalance.search.loop import Loop, open_study
from autobalance.search.progress import progress_bar
from autobalance.search.resume import resumed_task
from autobalance.search.settings import Settings, Task
from autobalance.search.study import Study, quiet_optuna
from autobalance.search.trial import Trial, best_first, leaderboard
from autobalance.spaces.own_pipeline import own_encoder
from autobalance.spaces.space import Space
from autobalance.spaces.subset import with_classifiers, with_stopping_ranges
from autobalance.store import folder as files
from autobalance.store.journal import Journal
from autobalance.store.result import Result
from autobalance.store.summary import About, SearchFacts, Summary, TableFacts
from autobalance.tracking.views import Views
from autobalance.version import __version__

_LIBRARIES = "numpy", "pandas", "scikit-learn", "imbalanced-learn", "lightgbm", "optuna"
_OUTPUTS = files.SUMMARY, files.TRIALS, files.MODEL, files.REPORT
_HURRY = "interrupted: fitting the best trial alone, unless you press Ctrl-C again"
_NOT_COMPACT = ". It will not be compact"
_RESUME = ". The trials are stored, and the same call or command fits the whole model from them"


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
    """`started` is when the budget began, and `source` says where the table came from.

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
        portions, before_folds = plan_portions(data, task.seed or 0), time.monotonic()
        folds = make_folds(data, portions, task.cv, task.seed or 0)
        budget.encoding = time.monotonic() - before_folds
        cautions = [*data.notes, *audit(folds.sample)]
        for caution in cautions:
            on_warning(data.quoted_notes.get(caution, caution))

        table = _table_facts(data, source)
        stack.enter_context(files.locked(folder, files.STUDY, _outputs(folder)))
        terms = _terms(table, task, folds)
        journal = Journal(folder, terms, task.space.name, table) if folder else None
        task = replace(task, space=_searched_space(task, folds))
        study = open_study(task, folds, portions.balance, journal)
        search = replace(_search_facts(study, task, folds, portions), refit_of=refit_of)
        about = About(table, search, _versions())
        views = stack.enter_context(Views(settings.destination, study, about))
        budget.refit_ratio, budget.closing = refit_ratio(folds, portions), views.closing_seconds
        budget.has_rerun = folds.is_large
        budget.finishing = partial(seconds_to_keep, folds, budget) if task.compact else None
        reminders = _reminders(folder, budget)

        with progress_bar(settings.destination.verbose) as show:
            show_progress = partial(_show, show, study, task.goal.metric, budget)
            listeners: list[Callable[[Trial], None]] = [views.update, show_progress]
            loop = Loop(task, folds, study, budget, settings.workers, listeners)
            interrupted = _run_trials(loop, study)
            show(1, f"{len(study.trials)} trials done; fitting the final model")
            arguments = data, portions, folds, study.trials
            try:
                finish = conclude_compact if task.compact else conclude
                found = finish(*arguments, task, budget, settings.workers.n_jobs)
            except KeyboardInterrupt:
                on_warning(_HURRY + _NOT_COMPACT * task.compact + (_RESUME if folder else ""))
                task, interrupted = replace(task, ensemble_size=1, compact=False, members=()), True
                found = conclude(*arguments, task, Budget(Limits(time_budget=0.0), started))
        if loop.is_used_up and not task.members:
            found.notes.append(f"the space has nothing new to try after {len(study.trials)} trials")
        if budget.is_overrun() and not reminders and not interrupted:
            found.warnings.append(_overrun(budget))

        findings = gather_findings(study.trials, found.members, folds.truth, found.draws, task)
        summary = Summary(
            about=_completed(about, found, task, len(study.trials)),
            findings=replace(findings, compact=found.compaction),
            assessment=found.assessment,
            notes=found.notes + caveats(findings, study.trials),
            warnings=cautions + found.warnings,
            interrupted=interrupted or found.interrupted,
            model_uri=views.model_uri,
        )
        result = adjust(Result(found.predictor, summary, leaderboard(study.trials), found.evidence))
        unmet = filter(None, [found.assessment.unmet_floor])
        for caution in (*reminders, *found.warnings, *unmet, *views.publish(result)):
            on_warning(caution)
    return result, study.optuna


def _run_trials(loop: Loop, study: Study) -> bool:
    """Run the loop, and say whether Ctrl-C ended it."""
    try:
        loop.run()
    except KeyboardInterrupt:
        if not best_first(study.trials):
            raise
        return True
    if not best_first(study.trials):
        study.discard()  # so that the folder takes a mended space or budget
    return False


def _searched_space(task: Task, folds: Folds) -> Space:
    """Without classifiers that must not ship, and with the ranges that suit the table's size."""
    space = task.space
    tables = space.source["classifiers"].items()
    space = with_classifiers(
        space, {n: t for n, t in tables if not space.classifiers[n].compare_only}
    )
    return with_stopping_ranges(space) if folds.is_large and not task.members else space


def _outputs(folder: Path | None) -> tuple[str, ...]:
    """A search also replaces or removes a compact model, which may have been copied there."""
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


def _completed(about: About, found: Conclusion, task: Task, trials: int) -> About:
    """With what is known only at the end."""
    encodings = [member.encoder for member in found.predictor.members]
    table = replace(about.table, uses=column_uses(found.predictor.schema, encodings))
    search = replace(about.search, trials=trials, ensemble_size=task.ensemble_size)
    return replace(about, table=table, search=search)


def _reminders(folder: Path | None, budget: Budget) -> list[str]:
    found = []
    if budget.closing and budget.left_for_trials([]) <= 0:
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


def _table_facts(data: Dataset, source: dict[str, Any]) -> TableFacts:
    return TableFacts(
        **source,
        fingerprint=data.fingerprint(),
        rows=len(data.y),
        columns=data.schema.kinds,
        dropped=data.dropped,
        labels=data.labels,
        counts=list(data.counts.values()),
        positive=None if data.positive is None else data.labels[1],
    )


def _search_facts(study: Study, task: Task, folds: Folds, portions: Portions) -> SearchFacts:
    return SearchFacts(
        id=study.id,
        space=task.space.name,
        space_source=task.space.source,
        metric=task.goal.metric,
        validation=folds.scheme,
        ensemble_size=task.ensemble_size,
        optimizer=type(task.optimizer).__name__ if task.optimizer else "TPE",
        seed=task.seed or 0,
        rows=int(portions.quotas.sum()),
        balance=study.balance,
        metric_sign=task.goal.metric_sign,
        cv=int(task.cv) if isinstance(task.cv, Integral) else None,
    )


def _versions() -> dict[str, str]:
    ours = {"autobalance": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def _terms(table: TableFacts, task: Task, folds: Folds) -> dict[str, Any]:
    """What must stay the same for stored trials to be comparable with new ones."""
    return {
        "data": table.fingerprint,
        "positive class": table.positive,
        "seed": task.seed,
        "folds": folds.fingerprint,
        "scores": len(folds.truth.y),
        **asdict(task.goal),
        "space": task.space.source,
    }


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
