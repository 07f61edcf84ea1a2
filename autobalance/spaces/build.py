"""From a candidate to unfitted estimators."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from imblearn.pipeline import Pipeline
from sklearn.base import clone

from autobalance.columns.schema import Schema
from autobalance.encoding.encoder import Encoder
from autobalance.encoding.features import Features
from autobalance.encoding.sparse import SparseSchema
from autobalance.encoding.table import RAW
from autobalance.samplers.amounts import grown_counts
from autobalance.samplers.resampler import NotApplicable, Resampler, parameters_of
from autobalance.spaces.boosting import (
    CategoryBooster,
    is_lightgbm,
    lightgbm_arguments,
    narrowing_steps,
)
from autobalance.spaces.space import CLASS_WEIGHT, Candidate, Choice, Entry


@dataclass(frozen=True)
class Classes:
    """`counts` has the size of each value of y, and `labels` the user's label for each."""

    counts: Mapping[Any, int]
    labels: Sequence[Any]

    def rekeyed(self, given: Any) -> Any:
        """A dict that the user keyed by labels, keyed by y. A space file can only write text."""
        if not isinstance(given, Mapping):
            return given
        values = dict(zip(self.labels, self.counts, strict=True))
        values |= {str(label).lower(): value for label, value in values.items()} | values
        keys = [key if key in values else str(key).lower() for key in given]
        if unknown := [key for key in keys if key not in values]:
            raise ValueError(f"{unknown[0]!r} is none of the classes {list(self.labels)}")
        return dict(zip(map(values.get, keys), given.values(), strict=True))


def class_of(entry: Entry) -> type:
    if entry.estimator is not None:
        return type(entry.estimator)
    return pkgutil.resolve_name(str(entry.path))


def takes(entry: Entry, argument: str) -> bool:
    if entry.estimator is not None:
        return argument in entry.estimator.get_params(deep=False)
    return argument in parameters_of(class_of(entry))


def takes_class_weight(entry: Entry) -> bool:
    return takes(entry, "class_weight")


def build_sampler(choice: Choice, classes: Classes, seed: int | None) -> Resampler | None:
    if choice.entry.path is None:
        return None
    arguments = choice.arguments
    if "sampling_strategy" in arguments:
        arguments["sampling_strategy"] = classes.rekeyed(arguments["sampling_strategy"])
    return Resampler(class_of(choice.entry), arguments, seed)


def classifier_steps(
    candidate: Candidate, classes: Classes, seed: int | None, sparse_width: int = 0
) -> list[tuple[str, Any]]:
    """The steps after the sampler. `sparse_width` is 0 for a table that is not sparse."""
    entry, arguments = candidate.classifier.entry, candidate.classifier.arguments
    if takes(entry, "random_state") and getattr(entry.estimator, "random_state", None) is None:
        arguments.setdefault("random_state", seed)
    if is_lightgbm(entry):
        arguments = lightgbm_arguments(arguments, is_sparse=sparse_width > 0)
    if (weights := _class_weights(candidate, classes)) is not None:
        arguments["class_weight"] = weights
    features = arguments.pop("features", "standard")
    if sparse_width:  # reshaping would fill the matrix
        steps = narrowing_steps(sparse_width) if is_lightgbm(entry) else []
    else:
        steps = [] if features == "standard" else [("features", Features(features))]
    if entry.estimator is not None:
        return [*steps, ("classifier", clone(entry.estimator).set_params(**arguments))]
    return [*steps, ("classifier", class_of(entry)(**arguments))]


def _class_weights(candidate: Candidate, classes: Classes) -> dict[Any, float] | None:
    entry, counts = candidate.classifier.entry, classes.counts
    if candidate.sampler.name == CLASS_WEIGHT:
        if not takes_class_weight(entry):
            raise NotApplicable(f"{entry.name} takes no class weights")
        grown = grown_counts(counts, candidate.sampler.arguments.get("N"))
        if grown == counts:
            raise NotApplicable("the classes are even, so every weight would be 1")
        weights = {label: grown[label] / counts[label] for label in counts}
    else:
        given = entry.fixed.get("class_weight", getattr(entry.estimator, "class_weight", None))
        if not isinstance(given, Mapping):
            return None
        weights = dict.fromkeys(counts, 1.0) | classes.rekeyed(given)
    if class_of(entry).__module__.startswith("sklearn"):  # it looks the label "1" up as 1
        digits = [key for key in weights if isinstance(key, str) and key.lstrip("-").isdecimal()]
        weights |= {int(key): weights[key] for key in digits}
    return weights


def build_pipeline(
    candidate: Candidate,
    schema: Schema,
    counts: Mapping[Any, int],
    seed: int | None,
    rounds: float | None = None,
) -> Pipeline:
    """The whole candidate, for raw tables whose labels are the keys of `counts`.

    `rounds` is the number of trees that early stopping chose, if it ran.
    """
    classes = Classes(counts, list(counts))
    sampler = build_sampler(candidate.sampler, classes, seed) or "passthrough"
    sparse_width = len(schema.names) if isinstance(schema, SparseSchema) else 0
    *steps, (_, last) = classifier_steps(candidate, classes, seed, sparse_width)
    if rounds:
        last.set_params(n_estimators=int(rounds))
    if RAW in candidate.switched_on:
        last = CategoryBooster(**last.get_params())
    encoder = Encoder(schema, candidate.switched_on)
    return Pipeline([("encoder", encoder), ("sampler", sampler), *steps, ("classifier", last)])
