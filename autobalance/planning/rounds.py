"""Comparison rounds: the trials that give every sampler the same chance.

The optimizer feeds early leaders, so its trials cannot rank samplers. In a round each sampler is
run once with the same classifier, hyperparameters, k, N and r. Rounds take that classifier in
turn from the best trial without a sampler and the best with one, so neither side plays only on
the other's ground.
"""

from collections.abc import Sequence
from typing import Any

from autobalance.planning.portfolio import planned_values, sampler_setting
from autobalance.selection.record import COMPLETE, Seat, Trial, best_first
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import NONE, Space


def choose_host(
    trials: Sequence[Trial], number: int, n_rows: int, seconds: float | None
) -> Trial | None:
    """The trial whose classifier round `number` uses; within `seconds`, if any is that quick."""
    used = [trial.candidate.classifier for trial in trials if trial.seat]
    hosts = [trial for trial in best_first(trials) if trial.candidate.classifier not in used]
    if not hosts:
        return None
    seconds = None if seconds is None else max(seconds, min(host.seconds for host in hosts))

    def drawbacks(host: Trial) -> tuple[bool, ...]:
        entry = host.candidate.classifier.entry
        return (
            seconds is not None and host.seconds > seconds,
            entry.max_rows is not None and entry.max_rows < 2 * n_rows,
            not takes_class_weight(entry),
            (host.candidate.sampler.name == NONE) == bool(number % 2),
        )

    return min(hosts, key=drawbacks)


def seat_plan(space: Space, sampler: str, host: Trial, number: int, balance: int) -> dict[str, Any]:
    values = planned_values(space.samplers[sampler], sampler_setting(number), balance)
    return {"sampler": sampler, **values, **host.candidate.classifier.keyed("classifier")}


def seated(trials: Sequence[Trial], seat: Seat) -> dict[str, Trial]:
    """A round's trials by sampler. A host without a sampler is its round's baseline."""
    host = trials[seat.host]
    baseline = {NONE: host} if host.candidate.sampler.name == NONE else {}
    return baseline | {t.candidate.sampler.name: t for t in trials if t.seat == seat}


def equal_chances(trials: Sequence[Trial], space: Space) -> dict[str, list[Trial]]:
    """Each sampler's trials in the finished rounds, or in the first round while none is."""
    seats = sorted({trial.seat for trial in trials if trial.seat}, key=lambda seat: seat.round)
    rounds = [seated(trials, seat) for seat in seats]
    able = {t.candidate.sampler.name for t in trials if t.outcome.state == COMPLETE}
    finished = [found for found in rounds if able <= found.keys()]
    return {
        sampler: [found[sampler] for found in finished or rounds[:1] if sampler in found]
        for sampler in space.samplers
    }
