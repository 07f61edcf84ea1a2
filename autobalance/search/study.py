"""The Optuna study of a search, and our record of each trial that it was told of.

The study runs in memory. Its journal, if there is one, gets each trial once it has finished, so
that a crash leaves no trial half written.
"""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import CategoricalDistribution
from optuna.trial import FixedTrial, FrozenTrial, TrialState

from autobalance.decision.scoring import Scored
from autobalance.process_state import Shared
from autobalance.search.problem import Problem
from autobalance.search.trial import COMPLETE, PRUNED, Outcome, Trial
from autobalance.spaces.space import ENCODING, Space
from autobalance.spaces.suggest import stored_candidate, suggest_candidate
from autobalance.store.journal import Journal, new_id

_NAME = "autobalance"
_NOT_ATTRIBUTES = "number", "smoothed"
_STORED_FIELDS = {field.name for field in fields(Outcome)} - {"metrics", "scored"}
# One fold is evidence enough to prune a trial if it validates this many rare rows.
_RARE_ROWS_TO_PRUNE = 5


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


quiet_optuna = Shared(_quietly)


def _optuna_state(state: str) -> TrialState:
    """Report a failure as pruned, so that Optuna does not propose that trial again."""
    return TrialState.COMPLETE if state == COMPLETE else TrialState.PRUNED


class Study:
    """An Optuna study, which starts with the trials of its `journal` if it has one.

    `optuna` is the study itself. `frozen` holds its finished trials in order, and `trials` the same
    trials with their candidates and out-of-fold scores, which Optuna cannot store.
    `objective` judges a stored trial's scores anew, so that trials of any release compare.
    """

    def __init__(
        self,
        space: Space,
        balance: int,
        journal: Journal | None = None,
        *,
        pruner: optuna.pruners.BasePruner | None = None,
        objective: Callable[[Scored], float] | None = None,
    ) -> None:
        self.space = space
        self.balance = balance
        self._journal = journal
        self.id = journal.id if journal else new_id()
        self.reruns = journal.to_rerun if journal else []
        self.frozen: list[FrozenTrial] = journal.found[:] if journal else []
        self.trials = [self._restore(frozen, objective) for frozen in self.frozen]
        self._out_of_order: dict[int, tuple[Trial, FrozenTrial]] = {}
        self.optuna = optuna.create_study(direction="maximize", pruner=pruner, study_name=_NAME)
        for frozen, trial in zip(map(copy.copy, self.frozen), self.trials, strict=True):
            frozen.state = _optuna_state(trial.outcome.state)
            frozen.value = trial.outcome.metrics.get("objective", frozen.value)
            self.optuna.add_trial(frozen)

    @property
    def finished(self) -> list[Trial]:
        """`trials`, and those that have finished while an earlier one is still running."""
        return self.trials + [trial for trial, _ in self._out_of_order.values()]

    def tell(self, asked: optuna.Trial, trial: Trial) -> list[Trial]:
        """Tell the result, and give the trials that can now be stored in the order of numbers."""
        outcome = trial.outcome
        facts = {"state": outcome.state, "origin": trial.origin, "reason": outcome.reason}
        for name, value in (outcome.metrics | facts | {"notes": "; ".join(outcome.notes)}).items():
            if value != "":
                asked.set_user_attr(name, value)
        self.optuna.tell(asked, outcome.metrics.get("objective"), _optuna_state(outcome.state))

        frozen = copy.copy(self.optuna.get_trials(deepcopy=False)[trial.number])
        stored = {name: getattr(outcome, name) for name in sorted(_STORED_FIELDS)}
        record: Any = {"origin": trial.origin, "outcome": stored}
        # The pruner and the optimizer keep their own notes there, which a resumed search needs.
        frozen.system_attrs = frozen.system_attrs | {_NAME: record}
        self._out_of_order[trial.number] = trial, frozen
        return list(self._store_in_order())

    def _store_in_order(self) -> Iterator[Trial]:
        while len(self.trials) in self._out_of_order:
            trial, frozen = self._out_of_order.pop(len(self.trials))
            if self._journal:
                self._journal.append(trial.number, frozen, trial.outcome.scored)
            self.frozen.append(frozen)
            self.trials.append(trial)
            yield trial

    def count_attempt(self) -> int:
        """Note that the next trial starts, and say how often it has, this time included."""
        return self._journal.count_attempt(len(self.trials)) if self._journal else 1

    def discard(self) -> None:
        if self._journal:
            self._journal.discard()

    def _restore(self, frozen: FrozenTrial, objective: Callable[[Scored], float] | None) -> Trial:
        assert self._journal is not None
        record = frozen.system_attrs[_NAME]
        stored = {name: v for name, v in record["outcome"].items() if name in _STORED_FIELDS}
        metrics = {name: v for name, v in frozen.user_attrs.items() if not isinstance(v, str)}
        outcome = Outcome(**stored, metrics=metrics)
        if objective is not None and record.get("repeat"):  # format 3 ran some trials again
            outcome = Outcome(PRUNED, "it ran on other folds, and cannot be compared")
        if outcome.state == COMPLETE:
            scored = self._journal.scores(frozen.number)
            outcome = replace(outcome, scored=scored)
            if objective is not None:
                metrics["objective"] = objective(scored)
        candidate = stored_candidate(frozen.params, self.space, self.balance)
        return Trial(frozen.number, candidate, record["origin"], outcome)


def open_study(problem: Problem, journal: Journal | None = None) -> Study:
    """A study to run the problem's trials in.

    Its pruner compares trials after the same folds, and lets the best third go on: after the first
    fold, and again each time that the number of folds has tripled.
    """
    observed = problem.folds.observed
    rare_rows_a_fold = observed.rare_rows / len(problem.folds.folds)
    first_step = 1 if rare_rows_a_fold >= _RARE_ROWS_TO_PRUNE else 2
    return Study(
        problem.space,
        problem.balance,
        journal,
        pruner=optuna.pruners.SuccessiveHalvingPruner(first_step, reduction_factor=3),
        objective=lambda scored: float(scored.objective(observed, observed.weight, problem.goal)),
    )


def study_of(leaderboard: pd.DataFrame, space: Space, balance: int) -> optuna.Study:
    """Rebuild the study of a stored search, with each trial's metrics as user attributes."""
    rows = [{str(k): v for k, v in row.items()} for row in leaderboard.to_dict("records")]
    rows.sort(key=lambda row: row["number"])
    candidates = [stored_candidate(row, space, balance) for row in rows]
    others = {*_NOT_ATTRIBUTES, *(name for each in candidates for name in each.params)}
    others |= {name for name in leaderboard.columns if name.startswith(ENCODING)}
    with quiet_optuna:
        study = optuna.create_study(direction="maximize", study_name=_NAME)
        for row, candidate in zip(rows, candidates, strict=True):
            suggested = FixedTrial(candidate.keyed)
            suggest_candidate(suggested, space, balance)  # this records the distributions
            groups = [ENCODING + name for name in candidate.feature_groups]
            either = dict.fromkeys(groups, CategoricalDistribution([False, True]))
            known: Any = {k: v for k, v in row.items() if isinstance(v, Real | str) and pd.notna(v)}
            frozen = optuna.trial.create_trial(
                state=_optuna_state(row["state"]),
                value=known.get("objective"),
                params=candidate.keyed,
                distributions=suggested.distributions | either,
                user_attrs={k: v for k, v in known.items() if k not in others and v != ""},
            )
            study.add_trial(frozen)
    return study
