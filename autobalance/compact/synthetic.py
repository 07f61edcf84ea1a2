"""Unlabelled rows around the training rows, at which a student asks its teacher.

They are made as TeacherSMOTE's are. Derived columns, such as class rates, are always the parent's
own out-of-fold values: no label leaks through them.
"""

import numpy as np

from autobalance.encoding.encoding import Encoding
from autobalance.encoding.layout import bare, kinds_of
from autobalance.samplers._columns import two_valued
from autobalance.samplers._mixing import NUMBERS, mixed_rows
from autobalance.search.fitting import Examples

_NEIGHBOURS = 20


def synthetic_rows(real: Examples, encoding: Encoding, count: int, seed: int) -> np.ndarray:
    """Make `count` rows in random order, so that the first few are as good as any."""
    X = bare(real.X)
    is_plain = kinds_of(real.X) == ""
    # The flags of one encoder are swapped together, so that a one-hot group stays a level.
    widths = [len(part.names) for part in encoding.parts]
    encoders = np.repeat(np.arange(1, len(widths) + 1), widths)
    groups = np.where(is_plain, np.where(two_valued(X), encoders, NUMBERS), 0)
    seen = is_plain if is_plain.any() else ~is_plain
    rng = np.random.default_rng(seed)
    made = [X[:0]]
    for rows, near in mixed_rows(X[:, seen], real.y, groups[seen], count, _NEIGHBOURS, 2, rng):
        made.append(X[near[:, 0]])
        made[-1][:, seen] = rows
    return np.vstack(made)
