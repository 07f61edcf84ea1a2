"""Sums, differences, products and ratios of two or three numeric columns.

Trees cannot see that two columns are nearly equal, or that three add up to a total. Thousands of
formulas are tried on a sample of rows, and the few that explain a first model's errors are kept.

To judge a formula, the rows are sorted by its value and cut into equal bins. Its gain is how much
the model's loss would fall if each bin got a correction of its own, as a tree's leaves do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from autobalance.encoding.layout import Origin
from autobalance.encoding.residuals import FirstFit, FirstFits
from autobalance.encoding.rows import Learned, Rows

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
_BATCH_CELLS = 32_768  # so that a batch of formulas stays in the processor's cache
_KNOTS = 64
_RANK_OF_A_GAP = -2.0

Formula = tuple[str, ...]  # columns and operators in turn, applied from left to right


@dataclass(frozen=True)
class Arithmetic:
    """A formula's value as its rank, from -1.5 to 1.5, by interpolation between `knots`."""

    formula: Formula
    knots: np.ndarray
    ranks: np.ndarray

    @property
    def names(self) -> list[str]:
        first_step = "".join(self.formula[:3])
        second_step = "".join(self.formula[3:])
        return [f"arithmetic__({first_step}){second_step}"]

    @property
    def origins(self) -> list[Origin]:
        return [Origin("arithmetic", tuple(self.formula[::2]))]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            values = _evaluate(self.formula, rows.values)
        ranks = np.interp(values, self.knots, self.ranks)
        return [np.where(np.isnan(values), _RANK_OF_A_GAP, ranks)]


def learn_arithmetic(rows: Rows, fits: FirstFits, columns: list[str]) -> Iterator[Learned]:
    """Choose formulas of the `columns`, and give an encoder for each."""
    if len(columns) < 2:
        return
    # More columns are screened on fewer rows, so that the time grows no faster than the columns.
    screened_rows = _SCREENED_CELLS // min(len(columns), _MAX_COLUMNS)
    sample = _Sample(rows, columns, fits.on_sample(min(screened_rows, _MAX_ROWS)))
    shortlist = _shortlist(sample, columns)
    fit = fits.on_sample(_MAX_ROWS)
    if fit is not sample.fit:
        sample = _Sample(rows, columns, fit)
    for formula in _select(sample, shortlist):
        encoder = _learn_ranks(formula, rows)
        if encoder is not None:
            yield Learned(encoder, [encoder.apply(rows)[0].astype(np.float32)])


def _learn_ranks(formula: Formula, rows: Rows) -> Arithmetic | None:
    with np.errstate(all="ignore"):
        values = _evaluate(formula, rows.values)
    finite = values[np.isfinite(values)]
    if not len(finite):
        return None
    shares = np.linspace(0, 1, _KNOTS)
    quantiles = np.quantile(np.sort(finite), shares, method="lower")
    # Equal quantiles become one knot, with the mean of their ranks.
    knots, knot_of = np.unique(quantiles, return_inverse=True)
    ranks = np.bincount(knot_of, 3 * shares - 1.5) / np.bincount(knot_of)
    return Arithmetic(formula, knots, ranks)


def _evaluate(formula: Formula, values_of: Callable[[str], np.ndarray]) -> np.ndarray:
    values = values_of(formula[0])
    for position in range(1, len(formula), 2):
        operator = _OPERATORS[formula[position]]
        values = operator(values, values_of(formula[position + 1]), dtype=float)
    return values


class _Sample:
    """The rows of a first fit, which each formula sorts once."""

    def __init__(self, rows: Rows, columns: list[str], fit: FirstFit) -> None:
        self.fit = fit
        self._values = {name: rows.values(name)[fit.rows] for name in columns}
        self._orders: dict[Formula, np.ndarray] = {}

    def orders(self, formulas: list[Formula]) -> np.ndarray:
        """Give, for each formula, the rows from its lowest value to its highest."""
        new = [formula for formula in formulas if formula not in self._orders]
        for batch in _batches(len(new), len(self.fit.rows)):
            self._orders.update(zip(new[batch], self._sort(new[batch]), strict=True))
        orders = [self._orders[formula] for formula in formulas]
        return np.array(orders, dtype=np.uint16).reshape(len(formulas), len(self.fit.rows))

    def _sort(self, formulas: list[Formula]) -> np.ndarray:
        """Sort integers that hold a value's bits and then its row's number.

        That is several times quicker than `argsort`, and orders ties alike on every machine.
        """
        values = np.empty((len(formulas), len(self.fit.rows)), dtype=np.float32)
        with np.errstate(all="ignore"):
            for position, formula in enumerate(formulas):
                values[position] = _evaluate(formula, self._values.__getitem__)
        values[np.isnan(values)] = -np.inf
        values += 0  # turns -0.0 into 0.0
        bits = values.view(np.int32)
        bits ^= (bits >> 31) & 0x7FFFFFFF  # the bits of negative floats run backwards
        packed = bits.astype(np.int64)
        packed <<= 16
        packed |= np.arange(values.shape[1])
        packed.sort(axis=1)
        return packed.astype(np.uint16)  # the row numbers


def _shortlist(sample: _Sample, columns: list[str]) -> list[Formula]:
    """Find the best of all pairs of columns, and of the best pairs with a third column."""

    def best_first(formulas: list[Formula]) -> list[Formula]:
        _, gains = _corrections(sample.orders(formulas), sample.fit)
        return [formulas[position] for position in np.argsort(-gains, kind="stable")]

    singles = best_first([(name,) for name in columns])
    columns = [name for (name,) in singles[:_MAX_COLUMNS]]
    pairs = best_first([(a, sign, b) for a, b in combinations(columns, 2) for sign in _OPERATORS])
    extensions = product(pairs[:_EXTENDED_PAIRS], _OPERATORS, columns)
    triples = [(*pair, sign, third) for pair, sign, third in extensions if third not in pair[::2]]
    return pairs[:_SHORTLIST] + best_first(triples)[: _SHORTLIST // 2]


def _select(sample: _Sample, formulas: list[Formula]) -> list[Formula]:
    """Take the best formula, correct the model by it, and repeat: near copies then gain little."""
    fit = sample.fit
    orders = sample.orders(formulas)
    n_rows = len(fit.rows)
    bin_of_rank = np.searchsorted(_bin_starts(n_rows), np.arange(n_rows), "right") - 1
    kept: list[int] = []
    while len(kept) < _MAX_KEPT:
        steps, gains = _corrections(orders, fit)
        gains[kept] = 0
        best = int(gains.argmax())
        errors, variances = fit.residuals
        gain_by_chance = errors @ errors / (variances.sum() / _BINS + 1)
        needed = _MIN_LATER_GAIN if kept else _MIN_FIRST_GAIN
        if gains[best] <= needed * gain_by_chance:
            break
        kept.append(best)
        log_odds = fit.log_odds.copy()
        log_odds[orders[best]] += _LEARNING_RATE * steps[best, bin_of_rank]
        fit = replace(fit, log_odds=log_odds)
    return [formulas[position] for position in kept]


def _corrections(orders: np.ndarray, fit: FirstFit) -> tuple[np.ndarray, np.ndarray]:
    """Cut each order into equal bins. Give each bin's Newton step, and each order's gain."""
    errors, variances = fit.residuals
    # As the two parts of a complex number, both are looked up in one pass.
    residuals = (errors + 1j * variances).astype(np.complex64)
    starts = _bin_starts(len(residuals))
    bin_errors = np.empty((len(orders), len(starts)), dtype=np.float32)
    bin_variances = np.empty_like(bin_errors)
    for batch in _batches(len(orders), len(residuals)):
        in_order = residuals.take(orders[batch], mode="wrap")  # the quickest mode
        bin_errors[batch] = np.add.reduceat(in_order.real, starts, axis=1)
        bin_variances[batch] = np.add.reduceat(in_order.imag, starts, axis=1)
    steps = bin_errors / (bin_variances + 1)
    return steps, (steps * bin_errors).sum(axis=1)


def _bin_starts(n_rows: int) -> np.ndarray:
    return np.unique(np.arange(_BINS) * n_rows // _BINS)


def _batches(n_formulas: int, n_rows: int) -> list[slice]:
    size = _BATCH_CELLS // n_rows
    return [slice(start, start + size) for start in range(0, n_formulas, size)]
