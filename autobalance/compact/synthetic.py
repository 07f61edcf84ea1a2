"""Unlabelled rows around the training rows, at which a student asks its teacher.

A quarter come from SMOTE, run on every class. The others are scattered around a row along the
differences between its neighbours, of any class. They so keep the correlations of real rows, which
a ball of noise would not, and also fall between the classes. Derived columns, such as class rates,
are always the parent's own out-of-fold values: no label leaks through them.
"""

import numpy as np

from autobalance.encoding.encoding import Encoding
from autobalance.encoding.layout import bare, kinds_of
from autobalance.samplers import SMOTE
from autobalance.samplers._columns import two_valued
from autobalance.samplers._neighbors import neighbors_within
from autobalance.samplers.resampler import NotApplicable, Resampler
from autobalance.search.fitting import Examples

_NEIGHBOURS, _MAX_PARENTS = 10, 4_000
_RARE_SHARE, _SPREAD = 0.3, 0.8


def synthetic_rows(real: Examples, encoding: Encoding, count: int, seed: int) -> np.ndarray:
    """About `count` rows in random order, so that the first few are as good as any."""
    rng = np.random.default_rng(seed)
    if len(real.y) > _MAX_PARENTS:  # finding neighbours takes the square of the rows
        kept = rng.choice(len(real.y), _MAX_PARENTS, replace=False, p=_chances(real.y))
        real = real.take(kept)
    between = _between(real, count // 4, seed)
    return rng.permutation(
        np.vstack([between, _scattered(real, encoding, count - len(between), rng)])
    )


def _chances(y: np.ndarray) -> np.ndarray:
    """Each row's chance to be a parent. Rare classes are favoured, as the risk changes there."""
    sizes = np.bincount(y)
    shares = np.maximum(sizes / len(y), _RARE_SHARE / max(len(sizes) - 1, 1))
    chances = shares[y] / sizes[y]
    return chances / chances.sum()


def _between(real: Examples, count: int, seed: int) -> np.ndarray:
    sizes, added = np.bincount(real.y), np.bincount(real.y, _chances(real.y)) * count
    wanted = {code: int(size + added[code]) for code, size in enumerate(sizes) if size > 1}
    sampler = Resampler(SMOTE, {"k": _NEIGHBOURS, "sampling_strategy": wanted}, seed)
    try:
        return bare(sampler.fit_resample(real.X, real.y)[0])[len(real.y) :]
    except NotApplicable:
        return bare(real.X)[:0]


def _scattered(
    real: Examples, encoding: Encoding, count: int, rng: np.random.Generator
) -> np.ndarray:
    X, is_plain = bare(real.X), kinds_of(real.X) == ""
    k = min(_NEIGHBOURS, len(X) - 1)
    near = neighbors_within(np.ascontiguousarray(X[:, is_plain]) if is_plain.any() else X, k, 2)
    parents = rng.choice(len(X), count, p=_chances(real.y))
    own = X[parents]
    other, first, second = (X[near.indices[parents, rng.integers(k, size=count)]] for _ in range(3))
    moved = own + rng.uniform(0, 0.5, (count, 1)) * (other - own)
    moved += rng.normal(0, _SPREAD, (count, 1)) * (first - second)
    # The flags of one encoder are swapped together, so that a one-hot group stays a level.
    widths = [len(part.names) for part in encoding.parts]
    swapped = np.repeat(rng.random((count, len(widths))) < 0.5, widths, axis=1) & is_plain
    is_number = is_plain & ~two_valued(X)
    return np.where(is_number, moved, np.where(swapped, other, own)).astype(X.dtype)
