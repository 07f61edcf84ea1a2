"""Every built-in metric. To add one, add an entry to `DEFINITIONS`.

The search, the threshold, the estimate, `evaluate`, the report and the command line all read
that table. A formula works on arrays, so that one call serves many thresholds or bootstrap samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

# Added to a denominator, so that 0 / 0 is 0.
TINY = 1e-12


@dataclass(frozen=True)
class Confusion:
    """Weighted counts of each class against the rest, of shape (..., classes).

    Of two classes only the positive one is counted. `tp` are the true positives.
    """

    tp: np.ndarray
    flagged: np.ndarray
    positives: np.ndarray
    total: np.ndarray

    @property
    def fp(self) -> np.ndarray:
        return self.flagged - self.tp

    @property
    def fn(self) -> np.ndarray:
        return self.positives - self.tp

    @property
    def negatives(self) -> np.ndarray:
        return self.total - self.positives

    @property
    def recall(self) -> np.ndarray:
        return self.tp / (self.positives + TINY)

    @property
    def precision(self) -> np.ndarray:
        return self.tp / (self.flagged + TINY)

    @property
    def specificity(self) -> np.ndarray:
        return 1 - self.fp / (self.negatives + TINY)

    def by_class(self, name: str) -> np.ndarray:
        """Return each class's value of a metric of counts."""
        formula = DEFINITIONS[name].of_counts
        assert formula is not None
        return formula(self)

    def metric(self, name: str) -> np.ndarray:
        """Return a metric of counts, as the mean over the classes."""
        return self.mean_over_classes(self.by_class(name))

    def mean_over_classes(self, values: np.ndarray) -> np.ndarray:
        """Average the classes' values. A class with no row has no score, and is left out."""
        present = self.positives > 0
        if present.shape[-1] == 1:
            return values[..., 0]
        return (values * present).sum(axis=-1) / present.sum(axis=-1).clip(1)


@dataclass(frozen=True)
class Ranking:
    """Where the positive rows stand when all rows are sorted by score, of shape (..., positives).

    `share` is a row's part of the positives' weight. The other two are the false positive rate
    and the precision of a threshold at that row's score; tied negatives count half in the first.
    """

    share: np.ndarray
    false_positive_rate: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True)
class Metric:
    """One metric. It has one of the three formulas; only `cost` has none, as it needs the costs.

    Attributes
    ----------
    title : str
        Its name in a sentence.
    of_counts : callable, optional
        Each class's value, from the counts of the decisions.
    of_ranking : callable, optional
        One class's value, from the order of the rows.
    of_probabilities : callable, optional
        Each row's value, from the probabilities and the 0/1 targets of shape (classes, rows).
    is_loss : bool
        Whether lower is better. A metric that a search can aim for should be at most 1.
    is_searchable : bool
        Whether it can be given as `metric`.
    is_at_half : bool
        Whether it judges a classifier's own decisions, without calibration or a tuned threshold.
    needs_rows : {"positive", "flagged", "both classes"}, optional
        The rows without which it is undefined.
    needs_argument : (str, str), optional
        An argument without which a search cannot aim for it, and the reason.
    """

    title: str
    of_counts: Callable[[Confusion], np.ndarray] | None = None
    of_ranking: Callable[[Ranking], np.ndarray] | None = None
    of_probabilities: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    is_loss: bool = False
    is_searchable: bool = True
    is_at_half: bool = False
    needs_rows: Literal["positive", "flagged", "both classes"] | None = None
    needs_argument: tuple[str, str] | None = None


def _f_score(counts: Confusion, beta: float = 1) -> np.ndarray:
    return (1 + beta**2) * counts.tp / (beta**2 * counts.positives + counts.flagged + TINY)


def _balanced_accuracy(counts: Confusion) -> np.ndarray:
    if counts.tp.shape[-1] > 1:
        return counts.recall
    return (counts.recall + counts.specificity) / 2


def _mcc(counts: Confusion) -> np.ndarray:
    unflagged = counts.total - counts.flagged
    spread = (counts.flagged * unflagged * counts.positives * counts.negatives).clip(0)
    covariance = counts.tp * counts.total - counts.flagged * counts.positives
    return covariance / (np.sqrt(spread) + 1e-6)


def _share_flagged(counts: Confusion) -> np.ndarray:
    """With more than two classes, a row is flagged if it does not get the commonest one."""
    if counts.tp.shape[-1] == 1:
        return counts.flagged / counts.total
    commonest = counts.positives.argmax(axis=-1, keepdims=True)
    return 1 - np.take_along_axis(counts.flagged, commonest, axis=-1) / counts.total


def _log_loss(proba: np.ndarray, targets: np.ndarray) -> np.ndarray:
    if len(proba) == 1:
        of_true_class = np.where(targets[0], proba[0], 1 - proba[0])
    else:
        of_true_class = (proba * targets).sum(axis=0)
    return -np.log(of_true_class.clip(1e-6))


DEFINITIONS = {
    "f1": Metric("F1", of_counts=_f_score, needs_rows="positive"),
    "f2": Metric("F2", of_counts=lambda counts: _f_score(counts, beta=2), needs_rows="positive"),
    "recall": Metric(
        "recall",
        of_counts=lambda counts: counts.recall,
        needs_rows="positive",
        needs_argument=("min_precision", "flagging every row gives a recall of 1"),
    ),
    "precision": Metric(
        "precision",
        of_counts=lambda counts: counts.precision,
        needs_rows="flagged",
        needs_argument=("min_recall", "flagging one sure row gives a precision of 1"),
    ),
    "roc_auc": Metric(
        "ROC AUC",
        of_ranking=lambda ranks: (ranks.share * (1 - ranks.false_positive_rate)).sum(axis=-1),
        needs_rows="both classes",
    ),
    "average_precision": Metric(
        "average precision",
        of_ranking=lambda ranks: (ranks.share * ranks.precision).sum(axis=-1),
        needs_rows="both classes",
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy", of_counts=_balanced_accuracy, needs_rows="both classes"
    ),
    "gmean": Metric(
        "G-mean",
        of_counts=lambda counts: np.sqrt((counts.recall * counts.specificity).clip(0)),
        needs_rows="both classes",
    ),
    "mcc": Metric("MCC", of_counts=_mcc, needs_rows="both classes"),
    "cost": Metric(
        "cost per row",
        is_loss=True,
        needs_argument=("costs", "give the costs of a false positive and of a false negative"),
    ),
    "f1_at_half": Metric("F1 at 0.5", of_counts=_f_score, is_at_half=True, needs_rows="positive"),
    "recall_at_half": Metric(
        "recall at 0.5",
        of_counts=lambda counts: counts.recall,
        is_at_half=True,
        needs_rows="positive",
    ),
    "brier": Metric(
        "Brier score",
        of_probabilities=lambda proba, targets: ((proba - targets) ** 2).sum(axis=0),
        is_loss=True,
        is_searchable=False,
    ),
    "log_loss": Metric("log loss", of_probabilities=_log_loss, is_loss=True, is_searchable=False),
    "flagged": Metric("share flagged", of_counts=_share_flagged, is_searchable=False),
    "false_alarms": Metric(
        "false alarms per row",
        of_counts=lambda counts: counts.fp / counts.total,
        is_loss=True,
        is_searchable=False,
    ),
}


def searchable_metrics() -> tuple[str, ...]:
    """Return the names that `metric` may have."""
    return tuple(name for name, metric in DEFINITIONS.items() if metric.is_searchable)
