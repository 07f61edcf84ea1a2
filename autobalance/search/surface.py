"""A smooth model of how the score depends on the sampler, for one classifier and one set of folds.

With few rare rows, the best of many noisy scores is mostly luck. This is a Gaussian process in
which all samplers share one curve over N, and small effects of the other parameters that they have
in common. Each sampler departs from that only as far as its own trials show. Its predictions are
weighted sums of the scores, so a bootstrap of the scores gives their intervals.
"""

from collections.abc import Sequence

import numpy as np

from autobalance.spaces.space import NONE, Choice

# Variances, relative to that of the shared curve at the largest N. They were chosen on the
# sampler picks of docs/benchmarks.md, where halving or doubling any of them changes little.
_OWN_CURVE, _OTHER_PARAMETER, NOISE = 0.4, 0.03, 0.3
_UNKNOWN_LEVEL = 100.0
# How far along a parameter's range a score is felt, and the share of an effect left at the least N.
_REACH, _EFFECT_AT_LEAST_N = 0.5, 0.4


class Surface:
    def __init__(self, tried: Sequence[Choice], noise: float = NOISE) -> None:
        self._tried = tried
        self._inverse = np.linalg.inv(_covariance(tried, tried) + noise * np.eye(len(tried)))

    def weights(self, at: Sequence[Choice]) -> np.ndarray:
        """Shape (at, tried). A prediction is a row of it times the scores."""
        weights = _covariance(at, self._tried) @ self._inverse
        return weights + (1 - weights.sum(axis=1, keepdims=True)) / len(self._tried)

    def doubt(self, at: Sequence[Choice], scores: np.ndarray) -> np.ndarray:
        """The standard deviation of each prediction, from what has not been tried."""
        between = _covariance(at, self._tried)
        left = np.diag(_covariance(at, at)) - ((between @ self._inverse) * between).sum(axis=1)
        centred = scores - scores.mean()
        return np.sqrt(left.clip(0) * (centred @ self._inverse @ centred) / len(scores))


def _covariance(left: Sequence[Choice], right: Sequence[Choice]) -> np.ndarray:
    def closeness(name: str, absent: float) -> np.ndarray:
        a, b = (_places(choices, name, absent) for choices in (left, right))
        return np.nan_to_num(np.exp(-0.5 * (np.subtract.outer(a, b) / _REACH) ** 2))

    is_same = np.array([c.name for c in left])[:, None] == np.array([c.name for c in right])
    shape = closeness("N", absent=1.0) * (1 + _OWN_CURVE * is_same)
    for name in sorted({name for choice in left for name in choice.values} - {"N"}):
        shape += _OTHER_PARAMETER * closeness(name, absent=np.nan) * (1 + is_same)
    return np.outer(_strength(left), _strength(right)) * shape + _UNKNOWN_LEVEL


def _places(choices: Sequence[Choice], name: str, absent: float) -> np.ndarray:
    return np.array([choice.places.get(name, absent) for choice in choices])


def _strength(choices: Sequence[Choice]) -> np.ndarray:
    """A sampler can do the more, for good or ill, the more rows it adds or removes."""
    strength = _EFFECT_AT_LEAST_N + (1 - _EFFECT_AT_LEAST_N) * _places(choices, "N", 1.0)
    return strength * [choice.name != NONE for choice in choices]
