"""One search from start to end: folds, study, loop, model, and the views of them."""

import platform
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from autobalance.compact.distill import conclude_compact, seconds_to_keep
from autobalance.comparison.findings import gather_findings
from autobalance.data.audit import audit
from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds, make_folds
from autobalance.data.portions import Portions, plan_portions
from autobalance.encoding.column_usage import column_uses
from autobalance.ensemble.conclude import Conclusion, completed, conclude
from autobalance.ensemble.refit import refit_ratio
from autobalance.errors import InputError
from autobalance.metrics.names import metric_title, title
from autobalance.model.compact_format import is_ours
from autobalance.model.loading import COMPACT
from autobalance.process_state import one_thread, without_autolog
from autobalance.search.budget import Budget, Limits
from autobalance.search.loop import Loop, open_study
from autobalance.search.progress import progress_bar
from autobalance.search.settings import Settings, Task
from autobalance.search.study import Study, quiet_optuna
from autobalance.search.trial import Trial, best_first, leaderboard
from autobalance.spaces.parse import parse_space
from autobalance.spaces.presets import preset_names
from autobalance.store import folder as files
from autobalance.store.journal import Journal, stored_identity
from autobalance.store.result import Result
from autobalance.store.summary import About, Findings, SearchFacts, Summary, TableFacts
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
) -> Result:
    """`started` is when the budget began, and `source` says where the table came from.

    After Ctrl-C the result holds the best model so far, and its summary says `interrupted`.
    """
    folder = settings.destination.output_dir
    task, seed = _as_resumed(settings.task, folder)
    if task.compact:
        _check_compact(data, folder)
    with ExitStack() as stack:
        stack.enter_context(one_thread)
        stack.enter_context(quiet_optuna)
        portions = plan_portions(data, seed)
        before_folds = time.monotonic()
        folds = make_folds(data, portions, task.cv, seed)
        encoding_seconds = time.monotonic() - before_folds
        cautions = [*data.notes, *audit(data.take(portions.rows(0)))]
        for caution in cautions:
            on_warning(caution)
        table = _table_facts(data, source)
        stack.enter_context(files.locked(folder, files.STUDY, _outputs(folder)))
        terms = _terms(table, task, folds)
        journal = Journal(folder, terms, task.space.name, table) if folder else None
        study = open_study(task, folds, portions.balance, journal)
        about = About(table, _search_facts(study, task, folds, portions), _versions())
        views = stack.enter_context(Views(settings.destination, study, about))
        budget = Budget(settings.limits, started)
        budget.refit_ratio, budget.closing = refit_ratio(folds, portions), views.closing_seconds
        budget.encoding, budget.has_rerun = encoding_seconds, folds.is_large
        budget.finishing = partial(seconds_to_keep, folds, budget) if task.compact else None

        reminders = _reminders(folder, budget)
        with progress_bar(settings.destination.verbose) as show:
            show_progress = partial(_show, show, study, task.goal.metric, budget)
            listeners: list[Callable[[Trial], None]] = [views.update, show_progress]
            loop = Loop(task, folds, study, budget, settings.workers, listeners)
            interrupted = _search(loop, study)
            show(1, f"{len(study.trials)} trials done; fitting the final model")
            finish = partial(_finish, data, portions, folds, study.trials)
            try:
                found = finish(task, budget, settings.workers.n_jobs)
            except KeyboardInterrupt:
                on_warning(_HURRY + _NOT_COMPACT * task.compact + (_RESUME if folder else ""))
                task, interrupted = replace(task, ensemble_size=1, compact=False), True
                found = finish(
                    task, Budget(Limits(time_budget=0.0), started), settings.workers.n_jobs
                )
        if loop.is_used_up:
            found.notes.append(f"the space has nothing new to try after {len(study.trials)} trials")
        if budget.is_overrun() and not reminders and not interrupted:
            found.warnings.append(_overrun(budget))
        about = _completed(about, found, task, len(study.trials))
        findings = gather_findings(
            study.trials, completed(study.trials), found.members, folds.truth, found.draws, task
        )
        findings = replace(findings, compact=found.compaction)
        summary = _summarise(about, found, findings, cautions, interrupted, views.model_uri)
        result = Result(found.predictor, summary, leaderboard(study.trials), found.evidence)
        unmet = filter(None, [found.assessment.unmet_floor])
        for caution in (*reminders, *found.warnings, *unmet, *views.publish(result)):
            on_warning(caution)
    return result


def _outputs(folder: Path | None) -> tuple[str, ...]:
    """A search also replaces or removes a compact model, which may have been copied there."""
    return (*_OUTPUTS, COMPACT) if folder and is_ours(folder / COMPACT) else _OUTPUTS


def _check_compact(data: Dataset, folder: Path | None) -> None:
    if data.is_sparse:
        raise InputError("a compact model needs a dense table. Pass X.toarray(), or no `compact`")
    if data.classes.dtype == object and not all(isinstance(c, str | int) for c in data.classes):
        raise InputError("a compact model needs labels that are text or numbers. Convert them")
    if folder and (folder / COMPACT).exists() and not is_ours(folder / COMPACT):
        raise InputError(
            f"{folder} holds {COMPACT} from something else, which we would write over. "
            "Use another folder"
        )


def _finish(
    data: Dataset,
    portions: Portions,
    folds: Folds,
    trials: Sequence[Trial],
    task: Task,
    budget: Budget,
    threads: int,
) -> Conclusion:
    way = conclude_compact if task.compact else conclude
    return way(data, portions, folds, trials, task, budget, threads)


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


def _summarise(
    about: About,
    found: Conclusion,
    findings: Findings,
    cautions: list[str],
    interrupted: bool,
    model_uri: str | None,
) -> Summary:
    return Summary(
        about=about,
        findings=findings,
        assessment=found.assessment,
        notes=found.notes,
        warnings=cautions + found.warnings,
        interrupted=interrupted or found.interrupted,
        model_uri=model_uri,
    )


def _search(loop: Loop, study: Study) -> bool:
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


def _as_resumed(task: Task, folder: Path | None) -> tuple[Task, int]:
    """A study keeps its own seed if none is given, and its preset as that was when it began."""
    stored = stored_identity(folder)
    name = task.space.name
    if name in preset_names() and stored.get("space_name") == name:
        task = replace(task, space=parse_space(stored["space"], name))
    seed = task.seed if task.seed is not None else stored.get("seed", secrets.randbits(31))
    return replace(task, seed=seed), seed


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
