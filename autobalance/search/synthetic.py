"""Unlabelled rows around the training rows, at which a student asks its teacher.

Half come from G-SMOTE, run on every class. The others mix a row with a near one of any class, as
in MUNGE (Buciluă et al. 2006), and so also fall between the classes. Derived columns, such as
class rates, are always the parent's own out-of-fold values: no label leaks through them.
"""

import numpy as np

from autobalance.model.encoding import Encoding
from autobalance.model.layout import bare, kinds_of
from autobalance.samplers import GeometricSMOTE
from autobalance.samplers._columns import two_valued
from autobalance.samplers._neighbors import neighbors_within
from autobalance.spaces.resampler import NotApplicable, Resampler
from autobalance.trials.fitting import Examples

_NEIGHBOURS, _MAX_PARENTS = 10, 4_000
_RARE_SHARE, _NOISE = 0.3, 0.3


def synthetic_rows(real: Examples, encoding: Encoding, count: int, seed: int) -> np.ndarray:
    """About `count` rows in random order, so that the first few are as good as any."""
    rng = np.random.default_rng(seed)
    if len(real.y) > _MAX_PARENTS:  # finding neighbours takes the square of the rows
        kept = rng.choice(len(real.y), _MAX_PARENTS, replace=False, p=_chances(real.y))
        real = real.take(kept)
    around = _around(real, count // 2, seed)
    return rng.permutation(np.vstack([around, _mixed(real, encoding, count - len(around), rng)]))


def _chances(y: np.ndarray) -> np.ndarray:
    """Each row's chance to be a parent. Rare classes are favoured, as the risk changes there."""
    sizes = np.bincount(y)
    shares = np.maximum(sizes / len(y), _RARE_SHARE / max(len(sizes) - 1, 1))
    chances = shares[y] / sizes[y]
    return chances / chances.sum()


def _around(real: Examples, count: int, seed: int) -> np.ndarray:
    sizes, added = np.bincount(real.y), np.bincount(real.y, _chances(real.y)) * count
    wanted = {code: int(size + added[code]) for code, size in enumerate(sizes) if size > 1}
    sampler = Resampler(GeometricSMOTE, {"k": _NEIGHBOURS, "sampling_strategy": wanted}, seed)
    try:
        return bare(sampler.fit_resample(real.X, real.y)[0])[len(real.y) :]
    except NotApplicable:
        return bare(real.X)[:0]


def _mixed(real: Examples, encoding: Encoding, count: int, rng: np.random.Generator) -> np.ndarray:
    X, is_plain = bare(real.X), kinds_of(real.X) == ""
    k = min(_NEIGHBOURS, len(X) - 1)
    near = neighbors_within(np.ascontiguousarray(X[:, is_plain]) if is_plain.any() else X, k, 2)
    parents = rng.choice(len(X), count, p=_chances(real.y))
    own, other = X[parents], X[near.indices[parents, rng.integers(k, size=count)]]
    # The outputs of one encoder move together, so that a one-hot group stays a level.
    widths = [len(part.names) for part in encoding.parts]
    swapped = np.repeat(rng.random((count, len(widths))) < 0.5, widths, axis=1) & is_plain
    noise = _NOISE * rng.standard_normal(own.shape, dtype=np.float32) * (other - own)
    return np.where(swapped, other, own) + noise * (is_plain & ~two_valued(X))
