"""Encoders that set an amount, or the ratio of two, against what is typical of its category."""

from dataclasses import dataclass

import numpy as np

from autobalance.encoding.levels import Lookup
from autobalance.encoding.rows import Learned, Rows, TrainingRows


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

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return [np.nan_to_num(self.amount.logarithms(rows) - self.medians.apply(rows)[0])]


def learn_amount(rows: Rows, columns: list[str]) -> Amount:
    units = []
    for column in columns:
        sizes = np.abs(rows.values(column))
        sizes = sizes[(sizes > 1e-100) & (sizes < 1e100)]
        units.append(float(np.quantile(sizes, 0.05, method="lower")) if len(sizes) else 1.0)
    return Amount(columns, units)


def explained(rows: Rows, pairs: list[tuple[Amount, str]]) -> np.ndarray:
    """How much of each amount's variance its category explains, in rows that it has not seen.

    Only where that is much does a category have a typical value that a row can depart from.
    """
    keys = {key for _, key in pairs}
    levels = {key: np.unique(rows.keys(key), return_inverse=True)[1] for key in keys}
    shares = np.zeros(len(pairs))
    for index, (amount, key) in enumerate(pairs):
        values = amount.logarithms(rows)
        values, level = values[~np.isnan(values)], levels[key][~np.isnan(values)]
        if len(values) and values.std():
            values = values - values.mean()
            others = np.bincount(level)[level] - 1
            guesses = (np.bincount(level, values)[level] - values) / (others + 1)
            shares[index] = 1 - np.mean((values - guesses) ** 2) / values.var()
    return shares


def learn_deviation(training: TrainingRows, amount: Amount, column: str) -> Learned:
    """A training row is set against other rows of its level, as a new row is."""
    values = amount.logarithms(training.rows)
    keys, positions = np.unique(training.rows.keys(column), return_inverse=True)
    known = np.flatnonzero(~np.isnan(values))
    by_level = known[np.lexsort((values[known], positions[known]))]

    def medians(rows: np.ndarray) -> np.ndarray:
        counts = np.bincount(positions[rows], minlength=len(keys) + 1)
        starts, ordered = np.cumsum(counts) - counts, np.append(values[rows], np.nan)
        middle = ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]
        return np.where(counts > 0, middle / 2, np.nan).astype(np.float32)

    typical = np.empty(len(values), dtype=np.float32)
    for others, held in training.usual_folds:
        teaches = np.zeros(len(values), dtype=bool)
        teaches[others] = True
        typical[held] = medians(by_level[teaches[by_level]])[positions[held]]
    names = [f"deviation__{amount.title}__{column}"]
    part = Deviation(amount, Lookup([column], names, keys, medians(by_level)[None]))
    return Learned(part, [np.nan_to_num(values - typical)])
