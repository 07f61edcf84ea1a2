"""Signs that a table will give scores that are too good to be true."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from autobalance.data.dataset import Dataset

_FEW_ROWS = 20
_LEAK_AUC = 0.995
_MIN_ROWS = 50
_EXCESS = 0.25
_PROBES, _NEIGHBOURS, _MAX_REFERENCE = 60, 16, 3_000


def audit(sample: Dataset) -> list[str]:
    """Warnings in plain sentences, about the rows that the search sees."""
    found = [
        f"column {name!r} has a different text in every row, like an identifier, and is not used"
        for name, why in sample.dropped.items()
        if why == "an identifier"
    ]
    label, fewest = min(sample.counts.items(), key=lambda item: item[1])
    if fewest < _FEW_ROWS:
        found.append(f"class {label!r} has only {fewest} rows, so every score is very uncertain")
    if len(sample.y) < _MIN_ROWS or sample.is_sparse:
        return found + _copied_rows(sample)
    for name, column in sample.frame.items():
        if _is_counter(column):
            found.append(f"column {name!r} looks like an identifier or row number; drop it if so")
        if _gives_away(column, sample.y):
            found.append(
                f"column {name!r} gives the target away almost by itself; drop it unless it is "
                "known at prediction time"
            )
    return found + (_oversampled(sample) + _copied_rows(sample))


def _copied_rows(sample: Dataset) -> list[str]:
    copies = sample.copies
    if copies is None:
        return []
    return [
        f"{len(copies) - copies.max() - 1:,} rows are copies of other rows, exactly or apart from "
        "an identifier. Duplicates are kept in one fold, so the estimate is for rows that are new"
    ]


def _is_counter(column: pd.Series) -> bool:
    if column.dtype != float or not (column % 1 == 0).all() or not column.is_unique:
        return False
    named = str(column.name).lower().endswith(("id", "key", "index", "number"))
    return named or column.is_monotonic_increasing or np.ptp(column) < 1.5 * len(column)


def _gives_away(column: pd.Series, y: np.ndarray) -> bool:
    """Whether the column tells any one class from the rest, by its order or by its levels."""
    codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    sizes, order = np.bincount(codes), rankdata(codes)
    for target in (y == code for code in np.unique(y)[1 if y.max() == 1 else 0 :]):
        positives = target.sum()
        fewest = min(positives, len(y) - positives)
        ranks = [order]
        if len(sizes) <= min(len(y) / 10, fewest):
            ranks.append(rankdata((np.bincount(codes, target) / sizes)[codes]))
        auc = (np.array(ranks)[:, target].mean(axis=1) - (positives + 1) / 2) / (len(y) - positives)
        if fewest >= _FEW_ROWS / 2 and np.abs(auc - 0.5).max() >= _LEAK_AUC - 0.5:
            return True
    return False


def _oversampled(sample: Dataset) -> list[str]:
    found, numbers = [], sample.frame.select_dtypes(float).to_numpy()
    copies = pd.util.hash_pandas_object(sample.frame, index=False).duplicated().to_numpy()
    classes = range(len(sample.classes))
    signs = {
        "are copies of other rows": [copies[sample.y == code].mean() for code in classes],
        "lie on a line between two others": [
            _between(numbers[sample.y == code]) for code in classes
        ],
    }
    sizes = np.bincount(sample.y)
    # Nobody oversamples a class past the others, or leaves it as rare as this.
    grown = (sizes <= 1.1 * np.sort(sizes)[-2]) & (sizes >= 0.1 * sizes.max())
    for sign, measured in signs.items():
        shares = np.where(grown, measured, 0)
        if max(shares) - min(measured) > _EXCESS:
            found.append(
                f"{max(shares):.0%} of the rows of class {sample.labels[np.argmax(shares)]!r} "
                f"{sign}, so the table looks already oversampled; that inflates every score, so "
                "use the original rows"
            )
    return found


def _between(rows: np.ndarray) -> float:
    """The share of rows that lie on the segment between two near neighbours, as SMOTE's do."""
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_REFERENCE]
    rows = rows[:, (np.abs(rows) < 1e100).all(axis=0)]  # no gaps, and squares that are finite
    # Columns of few values form a lattice, where rows line up by chance.
    rows = rows[:, (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(axis=0) > len(rows) / 2]
    if rows.shape[1] < 3 or len(rows) <= _NEIGHBOURS:
        return 0.0
    rows = rows / rows.std(axis=0)
    probes = rows[:_PROBES]
    near = np.argpartition(cdist(probes, rows), _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    arrows = rows[near] - probes[:, None]
    arrows /= np.linalg.norm(arrows, axis=2, keepdims=True).clip(1e-12)
    cosines = arrows @ arrows.transpose(0, 2, 1)
    return float((cosines.min(axis=(1, 2)) < -0.9999).mean())
