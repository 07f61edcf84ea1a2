"""Weighted metrics, for many weightings of the rows at once.

scikit-learn's take a millisecond a call, and a bootstrap needs thousands. With more than two
classes each is the mean over classes of its one-against-rest value.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from autobalance.data.truth import Truth
from autobalance.metrics.own_metric import OwnMetric

RANKING_METRICS = ("roc_auc", "average_precision")
_TINY = 1e-12


@dataclass(frozen=True)
class Confusion:
    """Weighted counts, each of shape (..., classes)."""

    tp: np.ndarray
    flagged: np.ndarray
    positives: np.ndarray
    total: np.ndarray

    def by_class(self, name: str) -> np.ndarray:
        """Each class's "recall" or "precision"."""
        return self.tp / ((self.positives if name == "recall" else self.flagged) + _TINY)

    def metric(self, name: str, costs: tuple[float, float] | None = None) -> np.ndarray:
        tp, flagged, positives, total = self.tp, self.flagged, self.positives, self.total
        negatives, fp = total - positives, flagged - tp
        match name.removesuffix("_at_half"):
            case "flagged" if tp.shape[-1] > 1:  # the rows that do not get the commonest class
                commonest = np.take_along_axis(flagged, positives.argmax(-1, keepdims=True), -1)
                return (1 - commonest / total)[..., 0]
            case "flagged":
                return (flagged / total)[..., 0]
            case "false_alarms":
                return (fp / total)[..., 0]
            case "recall" | "precision" as ratio:
                value = self.by_class(ratio)
            case "f1":
                value = 2 * tp / (positives + flagged + _TINY)
            case "f2":
                value = 5 * tp / (4 * positives + flagged + _TINY)
            case "balanced_accuracy" if tp.shape[-1] > 1:
                return self.metric("recall")
            case "balanced_accuracy":
                value = (tp / (positives + _TINY) + 1 - fp / (negatives + _TINY)) / 2
            case "gmean":
                value = np.sqrt((tp / (positives + _TINY) * (1 - fp / (negatives + _TINY))).clip(0))
            case "mcc":
                spread = (flagged * (total - flagged) * positives * negatives).clip(0)
                value = (tp * total - flagged * positives) / (np.sqrt(spread) + 1e-6)
            case _:
                assert name == "cost" and costs is not None
                return ((costs[0] * fp + costs[1] * (positives - tp)) / total)[..., 0]
        return _mean_over_classes(value, positives > 0)


def _mean_over_classes(value: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A class with no row in this weighting has no score, and is left out."""
    return (value * present).sum(axis=-1) / present.sum(axis=-1).clip(1)


def confusion(decisions: np.ndarray, truth: Truth, weight: np.ndarray) -> Confusion:
    flagged = decisions == truth.scored_classes[:, None]
    counts = (weight @ rows.T for rows in (flagged & truth.targets, flagged, truth.targets))
    tp, n_flagged, positives = (count.astype(float) for count in counts)
    return Confusion(tp, n_flagged, positives, weight.sum(axis=-1, keepdims=True, dtype=float))


def descending(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row order by falling score, and the last position of each run of equal scores."""
    order = np.argsort(-scores)
    return order, np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)


def _ranking(scores: np.ndarray, target: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    order, ends = descending(scores)
    # Only runs that hold a positive move either curve; they are few.
    hits = np.flatnonzero(target[order])
    run = np.searchsorted(ends, hits)
    ordered = weight[..., order].astype(float)
    zero = np.zeros((*weight.shape[:-1], 1))
    seen = np.concatenate([zero, ordered.cumsum(axis=-1)], axis=-1)
    found = np.concatenate([zero, ordered[..., hits].cumsum(axis=-1)], axis=-1)
    after, before = ends[run] + 1, np.append(0, ends + 1)[run]
    tp, tp_before = (found[..., np.searchsorted(hits, edge)] for edge in (after, before))
    share = ordered[..., hits] / (found[..., -1:] + _TINY)
    outranking = (seen[..., after] - tp + seen[..., before] - tp_before) / 2
    negatives = seen[..., -1:] - found[..., -1:] + _TINY
    return [
        (share * (1 - outranking / negatives)).sum(axis=-1),
        (share * tp / (seen[..., after] + _TINY)).sum(axis=-1),
    ]


def row_losses(name: str, proba: np.ndarray, truth: Truth) -> np.ndarray:
    """Each row's "brier" score or "log_loss"."""
    if name == "brier":
        return ((proba - truth.targets) ** 2).sum(axis=0)
    if truth.n_classes == 2:
        given = np.where(truth.targets[0], proba[0], 1 - proba[0])
    else:
        given = proba[truth.y, np.arange(len(truth.y))]
    return -np.log(given.clip(1e-6))


def measure(
    names: Iterable[str],
    proba: np.ndarray,
    decisions: np.ndarray,
    truth: Truth,
    weight: np.ndarray,
    costs: tuple[float | np.ndarray, float | np.ndarray] | None = None,
    scores: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each metric under `weight`, shape (..., rows). Rows are ranked by `scores`, or by `proba`."""
    counts = confusion(decisions, truth, weight)
    values: dict[str, np.ndarray] = {}
    curves = None
    for name in names:
        if isinstance(name, OwnMetric):
            values[str(name)] = name.of_rows(proba, decisions, truth, weight)
        elif name == "cost":
            assert costs is not None
            losses = np.where(truth.y, costs[1], costs[0]) * (decisions != truth.y)
            values[name] = weight @ losses / counts.total[..., 0]
        elif name in RANKING_METRICS:
            if curves is None:
                pairs = zip(proba if scores is None else scores, truth.targets, strict=True)
                curves = np.stack([_ranking(*pair, weight) for pair in pairs], axis=-1)
            curve = curves[RANKING_METRICS.index(name)]
            values[name] = _mean_over_classes(curve, counts.positives > 0)
        elif name in ("brier", "log_loss"):
            values[name] = weight @ row_losses(name, proba, truth) / counts.total[..., 0]
        else:
            values[name] = counts.metric(name)
    return values
