"""The one owner of a search's Optuna study: trials are asked for here, and recorded here.

The study lives in memory. Its journal, if there is one, gets each trial once it has finished.
"""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FixedTrial, FrozenTrial, TrialState

from autobalance.decision.scoring import Scored
from autobalance.process_state import Shared
from autobalance.search.trial import COMPLETE, FAIL, Outcome, Trial
from autobalance.spaces.space import ENCODING, Candidate, Space
from autobalance.spaces.suggest import stored_candidate, suggest_candidate
from autobalance.store.journal import Journal, new_id

_STATES = {COMPLETE: TrialState.COMPLETE, FAIL: TrialState.FAIL}
_NOT_ATTRIBUTES = "number", "state", "smoothed"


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


class Study:
    """`trials` are the finished trials as our records, and `frozen` the same as Optuna's.

    With `once_per_host`, the optimizer learns from only the first trial of each classifier
    setting; a round's dozens of trials on one setting would draw all its proposals there.
    `objective` judges a stored trial's scores, so that those of any release compare.
    """

    def __init__(
        self,
        space: Space,
        balance: int,
        journal: Journal | None = None,
        *,
        once_per_host: bool = False,
        objective: Callable[[Scored], float] | None = None,
    ) -> None:
        self.space, self.balance, self._journal = space, balance, journal
        self.id = journal.id if journal else new_id()
        self.reruns = journal.to_rerun if journal else []
        self.frozen: list[FrozenTrial] = journal.found[:] if journal else []
        self.trials = [self._restore(frozen, objective) for frozen in self.frozen]
        self._taught: set[Any] | None = set() if once_per_host else None
        self._optuna = optuna.create_study(direction="maximize", pruner=optuna.pruners.NopPruner())
        for frozen, trial in zip(map(copy.copy, self.frozen), self.trials, strict=True):
            frozen.value, frozen.state = self._lesson(trial)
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
        if self._taught is None:  # the user's optimizer may read them
            for name, value in outcome.metrics.items():
                asked.set_user_attr(name, value)
        self._close(asked, *self._lesson(trial))

    def _lesson(self, trial: Trial) -> tuple[float | None, TrialState]:
        """TPE ignores failed trials and avoids pruned ones, so our failures count as pruned."""
        if self._taught is not None and trial.candidate.host in self._taught:
            return None, TrialState.FAIL
        if trial.outcome.state != COMPLETE:
            return None, TrialState.PRUNED
        if self._taught is not None:
            self._taught.add(trial.candidate.host)
        return trial.objective, TrialState.COMPLETE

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

    def _restore(self, frozen: FrozenTrial, objective: Callable[[Scored], float] | None) -> Trial:
        assert self._journal is not None
        record = frozen.system_attrs["autobalance"]
        outcome = Outcome(**record["outcome"], metrics=dict(frozen.user_attrs))
        if frozen.state == TrialState.COMPLETE:
            outcome = replace(outcome, scored=(scored := self._journal.scores(frozen.number)))
            if objective is not None:
                outcome.metrics["objective"] = objective(scored)
        candidate = stored_candidate(frozen.params, self.space, self.balance)
        return Trial(frozen.number, candidate, record["origin"], outcome)


def _frozen(
    state: str, candidate: Candidate, suggested: Any, attributes: Mapping[str, Any], **more: Any
) -> FrozenTrial:
    """`suggested` is a trial that has been asked for the candidate's values."""
    switches = {ENCODING + name: is_on for name, is_on in candidate.switches.items()}
    either = CategoricalDistribution([False, True])
    return optuna.trial.create_trial(
        state=_STATES.get(state, TrialState.PRUNED),
        value=attributes.get("objective"),
        params=suggested.params | switches,
        distributions=suggested.distributions | dict.fromkeys(switches, either),
        user_attrs=dict(attributes),
        **more,
    )


def _freeze(trial: Trial, asked: optuna.Trial) -> FrozenTrial:
    outcome = trial.outcome
    facts = {k: v for k, v in vars(outcome).items() if k not in ("metrics", "scored")}
    record = {"autobalance": {"origin": trial.origin, "outcome": facts}}
    frozen = _frozen(outcome.state, trial.candidate, asked, outcome.metrics, system_attrs=record)
    frozen.datetime_start = asked.datetime_start
    return frozen


def study_of(leaderboard: pd.DataFrame, space: Space, balance: int) -> optuna.Study:
    """A finished search as a study in memory, with each trial's metrics as user attributes."""
    rows = [{str(k): v for k, v in row.items()} for row in leaderboard.to_dict("records")]
    rows.sort(key=lambda row: row["number"])
    candidates = [stored_candidate(row, space, balance) for row in rows]
    others = {*_NOT_ATTRIBUTES, *(name for each in candidates for name in each.params)}
    with quiet_optuna:
        study = optuna.create_study(direction="maximize", study_name="autobalance")
        for row, candidate in zip(rows, candidates, strict=True):
            suggest_candidate(suggested := FixedTrial(candidate.keyed), space, balance)
            known = {k: v for k, v in row.items() if isinstance(v, Real | str) and pd.notna(v)}
            attributes = {k: v for k, v in known.items() if k not in others and v != ""}
            study.add_trial(_frozen(row["state"], candidate, suggested, attributes))
    return study
