"""Sums, differences, products and ratios of two or three numeric columns.

Trees cannot see that two columns are nearly equal, or that three add up to a total. Thousands of
formulas are tried on a sample of rows, and the few that explain a first model's errors are kept.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from autobalance.encoding.layout import Origin
from autobalance.encoding.residuals import FirstFit, first_fit
from autobalance.encoding.rows import Learned, Rows, TrainingRows

_OPERATORS = {"-": np.subtract, "/": np.divide, "+": np.add, "*": np.multiply}
_MAX_ROWS = 2_048
_SCREENED_CELLS = 48_000
_BINS = 16
_MAX_COLUMNS = 70
_EXTENDED_PAIRS = 12
_SHORTLIST = 400
_MAX_KEPT = 16
# As multiples of what a formula gains by chance. One that is surely of use makes others likelier.
_MIN_FIRST_GAIN = 2.3
_MIN_LATER_GAIN = 1.8
_LEARNING_RATE = 0.5
_BATCH = 128
_KNOTS = 64
_RANK_OF_A_GAP = -2.0

Formula = tuple[str, ...]  # columns and operators in turn, applied from left to right
Sample = dict[str, np.ndarray]


@dataclass(frozen=True)
class Arithmetic:
    """A formula's value as its rank, from -1.5 to 1.5, by interpolation between `knots`."""

    formula: Formula
    knots: np.ndarray
    ranks: np.ndarray

    @property
    def names(self) -> list[str]:
        return [f"arithmetic__({''.join(self.formula[:3])}){''.join(self.formula[3:])}"]

    @property
    def origins(self) -> list[Origin]:
        return [Origin("arithmetic", tuple(self.formula[::2]))]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        values = _evaluate(self.formula, rows.values)
        ranks = np.interp(values, self.knots, self.ranks)
        return [np.where(np.isnan(values), _RANK_OF_A_GAP, ranks)]


def learn_arithmetic(
    training: TrainingRows, basic: np.ndarray, columns: list[str]
) -> Iterator[Learned]:
    if len(columns) < 2:
        return

    def sampled(n_rows: int) -> tuple[Sample, FirstFit]:
        fit = first_fit(training, basic, min(n_rows, _MAX_ROWS))
        return {name: training.rows.values(name)[fit.rows] for name in columns}, fit

    # More columns are screened on fewer rows, so that the time grows no faster than the columns.
    shortlist = _shortlist(*sampled(_SCREENED_CELLS // min(len(columns), _MAX_COLUMNS)))
    for formula in _select(shortlist, *sampled(_MAX_ROWS)):
        values = _evaluate(formula, training.rows.values)
        if len(finite := values[np.isfinite(values)]):
            shares = np.linspace(0, 1, _KNOTS)
            knots, tie = np.unique(np.quantile(finite, shares, method="lower"), return_inverse=True)
            ranks = np.bincount(tie, 3 * shares - 1.5) / np.bincount(tie)
            part = Arithmetic(formula, knots, ranks)
            yield Learned(part, [part.apply(training.rows)[0].astype(np.float32)])


def _evaluate(formula: Formula, values_of: Callable[[str], np.ndarray]) -> np.ndarray:
    values = values_of(formula[0])
    with np.errstate(all="ignore"):
        for operator, column in zip(formula[1::2], formula[2::2], strict=True):
            values = _OPERATORS[operator](values, values_of(column), dtype=float)
    return values


def _shortlist(sample: Sample, fit: FirstFit) -> list[Formula]:
    """The best of all pairs of columns, and of the best pairs with a third column."""
    gains: dict[Formula, float] = {}

    def ranked(formulas: list[Formula]) -> list[Formula]:
        for start in range(0, len(formulas), _BATCH):
            batch = formulas[start : start + _BATCH]
            gains.update(zip(batch, _steps(_orders(batch, sample), fit)[1], strict=True))
        return sorted(formulas, key=gains.__getitem__, reverse=True)

    columns = [name for (name,) in ranked([(name,) for name in sample])[:_MAX_COLUMNS]]
    pairs = ranked([(a, sign, b) for a, b in combinations(columns, 2) for sign in _OPERATORS])
    extended = product(pairs[:_EXTENDED_PAIRS], _OPERATORS, columns)
    triples = ranked([(*pair, sign, c) for pair, sign, c in extended if c not in pair[::2]])
    return pairs[:_SHORTLIST] + triples[: _SHORTLIST // 2]


def _select(formulas: list[Formula], sample: Sample, fit: FirstFit) -> list[Formula]:
    """Take the best formula, correct the model by it, and repeat: near copies then gain little."""
    orders = _orders(formulas, sample)
    kept: list[int] = []
    bins = np.searchsorted(_bin_starts(len(fit.rows)), np.arange(len(fit.rows)), "right") - 1
    while len(kept) < _MAX_KEPT:
        steps, gains = _steps(orders, fit)
        gains[kept] = 0
        best = int(gains.argmax())
        errors, variances = fit.residuals
        by_chance = errors @ errors / (variances.sum() / _BINS + 1)
        if gains[best] <= by_chance * (_MIN_LATER_GAIN if kept else _MIN_FIRST_GAIN):
            break
        kept.append(best)
        log_odds = fit.log_odds.copy()
        log_odds[orders[best]] += _LEARNING_RATE * steps[best, bins]
        fit = replace(fit, log_odds=log_odds)
    return [formulas[index] for index in kept]


def _orders(formulas: list[Formula], sample: Sample) -> np.ndarray:
    """For each formula, the rows from its lowest value to its highest.

    Sorting integers that hold the value's bits and then the row's number is several times quicker
    than `argsort`, and puts ties in the same order on every machine.
    """
    with np.errstate(over="ignore"):
        values = np.array([_evaluate(each, sample.__getitem__) for each in formulas], np.float32)
    values = np.where(np.isnan(values), -np.inf, values + 0)  # adding turns -0.0 into 0.0
    bits = values.view(np.int32)
    rising = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # the bits of negative floats run backwards
    packed = (rising.astype(np.int64) << 16) | np.arange(values.shape[1])
    packed.sort(axis=1)
    return packed & 0xFFFF


def _bin_starts(n_rows: int) -> np.ndarray:
    return np.unique(np.arange(_BINS) * n_rows // _BINS)


def _steps(orders: np.ndarray, fit: FirstFit) -> tuple[np.ndarray, np.ndarray]:
    """Cut each order into equal bins. Give each bin's Newton step, and each order's gain."""
    starts = _bin_starts(orders.shape[1])
    errors, variances = (
        np.add.reduceat(each.astype(np.float32)[orders], starts, axis=1) for each in fit.residuals
    )
    steps = errors / (variances + 1)
    return steps, (steps * errors).sum(axis=1)
