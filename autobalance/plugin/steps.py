"""Find, place and fit the steps of the user's pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn.pipeline
from imblearn.pipeline import Pipeline
from sklearn import config_context

from autobalance.spaces.estimators import requests_weights

Step = tuple[str, Any]
PASSTHROUGH = "passthrough"


@dataclass(frozen=True)
class TrainingSet:
    """The rows that a step is fitted on, with their labels and any weights."""

    X: Any
    y: Any
    weights: np.ndarray | None = None


def is_sampler(step: Any) -> bool:
    """Say whether a pipeline step resamples the rows."""
    return hasattr(step, "fit_resample")


def is_skipped(step: Any) -> bool:
    """Say whether a pipeline step is a placeholder that does nothing."""
    return step is None or isinstance(step, str)


def steps_of(estimator: Any) -> list[Step]:
    """Return the steps of an imbalanced-learn Pipeline. Any other estimator is a single step.

    A subclass, or a Pipeline with `transform_input`, has its own way to fit, and so stays whole.
    """
    if type(estimator) is Pipeline and estimator.transform_input is None:
        return estimator.steps
    return [("classifier", estimator)]


def with_sampler(estimator: Any, sampler: Any) -> tuple[Pipeline, int]:
    """Return the estimator as a Pipeline that holds `sampler`, and the sampler's position.

    The sampler replaces the pipeline's own, or else goes before its last step. With `None` for a
    sampler, its place holds "passthrough".
    """
    if type(estimator) in (Pipeline, sklearn.pipeline.Pipeline):
        steps = [*_flattened(estimator.steps[:-1]), estimator.steps[-1]]
    else:
        steps = [("classifier", estimator)]

    replaced = sampler_names(steps)
    names = [name for name, _ in steps]
    if replaced:
        position, name = names.index(replaced[0]), replaced[0]
    else:
        position, name = len(steps) - 1, "resampler" if "sampler" in names else "sampler"
    kept = [step for step in steps if step[0] not in replaced]
    kept.insert(position, (name, PASSTHROUGH if sampler is None else sampler))
    return Pipeline(kept), position


def sampler_names(steps: Sequence[Step]) -> list[str]:
    """Return the names of the samplers, and of an empty step that is called "sampler"."""
    return [
        name
        for name, step in steps[:-1]
        if is_sampler(step) or (name == "sampler" and is_skipped(step))
    ]


def _flattened(steps: Sequence[Step]) -> Iterator[Step]:
    """Spread out inner Pipelines, which imbalanced-learn allows only as the last step."""
    for name, step in steps:
        if isinstance(step, sklearn.pipeline.Pipeline):
            for inner_name, inner_step in _flattened(step.steps):
                yield f"{name}_{inner_name}", inner_step
        else:
            yield name, step


def fit_transformer(step: Any, train: TrainingSet) -> TrainingSet:
    """Fit a transformer as a Pipeline would, and return the transformed rows.

    It gets the weights only if it has requested them through metadata routing.
    """
    if train.weights is not None and requests_weights(step):
        with config_context(enable_metadata_routing=True):
            rows = step.fit_transform(train.X, train.y, sample_weight=train.weights)
    elif hasattr(step, "fit_transform"):
        rows = step.fit_transform(train.X, train.y)
    else:
        rows = step.fit(train.X, train.y).transform(train.X)
    return replace(train, X=rows)
