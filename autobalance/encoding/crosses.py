"""Which combinations of up to three columns are worth treating as one category.

A number counts by its exact value here: a balance and a job together can identify a customer.
"""

from dataclasses import replace
from heapq import nlargest
from itertools import combinations
from zlib import crc32

import numpy as np
import pandas as pd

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

Cross = tuple[str, ...]


def acts_as_category(rows: Rows, fit: FirstFit, column: str) -> bool:
    """Whether a number's exact value tells more than its size, as the number of a shop does."""
    return _correction(_levels(rows, fit, column), fit)[0] > _MIN_WEAK_Z


def choose_crosses(rows: Rows, fit: FirstFit, columns: list[str], large: list[str]) -> list[Cross]:
    """Take the cross that best predicts a first model's errors, correct the model, and repeat.

    Pairs of `large` categories need less evidence, since trees cannot find those by themselves.
    """
    codes = {name: _levels(rows, fit, name) for name in columns}
    # Of columns with the same levels, such as a title and its code, one is enough.
    distinct = {crc32(own.data): name for name, own in codes.items()}.values()

    def correction(cross: Cross) -> tuple[float, np.ndarray]:
        combined = np.ravel_multi_index([codes[n] for n in cross], [len(fit.rows)] * len(cross))
        return _correction(pd.factorize(combined)[0], fit)

    scores: dict[Cross, float] = {(name,): correction((name,))[0] for name in distinct}
    columns = sorted(name for (name,) in nlargest(_MAX_COLUMNS, scores, scores.__getitem__))
    scores |= {pair: correction(pair)[0] for pair in combinations(columns, 2)}
    pairs = [pair for pair in combinations(columns, 2) if not set(pair).isdisjoint(large)]
    pairs = nlargest(_MAX_PAIRS, pairs, scores.__getitem__)
    pairs = [pair for pair in pairs if scores[pair] > _MIN_WEAK_Z]

    kept: list[Cross] = []
    needed = _MIN_FIRST_Z
    while len(kept) < _MAX_KEPT and max(scores.values(), default=0) >= needed:
        # Scores fall as the model is corrected, so only the leader's is brought up to date.
        best = max(scores, key=scores.__getitem__)
        scores[best], steps = correction(best)
        if scores[best] >= max(needed, *scores.values()) and len(best) < _MAX_WIDTH:
            wider = {tuple(sorted({*best, name})) for name in columns} - scores.keys()
            scores |= {cross: correction(cross)[0] for cross in sorted(wider)}
        if scores[best] >= max(needed, *scores.values()):
            kept.append(best)
            scores[best], needed = 0, _MIN_LATER_Z
            fit = replace(fit, log_odds=fit.log_odds + steps)
    return list(dict.fromkeys([*kept, *pairs]))


def _levels(rows: Rows, fit: FirstFit, column: str) -> np.ndarray:
    return pd.factorize(rows.keys(column)[fit.rows])[0]


def _correction(levels: np.ndarray, fit: FirstFit) -> tuple[float, np.ndarray]:
    """A z-score of how well these levels predict the errors, and each row's change of log odds.

    A row's error is predicted from the number of other rows in its level, and from their errors.
    Rows of its own group do not count, since a new row has none.
    """
    errors, variances = fit.residuals
    own = None if fit.groups is None else pd.factorize(levels * len(levels) + fit.groups)[0]

    def of_others(values: np.ndarray) -> np.ndarray:
        own_total = values if own is None else np.bincount(own, values)[own]
        return np.bincount(levels, values)[levels] - own_total

    sizes = np.minimum(of_others(np.ones(len(levels))), _MANY_ROWS).astype(int)
    by_size = (np.bincount(sizes, errors) / (np.bincount(sizes, variances) + _PRIOR))[sizes]
    by_others = of_others(errors) / (of_others(variances) + _PRIOR)
    by_others[sizes < 2] = 0  # a single other row gives no rate
    agreement = max(errors @ by_others, 0)
    by_others *= agreement / (variances @ by_others**2 + 1e-9)
    # Each pair of rows is counted from both ends, which doubles the variance.
    return float(np.sqrt(errors @ by_size + errors @ by_others / 2)), by_size + by_others
