"""From a candidate to unfitted estimators."""

import pkgutil
from collections.abc import Mapping
from inspect import signature
from typing import Any

from imblearn.pipeline import Pipeline
from sklearn.base import clone

from autobalance.model.columns import Schema
from autobalance.model.encoder import Encoder
from autobalance.model.features import Features
from autobalance.spaces.resampler import NotApplicable, Resampler, grown_counts
from autobalance.spaces.space import CLASS_WEIGHT, Candidate, Choice, Entry


def _class_of(entry: Entry) -> type:
    return pkgutil.resolve_name(str(entry.path))


def _accepted(entry: Entry) -> Mapping[str, Any]:
    if entry.estimator is not None:
        return entry.estimator.get_params(deep=False)
    return signature(_class_of(entry)).parameters


def takes_class_weight(entry: Entry) -> bool:
    return "class_weight" in _accepted(entry)


def build_sampler(choice: Choice, seed: int | None) -> Resampler | None:
    if choice.entry.path is None:
        return None
    return Resampler(_class_of(choice.entry), choice.arguments, seed)


def classifier_steps(
    candidate: Candidate, counts: Mapping[Any, int], seed: int | None
) -> list[tuple[str, Any]]:
    """The steps after the sampler. `counts` are the class sizes, from which weights follow."""
    entry, arguments = candidate.classifier.entry, candidate.classifier.arguments
    if (
        "random_state" in _accepted(entry)
        and getattr(entry.estimator, "random_state", None) is None
    ):
        arguments.setdefault("random_state", seed)
    if str(entry.path).startswith("lightgbm"):
        # Left alone, LightGBM prints, takes every core, and picks its method by a timed test.
        arguments = {"verbose": -1, "n_jobs": 1, "force_col_wise": True} | arguments
    if candidate.sampler.name == CLASS_WEIGHT:
        if not takes_class_weight(entry):
            raise NotApplicable(f"{entry.name} takes no class weights")
        grown = grown_counts(counts, candidate.sampler.arguments.get("N"))
        if grown == counts:
            raise NotApplicable("the classes are even, so every weight would be 1")
        arguments["class_weight"] = {label: grown[label] / counts[label] for label in counts}
    features = arguments.pop("features", "standard")
    steps = [] if features == "standard" else [("features", Features(features))]
    if entry.estimator is not None:
        return [*steps, ("classifier", clone(entry.estimator).set_params(**arguments))]
    return [*steps, ("classifier", _class_of(entry)(**arguments))]


def build_pipeline(
    candidate: Candidate, schema: Schema, counts: Mapping[Any, int], seed: int | None
) -> Pipeline:
    """The whole candidate, for raw tables whose labels are the keys of `counts`."""
    sampler = build_sampler(candidate.sampler, seed) or "passthrough"
    steps = classifier_steps(candidate, counts, seed)
    return Pipeline([("encoder", Encoder(schema)), ("sampler", sampler), *steps])
