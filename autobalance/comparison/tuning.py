"""Tune one sampler on one outer fold, and predict the fold's held-out rows with its best trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from optuna.pruners import NopPruner

from autobalance.comparison.outer_folds import FoldsByTable, Search, inner_fold_count
from autobalance.comparison.proposals import (
    ClassifierProposals,
    Params,
    SamplerProposals,
    ranked_classifiers,
)
from autobalance.comparison.ranking import THRESHOLD_ONLY, setting_columns
from autobalance.comparison.searched import searched_ranges
from autobalance.decision.goal import Goal
from autobalance.decision.threshold import choose_rule
from autobalance.ensemble.members import completed
from autobalance.ensemble.refit import Allowance, RefitError, refit
from autobalance.errors import InputError
from autobalance.metrics.calibration import calibrated
from autobalance.model.predictor import Predictor
from autobalance.process_state import one_thread
from autobalance.search.budget import Budget, Limits
from autobalance.search.loop import run_trials
from autobalance.search.optimizer import Optimizer
from autobalance.search.problem import Problem, prepare
from autobalance.search.study import Study, quiet_optuna
from autobalance.search.trial import NOTHING_NEW, OPTIMIZER, Trial
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import CLASS_WEIGHT, ENCODING, NONE, Entry, Space
from autobalance.store.summary import Rows

# The prefixes of the columns that hold a classifier's tuned values, as in a search's leaderboard.
CLASSIFIER_PREFIXES = "classifier.", ENCODING


@dataclass(frozen=True)
class Shared:
    """What all searches of a comparison have in common. A worker gets it once."""

    folds: FoldsByTable
    goal: Goal
    n_trials: int


@dataclass(frozen=True)
class Job:
    """A search, with the `classifiers` that no resampling has tried on the same outer fold."""

    search: Search
    classifiers: Sequence[Params] = ()


@dataclass(frozen=True)
class SearchResult:
    """What a search leaves behind. One that could not run has a `reason`, and no predictions.

    Attributes
    ----------
    proba, decisions : ndarray
        The best trial's answers for the held-out rows.
    chosen : dict
        The best trial's values, and the number of trials.
    trials : list of dict
        Each trial's values and its score on the inner folds.
    searched : list of dict
        The ranges that the trials' values came from.
    classifiers : list of dict
        For no resampling, the classifiers that the samplers may use.
    """

    reason: str = ""
    proba: np.ndarray = field(default_factory=lambda: np.empty(0))
    decisions: np.ndarray = field(default_factory=lambda: np.empty(0))
    chosen: Mapping[str, Any] = field(default_factory=dict)
    trials: Rows = field(default_factory=list)
    searched: Rows = field(default_factory=list)
    classifiers: Sequence[Params] = ()


def compared_samplers(space: Space, goal: Goal) -> list[str]:
    """Name all that is compared: the space's samplers, and the threshold-only baseline.

    That baseline is a row of its own only for a metric at 0.5. For any other metric every sampler
    gets a tuned threshold, so no resampling already is that baseline.
    """
    names = list(space.samplers)
    if goal.is_plain:
        names.append(THRESHOLD_ONLY)
    return names


def run_search(shared: Shared, job: Job) -> SearchResult:
    """Run a search on an outer fold's training rows. Its held-out rows are only predicted."""
    search = job.search
    outer = shared.folds[search.table][search.repeat]
    train, held_out = outer.splits[search.fold]
    data = outer.data.take(train)
    goal = Goal("f1") if search.sampler == THRESHOLD_ONLY else shared.goal

    with one_thread, quiet_optuna:
        problem = prepare(data, outer.space, goal, inner_fold_count(data.y), outer.seed)
        if problem.has_fixed_classifier:  # it is compared as the user gave it, without new columns
            problem = problem.without_generated_features()
        problem = replace(problem, space=_with_one_sampler(problem.space, search.sampler))
        trials = _tune(problem, job, shared.n_trials)
        rows = [_trial_row(trial, goal) for trial in trials]
        try:
            best = completed(trials)[0]
            model = _fit(problem, best)
        except (InputError, RefitError) as error:
            return SearchResult(str(error), trials=rows)
        proba = model.proba_of(outer.data.take(held_out).frame)

    chosen = _values_of(best)
    chosen["threshold"] = model.rule.threshold
    chosen["trials"] = len(trials)
    chosen["optimizer_trials"] = sum(trial.origin == OPTIMIZER for trial in trials)
    return SearchResult(
        proba=proba,
        decisions=model.rule.decide(proba),
        chosen=chosen,
        trials=rows,
        searched=searched_ranges(trials, outer.space),
        classifiers=ranked_classifiers(trials) if search.sampler == NONE else (),
    )


def _with_one_sampler(space: Space, sampler: str) -> Space:
    """Narrow the space to one sampler, and to the classifiers that it can work with."""
    if sampler in (NONE, THRESHOLD_ONLY):
        return replace(space, samplers={NONE: Entry(NONE, path=None)})
    classifiers = space.classifiers
    if sampler == CLASS_WEIGHT:
        able = {name: entry for name, entry in classifiers.items() if takes_class_weight(entry)}
        classifiers = able or classifiers  # if none is able, the trials say so
    return replace(space, samplers={sampler: space.samplers[sampler]}, classifiers=classifiers)


def _tune(problem: Problem, job: Job, n_trials: int) -> list[Trial]:
    """Run the trials. None is pruned, so that every sampler gets the same number in full."""
    # Each outer fold draws its own settings, or the folds would agree for no reason in the data.
    seed = np.random.SeedSequence([problem.seed, job.search.fold]).generate_state(1)[0]
    for_drawing = replace(problem, seed=int(seed))

    usable = [each for each in job.classifiers if each["classifier"] in problem.space.classifiers]
    proposals: SamplerProposals | ClassifierProposals
    if usable:
        proposals = SamplerProposals(for_drawing, usable, n_trials)
    else:
        proposals = ClassifierProposals(problem)
    study = Study(problem.space, problem.balance, pruner=NopPruner())
    budget = Budget(Limits(n_trials), started=0.0)
    optimizer = Optimizer(for_drawing, random_trials=proposals.random_trials)
    trials = run_trials(problem, study, proposals, budget, optimizer=optimizer)
    return [trial for trial in trials if trial.outcome.reason != NOTHING_NEW]


def _fit(problem: Problem, best: Trial) -> Predictor:
    """Fit a trial on all training rows, with the threshold that its inner folds suggest."""
    data = problem.data
    members = refit([(best, 1.0)], data, problem.subsamples, problem.seed, Allowance()).members
    out_of_fold = calibrated(best.scored.scores, best.scored.calibration)
    rule, _ = choose_rule(out_of_fold, problem.folds.observed, problem.goal)
    return Predictor(data.schema, data.classes, data.positive, members, rule)


def _values_of(trial: Trial) -> dict[str, Any]:
    """Give all that was tuned in a trial, as the columns of a table."""
    candidate = trial.candidate
    values: dict[str, Any] = {"classifier": candidate.classifier.name}
    values |= setting_columns(candidate.sampler.values, candidate.sampler.entry.fixed)
    for name, value in candidate.params.items():
        if name.startswith(CLASSIFIER_PREFIXES):
            values[name] = value
    if rounds := trial.outcome.metrics.get("rounds"):  # early stopping chose the number of trees
        values["classifier.n_estimators"] = int(rounds)
    return values


def _trial_row(trial: Trial, goal: Goal) -> dict[str, Any]:
    outcome = trial.outcome
    return {
        "number": trial.number,
        "origin": trial.origin,
        "state": outcome.state,
        "objective": outcome.metrics.get("objective"),
        "inner_score": outcome.metrics.get(goal.metric),
        **_values_of(trial),
        "reason": outcome.reason,
    }
