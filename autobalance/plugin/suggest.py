"""A sampler, or a whole pipeline, drawn by a trial of the user's own study."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline

from autobalance.data.dataset import check_dataset
from autobalance.errors import InputError
from autobalance.plugin.record import record_sampler
from autobalance.process_state import without_autolog
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.resampler import NotApplicable
from autobalance.samplers.tables import TableResampler
from autobalance.spaces.build import Classes, build_pipeline, build_sampler
from autobalance.spaces.for_table import for_table
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import CLASS_WEIGHT
from autobalance.spaces.subset import subset
from autobalance.spaces.suggest import balancing_percent, suggest_candidate, suggest_choice

SpaceLike = str | os.PathLike[str] | Mapping[str, Any]


def suggest_sampler(
    trial: optuna.trial.BaseTrial,
    y: Any,
    *,
    space: SpaceLike = "fast",
    samplers: Sequence[Any] | None = None,
    prefix: str = "",
    random_state: int = 0,
) -> Any:
    """A sampler with its settings, for an imbalanced-learn Pipeline.

    It takes numbers, sparse matrices, and frames with text, categories and gaps, and gives back
    the same columns. It may be one that changes nothing. Pass `study.best_trial` to get the winner.

    Parameters
    ----------
    trial : optuna.Trial
    y : array-like of shape (n_rows,)
        The labels, which bound N.
    space : str, path or dict, default="fast"
        The samplers of `fast` run on any imbalanced table. Some others raise `ValueError` on some
        tables, which `score_trial` turns into a pruned trial. Class weights are left out.
    samplers : list of str or samplers, optional
        The only ones to choose from: names from any preset, or objects to use as given.
    prefix : str, default=""
        Goes before the names of its Optuna parameters, such as `sampler` and `smote.k`.
    random_state : int, default=0
    """
    if not isinstance(prefix, str):
        raise InputError(f"prefix must be text, such as 'resample.', got {prefix!r}")
    entries = subset(load_space(space), samplers).samplers
    names = [name for name in entries if name != CLASS_WEIGHT]
    if not names:
        raise InputError("class weights are no sampler. Name another, or use suggest_pipeline")
    key, counts = f"{prefix}sampler", count_classes(y)
    if getattr(trial.distributions.get(key), "choices", tuple(names)) != tuple(names):
        raise InputError(f"the trial already has a parameter {key!r}. Give a prefix, such as 'ab.'")
    name = trial.suggest_categorical(key, names)
    balance = balancing_percent(counts.values())
    choice = suggest_choice(trial, entries[name], balance, {"sampler": name}, prefix)
    record_sampler(trial, choice)
    sampler = build_sampler(choice, Classes(counts, list(counts)), random_state)
    return TableResampler(sampler) if sampler else FunctionSampler(validate=False)


@without_autolog
def suggest_pipeline(
    trial: optuna.trial.BaseTrial,
    X: Any,
    y: Any,
    *,
    space: SpaceLike = "fast",
    samplers: Sequence[Any] | None = None,
    classifiers: Sequence[Any] | None = None,
    random_state: int = 0,
) -> Pipeline:
    """An unfitted encoder, sampler and classifier for the raw table `X`.

    `samplers` and `classifiers` are the only ones to choose from, as names or objects. Class
    weights with a classifier that takes no weights raise `optuna.TrialPruned`.
    """
    data = check_dataset(X, y)
    searched = for_table(subset(load_space(space), samplers, classifiers), data, X)
    candidate = suggest_candidate(trial, searched, balancing_percent(data.counts.values()))
    record_sampler(trial, candidate.sampler)
    try:
        return build_pipeline(candidate, data.schema, data.counts, random_state)
    except NotApplicable as error:
        raise optuna.TrialPruned(str(error)) from None
