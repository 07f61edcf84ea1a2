"""Run the samplers of a pipeline, carry row weights through them, and describe their new rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from autobalance.plugin.steps import TrainingSet
from autobalance.samplers._comparable import comparable
from autobalance.samplers.diagnostics import describe
from autobalance.samplers.lineage import trace


def resample(sampler: Any, train: TrainingSet) -> TrainingSet:
    """Fit a sampler, and return its rows.

    A new row gets the weight of a nearby real row of its class. Rows without weight are left out
    beforehand, so that no new row descends from them.
    """
    if train.weights is None:
        return TrainingSet(*sampler.fit_resample(train.X, train.y))

    counted = np.flatnonzero(train.weights)
    X, y = _safe_indexing(train.X, counted), _safe_indexing(train.y, counted)
    new_X, new_y = sampler.fit_resample(X, y)
    real, new = comparable([X, new_X]).points
    lineage = trace(real, np.asarray(y), new, np.asarray(new_y), _unwrapped(sampler))
    return TrainingSet(new_X, new_y, train.weights[counted][lineage.parents])


def describe_resampling(
    samplers: Sequence[Any], before: TrainingSet, after: TrainingSet, held_out: TrainingSet
) -> dict[str, float]:
    """Return the diagnostics of what these fitted samplers made, under their names in a trial."""
    if after.X is before.X or np.ndim(before.X) != 2:
        return {}
    real, new, held = ((rows.X, np.asarray(rows.y)) for rows in (before, after, held_out))
    found = describe(real, new, held, r=getattr(_unwrapped(samplers[0]), "r", 2))
    for sampler in samplers:
        if hasattr(sampler, "resampler_"):
            found["rows_requested"] = float(getattr(sampler.resampler_, "rows_requested_", 0))
        for name in ("p_init", "p_boundary"):  # BDA-SMOTE's, by class
            if by_class := getattr(_unwrapped(sampler), f"{name}_", None):
                found[name] = float(np.mean(list(by_class.values())))
    return {f"synthetic.{name}": value for name, value in found.items()}


def notes_of(sampler: Any) -> list[str]:
    """Return what one of our fitted samplers had to change, such as a k that was too large."""
    return list(getattr(getattr(sampler, "resampler_", None), "notes_", ()))


def is_numeric(X: Any) -> bool:
    """Say whether the rows hold finite numbers only, so that any sampler can take them."""
    if sparse.issparse(X):
        return True
    values = np.asarray(X)
    return values.dtype.kind in "fiub" and bool(np.isfinite(values).all())


def _unwrapped(sampler: Any) -> Any:
    """Return the fitted sampler inside one that `suggest_sampler` made, or else the sampler."""
    return getattr(getattr(sampler, "resampler_", None), "sampler_", sampler)
