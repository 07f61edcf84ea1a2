"""Which settings of a sampler to try: first a fixed spread, then what the trials so far favour."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobalance.search.surface import Surface
from autobalance.search.trial import COMPLETE, RUNNING, Trial
from autobalance.spaces.space import NONE, Choice, Entry, Range
from autobalance.spaces.suggest import choose, usable_percent

_SHARED = {"k", "N", "r"}
# Places in each parameter's range, turn by turn. The first turn has about the papers' values.
_SPREAD = {
    "N": (0.7, 0.35, 1.0, 0.55, 0.85, 0.15),
    "k": (0.23, 0.6, 0.1, 1.0, 0.8, 0.4),
    "r": (1.0, 0.0, 0.0, 1.0, 1.0, 0.0),
}
_OTHER_SPREAD = 2 / 3, 0.1, 0.3, 1.0, 0.0, 0.5
_SHORT_TURNS, _TURNS = 2, 6
_OFFERS = 80
_MAX_MISSES = 2


def turns(entry: Entry) -> int:
    """The trials that a sampler gets before it is ranked.

    All samplers teach each other about k, N and r. Any other parameter is the sampler's own, and
    needs the whole spread.
    """
    if entry.search.keys() - _SHARED:
        return _TURNS
    return _SHORT_TURNS if entry.search else 1


def setting_at(entry: Entry, places: Mapping[str, float], host: str, balance: int) -> Choice:
    def pick(name: str, span: Range) -> Any:
        value = span.at(places[name], balance)
        return usable_percent(value, entry, balance) if name == "N" else value

    return choose(entry, pick, balance, {"sampler": entry.name, "classifier": host})


def spread_setting(entry: Entry, turn: int, host: str, balance: int) -> Choice:
    places = {name: _SPREAD.get(name, _OTHER_SPREAD)[turn % _TURNS] for name in entry.search}
    return setting_at(entry, places, host, balance)


def promising_setting(
    entries: Sequence[Entry], peers: Sequence[Trial], rng: np.random.Generator
) -> Choice | None:
    """Of some random settings, the one whose score on the smooth model could be highest.

    `peers` differ only in their samplers. A setting that is still running counts as average.
    """
    done = [trial for trial in peers if trial.outcome.state == COMPLETE]
    pending = [trial for trial in peers if trial.outcome.state == RUNNING]
    misses = Counter(trial.candidate.sampler.name for trial in peers)
    misses.subtract(trial.candidate.sampler.name for trial in (*done, *pending))
    able = [e for e in entries if e.name != NONE and e.search and misses[e.name] < _MAX_MISSES]
    if not able or not done:
        return None
    host, balance = done[0].candidate.classifier.name, done[0].candidate.sampler.balance
    tried = {tuple(trial.candidate.sampler.keyed("").items()) for trial in peers}
    offers = []
    for entry in (able[index] for index in rng.integers(len(able), size=_OFFERS)):
        places = dict(zip(entry.search, rng.random(len(entry.search)).tolist(), strict=True))
        offer = setting_at(entry, places, host, balance)
        if tuple(offer.keyed("").items()) not in tried:
            offers.append(offer)
    if not offers:
        return None
    scores = np.array([trial.objective for trial in done])
    scores = np.append(scores, [scores.mean()] * len(pending))
    surface = Surface([trial.candidate.sampler for trial in (*done, *pending)])
    return offers[np.argmax(surface.weights(offers) @ scores + surface.doubt(offers, scores))]
