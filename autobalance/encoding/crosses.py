"""Which combinations of up to three columns are worth treating as one category.

A number counts by its exact value here, as the number of a shop has to. A cross is judged by a
z-score: how well the other rows of a row's level predict the error that a first model makes on it.
"""

from dataclasses import replace
from heapq import nlargest
from itertools import combinations
from zlib import crc32

import numpy as np
import pandas as pd

from autobalance.columns.levels import are_personal, mostly_repeat
from autobalance.encoding.residuals import FirstFit
from autobalance.encoding.rows import Rows

_MAX_COLUMNS = 14
_MAX_WIDTH = 3
_MAX_KEPT = 16
# One cross that is surely of use makes others likelier.
_MIN_FIRST_Z = 4.5
_MIN_LATER_Z = 3.5
_MAX_PAIRS = 24
_MIN_WEAK_Z = 3.0
_PRIOR = 1.0
_MANY_ROWS = 4
_MAX_NUMBERS_PER_ROW = 4

Cross = tuple[str, ...]


def acts_as_category(rows: Rows, fit: FirstFit, column: str) -> bool:
    """Tell whether a number's exact value says more than its size, as that of a shop does."""
    z_score, _ = _correction(_levels(rows, fit, column), fit)
    return z_score > _MIN_WEAK_Z


def choose_crosses(rows: Rows, fit: FirstFit, columns: list[str], large: list[str]) -> list[Cross]:
    """Take the cross that best predicts a first model's errors, correct the model, and repeat.

    Pairs with one of the `large` categories need less evidence, since trees cannot find those by
    themselves.
    """
    levels = {name: _levels(rows, fit, name) for name in columns}

    def z_score(cross: Cross) -> float:
        return _correction(_crossed(levels, cross), fit)[0]

    # Of columns with the same levels, such as a title and its code, one is enough.
    distinct = {crc32(own.data): name for name, own in levels.items()}.values()
    scores: dict[Cross, float] = {(name,): z_score((name,)) for name in distinct}
    columns = sorted(name for (name,) in nlargest(_MAX_COLUMNS, scores, scores.__getitem__))
    scores |= {pair: z_score(pair) for pair in combinations(columns, 2)}

    large_pairs = [pair for pair in combinations(columns, 2) if not set(pair).isdisjoint(large)]
    large_pairs = nlargest(_MAX_PAIRS, large_pairs, scores.__getitem__)
    large_pairs = [pair for pair in large_pairs if scores[pair] > _MIN_WEAK_Z]

    kept: list[Cross] = []
    needed = _MIN_FIRST_Z
    while len(kept) < _MAX_KEPT and max(scores.values(), default=0) >= needed:
        # Scores fall as the model is corrected, so only the leader's is brought up to date.
        best = max(scores, key=scores.__getitem__)
        scores[best], steps = _correction(_crossed(levels, best), fit)
        if scores[best] >= max(needed, *scores.values()) and len(best) < _MAX_WIDTH:
            wider = {tuple(sorted({*best, name})) for name in columns} - scores.keys()
            scores |= {cross: z_score(cross) for cross in sorted(wider)}
        if scores[best] >= max(needed, *scores.values()):
            kept.append(best)
            scores[best] = 0
            needed = _MIN_LATER_Z
            fit = replace(fit, log_odds=fit.log_odds + steps)
    return list(dict.fromkeys([*kept, *large_pairs]))


def names_people(rows: Rows, cross: Cross) -> bool:
    """Tell whether the cross, or two of its columns, pick out people, as first and last name do.

    Its levels are then nearly all very small, and yet recur. In a cross of unrelated codes, small
    levels mostly have one row, which gives no rate.
    """
    for columns in {cross, *combinations(cross, 2)}:
        counts = rows.counts(*columns)
        if are_personal(counts) and mostly_repeat(counts):
            return True
    return False


def _levels(rows: Rows, fit: FirstFit, column: str) -> np.ndarray:
    return pd.factorize(rows.keys(column)[fit.rows])[0]


def _crossed(levels: dict[str, np.ndarray], cross: Cross) -> np.ndarray:
    """Number the combinations of these columns' levels. Some numbers may stay unused."""
    combined = levels[cross[0]]
    for name in cross[1:]:
        combined = combined * (levels[name].max() + 1) + levels[name]
    if combined.max() > _MAX_NUMBERS_PER_ROW * len(combined):
        return pd.factorize(combined)[0]
    return combined


def _correction(levels: np.ndarray, fit: FirstFit) -> tuple[float, np.ndarray]:
    """Give a z-score of how well these levels predict the errors, and each row's step in log odds.

    A row's error is predicted from the number of other rows in its level, and from their errors.
    Rows of its own group do not count, since a new row has none.
    """
    errors, variances = fit.residuals
    other_rows = np.bincount(levels)[levels]
    other_errors = np.bincount(levels, errors)[levels]
    other_variances = np.bincount(levels, variances)[levels]
    if fit.groups is None:
        other_rows -= 1
        other_errors -= errors
        other_variances -= variances
    else:
        own = pd.factorize(levels * len(levels) + fit.groups)[0]
        other_rows -= np.bincount(own)[own]
        other_errors -= np.bincount(own, errors)[own]
        other_variances -= np.bincount(own, variances)[own]

    sizes = np.minimum(other_rows, _MANY_ROWS)
    step_of_size = np.bincount(sizes, errors) / (np.bincount(sizes, variances) + _PRIOR)
    by_size = step_of_size[sizes]

    by_others = other_errors / (other_variances + _PRIOR)
    by_others *= sizes >= 2  # a single other row gives no rate
    agreement = max(errors @ by_others, 0)
    by_others *= agreement / (variances @ by_others**2 + 1e-9)

    # Each pair of rows is counted from both ends, which doubles the variance.
    z_score = np.sqrt(errors @ by_size + errors @ by_others / 2)
    return float(z_score), by_size + by_others
