"""Compute weighted metrics, for many weightings of the rows at once.

scikit-learn's take a millisecond a call, and a bootstrap needs thousands. With more than two
classes each is the mean over classes of its one-against-rest value.
"""

from collections.abc import Iterable

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.metrics.definitions import DEFINITIONS, TINY, Confusion, Ranking
from autobalance.metrics.own_metric import OwnMetric

RANKING_METRICS = tuple(name for name, metric in DEFINITIONS.items() if metric.of_ranking)


def confusion(decisions: np.ndarray, observed: ValidationLabels, weight: np.ndarray) -> Confusion:
    """Count the decisions under `weight`, of shape (..., rows)."""
    flagged = decisions == observed.scored_classes[:, None]
    return Confusion(
        tp=(weight @ (flagged & observed.targets).T).astype(float),
        flagged=(weight @ flagged.T).astype(float),
        positives=(weight @ observed.targets.T).astype(float),
        total=weight.sum(axis=-1, keepdims=True, dtype=float),
    )


def descending(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' order by falling score, and the last position of each run of ties."""
    order = np.argsort(-scores)
    run_ends = np.flatnonzero(np.diff(scores[order]))
    return order, np.append(run_ends, len(order) - 1)


def _running_total(weight: np.ndarray) -> np.ndarray:
    """Return the weight before each position, and then the total."""
    totals = np.zeros((*weight.shape[:-1], weight.shape[-1] + 1))
    np.cumsum(weight, axis=-1, dtype=float, out=totals[..., 1:])
    return totals


def _ranking(scores: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Ranking:
    """Find where the positive rows stand. Only they move a curve, and they are few."""
    order, run_ends = descending(scores)
    positives = np.flatnonzero(target[order])
    run = np.searchsorted(run_ends, positives)
    above = np.append(0, run_ends + 1)[run]
    through = run_ends[run] + 1

    ordered = weight.take(order, axis=-1)
    own_weight = ordered.take(positives, axis=-1)
    flagged = _running_total(ordered)
    found = _running_total(own_weight)
    tp_above = found[..., np.searchsorted(positives, above)]
    tp_through = found[..., np.searchsorted(positives, through)]
    fp_above = flagged[..., above] - tp_above
    fp_through = flagged[..., through] - tp_through
    negatives = flagged[..., -1:] - found[..., -1:]
    return Ranking(
        share=own_weight / (found[..., -1:] + TINY),
        false_positive_rate=(fp_above + fp_through) / 2 / (negatives + TINY),
        precision=tp_through / (tp_through + fp_through + TINY),
    )


def row_losses(name: str, proba: np.ndarray, observed: ValidationLabels) -> np.ndarray:
    """Return each row's value of a metric of probabilities, such as "log_loss"."""
    formula = DEFINITIONS[name].of_probabilities
    assert formula is not None
    return formula(proba, observed.targets)


def measure(
    names: Iterable[str],
    proba: np.ndarray,
    decisions: np.ndarray,
    observed: ValidationLabels,
    weight: np.ndarray,
    costs: tuple[float | np.ndarray, float | np.ndarray] | None = None,
    scores: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Compute each metric under `weight`, of shape (..., rows).

    Rows are ranked by `scores` if these are given, and otherwise by `proba`.
    """
    counts = confusion(decisions, observed, weight)
    total = counts.total[..., 0]
    ranked_by = proba if scores is None else scores
    rankings: list[Ranking] = []
    values: dict[str, np.ndarray] = {}
    for name in names:
        if isinstance(name, OwnMetric):
            values[str(name)] = name.of_rows(proba, decisions, observed, weight)
        elif name == "cost":
            assert costs is not None
            at_stake = np.where(observed.y, costs[1], costs[0])
            values[name] = weight @ (at_stake * (decisions != observed.y)) / total
        elif formula := DEFINITIONS[name].of_ranking:
            if not rankings:
                classes = zip(ranked_by, observed.targets, strict=True)
                rankings = [_ranking(own, target, weight) for own, target in classes]
            by_class = np.stack([formula(ranking) for ranking in rankings], axis=-1)
            values[name] = counts.mean_over_classes(by_class)
        elif DEFINITIONS[name].of_probabilities:
            values[name] = weight @ row_losses(name, proba, observed) / total
        else:
            values[name] = counts.metric(name)
    return values
