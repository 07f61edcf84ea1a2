"""Comparison rounds: the trials that give every sampler a fair tuning.

A round keeps one classifier with its hyperparameters, its host, and changes only the sampler. The
optimizer feeds early leaders, so its trials alone could not rank the samplers.
"""

from collections.abc import Sequence

from autobalance.planning.tuning import spread_setting, turns
from autobalance.search.trial import COMPARISON, COMPLETE, Trial, best_first
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import CLASS_WEIGHT, NONE, Candidate, Choice, Entry

# How far in the objective a host may trail the best, if it has fewer trees.
_CLOSE = 0.02


def hosts(trials: Sequence[Trial]) -> list[Candidate]:
    """One candidate of each round, in the rounds' order."""
    return list({t.candidate.host: t.candidate for t in trials if t.origin == COMPARISON}.values())


def peers(trials: Sequence[Trial], host: Candidate) -> list[Trial]:
    """All trials with the host's classifier, whatever their origin."""
    return [trial for trial in trials if trial.candidate.host == host.host]


def choose_host(trials: Sequence[Trial], n_rows: int, seconds: float | None) -> Candidate | None:
    """The best classifier that has had no round; within `seconds`, if any is that quick.

    Rounds take it in turn from a trial without a sampler and from one with a sampler, so that
    neither side plays only on the other's ground.
    """
    used = {host.host for host in hosts(trials)}
    free = [trial for trial in best_first(trials) if trial.candidate.host not in used]
    if not free:
        return None
    # A classifier without the derived columns that matter would say little about the model.
    free = [trial for trial in free if trial.candidate.switches == free[0].candidate.switches]
    seconds = None if seconds is None else max(seconds, min(trial.seconds for trial in free))

    def drawbacks(trial: Trial) -> tuple[bool, ...]:
        entry = trial.candidate.classifier.entry
        return (
            seconds is not None and trial.seconds > seconds,
            entry.max_rows is not None and entry.max_rows < 2 * n_rows,
            not takes_class_weight(entry),
            (trial.candidate.sampler.name == NONE) == bool(len(used) % 2),
        )

    least = min(map(drawbacks, free))
    suited = [trial for trial in free if drawbacks(trial) == least]
    close = [trial for trial in suited if trial.objective >= suited[0].objective - _CLOSE]
    return min(close, key=_trees).candidate


def _trees(trial: Trial) -> float:
    """Trees make a round slow, and its differences noisy. A count, unlike a time, is repeatable."""
    grown = trial.candidate.classifier.arguments.get("n_estimators") or 0
    return trial.outcome.metrics.get("rounds", grown)


def usable(entries: Sequence[Entry], host: Candidate) -> list[Entry]:
    """Without class weights, if the host takes none."""
    has_weights = takes_class_weight(host.classifier.entry)
    return [entry for entry in entries if has_weights or entry.name != CLASS_WEIGHT]


def next_seat(entries: Sequence[Entry], host: Candidate, trials: Sequence[Trial]) -> Choice | None:
    """The next setting of the round. Every sampler has its first turn before any has a second."""
    taken = [trial.candidate.sampler for trial in peers(trials, host)]
    seats = [(entry, turn) for entry in usable(entries, host) for turn in range(turns(entry))]
    seats.sort(key=lambda seat: (seat[1] / turns(seat[0]), seat[0].name != NONE))
    for entry, turn in seats:
        setting = spread_setting(entry, turn, host.classifier.name, host.sampler.balance)
        if not any(s.name == entry.name and s.values == setting.values for s in taken):
            return setting
    return None


def has_seen_all(entries: Sequence[Entry], host: Candidate, trials: Sequence[Trial]) -> bool:
    seen = {trial.candidate.sampler.name for trial in peers(trials, host)}
    return all(entry.name in seen for entry in usable(entries, host))


def deciding_round(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that the ranking is made from: the latest round that is as wide as any."""

    def width(group: list[Trial]) -> int:
        return len({t.candidate.sampler.name for t in group if t.outcome.state == COMPLETE})

    groups = [peers(trials, host) for host in hosts(trials)]
    # Without a round, the best trial stands alone.
    return max(reversed(groups or [peers(trials, best_first(trials)[0].candidate)]), key=width)
