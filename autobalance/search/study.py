"""The Optuna study of a search: trials are asked for here, and their results are told here.

The study runs in memory. Its journal, if there is one, gets each trial once it has finished, so
that a crash leaves no trial half written.
"""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping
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
from autobalance.search.trial import COMPLETE, Outcome, Trial
from autobalance.spaces.space import ENCODING, Space
from autobalance.spaces.suggest import stored_candidate, suggest_candidate
from autobalance.store.journal import Journal, new_id

_NAME = "autobalance"
_NOT_ATTRIBUTES = "number", "smoothed"
_STORED_FIELDS = {field.name for field in fields(Outcome)} - {"metrics", "scored"}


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
    """An optimizer ignores a failed trial and would propose it again. A pruned one it avoids."""
    return TrialState.COMPLETE if state == COMPLETE else TrialState.PRUNED


class Study:
    """`optuna` is the study itself. `trials` are our records of its finished trials, in order,
    and `frozen` are Optuna's.

    `objective` judges a stored trial's scores, so that those of any release compare.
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
        self.space, self.balance, self._journal = space, balance, journal
        self.id = journal.id if journal else new_id()
        self.reruns = journal.to_rerun if journal else []
        self.frozen: list[FrozenTrial] = journal.found[:] if journal else []
        self.trials = [self._restore(frozen, objective) for frozen in self.frozen]
        self._early: dict[int, tuple[Trial, FrozenTrial]] = {}
        self.optuna = optuna.create_study(direction="maximize", pruner=pruner, study_name=_NAME)
        for frozen, trial in zip(map(copy.copy, self.frozen), self.trials, strict=True):
            frozen.state = _optuna_state(trial.outcome.state)
            frozen.value = trial.outcome.metrics.get("objective", frozen.value)
            self.optuna.add_trial(frozen)

    @property
    def finished(self) -> list[Trial]:
        """`trials`, and those that have finished while an earlier one is still running."""
        return self.trials + [trial for trial, _ in self._early.values()]

    def ask(self, params: Mapping[str, Any]) -> optuna.Trial:
        """Start a trial with these `params`. The study's sampler draws the others."""
        if params:
            self.optuna.enqueue_trial(dict(params))
        return self.optuna.ask()

    def tell(self, asked: optuna.Trial, trial: Trial) -> list[Trial]:
        """Tell the result, and give the trials that can now be stored in the order of numbers."""
        outcome = trial.outcome
        facts = {"state": outcome.state, "origin": trial.origin, "reason": outcome.reason}
        for name, value in (outcome.metrics | facts | {"notes": "; ".join(outcome.notes)}).items():
            if value != "":
                asked.set_user_attr(name, value)
        try:
            self.optuna.tell(asked, outcome.metrics.get("objective"), _optuna_state(outcome.state))
        except RuntimeError as error:  # an exhausted grid stops the study, which ask/tell forbids
            if "Study.stop" not in str(error):
                raise
        frozen = copy.copy(self.optuna.get_trials(deepcopy=False)[trial.number])
        stored = {name: getattr(outcome, name) for name in sorted(_STORED_FIELDS)}
        record: Any = {"origin": trial.origin, "repeat": trial.repeat, "outcome": stored}
        frozen.system_attrs = {_NAME: record}
        self._early[trial.number] = trial, frozen
        return list(self._store_in_order())

    def _store_in_order(self) -> Iterator[Trial]:
        while len(self.trials) in self._early:
            trial, frozen = self._early.pop(len(self.trials))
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
        if outcome.state == COMPLETE:
            outcome = replace(outcome, scored=(scored := self._journal.scores(frozen.number)))
            if objective is not None:
                metrics["objective"] = objective(scored)
        candidate = stored_candidate(frozen.params, self.space, self.balance)
        return Trial(frozen.number, candidate, record["origin"], outcome, record.get("repeat", 0))


def study_of(leaderboard: pd.DataFrame, space: Space, balance: int) -> optuna.Study:
    """The study of a stored search, with each trial's metrics as user attributes."""
    rows = [{str(k): v for k, v in row.items()} for row in leaderboard.to_dict("records")]
    rows.sort(key=lambda row: row["number"])
    candidates = [stored_candidate(row, space, balance) for row in rows]
    others = {*_NOT_ATTRIBUTES, *(name for each in candidates for name in each.params)}
    others |= {name for name in leaderboard.columns if name.startswith(ENCODING)}
    with quiet_optuna:
        study = optuna.create_study(direction="maximize", study_name=_NAME)
        for row, candidate in zip(rows, candidates, strict=True):
            suggest_candidate(suggested := FixedTrial(candidate.keyed), space, balance)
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
