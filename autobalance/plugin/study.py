"""Run the Optuna study of `AutoBalanceSearchCV` and `AutoBalanceSampler`."""

import math
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import optuna
from joblib import effective_n_jobs
from optuna.samplers import BaseSampler, BruteForceSampler, GridSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_random_state

from autobalance.errors import InputError
from autobalance.metrics.names import metric_title, title
from autobalance.plugin.budget import Budget
from autobalance.plugin.candidates import Candidate, Candidates
from autobalance.plugin.evaluation import Evaluation, Evaluator
from autobalance.plugin.fold_fit import OutOfTime
from autobalance.plugin.folds import Folds
from autobalance.plugin.metric import Metric
from autobalance.plugin.record import record_evaluation, sampler_of, scored_trials
from autobalance.plugin.schedule import RANDOM_TRIALS, proposals
from autobalance.samplers.resampler import NotApplicable
from autobalance.search.progress import progress_bar
from autobalance.search.study import quiet_optuna

Callback = Callable[[optuna.Study, FrozenTrial], None]


@dataclass
class SearchResult:
    """A search's study, and for each trial its candidate and, if it completed, its evaluation."""

    study: optuna.Study
    candidates: list[Candidate] = field(default_factory=list)
    evaluations: list[Evaluation | None] = field(default_factory=list)


def seed_from(random_state: Any) -> int:
    """Return the one seed that the optimizer, the samplers and the unseeded steps get."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31))
    except ValueError:
        raise InputError(
            f"random_state must be a whole number from 0 to 2**32 - 1, got {random_state!r}"
        ) from None


def run_study(
    name: str,
    candidates: Candidates,
    folds: Folds,
    metric: Metric,
    budget: Budget,
    *,
    optimizer: Any = None,
    n_jobs: Any = 1,
    callback: Callback | None = None,
    verbose: bool = False,
) -> SearchResult:
    """Run the trials. If none completes, raise the error of the first."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of jobs, or -1 for all cores, got {n_jobs!r}")
    evaluator = Evaluator(folds, metric, candidates.n_shared_steps, effective_n_jobs(n_jobs))
    runner = _TrialRunner(candidates, evaluator, budget)

    with quiet_optuna, progress_bar(bool(verbose)) as show:
        study = optuna.create_study(
            study_name=name,
            direction="maximize" if metric.sign > 0 else "minimize",
            sampler=_optimizer(optimizer, candidates.seed),
            pruner=optuna.pruners.NopPruner(),
        )
        result = SearchResult(study)
        for proposal in proposals(study, candidates, metric, budget):
            if not budget.has_room_for(1):
                break
            study.enqueue_trial(proposal)
            finished = runner.run(study.ask(), result)
            if callback is not None:
                callback(study, finished)
            show(budget.share_used, _progress(study, metric))
            if runner.has_no_hope():
                break
        show(1, _progress(study, metric))

    if not scored_trials(study):
        runner.errors[0].add_note(
            "No trial completed. The estimator gets the rows as they were given, so it must hold "
            "every step that it needs, such as an encoder."
        )
        raise runner.errors[0]
    if runner.errors:
        first = runner.errors[0]
        warnings.warn(
            f"{len(runner.errors)} of {len(result.candidates)} trials failed, and have no score. "
            f"The first raised {type(first).__name__}: {first}",
            FitFailedWarning,
            stacklevel=3,
        )
    return result


class _TrialRunner:
    """Runs one trial after another. A candidate that comes again is not fitted again."""

    def __init__(self, candidates: Candidates, evaluator: Evaluator, budget: Budget) -> None:
        self._candidates = candidates
        self._evaluator = evaluator
        self._budget = budget
        self._known: dict[frozenset[Any], Evaluation] = {}
        self.errors: list[Exception] = []

    def run(self, trial: optuna.Trial, result: SearchResult) -> FrozenTrial:
        """Run the trial, add it to `result`, and return it finished."""
        self._budget.begin_trial()
        candidate = self._candidates.suggest(trial)
        evaluation = None
        try:
            evaluation = self._evaluate(candidate, frozenset(trial.params.items()))
        except (NotApplicable, OutOfTime) as error:
            trial.set_user_attr("reason", str(error))
        except Exception as error:
            # The message may quote the table, so it goes to the user, and not into the record.
            trial.set_user_attr("reason", f"the pipeline raised {type(error).__name__}")
            self.errors.append(error)
        result.candidates.append(candidate)
        result.evaluations.append(evaluation)

        if evaluation is None:
            # An optimizer would propose a failed trial again. A pruned one it avoids.
            return trial.study.tell(trial, state=TrialState.PRUNED)
        record_evaluation(trial, evaluation, self._evaluator)
        return trial.study.tell(trial, evaluation.value)

    def has_no_hope(self) -> bool:
        """Say whether to give up on a search in which the estimator has only failed so far.

        With parameters to tune, other values may work, so it goes on for as long as it has time.
        """
        if self._known or not self.errors:
            return False
        return not self._candidates.parameters or self._budget.share_used >= 1

    def _evaluate(self, candidate: Candidate, key: frozenset[Any]) -> Evaluation:
        if key in self._known:
            return self._known[key]
        results = []
        for result in self._evaluator.fit_folds(candidate.pipeline, self._budget.max_rows):
            results.append(result)
            if self._evaluator.is_serial:
                self._budget.check_pace(len(results), len(self._evaluator.folds.splits))

        evaluation = self._evaluator.evaluate(results)
        if not math.isfinite(evaluation.value):
            raise InputError(
                f"{self._evaluator.metric.name} is {evaluation.value} on these folds. Check that "
                "each of them holds every class, or use fewer folds"
            )
        self._budget.finish_trial(evaluation.n_rows)
        self._known[key] = evaluation
        return evaluation


def _optimizer(given: Any, seed: int) -> BaseSampler:
    if given is None:
        return TPESampler(n_startup_trials=RANDOM_TRIALS, multivariate=True, group=True, seed=seed)
    if not isinstance(given, BaseSampler):
        raise InputError(
            f"optimizer must be an Optuna sampler, such as TPESampler(), got {given!r}"
        )
    if isinstance(given, GridSampler | BruteForceSampler):
        raise InputError(
            f"optimizer={type(given).__name__} cannot search the ranges of the samplers' settings. "
            "For a grid, give lists in param_distributions and sampler objects in samplers"
        )
    return deepcopy(given)


def _progress(study: optuna.Study, metric: Metric) -> str:
    text = f"{len(study.get_trials(deepcopy=False))} trials"
    if not scored_trials(study):
        return text
    best = study.best_trial
    return f"{text}, best {metric_title(metric.name)} {best.value:.3f} ({title(sampler_of(best))})"
