"""From an Optuna trial, or from stored parameters, to a candidate."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from autobalance.encoding.table import SWITCHES
from autobalance.samplers.amounts import as_the_class_reads
from autobalance.spaces.space import ENCODING, Candidate, Choice, Entry, Range, Space

Pick = Callable[[str, Range], Any]


def balancing_percent(counts: Iterable[int]) -> int:
    """The N that brings the rarest class up to the commonest, and at least 1."""
    sizes = list(counts)
    return max(1, int(100 * (max(sizes) - min(sizes)) / min(sizes)))


def choose(entry: Entry, pick: Pick, balance: int, names: Mapping[str, str]) -> Choice:
    """Values for `entry`. `names` holds the trial's sampler and classifier, for conditions."""
    values: dict[str, Any] = {}
    for name, span in entry.search.items():
        known = {**names, **values}
        if all(key in known and known[key] in span.when[key] for key in span.when):
            values[name] = pick(name, span)
    return Choice(entry, values, balance)


def suggest_choice(trial: Any, entry: Entry, balance: int, names: Mapping[str, str]) -> Choice:
    def pick(name: str, span: Range) -> Any:
        key = f"{entry.name}.{name}"
        if span.kind == "choice":
            return span.values[span.tokens.index(trial.suggest_categorical(key, span.tokens))]
        suggest = trial.suggest_int if span.kind == "int" else trial.suggest_float
        return suggest(key, *span.bounds(balance), log=span.log)

    return choose(entry, pick, balance, names)


def suggest_candidate(trial: Any, space: Space, balance: int) -> Candidate:
    """A finished trial gives its own candidate back, without its switches."""
    names = {
        "sampler": trial.suggest_categorical("sampler", list(space.samplers)),
        "classifier": trial.suggest_categorical("classifier", list(space.classifiers)),
    }
    return Candidate(
        suggest_choice(trial, space.samplers[names["sampler"]], balance, names),
        suggest_choice(trial, space.classifiers[names["classifier"]], balance, names),
    )


def stored_candidate(params: Mapping[str, Any], space: Space, balance: int) -> Candidate:
    """The candidate of Optuna's parameters (`smote.k`), or of a leaderboard's row (`k`)."""
    names = {role: str(params[role]) for role in ("sampler", "classifier")}

    def restore(entry: Entry, flat_prefix: str) -> Choice:
        def pick(name: str, span: Range) -> Any:
            key = f"{entry.name}.{name}"
            return _stored_value(params[key if key in params else flat_prefix + name], span)

        return choose(entry, pick, balance, names)

    stored = {name: params.get(ENCODING + name) for name in SWITCHES}
    return Candidate(
        restore(space.samplers[names["sampler"]], ""),
        restore(space.classifiers[names["classifier"]], "classifier."),
        {name: str(value) == "True" for name, value in stored.items() if pd.notna(value)},
    )


def _stored_value(value: Any, span: Range) -> Any:
    """A table's column turns whole numbers into floats and None into NaN; a CSV, some into text."""
    if span.kind != "choice":
        return int(float(value)) if span.kind == "int" else float(value)
    value = None if pd.isna(value) else value
    if value in span.tokens:
        return span.values[span.tokens.index(value)]
    return next(choice for choice in span.values if str(choice) == str(value))


def usable_percent(N: Any, entry: Entry, balance: int) -> Any:
    """The N that the entry's class would take this one for, if its range holds that."""
    read = as_the_class_reads(N, entry.path and pkgutil.resolve_name(entry.path))
    return read if entry.search["N"].holds(read, balance) else N
