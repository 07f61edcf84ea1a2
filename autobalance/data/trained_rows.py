"""Tell whether rows were among a model's training rows, without keeping those.

Each row leaves one short digest of its values, without its label. The digests are sorted, so they
line up with nothing else that is stored. They are so short that several of the rows that could be
made from the columns' values share each one, so trying all of those does not rebuild a row.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from autobalance.data.dataset import Dataset

_POSSIBLE_ROWS_PER_DIGEST = 5
_MAX_DIGESTS_PER_ROW = 1_000_000
_MAX_COPIES = 5  # a row that comes more often than this recurs by nature, even among copies
_STANDARD_ERRORS = 4
_HIDDEN_BY_CHANCE = 0.5
_MIX = np.uint64(1_000_003)


def remember_rows(data: Dataset) -> dict[str, np.ndarray]:
    """Give the rows' digests, their range, and the chance that a new row has one of them."""
    frame = data.frame if data.weights is None else data.frame[data.weights > 0]
    cells = _cell_keys(frame)
    widest_range = len(frame) * _MAX_DIGESTS_PER_ROW
    size = widest_range
    if not data.is_sparse:
        possible_rows = math.prod(map(_possible_values, cells))
        size = min(possible_rows // _POSSIBLE_ROWS_PER_DIGEST + 1, widest_range)
    digests = np.sort(_digests(cells, size))

    # A new row matches as often as a training row matches another (Good 1953), copies aside.
    counts = np.unique(digests, return_counts=True)[1]
    has_copies = size == widest_range and data.copies is not None
    most_without_recurring = _MAX_COPIES if has_copies else 1
    recurring_share = counts[counts > most_without_recurring].sum() / len(digests)
    collision_chance = 1 - math.exp(-len(counts) / size)
    chance = max(recurring_share, collision_chance)
    return {"digests": digests, "digest_range": np.array(size), "digest_chance": np.array(chance)}


def was_trained_on(remembered: Mapping[str, Any], frame: pd.DataFrame) -> np.ndarray:
    """Mark the conformed rows that are known to be training rows.

    Where chance explains the matches, the rows recur by nature, and none is a training row. Nor is
    any for a model of an earlier release, which kept no digests.
    """
    if "digests" not in remembered:
        return np.zeros(len(frame), dtype=bool)
    known = pd.Series(remembered["digests"])
    chance = float(remembered["digest_chance"])
    digests = pd.Series(_digests(_cell_keys(frame), int(remembered["digest_range"])))
    times_trained = digests.map(known.value_counts()).fillna(0)
    # The chance is itself an estimate, from pairs of training rows.
    variance = len(frame) * chance * (1 - chance) * (1 + 2 * len(frame) / len(known))
    most_by_chance = len(frame) * chance + _STANDARD_ERRORS * math.sqrt(variance)
    if (times_trained > 0).sum() <= most_by_chance:
        return np.zeros(len(frame), dtype=bool)
    # Of a row that recurs, no more can be training rows than training had.
    times_seen_before = digests.groupby(digests).cumcount()
    return ((times_trained == 1) | (times_seen_before < times_trained)).to_numpy()


def share_trained_on(remembered: Mapping[str, Any], frame: pd.DataFrame, n_trained: int) -> float:
    """Give the share of training rows among these, or the highest possible if it is unknown."""
    if remembered.get("digest_chance", 1) > _HIDDEN_BY_CHANCE:
        return min(n_trained / len(frame), 1)
    return float(was_trained_on(remembered, frame).mean())


def _cell_keys(frame: pd.DataFrame) -> list[np.ndarray]:
    """Give each cell a number that is the same whichever kind of file the table came from."""
    keys = []
    for _, column in frame.items():
        if column.dtype.kind == "f":  # a text file may lose the last digits
            with np.errstate(over="ignore"):
                column = column.fillna(np.inf).astype("f4") + 0
        elif column.dtype.kind == "M":
            column = column.astype("datetime64[ms]")
        keys.append(pd.util.hash_pandas_object(column, index=False).to_numpy())
    return keys


def _possible_values(keys: np.ndarray) -> int:
    """Estimate how many values a column has, the unseen ones included (Chao 1984)."""
    counts = np.unique(keys, return_counts=True)[1]
    once = int((counts == 1).sum())
    twice = int((counts == 2).sum())
    return len(counts) + once**2 // (2 * twice + 2)


def _digests(cells: list[np.ndarray], size: int) -> np.ndarray:
    rows = cells[0]
    for keys in cells[1:]:
        rows = rows * _MIX + keys
    return (pd.util.hash_array(rows) % np.uint64(size)).astype(np.int64)
