"""What to try next: a portfolio entry, a seat in a comparison round, or the optimizer's pick.

A plan follows from the trials so far and from nothing else, unless there is a time budget. That
is why a resumed search goes on exactly as an unbroken one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autobalance.data.folds import Folds
from autobalance.planning import rounds
from autobalance.planning.portfolio import Start, portfolio
from autobalance.planning.switches import SwitchPlanner
from autobalance.planning.tuning import promising_setting, turns
from autobalance.search.budget import Budget
from autobalance.search.trial import (
    COMPARISON,
    COMPLETE,
    OPTIMIZER,
    PORTFOLIO,
    Trial,
    best_first,
)
from autobalance.spaces.space import NONE, Candidate, Choice, Entry, Space

_OPENING_BY_COUNT, _OPENING_BY_TIME, _OPENING_TIME_SHARE = 8, 20, 0.3
_SHORTEST_OPENING = 2  # a linear model and trees
_ROUND_TIME_SHARE, _HOST_TIME_SHARE = 0.2, 0.25
_HOST_TRIAL_SHARE = 0.7
_TRIALS_PER_SEAT_BEFORE_NEXT_ROUND = 4
_STRIKES = 2
_TRIALS_BEFORE_PRUNING = 6


@dataclass(frozen=True)
class Plan:
    """`values` are Optuna's parameters that are settled; the optimizer picks the others."""

    origin: str
    values: Mapping[str, Any] = field(default_factory=dict)
    switches: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Style:
    """`is_guided` is false if the user's own optimizer is to pick every value of its trials.

    `is_plain` says that trials are judged at 0.5, where they seldom do well without a sampler.
    `reruns` are the parameters of an earlier release's trials, which go before all others.
    """

    is_guided: bool = True
    is_plain: bool = False
    reruns: Sequence[Mapping[str, Any]] = ()


def banned(trials: Sequence[Trial]) -> set[str]:
    """Entries that keep failing and have never worked on this table."""
    strikes = Counter(name for trial in trials for name in trial.outcome.culprits)
    done = [trial.candidate for trial in trials if trial.outcome.state == COMPLETE]
    worked = {choice.name for c in done for choice in (c.sampler, c.classifier)}
    return {name for name, count in strikes.items() if count >= _STRIKES} - worked - {NONE}


class Planner:
    def __init__(
        self, space: Space, folds: Folds, balance: int, budget: Budget, style: Style
    ) -> None:
        self._space, self._budget, self._style = space, budget, style
        self._counted = budget.n_trials is not None
        self._n_rows = len(folds.folds[-1].y)
        self._rare_rows = np.bincount(folds.folds[0].y_valid).min()
        self._portfolio = portfolio(space, folds.folds[-1].X.shape, balance, folds.is_large)
        self._switches = SwitchPlanner(folds)
        classifiers = list(space.classifiers.values())
        self._has_one_classifier = len(classifiers) == 1 and not classifiers[0].search

    def next(self, trials: Sequence[Trial], rng: np.random.Generator) -> Plan:
        """`trials` includes those that are running."""
        barred = banned(trials)
        samplers = [entry for name, entry in self._space.samplers.items() if name not in barred]
        if rerun := self._first_untried(map(Start, self._style.reruns), trials, barred):
            return rerun
        if switches := self._switches.probe(trials):
            best = best_first(trials)[0].candidate
            values = best.sampler.keyed("sampler") | best.classifier.keyed("classifier")
            return Plan(PORTFOLIO, values, switches)
        opening = self._first_untried(self._portfolio, trials, barred)
        host = self._host(trials, samplers, may_wait=opening is not None)
        if host and (seat := rounds.next_seat(samplers, host, trials)):
            is_behind = self._has_one_classifier and not rounds.has_seen_all(samplers, host, trials)
            if is_behind or self._is_rounds_turn(trials):
                return _on_host(COMPARISON, seat, host)
        return opening or self._for_optimizer(trials, samplers, rng)

    def bars(self, trials: Sequence[Trial]) -> list[float]:
        """Early losses above which a trial is behind both the median and, clearly, the best."""
        by_host = {trial.candidate.host: trial for trial in reversed(best_first(trials))}
        losses = [trial.outcome.early_losses for trial in by_host.values()]
        if len(losses) < _TRIALS_BEFORE_PRUNING:
            return []
        rare_rows = self._rare_rows * np.arange(1, len(losses[0]) + 1)
        clearly = np.min(losses, axis=0) * (1 + 0.5 / np.sqrt(rare_rows))
        return np.maximum(np.median(losses, axis=0), clearly).tolist()

    def _first_untried(
        self, starts: Iterable[Start], trials: Sequence[Trial], barred: set[str]
    ) -> Plan | None:
        tried = [trial.candidate.keyed for trial in trials]
        for start in starts:
            values = start.values
            fresh = not any(values.items() <= other.items() for other in tried)
            if fresh and not barred & {values["sampler"], values["classifier"]}:
                if start.has_basic_columns:
                    return Plan(PORTFOLIO, values, self._switches.basic)
                return Plan(PORTFOLIO, values, self._switches.settled(trials))
        return None

    def _host(
        self, trials: Sequence[Trial], samplers: list[Entry], may_wait: bool
    ) -> Candidate | None:
        """That of the latest round, or of a new one if that is due. Rounds grow ever rarer."""
        if [entry.name for entry in samplers] in ([NONE], []):
            return None
        hosts = rounds.hosts(trials)
        if hosts:
            wait = _TRIALS_PER_SEAT_BEFORE_NEXT_ROUND * sum(map(turns, samplers)) * len(hosts) ** 2
            if len(trials) < _OPENING_BY_TIME + wait or rounds.next_seat(
                samplers, hosts[-1], trials
            ):
                return hosts[-1]
        elif may_wait and not self._is_opening_over(len(trials)):
            return None
        seconds = None
        if self._budget.seconds is not None:  # two turns of each sampler should fit in the share
            seconds = self._budget.seconds * _ROUND_TIME_SHARE / len(samplers) / 2
        return rounds.choose_host(trials, self._n_rows, seconds)

    def _is_opening_over(self, position: int) -> bool:
        opening = _OPENING_BY_COUNT if self._counted else _OPENING_BY_TIME
        opening = min(opening, opening * len(self._space.classifiers) // 4)
        is_late = self._budget.share_spent() > _OPENING_TIME_SHARE
        return position >= opening or (is_late and position >= _SHORTEST_OPENING)

    def _is_rounds_turn(self, trials: Sequence[Trial]) -> bool:
        """Rounds get every other trial of a count, and a fixed share of a time budget."""
        if self._counted or self._has_one_classifier:
            return len(trials) % 2 == 0
        spent = sum(trial.seconds for trial in trials if trial.origin == COMPARISON)
        return spent <= _ROUND_TIME_SHARE * sum(trial.seconds for trial in trials)

    def _for_optimizer(
        self, trials: Sequence[Trial], samplers: list[Entry], rng: np.random.Generator
    ) -> Plan:
        """Tune the sampler on the round's host, or let TPE propose another classifier.

        That one gets no sampler, the setting that looks best on the host, or TPE's own choice.
        """
        switches = self._switches.varied(trials, rng)
        hosts = rounds.hosts(trials)
        if not self._style.is_guided or not hosts:
            return Plan(OPTIMIZER, {}, switches)
        peers = rounds.peers(trials, hosts[-1])
        tunes = self._is_hosts_turn(trials, peers)
        sources = ["model", "tpe"]
        if NONE in self._space.samplers and not self._style.is_plain:
            sources.append(NONE)
        source = "model" if tunes else sources[rng.integers(len(sources))]
        if source == NONE:
            return Plan(OPTIMIZER, {"sampler": NONE}, switches)
        able = rounds.usable(samplers, hosts[-1])
        setting = promising_setting(able, peers, rng) if source == "model" else None
        if setting is None:
            return Plan(OPTIMIZER, {}, switches)
        if tunes:
            return _on_host(OPTIMIZER, setting, hosts[-1])
        return Plan(OPTIMIZER, setting.keyed("sampler"), switches)

    def _is_hosts_turn(self, trials: Sequence[Trial], peers: Sequence[Trial]) -> bool:
        if self._has_one_classifier:
            return True
        if self._counted:
            tuned, proposed = (sum(t.origin == OPTIMIZER for t in own) for own in (peers, trials))
            return tuned < _HOST_TRIAL_SHARE * proposed
        return sum(t.seconds for t in peers) < _HOST_TIME_SHARE * sum(t.seconds for t in trials)


def _on_host(origin: str, setting: Choice, host: Candidate) -> Plan:
    values = setting.keyed("sampler") | host.classifier.keyed("classifier")
    return Plan(origin, values, host.switches)
