"""The outer folds of a comparison, and the searches that are run on them.

Each sampler is tuned on an outer fold's training rows, and scored on its held-out rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.splits import Split, digest_of, make_splits
from autobalance.spaces.space import Space
from autobalance.store.fingerprint import fingerprint

INNER_FOLDS = 3


@dataclass(frozen=True)
class OuterFolds:
    """A table and its space, with the outer folds that all samplers share in one repeat.

    `scheme` says in words how the table was split, and `seed` is that of the repeat.
    """

    data: Dataset
    space: Space
    splits: list[Split]
    scheme: str
    repeat: int
    seed: int

    def fingerprint(self) -> str:
        """Digest the rows and the folds. A stored result is reused only if both are the same."""
        data = self.data
        # Groups and times decide the inner folds, even where the user gave the outer ones.
        folds = fingerprint([digest_of(self.splits), data.groups, data.times])[:16]
        return f"{data.fingerprint()}-{data.positive}-{folds}.{self.repeat}"


# For each table's name, its outer folds in each repeat.
FoldsByTable = Mapping[str, Sequence[OuterFolds]]


@dataclass(frozen=True)
class Search:
    """One sampler's search on one outer fold of one table: a comparison's unit of work."""

    table: str
    sampler: str
    repeat: int
    fold: int


def make_outer_folds(
    data: Dataset, space: Space, cv: Any, repeats: int, seed: int
) -> list[OuterFolds]:
    """Split a table once for each repeat. The user's own splits are the same in every repeat."""
    all_rows = np.arange(len(data.y))
    found: list[OuterFolds] = []
    for repeat in range(repeats):
        own_seed = (seed + repeat) % 2**32
        if repeat == 0 or isinstance(cv, Integral):
            splits, scheme = make_splits(data, all_rows, cv, own_seed)
        for train, _ in splits:
            # Refuse now the inner folds that would otherwise fail for every sampler.
            make_splits(data, train, inner_fold_count(data.y[train]), own_seed)
        found.append(OuterFolds(data, space, splits, scheme, repeat, own_seed))
    return found


def inner_fold_count(y: np.ndarray) -> int:
    """Choose the number of inner folds, which is lower for a class of very few rows."""
    rarest = np.bincount(y).min()
    return int(np.clip(rarest, 2, INNER_FOLDS))


def searches_of(table: str, sampler: str, repeats: Sequence[OuterFolds]) -> list[Search]:
    """List a sampler's searches on a table, by repeat and then by fold."""
    return [
        Search(table, sampler, outer.repeat, fold)
        for outer in repeats
        for fold in range(len(outer.splits))
    ]
