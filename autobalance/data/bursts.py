"""Find a time column along which the labels come in bursts.

Random folds let a model learn each burst from its own rows, which later rows never allow. A column
counts only if two tests agree: rows that are close in time have similar labels, and a model of
the past scores clearly lower on later rows than one that has seen their neighbours.
"""

import re

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeRegressor

from autobalance.process_state import without_autolog

_TIME_NAME = re.compile(r"(?i:time|date|epoch)|(?<![A-Za-z])(?i:day|week|step|ts)(?![A-Za-z])")
_MIN_NUMBER_MOMENTS = 61
_MIN_DATE_MOMENTS = 20
_MAX_GAP_SHARE = 0.1
_MIN_RARE_ROWS = 20
_SAMPLE_ROWS = 20_000
_SAMPLE_RARE_ROWS = 200
_MAX_FITTED_CELLS = 200_000
# A trend, a step or a band of this many levels is a column's plain effect, as of a birth date.
_TREND_LEVELS = 4
_WINDOW_ROWS = 2, 8, 32
_MIN_STANDARD_ERRORS = 4
# Later rows score clearly lower if their average precision is below this share of the other.
_CLEARLY_LOWER = 0.85


@without_autolog
def find_bursts(
    frame: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None
) -> tuple[str, np.ndarray] | None:
    """Give the first such column, and each row's rank in it. A row without a time comes first."""
    is_rare = y == np.bincount(y).argmin()
    n_rare = is_rare.sum()
    if n_rare < _MIN_RARE_ROWS:
        return None
    sample_size = max(_SAMPLE_ROWS, len(y) * _SAMPLE_RARE_ROWS // n_rare)
    rows = np.random.default_rng(0).permutation(len(y))[:sample_size]

    for name in frame.columns:
        if not _may_be_time(frame[name]):
            continue
        order = pd.factorize(frame[name], sort=True)[0]  # -1 for a gap
        times = np.unique(order, return_inverse=True)[1]
        if not _has_bursts(times[rows], is_rare[rows]):
            continue
        is_late = times >= np.sort(times[is_rare])[n_rare // 2]
        if any(len(np.unique(y[half])) <= y.max() for half in (is_late, ~is_late)):
            continue  # a class lacks in one half, so there can be no folds in time order
        sample = frame.iloc[rows]
        firsts = rows[_first_of_each_owner(sample, name)]
        if not _has_bursts(times[firsts], is_rare[firsts]):
            continue
        units = rows if groups is None else groups[rows]
        if _later_rows_score_lower(sample, is_rare[rows], is_late[rows], units):
            return name, times
    return None


def _may_be_time(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        fewest = _MIN_DATE_MOMENTS
    elif column.dtype == float and _TIME_NAME.search(str(column.name)):
        fewest = _MIN_NUMBER_MOMENTS
    else:
        return False
    return column.nunique() >= fewest and column.isna().mean() <= _MAX_GAP_SHARE


def _has_bursts(times: np.ndarray, is_rare: np.ndarray) -> bool:
    """Tell whether rows that are close in time depart from the trend in the same direction."""
    order = np.argsort(times, kind="stable")
    times = times[order, None]
    is_rare = is_rare[order]
    trend = DecisionTreeRegressor(max_leaf_nodes=_TREND_LEVELS).fit(times, is_rare)
    residuals = is_rare - trend.predict(times)
    totals = np.append(0, residuals.cumsum())
    for size in _WINDOW_ROWS:
        sums_just_before = totals[size:-1] - totals[: -size - 1]
        products = residuals[size:] * sums_just_before
        if products.sum() > _MIN_STANDARD_ERRORS * np.linalg.norm(products):
            return True
    return False


def _first_of_each_owner(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Mark one row for each level of a column that fixes the time, as a shop does its opening day.

    The rows of one risky shop are no burst. Without such a column, every row is marked.
    """
    is_first = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        if _may_be_time(column):
            continue
        fixes_the_time = frame[name].groupby(column.to_numpy()).nunique().max() == 1
        if fixes_the_time:
            is_first = min(is_first, ~column.duplicated().to_numpy(), key=np.count_nonzero)
    return is_first


def _later_rows_score_lower(
    frame: pd.DataFrame, is_rare: np.ndarray, is_late: np.ndarray, units: np.ndarray
) -> bool:
    """Score half of the later rows by two small models: of the past, and of all other rows.

    The rows of one of the `units` are never on both sides.
    """
    X = np.column_stack([part for _, column in frame.items() for part in _as_numbers(column)])
    is_drawn = np.random.default_rng(0).random(units.max() + 1) < 0.5
    valid = is_late & is_drawn[units]
    others = np.flatnonzero(~np.isin(units, units[valid]))
    past = others[~is_late[others]]
    max_rows = _MAX_FITTED_CELLS // X.shape[1]
    past = past[:max_rows]
    others = others[:max_rows]
    if not all(is_rare[rows].any() for rows in (past, others, valid)):
        return False

    def score(train: np.ndarray) -> float:
        model = LGBMClassifier(n_estimators=30, min_child_samples=5, n_jobs=1, verbose=-1)
        proba = np.asarray(model.fit(X[train], is_rare[train]).predict_proba(X[valid]))
        return float(average_precision_score(is_rare[valid], proba[:, 1]))

    return score(past) < _CLEARLY_LOWER * score(others)


def _as_numbers(column: pd.Series) -> list[pd.Series]:
    """Give a date with its calendar, whose effects do repeat in later rows."""
    if column.dtype.kind == "M":
        dates = column.dt
        return [column.rank(), dates.month, dates.day, dates.day_of_week, dates.hour]
    return [column if column.dtype == float else column.cat.codes]
