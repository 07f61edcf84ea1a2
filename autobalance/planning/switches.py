"""Which derived columns a trial gets. They are tried early, and kept if they earn their cost."""

from collections.abc import Sequence

import numpy as np

from autobalance.data.folds import Folds
from autobalance.encoding.table import RAW, WORDS
from autobalance.search.trial import Trial, best_first

Switches = dict[str, bool]
# The gain in the objective that derived columns must show, times the root of the rare rows.
_WORTHWHILE = 0.1
_CHANCE_OF_A_CHANGE = {True: 0.5, False: 0.15}


class SwitchPlanner:
    """A large table starts with all derived columns, and a small one with only the words."""

    def __init__(self, folds: Folds) -> None:
        self._allowed, self._is_large = folds.switches, folds.is_large
        self._margin = _WORTHWHILE / np.sqrt(folds.truth.rare_rows)
        self.first, self.basic = self._all(folds.is_large), self._all(False)

    def _all(self, is_on: bool) -> Switches:
        return {name: name == WORDS or (is_on and name != RAW) for name in self._allowed}

    def probe(self, trials: Sequence[Trial]) -> Switches | None:
        """The opposite of the first switches, until a trial has had them."""
        opposite = self._all(not self._is_large)
        is_due = len(best_first(trials)) >= (1 if self._is_large else 2)
        is_tried = opposite == self.first or any(t.candidate.switches == opposite for t in trials)
        return opposite if is_due and not is_tried else None

    def settled(self, trials: Sequence[Trial]) -> Switches:
        """Those of the best trial so far."""

        def worth(trial: Trial) -> float:
            is_costly = bool(set(trial.candidate.switched_on) - {WORDS})
            return trial.objective - self._margin * is_costly

        best = max(best_first(trials), key=worth, default=None)
        chosen = {} if best is None else best.candidate.switches
        return {name: chosen.get(name, is_on) for name, is_on in self.first.items()}

    def varied(self, trials: Sequence[Trial], rng: np.random.Generator) -> Switches:
        """The same, at times with one of them changed."""
        switches = self.settled(trials)
        if switches and rng.random() < _CHANCE_OF_A_CHANGE[self._is_large]:
            name = self._allowed[rng.integers(len(switches))]
            switches[name] = not switches[name]
        return switches
