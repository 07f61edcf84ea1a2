"""How much a trial's score depends on the rows that happened to be validated.

The ranking needs each score on many resamples of the rows, the same ones for every trial. Our own
metrics are quick enough for a bootstrap. Any other scorer takes milliseconds a call, so it gets a
jackknife: about 20 blocks of rows are left out in turn, and random combinations of the changes
stand in for the bootstrap samples.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from autobalance.comparison.scores import Bootstrapped
from autobalance.data.validation_labels import ValidationLabels
from autobalance.metrics.bootstrap import BootstrapSamples, bootstrap
from autobalance.plugin.folds import Folds

# A metric as a function of row weights, of shape (..., rows).
Weighted = Callable[[np.ndarray], np.ndarray]

_MOST_SAMPLES = 100
_FEWEST_SAMPLES = 30
_MOST_SAMPLED_ROWS = 1_000_000
_BLOCKS = 20


def bootstrap_samples(observed: ValidationLabels, is_slow: bool = False) -> BootstrapSamples:
    """Draw the bootstrap samples. A large table, or a metric that `is_slow`, gets fewer."""
    count = np.clip(_MOST_SAMPLED_ROWS // len(observed.y), _FEWEST_SAMPLES, _MOST_SAMPLES)
    return bootstrap(observed, _FEWEST_SAMPLES if is_slow else int(count), seed=0)


def bootstrapped(
    value: float, metric: Weighted, observed: ValidationLabels, samples: BootstrapSamples
) -> Bootstrapped:
    """Compute a metric on each sample, moved so that on all rows it would be `value`.

    The move is needed as `value` may be a mean over folds, while a sample pools the folds.
    """
    shift = value - float(metric(observed.weight))
    inside, outside = metric(samples.inside) + shift, metric(samples.outside) + shift
    return Bootstrapped(value, inside, outside, resolution=1 / observed.rare_rows)


def jackknife_blocks(folds: Folds) -> np.ndarray:
    """Return the block of each validated row. A group, or a row validated twice, has one block.

    A block lies within one fold, so that few scores change without it, and takes an even share of
    that fold's rare rows.
    """
    observed = folds.observed
    class_size = np.bincount(observed.y)[observed.y]
    entries = pd.DataFrame({"fold": folds.fold_numbers, "class_size": class_size})
    units = entries.groupby(observed.unit).min().sort_values("class_size", kind="stable")
    blocks_in_fold = math.ceil(_BLOCKS / units["fold"].nunique())
    blocks = units["fold"] * blocks_in_fold + units.groupby("fold").cumcount() % blocks_in_fold
    return pd.factorize(blocks.sort_index())[0][observed.unit]


def scorer_without_blocks(
    scores: Sequence[float], without_block: Sequence[Mapping[int, float]], n_blocks: int
) -> np.ndarray:
    """Return the mean over folds without each block. A fold with no score left drops out."""
    by_fold = np.tile(scores, (n_blocks, 1))
    for fold, found in enumerate(without_block):
        by_fold[list(found), fold] = list(found.values())
    return np.ma.masked_invalid(by_fold).mean(axis=1).filled(np.mean(scores))


def metric_without_blocks(
    value: float, metric: Weighted, observed: ValidationLabels, blocks: np.ndarray
) -> np.ndarray:
    """Return one of our metrics without each block, moved as in `bootstrapped`."""
    shift = value - float(metric(observed.weight))
    weights = (observed.weight * (blocks != block) for block in range(blocks.max() + 1))
    return np.array([metric(weight) for weight in weights]) + shift


def jackknifed(value: float, without_blocks: np.ndarray, resolution: float = 0) -> Bootstrapped:
    """Make samples of a score from its jackknife values.

    The noise has the jackknife's variance. Adding it for the score that selects a trial and taking
    it off for the score that judges the trial makes these two independent, as the rows in and out
    of a bootstrap sample are.
    """
    signs = np.random.default_rng(0).choice([-1, 1], (_MOST_SAMPLES // 2, len(without_blocks)))
    noise = np.vstack([signs, -signs]) @ (value - without_blocks)
    return Bootstrapped(value, value + noise, value - noise, resolution)
