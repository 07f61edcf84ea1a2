"""The bootstrap: samples of the validated rows, drawn with replacement and in whole groups."""

from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.validation_labels import ValidationLabels

LEVEL = 0.9
_TRIES = 20


@dataclass(frozen=True)
class BootstrapSamples:
    """Row weights of shape (samples, rows): the rows drawn, and the rows left out.

    `asked` and `seed` are the arguments of `bootstrap` that make them again.
    """

    inside: np.ndarray
    outside: np.ndarray
    asked: int = 0
    seed: int = 0

    def first(self, count: int) -> "BootstrapSamples":
        """Keep the first `count` samples."""
        return replace(self, inside=self.inside[:count], outside=self.outside[:count])


def bootstrap(observed: ValidationLabels, count: int, seed: int) -> BootstrapSamples:
    """Make up to `count` samples that have at least two classes on each side."""
    rng = np.random.default_rng(seed)
    units = observed.unit.max() + 1
    counted = observed.weight > 0
    kept: list[np.ndarray] = []
    for _ in range(count * _TRIES):
        times = np.bincount(rng.integers(units, size=units), minlength=units)[observed.unit]
        sides = observed.y[counted & (times > 0)], observed.y[counted & (times == 0)]
        if all(len(side) and side.min() < side.max() for side in sides):
            kept.append(times.astype(np.float32))
        if len(kept) == count:
            break
    if not kept:  # too few groups may hold the rare class to draw them whole
        by_row = np.unique(observed.rows, return_inverse=True)[1]
        if units <= by_row.max():
            return bootstrap(replace(observed, unit=by_row), count, seed)
    drawn = np.array(kept or [np.ones(len(observed.y), dtype=np.float32)])
    left_out = drawn == 0 if kept else drawn
    return BootstrapSamples(drawn * observed.weight, left_out * observed.weight, count, seed)


def interval(values: np.ndarray) -> dict[str, float]:
    """Summarise a metric's values in the samples as their mean and a 90% interval that holds it."""
    low, high = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
    value = float(values.mean())
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}
