"""From a candidate to unfitted estimators."""

from collections.abc import Mapping, Sequence
from copy import copy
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
from autobalance.samplers.resampler import NotApplicable, Resampler
from autobalance.spaces.boosting import (
    CategoryBooster,
    booster_of,
    is_booster,
    is_lightgbm,
    narrowing_steps,
)
from autobalance.spaces.estimators import library_of, prototype, takes, unfitted, weight_argument
from autobalance.spaces.own_pipeline import after_encoder, own_encoder
from autobalance.spaces.space import CLASS_WEIGHT, Candidate, Choice, Entry
from autobalance.spaces.training import AsSearched


@dataclass(frozen=True)
class Classes:
    """The classes: the size of each value of y in `counts`, and the user's `labels` for them."""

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


def _classifier(entry: Entry) -> Any:
    """The class or the object that comes after the sampler."""
    return prototype(entry) if own_encoder(entry) is None else after_encoder(entry.estimator)


def takes_class_weight(entry: Entry) -> bool:
    """As an argument of its own, or as row weights."""
    classifier = _classifier(entry)
    return takes(classifier, "class_weight") or weight_argument(classifier) is not None


def build_sampler(choice: Choice, classes: Classes, seed: int | None) -> Resampler | None:
    if choice.entry.path is None:
        return None
    arguments = choice.arguments
    if "sampling_strategy" in arguments:
        arguments["sampling_strategy"] = classes.rekeyed(arguments["sampling_strategy"])
    sampler = prototype(choice.entry)
    if isinstance(getattr(sampler, "sampling_strategy", None), Mapping):
        sampler = copy(sampler)
        sampler.sampling_strategy = classes.rekeyed(sampler.sampling_strategy)
    return Resampler(sampler, arguments, seed)


def classifier_steps(
    candidate: Candidate, classes: Classes, seed: int | None, sparse_width: int = 0
) -> list[tuple[str, Any]]:
    """The steps after the sampler. `sparse_width` is 0 for a table that is not sparse."""
    entry, arguments = candidate.classifier.entry, candidate.classifier.arguments
    features, classifier = arguments.pop("features", "standard"), _classifier(entry)
    is_class = isinstance(classifier, type)
    own = arguments if is_class else _set_arguments(classifier)
    ours = {"random_state": seed} if takes(classifier, "random_state") else {}
    if booster := booster_of(classifier):
        ours |= booster.defaults(own, is_sparse=sparse_width > 0)
    arguments = arguments | {key: value for key, value in ours.items() if key not in own}
    arguments |= _own_class_weights(own, classes)
    if candidate.sampler.name == CLASS_WEIGHT and takes(classifier, "class_weight"):
        arguments["class_weight"] = _sampler_weights(candidate, classes)
    if library_of(classifier) == "sklearn" and isinstance(arguments.get("class_weight"), dict):
        weights = arguments["class_weight"]  # it looks the label "1" up as 1
        digits = [key for key in weights if isinstance(key, str) and key.lstrip("-").isdecimal()]
        weights |= {int(key): weights[key] for key in digits}
    if sparse_width:  # reshaping would fill the matrix
        steps = narrowing_steps(sparse_width) if is_booster(entry) else []
    else:
        steps = [] if features == "standard" else [("features", Features(features))]
    last = classifier(**arguments) if is_class else unfitted(classifier).set_params(**arguments)
    return [*steps, ("classifier", last)]


def _set_arguments(estimator: Any) -> dict[str, Any]:
    return {key: value for key, value in estimator.get_params().items() if value is not None}


def _own_class_weights(arguments: Mapping[str, Any], classes: Classes) -> dict[str, Any]:
    """The user's weights by label, also in an inner estimator or in CatBoost's list, keyed by y."""
    found = {}
    for key, given in arguments.items():
        if key.rpartition("__")[2] in ("class_weight", "class_weights"):
            if isinstance(given, list | tuple):
                given = dict(zip(sorted(classes.labels), given, strict=True))
            if isinstance(given, Mapping):
                found[key] = dict.fromkeys(classes.counts, 1.0) | classes.rekeyed(given)
    return found


def _sampler_weights(candidate: Candidate, classes: Classes) -> dict[Any, float]:
    counts = classes.counts
    grown = grown_counts(counts, candidate.sampler.arguments.get("N"))
    if grown == counts:
        raise NotApplicable("the classes are even, so every weight would be 1")
    return {label: grown[label] / counts[label] for label in counts}


def weights_for_rows(candidate: Candidate, classes: Classes) -> dict[Any, float] | None:
    """The candidate's class weights, if its classifier has no argument to take them by."""
    entry = candidate.classifier.entry
    if candidate.sampler.name != CLASS_WEIGHT or takes(_classifier(entry), "class_weight"):
        return None
    if not takes_class_weight(entry):
        raise NotApplicable(f"{entry.name} takes no class weights and no row weights")
    return _sampler_weights(candidate, classes)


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
    entry, labels = candidate.classifier.entry, list(counts)
    by_label, by_code = Classes(counts, labels), Classes(dict(enumerate(counts.values())), labels)
    sampler = build_sampler(candidate.sampler, by_label, seed) or "passthrough"
    weights, has_codes = weights_for_rows(candidate, by_code), RAW in candidate.active_groups
    needs_codes = library_of(_classifier(entry)) == "xgboost" and labels != list(by_code.counts)
    is_constrained = entry.monotone or entry.interactions
    is_wrapped = weights or is_constrained or needs_codes or (has_codes and not is_lightgbm(entry))
    sparse_width = len(schema.names) if isinstance(schema, SparseSchema) else 0
    classes = by_code if is_wrapped else by_label
    *steps, (_, last) = classifier_steps(candidate, classes, seed, sparse_width)
    if rounds:
        last.set_params(n_estimators=int(rounds))
    if is_wrapped:
        last = AsSearched(last, labels, weights, entry.monotone, entry.interactions)
    if has_codes:
        last = with_raw_categories(last, labels)
    own = own_encoder(entry)
    encoder = clone(own) if own else Encoder(schema, candidate.active_groups)
    return Pipeline([("encoder", encoder), ("sampler", sampler), *steps, ("classifier", last)])


def with_raw_categories(booster: Any, y: Any) -> Any:
    """A pipeline's last step, made to find the raw categories among the encoded columns."""
    if library_of(booster) == "lightgbm":
        return CategoryBooster(**booster.get_params())
    return booster if isinstance(booster, AsSearched) else AsSearched(booster, sorted(set(y)))
