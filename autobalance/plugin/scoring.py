"""`score_trial`: the user's own pipeline, cross-validated and scored as a search's trials are."""

import time
from typing import Any

import numpy as np
import optuna
import pandas as pd
from imblearn.pipeline import Pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import _safe_indexing

from autobalance.columns.tables import as_frame
from autobalance.data.dataset import Dataset, check_dataset
from autobalance.data.folds import with_copies_as_units
from autobalance.data.splits import Split, digest_of, make_splits
from autobalance.data.truth import truth_of
from autobalance.decision import scoring
from autobalance.decision.goal import goal_for
from autobalance.encoding.levels import MAX_ONE_HOT
from autobalance.errors import InputError
from autobalance.metrics.own_metric import Function
from autobalance.model.predictor import log_odds
from autobalance.plugin.record import SAMPLER, record_scores
from autobalance.process_state import without_autolog
from autobalance.samplers.diagnostics import describe
from autobalance.samplers.resampler import NotApplicable
from autobalance.spaces.space import NONE


@without_autolog
def score_trial(
    trial: optuna.Trial,
    pipeline: Any,
    X: Any,
    y: Any,
    metric: str | Function = "f1",
    cv: Any = None,
    groups: Any = None,
) -> float:
    """Cross-validate `pipeline`, and return the metric of its out-of-fold scores.

    Recall, F1, ROC AUC and the other metrics become user attributes of the trial, and so do the
    diagnostics of the new rows if the pipeline has a sampler. One from `suggest_sampler` that
    cannot run on these rows prunes the trial.

    Parameters
    ----------
    trial : optuna.Trial
    pipeline : classifier or Pipeline
        It is cloned for each fold, and gets the rows of `X` and the labels of `y` as they are.
    X, y : the table and its labels
    metric : str or callable, default="f1"
        As for `AutoBalanceClassifier`. `f1` is at a tuned threshold, and `f1_at_half` at a
        probability of 0.5, where most classifiers' `predict` decides.
    cv : int, splitter or list of splits, optional
        By default chosen from the table, and the same for every trial.
    groups : array-like of shape (n_rows,), optional
        Rows of one group never train and validate in the same fold.
    """
    if not hasattr(trial, "set_user_attr"):
        raise InputError(f"trial must be an Optuna trial, got {type(trial).__name__}")
    if not hasattr(pipeline, "predict_proba") and not hasattr(pipeline, "decision_function"):
        raise InputError("pipeline must be a classifier with predict_proba or decision_function")
    if metric in ("recall", "precision"):
        raise InputError(
            f"metric={metric!r} is best at an extreme threshold. Use recall_at_half or f2"
        )
    table = pd.DataFrame(X) if np.ndim(X) == 1 else X
    data, goal = goal_for(check_dataset(table, y, groups=groups), metric)
    splits, _ = make_splits(data, np.arange(len(data.y)), cv, seed=0)
    X, y = X.tocsr() if sparse.issparse(X) else X, np.array(data.labels)[data.y]

    started = time.perf_counter()
    try:
        scores = np.hstack([_fold_scores(pipeline, X, y, split, data) for split in splits])
        attributes = _diagnostics(pipeline, X, y, splits[0])
    except NotApplicable as error:
        trial.set_user_attr("reason", str(error))
        raise optuna.TrialPruned(str(error)) from None
    attributes["fit_seconds"] = time.perf_counter() - started

    validated = np.concatenate([valid for _, valid in splits])
    order = np.argsort(validated, kind="stable")
    truth = truth_of(data, validated[order], np.ones(len(data.classes)))
    truth = with_copies_as_units(truth, data, validated[order])
    scored, metrics = scoring.score_trial(scores[:, order], truth, goal)
    for name, value in (metrics | attributes).items():
        trial.set_user_attr(name, value)
    if SAMPLER not in trial.user_attrs:
        names = [type(pipeline[step]).__name__ for step in _sampler_steps(pipeline)]
        trial.set_user_attr(SAMPLER, {"sampler": "+".join(names) or NONE})
    record_scores(trial, scored, truth, goal, digest_of(splits))
    return metrics[goal.metric]


def _fold_scores(pipeline: Any, X: Any, y: np.ndarray, split: Split, data: Dataset) -> np.ndarray:
    """Shape (classes, rows), in the order of the data's classes; for two, the positive alone."""
    train, valid = split
    fitted, rows = clone(pipeline).fit(_safe_indexing(X, train), y[train]), _safe_indexing(X, valid)
    if hasattr(fitted, "predict_proba"):
        scores = log_odds(np.asarray(fitted.predict_proba(rows), dtype=float))
    else:
        scores = np.asarray(fitted.decision_function(rows))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    columns = [list(fitted.classes_).index(label) for label in data.labels]
    return scores.T[columns[1:] if len(columns) == 2 else columns].astype(np.float32)


def _sampler_steps(pipeline: Any) -> list[int]:
    steps = enumerate(getattr(pipeline, "steps", ()))
    return [position for position, (_, step) in steps if hasattr(step, "fit_resample")]


def _diagnostics(pipeline: Any, X: Any, y: np.ndarray, split: Split) -> dict[str, Any]:
    """What the pipeline's samplers make of one fold's training rows."""
    positions = _sampler_steps(pipeline)
    if not positions:
        return {}
    steps, (train, valid) = clone(pipeline).steps, split
    real, held = _safe_indexing(X, train), _safe_indexing(X, valid)
    if before := steps[: positions[0]]:
        encoder = Pipeline(before)
        real, held = encoder.fit_transform(real, y[train]), encoder.transform(held)
    made, labels = Pipeline(steps[positions[0] : positions[-1] + 1]).fit_resample(real, y[train])
    if not sparse.issparse(real):
        real, made, held = _as_numbers(real, made, held)
    found = describe((real, y[train]), (made, np.asarray(labels)), (held, y[valid]))
    resamplers = [getattr(steps[position][1], "resampler_", None) for position in positions]
    notes = "; ".join(note for each in resamplers for note in getattr(each, "notes_", ()))
    diagnostics = {f"synthetic.{name}": value for name, value in found.items()}
    return {**diagnostics, "notes": notes} if notes else diagnostics


def _as_numbers(*tables: Any) -> list[np.ndarray]:
    """The tables in one scale, with a column for each common level and no gaps."""
    frames = [as_frame(table).infer_objects() for table in tables]
    frames = [frame.set_axis(range(frame.shape[1]), axis="columns") for frame in frames]
    numbers = list(frames[0].select_dtypes("number"))
    others = [position for position in frames[0] if position not in numbers]
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=MAX_ONE_HOT, sparse_output=False)
    encoder = make_column_transformer((StandardScaler(), numbers), (levels, others))
    typed = [
        frame.astype(dict.fromkeys(numbers, float) | dict.fromkeys(others, str)) for frame in frames
    ]
    encoder.fit(typed[0])
    return [np.nan_to_num(encoder.transform(frame)) for frame in typed]
