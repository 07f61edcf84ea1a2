"""Find a time column along which the labels come in bursts.

Random folds let a model learn each burst from its own rows, which later rows never allow.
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
_MAX_ROWS = 20_000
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
    """The column, and each row's rank in it. Rows without a time count as the earliest."""
    is_rare = y == np.bincount(y).argmin()
    if is_rare.sum() < _MIN_RARE_ROWS:
        return None
    rows = np.random.default_rng(0).permutation(len(y))
    rows = rows[: max(_MAX_ROWS, len(y) * 10 * _MIN_RARE_ROWS // is_rare.sum())]
    for name in filter(lambda name: _may_be_time(frame[name]), frame.columns):
        times = np.unique(pd.factorize(frame[name], sort=True)[0], return_inverse=True)[1]
        if not _has_bursts(times[rows], is_rare[rows]):
            continue
        is_late = times >= np.sort(times[is_rare])[is_rare.sum() // 2]
        if any(len(np.unique(y[side])) <= y.max() for side in (is_late, ~is_late)):
            continue
        sample, units = frame.iloc[rows], rows if groups is None else groups[rows]
        firsts = rows[_first_of_each_owner(sample, name)]
        if _has_bursts(times[firsts], is_rare[firsts]) and _later_rows_score_lower(
            sample, is_rare[rows], is_late[rows], units
        ):
            return name, times
    return None


def _may_be_time(column: pd.Series) -> bool:
    is_date = column.dtype.kind == "M"
    if not is_date and not (column.dtype == float and _TIME_NAME.search(str(column.name))):
        return False
    fewest = _MIN_DATE_MOMENTS if is_date else _MIN_NUMBER_MOMENTS
    return column.nunique() >= fewest and column.isna().mean() <= _MAX_GAP_SHARE


def _has_bursts(times: np.ndarray, is_rare: np.ndarray) -> bool:
    """Whether rows that are close in time depart from the trend in the same direction."""
    order = np.argsort(times, kind="stable")
    times, is_rare = times[order, None], is_rare[order]
    trend = DecisionTreeRegressor(max_leaf_nodes=_TREND_LEVELS).fit(times, is_rare).predict(times)
    residuals = is_rare - trend
    totals = np.append(0, residuals.cumsum())
    for size in _WINDOW_ROWS:
        products = residuals[size:] * (totals[size:-1] - totals[: -size - 1])
        if products.sum() > _MIN_STANDARD_ERRORS * np.linalg.norm(products):
            return True
    return False


def _first_of_each_owner(frame: pd.DataFrame, name: str) -> np.ndarray:
    """One row for each level of a column that decides the time, as a shop does its opening day.

    The rows of one risky shop are no burst.
    """
    masks = [
        ~column.duplicated().to_numpy()
        for _, column in frame.items()
        if not _may_be_time(column) and frame[name].groupby(column.to_numpy()).nunique().max() == 1
    ]
    return min([np.ones(len(frame), dtype=bool), *masks], key=np.count_nonzero)


def _later_rows_score_lower(
    frame: pd.DataFrame, is_rare: np.ndarray, is_late: np.ndarray, units: np.ndarray
) -> bool:
    """Score half of the later rows by two small models: of the past, and of all other rows."""
    X = np.column_stack([part for _, column in frame.items() for part in _numbers(column)])
    valid = is_late & (np.random.default_rng(0).random(units.max() + 1)[units] < 0.5)
    others = np.flatnonzero(~np.isin(units, units[valid]))
    past = others[~is_late[others]]
    size = _MAX_FITTED_CELLS // X.shape[1]
    scores = []
    for train in (past[:size], others[:size]):
        if not is_rare[train].any() or not is_rare[valid].any():
            return False
        model = LGBMClassifier(n_estimators=30, min_child_samples=5, n_jobs=1, verbose=-1)
        proba = model.fit(X[train], is_rare[train]).predict_proba(X[valid])
        scores.append(average_precision_score(is_rare[valid], np.asarray(proba)[:, 1]))
    return bool(scores[0] < _CLEARLY_LOWER * scores[1])


def _numbers(column: pd.Series) -> list[pd.Series]:
    """A date comes with its calendar, whose effects do repeat in later rows."""
    if column.dtype.kind == "M":
        dates = column.dt
        return [column.rank(), dates.month, dates.day, dates.day_of_week, dates.hour]
    return [column if column.dtype == float else column.cat.codes]
