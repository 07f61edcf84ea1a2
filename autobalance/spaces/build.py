"""Build the unfitted sampler, classifier and pipeline of a candidate."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from imblearn.pipeline import Pipeline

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
from autobalance.spaces.estimators import (
    library_of,
    parts_of,
    prepared,
    prototype,
    set_defaults,
    takes,
    weight_argument,
)
from autobalance.spaces.labels import Classes, holds_xgboost, targets_for
from autobalance.spaces.own_pipeline import after_encoder, own_encoder
from autobalance.spaces.space import CLASS_WEIGHT, Candidate, Choice, Entry
from autobalance.spaces.training import AsSearched


def _classifier(entry: Entry) -> Any:
    """Return the class or the object that comes after the sampler."""
    if own_encoder(entry) is None:
        return prototype(entry)
    return after_encoder(entry.estimator)


def takes_class_weight(entry: Entry) -> bool:
    """Say whether classes can be weighted, by an argument of the classifier or by row weights."""
    classifier = _classifier(entry)
    return takes(classifier, "class_weight") or weight_argument(classifier) is not None


def build_sampler(choice: Choice, classes: Classes, seed: int | None) -> Resampler | None:
    """Return the chosen sampler, or None for no resampling and for class weights."""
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
    """Return the steps after the sampler. `sparse_width` is 0 for a table that is not sparse."""
    classifier = _build_classifier(candidate, classes, seed, is_sparse=sparse_width > 0)
    features = candidate.classifier.arguments.get("features", "standard")
    before: list[tuple[str, Any]] = []
    if sparse_width:  # reshaping the columns would fill the matrix, so `features` is ignored
        if is_booster(candidate.classifier.entry):
            before = narrowing_steps(sparse_width)
    elif features != "standard":
        before = [("features", Features(features))]
    return [*before, ("classifier", classifier)]


def _build_classifier(
    candidate: Candidate, classes: Classes, seed: int | None, is_sparse: bool
) -> Any:
    given = _classifier(candidate.classifier.entry)
    arguments = candidate.classifier.arguments
    arguments.pop("features", None)
    if isinstance(given, type):
        arguments |= _weight_arguments(candidate, arguments, classes)
        if takes(given, "random_state") and not booster_of(given):
            arguments.setdefault("random_state", seed)
        classifier = given(**arguments)
    else:
        classifier = prepared(given, seed)
        # On the user's own labels, the object's class weights need no translation.
        is_on_labels = list(classes.counts) == list(classes.labels)
        own_arguments = {} if is_on_labels else classifier.get_params()
        arguments |= _weight_arguments(candidate, own_arguments, classes)
        classifier.set_params(**arguments)

    for part in parts_of(classifier, frozen=False):
        if booster := booster_of(part):
            set_defaults(part, {"random_state": seed, **booster.defaults(is_sparse)})
    return classifier


def _weight_arguments(
    candidate: Candidate, own_arguments: Mapping[str, Any], classes: Classes
) -> dict[str, Any]:
    """Return the classifier's arguments for class weights, keyed by the values of `y`."""
    classifier = _classifier(candidate.classifier.entry)
    arguments = _rekeyed_class_weights(own_arguments, classes)
    if candidate.sampler.name == CLASS_WEIGHT and takes(classifier, "class_weight"):
        arguments["class_weight"] = _sampler_weights(candidate, classes)
    if "class_weight" in arguments and library_of(classifier) == "sklearn":
        weights = arguments["class_weight"]
        # scikit-learn looks the label "1" up as the number 1.
        digits = [key for key in weights if isinstance(key, str) and key.lstrip("-").isdecimal()]
        weights |= {int(key): weights[key] for key in digits}
    return arguments


def _rekeyed_class_weights(arguments: Mapping[str, Any], classes: Classes) -> dict[str, Any]:
    """Key the user's class weights by `y`, those of inner estimators and CatBoost's list too."""
    found = {}
    for name, given in arguments.items():
        if name.rpartition("__")[2] not in ("class_weight", "class_weights"):
            continue
        if isinstance(given, list | tuple):
            given = dict(zip(sorted(classes.labels), given, strict=True))
        if isinstance(given, Mapping):
            # CatBoost takes the order of its classes from this dict.
            found[name] = dict.fromkeys(sorted(classes.counts), 1.0) | classes.rekeyed(given)
    return found


def _sampler_weights(candidate: Candidate, classes: Classes) -> dict[Any, float]:
    """Return the weights that make each class count as much as oversampling by N would."""
    counts = classes.counts
    grown = grown_counts(counts, candidate.sampler.arguments.get("N"))
    if grown == counts:
        raise NotApplicable("the classes are even, so every weight would be 1")
    return {label: grown[label] / counts[label] for label in counts}


def weights_for_rows(candidate: Candidate, classes: Classes) -> dict[Any, float] | None:
    """Return the candidate's class weights, if its classifier can only take them as row weights."""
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
    """Return the whole candidate as an unfitted Pipeline for raw tables.

    `counts` has the size of each class by the user's label, in the order of the class codes.
    `rounds` is the number of trees that early stopping chose, if it ran.
    """
    entry = candidate.classifier.entry
    labels = list(counts)
    by_label = Classes(counts, labels)
    by_code = Classes(dict(enumerate(counts.values())), labels)
    weights = weights_for_rows(candidate, by_code)
    has_raw_categories = RAW in candidate.active_groups
    needs_wrapper = (
        weights
        or entry.monotone
        or entry.interactions
        or (holds_xgboost(entry) and labels != list(by_code.counts))
        or (has_raw_categories and not is_lightgbm(entry))
    )

    targets = targets_for(entry, labels)
    classes = by_code.fitted_as(targets) if needs_wrapper else by_label
    sparse_width = len(schema.names) if isinstance(schema, SparseSchema) else 0
    *steps, (_, last) = classifier_steps(candidate, classes, seed, sparse_width)
    if rounds:
        last.set_params(n_estimators=int(rounds))
    if needs_wrapper:
        last = AsSearched(last, labels, weights, entry.monotone, entry.interactions, targets)
    if has_raw_categories:
        last = with_raw_categories(last, labels)

    own = own_encoder(entry)
    encoder = prepared(own, seed) if own else Encoder(schema, candidate.active_groups)
    sampler = build_sampler(candidate.sampler, by_label, seed) or "passthrough"
    return Pipeline([("encoder", encoder), ("sampler", sampler), *steps, ("classifier", last)])


def with_raw_categories(booster: Any, y: Any) -> Any:
    """Make a pipeline's last step find the raw categories among the encoded columns."""
    if library_of(booster) == "lightgbm":
        return CategoryBooster(**booster.get_params())
    if isinstance(booster, AsSearched):
        return booster
    return AsSearched(booster, sorted(set(y)))
