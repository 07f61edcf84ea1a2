"""Make a candidate from an Optuna trial, or from stored parameters."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from autobalance.encoding.table import FEATURE_GROUPS, RAW, current_name
from autobalance.spaces.boosting import is_booster
from autobalance.spaces.own_pipeline import own_encoder
from autobalance.spaces.space import ENCODING, Candidate, Choice, Entry, Range, Space

# Gives a value for a parameter's name and range.
Pick = Callable[[str, Range], Any]


def balancing_percent(counts: Iterable[int]) -> int:
    """Return the N that brings the rarest class up to the commonest, and at least 1."""
    sizes = list(counts)
    return max(1, int(100 * (max(sizes) - min(sizes)) / min(sizes)))


def choose(entry: Entry, pick: Pick, balance: int, names: Mapping[str, str]) -> Choice:
    """Pick a value for each searched parameter whose `when` conditions are met.

    `names` holds the trial's sampler and classifier, to which conditions may refer.
    """
    values: dict[str, Any] = {}
    for name, span in entry.search.items():
        known = {**names, **values}
        if all(key in known and known[key] in span.when[key] for key in span.when):
            values[name] = pick(name, span)
    return Choice(entry, values, balance)


def suggest_choice(
    trial: Any, entry: Entry, balance: int, names: Mapping[str, str], prefix: str = ""
) -> Choice:
    """Ask a trial for the values of one entry. `prefix` goes before Optuna's keys."""

    def pick(name: str, span: Range) -> Any:
        key = f"{prefix}{entry.name}.{name}"
        if span.kind == "choice":
            token = trial.suggest_categorical(key, span.tokens)
            return span.values[span.tokens.index(token)]
        suggest = trial.suggest_int if span.kind == "int" else trial.suggest_float
        return suggest(key, *span.bounds(balance), log=span.log)

    return choose(entry, pick, balance, names)


def suggest_candidate(
    trial: Any, space: Space, balance: int, feature_groups: Sequence[str] = ()
) -> Candidate:
    """Ask a trial for a sampler, a classifier, their values, and each of the `feature_groups`."""
    names = {
        "sampler": trial.suggest_categorical("sampler", list(space.samplers)),
        "classifier": trial.suggest_categorical("classifier", list(space.classifiers)),
    }
    sampler = suggest_choice(trial, space.samplers[names["sampler"]], balance, names)
    classifier = suggest_choice(trial, space.classifiers[names["classifier"]], balance, names)
    groups = {
        name: trial.suggest_categorical(ENCODING + name, [False, True])
        for name in usable_groups(feature_groups, classifier.entry)
    }
    return Candidate(sampler, classifier, groups)


def usable_groups(feature_groups: Sequence[str], classifier: Entry) -> list[str]:
    """Return the groups of derived columns that a classifier can take.

    A Pipeline that encodes the table itself takes none, and only boosters take raw categories.
    """
    if own_encoder(classifier):
        return []
    return [name for name in feature_groups if name != RAW or is_booster(classifier)]


def candidate_count(space: Space, balance: int, feature_groups: Sequence[str]) -> float:
    """Count the different candidates that the space holds at most, which are often infinite."""

    def settings(entry: Entry) -> float:
        return math.prod(span.size(balance) for span in entry.search.values())

    models = 0.0
    for classifier in space.classifiers.values():
        encodings = 2 ** len(usable_groups(feature_groups, classifier))
        models += settings(classifier) * encodings
    return models * sum(map(settings, space.samplers.values()))


def stored_candidate(params: Mapping[str, Any], space: Space, balance: int) -> Candidate:
    """Rebuild a candidate from Optuna's parameters (`smote.k`), or a leaderboard's row (`k`)."""
    names = {role: str(params[role]) for role in ("sampler", "classifier")}

    def restore(entry: Entry, flat_prefix: str) -> Choice:
        def pick(name: str, span: Range) -> Any:
            key = f"{entry.name}.{name}"
            if key not in params:
                key = flat_prefix + name
            return _stored_value(params[key], span)

        return choose(entry, pick, balance, names)

    groups = {
        current_name(key.removeprefix(ENCODING)): str(value) == "True"
        for key, value in params.items()
        if key.startswith(ENCODING) and pd.notna(value)
    }
    return Candidate(
        restore(space.samplers[names["sampler"]], ""),
        restore(space.classifiers[names["classifier"]], "classifier."),
        {name: groups[name] for name in FEATURE_GROUPS if name in groups},
    )


def _stored_value(value: Any, span: Range) -> Any:
    """Give a stored value its type back.

    A table's column turns whole numbers into floats and None into NaN, and a CSV some into text.
    """
    if span.kind != "choice":
        return int(float(value)) if span.kind == "int" else float(value)
    value = None if pd.isna(value) else value
    if value in span.tokens:
        return span.values[span.tokens.index(value)]
    return next(choice for choice in span.values if str(choice) == str(value))
