"""Unlabelled rows that mix a real row with a neighbour of any class, for a teacher to label."""

from typing import Any

import numpy as np
from scipy import sparse

_RARE_SHARE = 0.3
# Finding neighbours takes the square of the rows, so a large table gives only this many.
_MAX_PARENTS = 4_000


def seed_chances(y: np.ndarray) -> np.ndarray:
    """Each row's chance to be a seed. Rare classes are favoured, as the risk changes there."""
    sizes = np.bincount(y)
    shares = np.maximum(sizes / len(y), _RARE_SHARE / max(len(sizes) - 1, 1))
    chances = shares[y] / sizes[y]
    return chances / chances.sum()


def parent_pool(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions of the rows that new ones may descend from."""
    if len(y) <= _MAX_PARENTS:
        return np.arange(len(y))
    return rng.choice(len(y), _MAX_PARENTS, replace=False, p=seed_chances(y))


def mixed(own: Any, other: Any, rng: np.random.Generator) -> Any:
    """Each cell is the own row's, the other row's, or anywhere between the two."""
    offsets = other - own
    if sparse.issparse(offsets):
        offsets.data *= _shares(offsets.nnz, rng)
    else:
        differs = offsets != 0
        offsets[differs] *= _shares(differs.sum(), rng)
    return own + offsets


def _shares(n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-0.5, 1.5, n).clip(0, 1)
