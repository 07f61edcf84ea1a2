"""Draw a sampler, or a whole pipeline, from a trial of the user's own study."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline
from imblearn.utils import check_target_type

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
from autobalance.spaces.space import CLASS_WEIGHT, Choice, Entry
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
    """Draw a sampler and its settings, as a step for an imbalanced-learn Pipeline.

    Parameters
    ----------
    trial : optuna.Trial
        The running trial. Pass `study.best_trial` to get the winner back.
    y : array-like of shape (n_rows,)
        The labels, which bound N.
    space : str, path or dict, default="fast"
        The search space whose samplers are drawn. Those of `fast` run on any imbalanced table.
        Some others raise `ValueError` on some tables, which `score_trial` turns into a pruned
        trial. Class weights are left out.
    samplers : list of str or samplers, optional
        The only ones to choose from: names from any preset, or objects to use as given. Include
        "none", so that `summarize` has a baseline.
    prefix : str, default=""
        Goes before the names of its Optuna parameters, such as `sampler` and `smote.k`.
    random_state : int, default=0
        The sampler's seed.

    Returns
    -------
    sampler
        It takes numbers, sparse matrices, and frames with text, categories and gaps, and gives
        back the same columns. For no resampling it is one that changes nothing.

    Examples
    --------
    >>> from optuna.trial import FixedTrial
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import suggest_sampler
    >>> X, y = make_classification(100, weights=[0.9], flip_y=0, random_state=0)
    >>> trial = FixedTrial({"sampler": "smote", "smote.k": 3, "smote.N": 200, "smote.r": 2})
    >>> X_new, y_new = suggest_sampler(trial, y).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (9, 27)
    """
    if not isinstance(prefix, str):
        raise InputError(f"prefix must be text, such as 'resample.', got {prefix!r}")
    entries = dict(subset(load_space(space), samplers).samplers)
    entries.pop(CLASS_WEIGHT, None)
    if not entries:
        raise InputError("class weights are no sampler. Name another, or use suggest_pipeline")
    counts = count_classes(y if np.ndim(y) == 1 else check_target_type(y))
    choice = draw_sampler(trial, entries, counts, prefix)
    return pipeline_step(choice, counts, random_state) or FunctionSampler(validate=False)


def draw_sampler(
    trial: optuna.trial.BaseTrial,
    entries: Mapping[str, Entry],
    counts: Mapping[Any, int],
    prefix: str = "",
) -> Choice:
    """Ask a trial for one of the samplers and its settings, and record them on the trial."""
    key, names = f"{prefix}sampler", tuple(entries)
    if getattr(trial.distributions.get(key), "choices", names) != names:
        raise InputError(f"the trial already has a parameter {key!r}. Give a prefix, such as 'ab.'")
    name = trial.suggest_categorical(key, names)
    balance = balancing_percent(counts.values())
    choice = suggest_choice(trial, entries[name], balance, {"sampler": name}, prefix)
    record_sampler(trial, choice)
    return choice


def pipeline_step(choice: Choice, counts: Mapping[Any, int], seed: int) -> TableResampler | None:
    """Build the chosen sampler as a step that takes raw tables. No resampling gives None."""
    sampler = build_sampler(choice, Classes(counts, list(counts)), seed)
    return None if sampler is None else TableResampler(sampler)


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
    """Draw a whole pipeline for a raw table: an encoder, a sampler and a classifier.

    Parameters
    ----------
    trial : optuna.Trial
        The running trial. Pass `study.best_trial` to get the winner back.
    X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
        The table, from which the encoder learns the kind of each column.
    y : array-like of shape (n_rows,)
        The labels.
    space : str, path or dict, default="fast"
        The search space: a preset's name, a TOML file, or the same content as a dict.
    samplers, classifiers : list of str or objects, optional
        The only ones to choose from: names from any preset, or objects to use as given.
    random_state : int, default=0
        The seed of the sampler and of the classifier.

    Returns
    -------
    imblearn.pipeline.Pipeline
        Unfitted, with the steps `encoder`, `sampler` and `classifier`.

    Raises
    ------
    optuna.TrialPruned
        If class weights are drawn for a classifier that takes no weights.

    Examples
    --------
    >>> import optuna
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import suggest_pipeline
    >>> X, y = make_classification(100, weights=[0.8], random_state=0)
    >>> trial = optuna.create_study(direction="maximize").ask()
    >>> pipeline = suggest_pipeline(trial, X, y, samplers=["smote"], classifiers=["logistic"])
    >>> pipeline.fit(X, y).predict(X).shape
    (100,)
    """
    data = check_dataset(X, y)
    searched = for_table(subset(load_space(space), samplers, classifiers), data, X)
    candidate = suggest_candidate(trial, searched, balancing_percent(data.counts.values()))
    record_sampler(trial, candidate.sampler)
    try:
        return build_pipeline(candidate, data.schema, data.counts, random_state)
    except NotApplicable as error:
        raise optuna.TrialPruned(str(error)) from None
