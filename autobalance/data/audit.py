"""Signs that a table will give scores that are too good to be true."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from autobalance.data.dataset import Dataset

_FEW_ROWS = 20
_MIN_ROWS = 50
_LEAK_AUC = 0.995
_MIN_ROWS_FOR_LEAK = 10
_MIN_EXCESS_SHARE = 0.25
_PROBES = 60
_NEIGHBOURS = 16
_MAX_REFERENCE_ROWS = 3_000


def audit(sample: Dataset) -> list[str]:
    """Give warnings in plain sentences, about the rows that the search sees."""
    warnings = []
    label, fewest = min(sample.counts.items(), key=lambda item: item[1])
    if fewest < _FEW_ROWS:
        warnings.append(f"class {label!r} has only {fewest} rows, so every score is very uncertain")
    if len(sample.y) >= _MIN_ROWS and not sample.is_sparse:
        warnings += _suspect_columns(sample)
        warnings += _oversampled(sample)
    if sample.copies is not None:
        n_distinct = sample.copies.max() + 1
        warnings.append(
            f"{len(sample.y) - n_distinct:,} rows are copies of other rows, exactly or apart from "
            "an identifier. Duplicates are kept in one fold, so the estimate is for rows that are "
            "new"
        )
    return warnings


def _suspect_columns(sample: Dataset) -> list[str]:
    warnings = []
    for name, column in sample.frame.items():
        if _is_counter(column):
            warnings.append(
                f"column {name!r} looks like an identifier or row number; drop it if so"
            )
        if _gives_away(column, sample.y):
            warnings.append(
                f"column {name!r} gives the target away almost by itself; drop it unless it is "
                "known at prediction time"
            )
    return warnings


def _is_counter(column: pd.Series) -> bool:
    if column.dtype != float:
        return False
    values = column.to_numpy()
    is_whole = np.isfinite(values).all() and (values == np.floor(values)).all()
    if not is_whole or not column.is_unique:
        return False
    has_the_name = str(column.name).lower().endswith(("id", "key", "index", "number"))
    has_few_holes = np.ptp(values) < 1.5 * len(values)
    return has_the_name or has_few_holes or column.is_monotonic_increasing


def _gives_away(column: pd.Series, y: np.ndarray) -> bool:
    """Tell whether the column separates one class from the rest, by its order or by its levels."""
    levels = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    sizes = np.bincount(levels)
    classes = [1] if y.max() == 1 else range(y.max() + 1)
    for code in classes:
        hits = np.bincount(levels, y == code)
        smaller_side = min(hits.sum(), len(y) - hits.sum())
        if smaller_side < _MIN_ROWS_FOR_LEAK:
            continue
        aucs = [_auc(hits, sizes)]
        # Many levels would separate the classes by chance, once they are sorted by their rates.
        if len(sizes) <= min(len(y) / 10, smaller_side):
            by_rate = np.argsort(hits / sizes)
            aucs.append(_auc(hits[by_rate], sizes[by_rate]))
        if any(max(auc, 1 - auc) >= _LEAK_AUC for auc in aucs):
            return True
    return False


def _auc(hits: np.ndarray, sizes: np.ndarray) -> float:
    """Compute the ROC AUC of levels in rising order, from their rows of one class and in all."""
    misses = sizes - hits
    misses_below = misses.cumsum() - misses / 2  # a tie counts half
    return float(hits @ misses_below / (hits.sum() * misses.sum()))


def _oversampled(sample: Dataset) -> list[str]:
    """Warn if one class has far more copies, or rows like SMOTE's, than another."""
    sizes = np.bincount(sample.y)
    # Nobody oversamples a class past the others, or leaves it as rare as this.
    may_be_grown = (sizes <= 1.1 * np.sort(sizes)[-2]) & (sizes >= 0.1 * sizes.max())
    if not may_be_grown.any():
        return []
    numbers = sample.frame.select_dtypes(float).to_numpy()
    is_copy = pd.util.hash_pandas_object(sample.frame, index=False).duplicated().to_numpy()
    classes = [sample.y == code for code in range(len(sample.classes))]
    signs = {
        "are copies of other rows": [is_copy[rows].mean() for rows in classes],
        "lie on a line between two others": [_share_between(numbers[rows]) for rows in classes],
    }
    warnings = []
    for sign, shares in signs.items():
        suspect_shares = np.where(may_be_grown, shares, 0)
        if suspect_shares.max() - min(shares) > _MIN_EXCESS_SHARE:
            label = sample.labels[suspect_shares.argmax()]
            warnings.append(
                f"{suspect_shares.max():.0%} of the rows of class {label!r} {sign}, so the table "
                "looks already oversampled; that inflates every score, so use the original rows"
            )
    return warnings


def _share_between(rows: np.ndarray) -> float:
    """Estimate the share of rows that lie on the segment between two near neighbours."""
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_REFERENCE_ROWS]
    rows = rows[:, (np.abs(rows) < 1e100).all(axis=0)]  # no gaps, and squares that are finite
    # Columns of few values form a lattice, where rows line up by chance.
    n_steps = (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(axis=0)
    rows = rows[:, n_steps > len(rows) / 2]
    if rows.shape[1] < 3 or len(rows) <= _NEIGHBOURS:
        return 0.0
    rows = rows / rows.std(axis=0)
    probes = rows[:_PROBES]
    nearest = np.argpartition(cdist(probes, rows), _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    directions = rows[nearest] - probes[:, None]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True).clip(1e-12)
    cosines = directions @ directions.transpose(0, 2, 1)
    has_opposite_neighbours = cosines.min(axis=(1, 2)) < -0.9999
    return float(has_opposite_neighbours.mean())
