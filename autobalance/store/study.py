"""The one owner of a search's Optuna study: trials are asked for here, and recorded here.

The study lives in memory. Its journal, if there is one, gets each trial once it has finished.
"""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from autobalance.selection.record import COMPLETE, FAIL, Outcome, Seat, Trial
from autobalance.spaces.space import Candidate, Space
from autobalance.spaces.suggest import suggest_candidate
from autobalance.store.journal import Journal, new_id

_STATES = {COMPLETE: TrialState.COMPLETE, FAIL: TrialState.FAIL}


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class Study:
    """`trials` are the finished trials as our records, and `frozen` the same as Optuna's."""

    def __init__(self, space: Space, balance: int, journal: Journal | None = None) -> None:
        self.space, self.balance, self._journal = space, balance, journal
        self.id = journal.id if journal else new_id()
        self.frozen: list[FrozenTrial] = journal.found[:] if journal else []
        self.trials = [self._restore(frozen) for frozen in self.frozen]
        self._optuna = optuna.create_study(direction="maximize", pruner=optuna.pruners.NopPruner())
        for frozen in map(copy.copy, self.frozen):
            frozen.state = _told(frozen.state == TrialState.COMPLETE)
            self._optuna.add_trial(frozen)

    def ask(
        self, planned: Mapping[str, Any], optimizer: BaseSampler
    ) -> tuple[optuna.Trial, Candidate]:
        """Start a trial with the `planned` values. The optimizer picks the others."""
        self._optuna.sampler = optimizer
        if planned:
            self._optuna.enqueue_trial(dict(planned))
        asked = self._optuna.ask()
        return asked, suggest_candidate(asked, self.space, self.balance)

    def withdraw(self, asked: optuna.Trial) -> None:
        """Forget a proposal that will not run. Optimizers ignore a failed trial."""
        self._close(asked, None, TrialState.FAIL)

    def tell(self, asked: optuna.Trial, trial: Trial) -> None:
        frozen, outcome = _freeze(trial, asked), trial.outcome
        if self._journal:
            self._journal.append(trial.number, frozen, outcome.scored)
        self.frozen.append(frozen)
        self.trials.append(trial)
        self._close(asked, frozen.value, _told(outcome.state == COMPLETE))

    def _close(self, asked: optuna.Trial, value: float | None, state: TrialState) -> None:
        try:
            self._optuna.tell(asked, value, state)
        except RuntimeError as error:  # an exhausted grid stops the study, which ask/tell forbids
            if "Study.stop" not in str(error):
                raise

    def count_attempt(self) -> int:
        """Note that the next trial starts, and say how often it has, this time included."""
        return self._journal.count_attempt(len(self.trials)) if self._journal else 1

    def forget_attempts(self) -> None:
        if self._journal:
            self._journal.forget_attempts(len(self.trials))

    def discard(self) -> None:
        if self._journal:
            self._journal.discard()

    def _restore(self, frozen: FrozenTrial) -> Trial:
        assert self._journal is not None
        record = frozen.system_attrs["autobalance"]
        is_complete = frozen.state == TrialState.COMPLETE
        scored = self._journal.scores(frozen.number) if is_complete else None
        return Trial(
            number=frozen.number,
            candidate=suggest_candidate(frozen, self.space, self.balance),
            origin=record["origin"],
            seat=record["seat"] and Seat(**record["seat"]),
            outcome=Outcome(**record["outcome"], metrics=frozen.user_attrs, scored=scored),
        )


def _told(complete: bool) -> TrialState:
    """TPE ignores failed trials but steers away from pruned ones, so failures count as pruned."""
    return TrialState.COMPLETE if complete else TrialState.PRUNED


def _freeze(trial: Trial, asked: optuna.Trial) -> FrozenTrial:
    outcome = {k: v for k, v in vars(trial.outcome).items() if k not in ("metrics", "scored")}
    seat = trial.seat and asdict(trial.seat)
    frozen = optuna.trial.create_trial(
        state=_STATES.get(trial.outcome.state, TrialState.PRUNED),
        value=trial.outcome.metrics.get("objective"),
        params=asked.params,
        distributions=asked.distributions,
        user_attrs=trial.outcome.metrics,
        system_attrs={"autobalance": {"origin": trial.origin, "seat": seat, "outcome": outcome}},
    )
    frozen.datetime_start = asked.datetime_start
    return frozen
