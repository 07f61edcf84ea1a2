"""Encoders that set an amount, or the ratio of two, against what is typical of its category."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations

import numpy as np

from autobalance.encoding.layout import Origin
from autobalance.encoding.levels import Lookup
from autobalance.encoding.rows import Learned, Rows, TrainingRows

_MAX_RATIOS = 2
_MIN_CORRELATION = 0.5
_MAX_DEVIATIONS = 8
_MIN_EXPLAINED = 0.05


@dataclass(frozen=True)
class Amount:
    """One column or the ratio of two, on a scale that is logarithmic beyond each one's unit."""

    columns: list[str]
    units: list[float]

    @property
    def title(self) -> str:
        return "_per_".join(self.columns)

    @property
    def names(self) -> list[str]:
        return [f"ratio__{self.title}"]

    @property
    def origins(self) -> list[Origin]:
        return [Origin("ratio", tuple(self.columns))]

    def logarithms(self, rows: Rows) -> np.ndarray:
        sizes = np.array([rows.values(column) for column in self.columns], dtype=float)
        sizes[~np.isfinite(sizes)] = np.nan
        each = np.arcsinh(sizes.clip(-1e100, 1e100) / np.array(self.units)[:, None])
        return each[0] - each[1:].sum(axis=0)

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return [np.nan_to_num(self.logarithms(rows))]


@dataclass(frozen=True)
class Deviation:
    """An amount less the median of its category; zero where either is unknown."""

    amount: Amount
    medians: Lookup

    @property
    def names(self) -> list[str]:
        return self.medians.names

    @property
    def origins(self) -> list[Origin]:
        return [Origin("deviation", (*self.amount.columns, *self.medians.columns))]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return [np.nan_to_num(self.amount.logarithms(rows) - self.medians.apply(rows)[0])]


def learn_deviations(
    training: TrainingRows, columns: list[str], keys: list[str]
) -> Iterator[Learned]:
    """Give ratios of the `columns`, and deviations within the `keys` that explain the most."""
    rows = training.rows
    amounts = [_learn_amount(rows, name) for name in columns]
    ratios = _ratios(rows, amounts)
    for ratio in ratios:
        yield Learned(ratio, ratio.apply(rows))

    levels = {key: rows.distinct(key)[1] for key in keys}
    candidates = []
    for amount in (*amounts, *ratios):
        values = amount.logarithms(rows)
        for key in keys:
            if key not in amount.columns:
                candidates.append((_explained_share(values, levels[key]), amount, key))
    candidates.sort(key=lambda candidate: candidate[0], reverse=True)
    for share, amount, key in candidates[:_MAX_DEVIATIONS]:
        if share > _MIN_EXPLAINED:
            yield _learn_deviation(training, amount, key)


def _learn_amount(rows: Rows, column: str) -> Amount:
    sizes = np.abs(rows.values(column))
    sizes = sizes[(sizes > 1e-100) & (sizes < 1e100)]
    unit = float(np.quantile(sizes, 0.05, method="lower")) if len(sizes) else 1.0
    return Amount([column], [unit])


def _ratios(rows: Rows, amounts: list[Amount]) -> list[Amount]:
    """Pair the amounts that rise together, as a price and a quantity do."""
    logarithms = [amount.logarithms(rows) for amount in amounts]
    pairs = combinations(range(len(amounts)), 2)
    correlations = {(a, b): _correlation(logarithms[a], logarithms[b]) for a, b in pairs}
    ratios = []
    for a, b in nlargest(_MAX_RATIOS, correlations, correlations.__getitem__):
        if correlations[a, b] > _MIN_CORRELATION:
            above = amounts[a]
            below = amounts[b]
            ratios.append(Amount(above.columns + below.columns, above.units + below.units))
    return ratios


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    is_known = ~np.isnan(first + second)
    both = np.array([first[is_known], second[is_known]])
    if not both.size or not both.std(axis=1).all():
        return 0.0
    return float(np.corrcoef(both)[0, 1])


def _explained_share(values: np.ndarray, levels: np.ndarray) -> float:
    """Measure how much of the variance of `values` the other rows of a row's level explain.

    Only where that is much does a category have a typical value that a row can depart from.
    """
    is_known = ~np.isnan(values)
    values = values[is_known]
    levels = levels[is_known]
    if not len(values):
        return 0.0
    values = values - values.mean()
    variance = values @ values / len(values)
    if variance <= 1e-18:
        return 0.0
    # Dividing by all the level's rows, and not by the others alone, shrinks small levels.
    guesses = (np.bincount(levels, values)[levels] - values) / np.bincount(levels)[levels]
    misses = values - guesses
    return float(1 - misses @ misses / len(values) / variance)


def _learn_deviation(training: TrainingRows, amount: Amount, column: str) -> Learned:
    """Set a training row against other rows of its level, as a new row will be.

    A level of one row has no median, which would be that row's value.
    """
    values = amount.logarithms(training.rows)
    keys, positions = training.rows.distinct(column)
    known = np.flatnonzero(~np.isnan(values))
    by_level = known[np.lexsort((values[known], positions[known]))]

    def medians(rows: np.ndarray) -> np.ndarray:
        """Each level's median. The `rows` are sorted by level, and then by value."""
        counts = np.bincount(positions[rows], minlength=len(keys) + 1)
        starts = np.cumsum(counts) - counts
        ordered = np.append(values[rows], np.nan)
        lower = ordered[starts + (counts - 1) // 2]
        upper = ordered[starts + counts // 2]
        return np.where(counts > 1, (lower + upper) / 2, np.nan).astype(np.float32)

    typical = np.empty(len(values), dtype=np.float32)
    for others, held in training.usual_folds:
        teaches = np.zeros(len(values), dtype=bool)
        teaches[others] = True
        typical[held] = medians(by_level[teaches[by_level]])[positions[held]]

    table = medians(by_level)
    lookup = Lookup([column], [f"deviation__{amount.title}__{column}"], keys, table[None])
    has_median = ~np.isnan(table[:-1])
    return Learned(Deviation(amount, lookup.only(has_median)), [np.nan_to_num(values - typical)])
