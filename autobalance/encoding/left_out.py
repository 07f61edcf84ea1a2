"""Encode the training rows as new rows would be, to see how a fitted model scores new rows."""

from typing import Any

import numpy as np

from autobalance.encoding.layout import Origin, layout_of, named, origins_of
from autobalance.encoding.levels import left_out_rates
from autobalance.encoding.rows import TrainingRows

_RATES = "rate", "code_rate", "cross_rate"


class LeftOutRates:
    """Each training row's class rates, learned from all the other rows.

    In a training matrix they come from nine tenths of the rows, or from earlier rows alone. A new
    row's come from all of them, and so reach further where categories are small.
    """

    def __init__(self, training: TrainingRows) -> None:
        self._training = training
        self._rates: dict[tuple[str, ...], np.ndarray] = {}

    def put_into(self, matrix: Any) -> Any:
        """Return a matrix of the training rows with these rates in the place of its own."""
        positions: dict[Origin, list[int]] = {}
        for position, origin in enumerate(origins_of(matrix)):
            if origin.kind in _RATES:
                positions.setdefault(origin, []).append(position)
        if not positions:
            return matrix
        as_new = matrix.copy()
        for (_, columns), own in positions.items():
            if columns not in self._rates:
                self._rates[columns] = left_out_rates(self._training, list(columns))
            as_new[:, own] = self._rates[columns].T
        return named(as_new, layout_of(matrix))
