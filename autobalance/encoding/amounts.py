"""Encoders that set an amount, or the ratio of two, against what is typical of its category."""

from collections.abc import Iterator
from dataclasses import dataclass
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
    """Ratios of the `columns`, and deviations within the `keys` that explain the most."""
    amounts = [_learn_amount(training.rows, name) for name in columns]
    ratios = _ratios(training.rows, amounts)
    yield from (Learned(ratio, ratio.apply(training.rows)) for ratio in ratios)
    pairs = [(a, key) for a in (*amounts, *ratios) for key in keys if key not in a.columns]
    shares = _explained(training.rows, pairs)
    for index in np.argsort(-shares, kind="stable")[:_MAX_DEVIATIONS]:
        if shares[index] > _MIN_EXPLAINED:
            yield _learn_deviation(training, *pairs[index])


def _ratios(rows: Rows, amounts: list[Amount]) -> list[Amount]:
    """Amounts that rise together, as a price and a quantity do, have a ratio worth knowing."""

    def relation(pair: tuple[Amount, Amount]) -> float:
        both = np.array([amount.logarithms(rows) for amount in pair])
        both = both[:, ~np.isnan(both).any(axis=0)]
        return float(np.corrcoef(both)[0, 1]) if both.size and both.std(axis=1).all() else 0.0

    related = [pair for pair in combinations(amounts, 2) if relation(pair) > _MIN_CORRELATION]
    related = sorted(related, key=relation, reverse=True)[:_MAX_RATIOS]
    return [Amount(a.columns + b.columns, a.units + b.units) for a, b in related]


def _learn_amount(rows: Rows, column: str) -> Amount:
    sizes = np.abs(rows.values(column))
    sizes = sizes[(sizes > 1e-100) & (sizes < 1e100)]
    unit = float(np.quantile(sizes, 0.05, method="lower")) if len(sizes) else 1.0
    return Amount([column], [unit])


def _explained(rows: Rows, pairs: list[tuple[Amount, str]]) -> np.ndarray:
    """How much of each amount's variance its category explains, in rows that it has not seen.

    Only where that is much does a category have a typical value that a row can depart from.
    """
    keys = {key for _, key in pairs}
    levels = {key: rows.distinct(key)[1] for key in keys}
    shares = np.zeros(len(pairs))
    for index, (amount, key) in enumerate(pairs):
        values = amount.logarithms(rows)
        values, level = values[~np.isnan(values)], levels[key][~np.isnan(values)]
        if len(values) and values.std() > 1e-9:
            values = values - values.mean()
            others = np.bincount(level)[level] - 1
            guesses = (np.bincount(level, values)[level] - values) / (others + 1)
            shares[index] = 1 - np.mean((values - guesses) ** 2) / values.var()
    return shares


def _learn_deviation(training: TrainingRows, amount: Amount, column: str) -> Learned:
    """A training row is set against other rows of its level, as a new row is.

    A level of one row has no median, which would be that row's value.
    """
    values = amount.logarithms(training.rows)
    keys, positions = training.rows.distinct(column)
    known = np.flatnonzero(~np.isnan(values))
    by_level = known[np.lexsort((values[known], positions[known]))]

    def medians(rows: np.ndarray) -> np.ndarray:
        counts = np.bincount(positions[rows], minlength=len(keys) + 1)
        starts, ordered = np.cumsum(counts) - counts, np.append(values[rows], np.nan)
        middle = ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]
        return np.where(counts > 1, middle / 2, np.nan).astype(np.float32)

    typical = np.empty(len(values), dtype=np.float32)
    for others, held in training.usual_folds:
        teaches = np.zeros(len(values), dtype=bool)
        teaches[others] = True
        typical[held] = medians(by_level[teaches[by_level]])[positions[held]]
    names = [f"deviation__{amount.title}__{column}"]
    lookup = Lookup([column], names, keys, medians(by_level)[None])
    part = Deviation(amount, lookup.only(~np.isnan(lookup.table[0, :-1])))
    return Learned(part, [np.nan_to_num(values - typical)])
