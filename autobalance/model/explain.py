"""How much each column adds to a probability, for any model of a conformed frame.

These are Shapley values, sampled by permutation (Štrumbelj and Kononenko 2014): a typical row is
turned into the given one, a column at a time, and each column is credited with the change that it
makes. The changes are taken in log odds, where models are nearly additive and a few walks are
enough, and are then scaled to sum to the change in probability.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from autobalance.model.background_rows import VALUES, Typical, made_up_rows

# From a conformed frame to probabilities of shape (classes, rows).
ProbaOf = Callable[[pd.DataFrame], np.ndarray]

_STEPS_A_ROW = 48
_IMPORTANCE_STEPS = 3000
_IMPORTANCE_WALKS = (4, 256)
_BATCH_CELLS = 2_000_000
_SURE = 1e-12


def reasons(
    proba_of: ProbaOf, typical: Typical, kinds: Mapping[str, str], frame: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The columns' parts, of shape (classes, rows, columns), and each class's baseline.

    Every row takes the same walks, so its reasons do not depend on the other rows.
    """
    rng, width = np.random.default_rng(0), len(kinds)
    pairs = int(np.clip(_STEPS_A_ROW // (2 * width), 1, VALUES // 2))
    starts = made_up_rows(typical.common, kinds, 2 * pairs, rng)
    orders = _orders(pairs, width, rng)
    # A walk and its reverse share an interaction evenly between its columns.
    orders = np.vstack([orders, width - 1 - orders])
    before, proba = _log_odds(proba_of(starts)), proba_of(frame)
    parts = np.zeros((*proba.shape, width))
    size = max(_BATCH_CELLS // (orders.size * len(proba)), 1)
    for first in range(0, len(frame), size):
        rows = slice(first, first + size)
        ends = frame.iloc[rows]
        end, start = np.divmod(np.arange(len(ends) * len(starts)), len(starts))
        edges = before[:, start], _log_odds(proba[:, rows])[:, end]
        steps = _walk(
            proba_of, _stacked(starts, ends), start, len(starts) + end, orders[start], edges
        )
        parts[:, rows] = steps.reshape(len(proba), len(ends), len(starts), width).mean(axis=2)
    baseline = expit(before.mean(axis=1, keepdims=True))
    moved = parts.sum(axis=-1)
    is_still = np.abs(moved) < 1e-9
    secant = (proba - baseline) / np.where(is_still, 1, moved)
    slope = np.where(is_still, proba * (1 - proba), secant)
    return parts * slope[..., None], baseline[:, 0]


def importances(proba_of: ProbaOf, typical: Typical, kinds: Mapping[str, str]) -> np.ndarray:
    """Each column's share of the change in log odds, on walks from common rows to rare ones."""
    rng, width = np.random.default_rng(0), len(kinds)
    count = int(np.clip(_IMPORTANCE_STEPS // width, *_IMPORTANCE_WALKS))
    pool = _stacked(*(made_up_rows(q, kinds, count, rng) for q in (typical.common, typical.rare)))
    start, odds = np.arange(count), _log_odds(proba_of(pool))
    edges = odds[:, :count], odds[:, count:]
    steps = _walk(proba_of, pool, start, count + start, _orders(count, width, rng), edges)
    sizes = np.abs(steps).sum(axis=(0, 1))
    return sizes / (sizes.sum() or 1)


def _orders(count: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """For each walk, the step at which each column changes."""
    return rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)


def _walk(
    proba_of: ProbaOf,
    pool: pd.DataFrame,
    start: np.ndarray,
    end: np.ndarray,
    orders: np.ndarray,
    edges: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """The change in log odds that each column makes, of shape (classes, walks, columns).

    Each walk goes from one row of `pool` to another, and `edges` has the log odds at both ends.
    """
    walks, width = orders.shape
    arrays = {name: column.array for name, column in pool.items()}
    codes = np.column_stack([pd.factorize(column)[0] for _, column in pool.items()])
    # Only a step that changes a value needs the model, and the last of these is known.
    changes = np.take_along_axis(codes[start] != codes[end], orders.argsort(axis=1), axis=1)
    done = changes.cumsum(axis=1)
    walk, step = np.nonzero(changes & (done < done[:, -1:]))

    path = np.empty((len(edges[0]), walks, width + 1))
    path[..., 0] = edges[0]
    path[:, np.arange(walks), done[:, -1]] = edges[1]
    size = max(_BATCH_CELLS // width, 1)
    for first in range(0, len(walk), size):
        which, at = walk[first : first + size], step[first : first + size]
        rows = np.where(at >= orders[which].T, end[which], start[which])
        mixed = {n: array.take(row) for (n, array), row in zip(arrays.items(), rows, strict=True)}
        path[:, which, done[which, at]] = _log_odds(proba_of(pd.DataFrame(mixed, copy=False)))
    reached = np.take_along_axis(path, np.pad(done, [(0, 0), (1, 0)])[None], axis=2)
    return np.take_along_axis(np.diff(reached), orders[None], axis=2)


def _stacked(top: pd.DataFrame, bottom: pd.DataFrame) -> pd.DataFrame:
    columns: dict[Any, Any] = {}
    for name in top.columns:
        both = top[name], bottom[name]
        if isinstance(both[0].dtype, pd.CategoricalDtype):
            codes, levels = pd.factorize(np.concatenate([part.to_numpy(object) for part in both]))
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
        else:
            columns[name] = np.concatenate([part.to_numpy() for part in both])
    return pd.DataFrame(columns, copy=False)


def _log_odds(proba: np.ndarray) -> np.ndarray:
    return logit(proba.clip(_SURE, 1 - _SURE))
