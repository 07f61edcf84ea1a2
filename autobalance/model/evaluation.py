"""A model's metrics on labelled new rows, with intervals, by subgroup and against another model.

Intervals come from the Bayesian bootstrap (Rubin 1981), which gives rows random weights. Unlike
drawing rows, that never loses a small subgroup's few rare ones.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from autobalance.data.new_rows import check_new_rows, subgroup_masks
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.assessment import Assessment, reported_goal
from autobalance.decision.estimate import measure_model
from autobalance.decision.goal import Goal
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import LEVEL
from autobalance.metrics.definitions import DEFINITIONS, Confusion
from autobalance.metrics.own_metric import Function
from autobalance.model.predictor import Predictor
from autobalance.model.rival import Answers, conclusion, rule_title

_SAMPLES = (100, 500)
_DRAWN_CELLS = 10_000_000
_BATCH_CELLS = 1_000_000

Metrics = dict[str, np.ndarray]


def evaluate(
    predictor: Predictor,
    assessment: Assessment,
    frame: pd.DataFrame,
    y: Any,
    trained: np.ndarray,
    *,
    groups: pd.Series | None = None,
    weights: Any = None,
    rival: Answers | None = None,
    function: Function | None = None,
) -> pd.DataFrame:
    """Measure each metric in each subgroup of the conformed `frame`.

    The `trained` rows are left out. `function` is the user's own metric, if the search had one.
    """
    goal = reported_goal(assessment, function)
    whole = check_new_rows(frame, y, predictor.labels, goal.cost_columns or (), weights)
    counted = _without_trained(whole.weight > 0, trained, rival is not None)
    proba = predictor.proba_of(frame)
    ours = Answers(proba, predictor.decide(proba, frame), rule_title(assessment.goal))
    unknown = dict.fromkeys(("value", "low", "high"), np.nan)
    rows = []
    for group, part in subgroup_masks(counted, groups):
        results = _evaluate_part(whole.take(part & counted), ours, rival, goal)
        for name, found in results.items():
            expected = assessment.estimate.get(name, unknown)
            rows.append(
                ({} if groups is None else {"group": group})
                | {"metric": name, **found, "estimate": expected["value"]}
                | {"estimate_low": expected["low"], "estimate_high": expected["high"]}
                | {"rows": (part & counted).sum(), "left_out": (part & trained).sum()}
            )
    scores = pd.DataFrame(rows)
    if rival is not None:
        if groups is not None:
            results = _evaluate_part(whole.take(counted), ours, rival, goal)
        scores.attrs["conclusion"] = conclusion(results, ours, rival, goal)
    return scores


def _without_trained(counted: np.ndarray, trained: np.ndarray, has_rival: bool) -> np.ndarray:
    who = "one of the two models" if has_rival else "the model"
    if trained[counted].all():
        raise InputError(
            f"{who} was trained on all of these {counted.sum():,} rows, so its scores would be too "
            "high. Evaluate on later rows, or see the search's estimate"
        )
    if trained.any():
        message = f"left out {trained.sum():,} of {len(trained):,} rows, which {who} was trained on"
        warnings.warn(message, UserWarning, stacklevel=4)
    return counted & ~trained


def _evaluate_part(
    observed: ValidationLabels, ours: Answers, rival: Answers | None, goal: Goal
) -> dict[str, dict[str, float]]:
    values = _point_values(ours, observed, goal)
    drawn = _drawn_values(ours, observed, goal)
    spread = drawn | _drawn_from_counts(ours.decisions[observed.rows], observed)
    found = {}
    for name, value in values.items():
        low, high = _bounds(value, spread[name])
        found[name] = {"value": value, "low": low, "high": high}
    if rival is not None:
        theirs = _drawn_values(rival, observed, goal)
        for name, value in _point_values(rival, observed, goal).items():
            difference = values[name] - value
            low, high = _bounds(difference, drawn[name] - theirs[name])
            found[name] |= {
                "other": value,
                "difference": difference,
                "difference_low": low,
                "difference_high": high,
            }
    return found


def _measured(
    answers: Answers, observed: ValidationLabels, weight: np.ndarray, goal: Goal
) -> Metrics:
    rows = observed.rows
    return measure_model(answers.proba[:, rows], answers.decisions[rows], observed, weight, goal)


def _point_values(answers: Answers, observed: ValidationLabels, goal: Goal) -> dict[str, float]:
    """Compute the metrics, with NaN for those that these rows cannot show."""
    values = {
        name: float(v) for name, v in _measured(answers, observed, observed.weight, goal).items()
    }
    is_binary = observed.n_classes == 2
    is_lacking = {
        "both classes": np.count_nonzero(observed.class_rows) < 2,
        "positive": is_binary and not observed.class_rows[1],
        "flagged": is_binary and not values["flagged"],
        None: False,
    }
    undefined = [name for name, metric in DEFINITIONS.items() if is_lacking[metric.needs_rows]]
    return {name: np.nan if name in undefined else value for name, value in values.items()}


def _drawn_values(answers: Answers, observed: ValidationLabels, goal: Goal) -> Metrics:
    """Compute the metrics in each bootstrap sample. Two models get the same samples."""
    rng = np.random.default_rng(0)
    size = len(observed.y)
    count = int(np.clip(_DRAWN_CELLS // size, *_SAMPLES))
    batch = max(_BATCH_CELLS // size, 1)
    parts = []
    for first in range(0, count, batch):
        times = rng.exponential(size=(min(batch, count - first), size))
        weight = observed.weight * times / times.mean(axis=1, keepdims=True)
        parts.append(_measured(answers, observed, weight, goal))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _drawn_from_counts(decisions: np.ndarray, observed: ValidationLabels) -> Metrics:
    """For two classes, bootstrap the confusion matrix with Jeffreys' half a row in each cell.

    Without it, finding three rare rows of three would give a recall of 1 with no doubt at all.
    """
    if observed.n_classes != 2:
        return {}
    cells = 2 * observed.y + decisions
    weight = observed.weight.astype(float)
    by_class = np.bincount(observed.y, weight, 2) / observed.class_rows.clip(1)
    prior = np.repeat(np.where(by_class > 0, by_class, weight.mean()), 2)
    totals = np.bincount(cells, weight, 4) + prior / 2
    one_row = (np.bincount(cells, weight**2, 4) + prior**2 / 2) / totals
    counts = np.random.default_rng(0).gamma(totals / one_row, one_row, size=(4000, 4))
    tn, fp, fn, tp = counts.T[..., None]
    drawn = Confusion(tp, tp + fp, tp + fn, tn + fp + fn + tp)
    return {
        name: drawn.metric(name)
        for name, metric in DEFINITIONS.items()
        if metric.of_counts and not metric.is_at_half
    }


def _bounds(value: float, drawn: np.ndarray) -> tuple[float, float]:
    """Return a 90% interval that holds `value`, and is NaN if that is."""
    low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return float(np.minimum(low, value)), float(np.maximum(high, value))
