"""Choose the rule that turns calibrated probabilities into decisions.

Every goal is met in one way: list the candidate rules, keep those within the review budget that
come nearest to the floors, and take the best of these.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.guarantee import one_row_weights, shortfalls, unproven
from autobalance.decision.rule import Rule, plain_rule
from autobalance.metrics.definitions import DEFINITIONS, Confusion
from autobalance.metrics.metrics import confusion, descending
from autobalance.metrics.own_metric import OwnMetric, every_class

# The best cut on the labels alone is noisy with few positives. Each label is therefore mixed
# with its calibrated probability, which is what the label is expected to be on new rows.
_LABEL_SHARE = 0.25
_PRIOR_POWERS = np.linspace(0, 1, 11)
_TESTED_CUTS = 400
_FACTOR_STEPS = 25
_STEP_PER_GAP = 4
# The user's own metric is tried at a few cuts, and then at a few around the best of them.
_OWN_CUTS = 7


@dataclass(frozen=True)
class RuleOptions:
    """Candidate rules that differ in one setting: a cut, or a factor for each class.

    For each rule and class, `flagged` is the weight of the rows that get the class, `found` the
    weight of those that have it, and `expected` what their probabilities expect `found` to be.
    """

    template: Rule
    settings: np.ndarray
    flagged: np.ndarray
    found: np.ndarray
    expected: np.ndarray

    def rule(self, index: int) -> Rule:
        """Return one of the rules."""
        setting = self.settings[index]
        if self.settings.ndim == 2:
            return Rule(factors=setting)
        if self.template.costs is None:
            return Rule(float(setting))
        return replace(self.template, min_saving=float(setting))

    def thinned(self, count: int) -> "RuleOptions":
        """Keep at most `count` of the cuts, closest together where few rows are flagged."""
        kept = np.append(0, _spread(np.arange(1, len(self.settings)), count - 1))
        parts = self.settings, self.flagged, self.found, self.expected
        return RuleOptions(self.template, *(part[kept] for part in parts))

    def within_budget(self, max_flagged: float) -> np.ndarray:
        """Say which cuts flag at most this share of the rows. The first flags none, so it does."""
        flagged = self.flagged[:, 0]
        return flagged <= max_flagged * flagged[-1] * (1 + 1e-6)


def choose_rule(proba: np.ndarray, observed: ValidationLabels, goal: Goal) -> tuple[Rule, bool]:
    """Return the best rule, and whether it meets the floors. If none does, it is the nearest."""
    if goal.threshold is not None:
        return Rule(goal.threshold), True
    if goal.is_plain:
        rule = plain_rule(observed.n_classes)
        return rule, not floor_shortfall(rule.decide(proba), observed, observed.weight, goal)

    options = _candidate_rules(proba, observed, goal)
    shortfall = np.zeros(len(options.settings))
    if goal.floors:
        total = np.array(observed.weight.sum(dtype=float))
        counts = Confusion(
            options.found, options.flagged, observed.targets @ observed.weight, total
        )
        shortfall = shortfalls(counts, options.expected, one_row_weights(proba, observed), goal)
    if goal.max_flagged is not None:
        shortfall[~options.within_budget(goal.max_flagged)] = np.inf
    allowed = np.flatnonzero(shortfall <= shortfall.min() + 1e-9)
    best = _best_allowed(options, allowed, proba, observed, goal)
    return options.rule(best), bool(shortfall[best] < 1e-6)


def _candidate_rules(proba: np.ndarray, observed: ValidationLabels, goal: Goal) -> RuleOptions:
    if observed.n_classes > 2:
        return _class_factors(proba, observed, goal)
    options = cuts(proba, observed, goal)
    return options.thinned(_TESTED_CUTS) if goal.floors else options


def _best_allowed(
    options: RuleOptions,
    allowed: np.ndarray,
    proba: np.ndarray,
    observed: ValidationLabels,
    goal: Goal,
) -> int:
    """Find which of the `allowed` options is best for the goal's metric."""
    if goal.cost_columns is not None:
        # A few large amounts would decide a cut tuned on the labels. So the probabilities do:
        # the best cut is the nearest to an expected saving of zero.
        return allowed[np.abs(options.settings[allowed]).argmin()]
    metric = goal.decision_metric
    if isinstance(metric, OwnMetric):
        if not metric.usage(observed.labels).takes_proba:
            return _best_for_own(metric, options, allowed, proba, observed)
        metric = "f1"  # no cut changes the probabilities
    smoothed = Confusion(
        tp=_mix(options.found, options.expected)[allowed],
        flagged=options.flagged[allowed],
        positives=_mix(observed.targets @ observed.weight, proba @ observed.weight),
        total=np.array(observed.weight.sum(dtype=float)),
    )
    if goal.costs is not None:
        false_positive, false_negative = goal.costs
        return allowed[(false_positive * smoothed.fp + false_negative * smoothed.fn).argmin()]
    values = smoothed.metric(metric)
    return allowed[values.argmin() if DEFINITIONS[metric].is_loss else values.argmax()]


def cuts(proba: np.ndarray, observed: ValidationLabels, goal: Goal) -> RuleOptions:
    """List every cut between two distinct priorities, from flagging no row to flagging all."""
    by_saving = goal.cost_columns is not None and goal.threshold is None
    template = Rule(costs=goal.costs, cost_columns=goal.cost_columns) if by_saving else Rule(0.5)
    priority = template.priority(proba, observed.columns)
    order, run_ends = descending(priority)
    levels = priority[order[run_ends]].astype(float)
    settings = _saving_cuts(levels) if by_saving else _midpoints(1, levels, 0)
    weight = observed.weight[order].astype(float)

    def above_each_cut(values: np.ndarray) -> np.ndarray:
        return np.append(0, values.cumsum()[run_ends])[:, None]

    return RuleOptions(
        template,
        settings,
        flagged=above_each_cut(weight),
        found=above_each_cut(weight * observed.targets[0, order]),
        expected=above_each_cut(weight * proba[0, order]),
    )


def _midpoints(top: float, levels: np.ndarray, bottom: float) -> np.ndarray:
    edges = np.concatenate([[top], levels, [bottom]])
    return (edges[:-1] + edges[1:]) / 2


def _saving_cuts(savings: np.ndarray) -> np.ndarray:
    """Put cuts between falling savings. One is zero: flag a row exactly when that should pay."""
    settings = _midpoints(2 * abs(savings[0]) + 1, savings, -2 * abs(savings[-1]) - 1)
    settings[(savings >= 0).sum()] = 0
    return settings


def _class_factors(proba: np.ndarray, observed: ValidationLabels, goal: Goal) -> RuleOptions:
    """List factors from "the likeliest class" to "the likeliest relative to its frequency"."""
    prior = (observed.targets @ observed.weight + 1) / observed.weight.sum()
    factors = prior ** -_PRIOR_POWERS[:, None]
    if goal.floors:
        factors = np.vstack([factors, *_towards_floors(proba, observed, goal)])
    n_classes, n_rows = proba.shape
    flagged, found, expected = np.empty((3, len(factors), n_classes))
    for index, candidate in enumerate(factors):
        chosen = Rule(factors=candidate).decide(proba)
        its_proba = proba[chosen, np.arange(n_rows)]
        flagged[index] = np.bincount(chosen, observed.weight, n_classes)
        found[index] = np.bincount(chosen, observed.weight * (chosen == observed.y), n_classes)
        expected[index] = np.bincount(chosen, observed.weight * its_proba, n_classes)
    return RuleOptions(plain_rule(n_classes), factors, flagged, found, expected)


def _towards_floors(
    proba: np.ndarray, observed: ValidationLabels, goal: Goal
) -> Iterator[np.ndarray]:
    """Step by step, raise the factors of classes that lack recall, and lower those of precision."""
    factors = np.ones(len(proba))
    one_row = one_row_weights(proba, observed)
    for _ in range(_FACTOR_STEPS):
        counts = confusion(Rule(factors=factors).decide(proba), observed, observed.weight)
        gaps = unproven(counts, one_row, goal)
        push = np.subtract(gaps.get("recall", 0), gaps.get("precision", 0))
        if not push.any():
            return
        push[counts.flagged == 0] = 1  # a class that no row gets has no precision either
        step = (_STEP_PER_GAP * abs(push)).clip(0.1, 1.5)
        factors = factors * np.exp(np.sign(push) * step)
        yield factors


def _mix(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return _LABEL_SHARE * observed + (1 - _LABEL_SHARE) * expected


def _spread(positions: np.ndarray, count: int) -> np.ndarray:
    """Keep at most `count` of the positions, evenly spaced on a log scale, with both ends."""
    if len(positions) <= count:
        return positions
    steps = np.geomspace(positions[0] + 1, positions[-1] + 1, count).round() - 1
    return positions[np.unique(np.searchsorted(positions, steps))]


def _best_for_own(
    metric: OwnMetric,
    options: RuleOptions,
    allowed: np.ndarray,
    proba: np.ndarray,
    observed: ValidationLabels,
) -> int:
    """Find the best option for the user's own metric with few calls: a coarse pass, then a fine."""
    classes = np.arange(observed.n_classes)[:, None]
    soft_labels = _mix(observed.y == classes, every_class(proba)) * observed.weight
    sign = metric.usage(observed.labels).sign
    values: dict[int, float] = {}
    for _ in range(2):
        tried = _spread(allowed, _OWN_CUTS)
        for index in set(tried.tolist()) - values.keys():
            decisions = options.rule(index).decide(proba)
            matrix = soft_labels @ (decisions == classes).T
            value = sign * metric.of_matrix(matrix, observed.labels)
            values[index] = value if np.isfinite(value) else -np.inf
        peak = int(np.argmax([values[index] for index in tried]))
        low = tried[max(peak - 1, 0)]
        high = tried[min(peak + 1, len(tried) - 1)]
        allowed = allowed[(low <= allowed) & (allowed <= high)]
    return max(sorted(values), key=values.__getitem__)


def floor_shortfall(
    decisions: np.ndarray, observed: ValidationLabels, weight: np.ndarray, goal: Goal
) -> np.ndarray:
    """Sum how far the decisions fall below the goal's floors. It is 0 where they meet them."""
    counts = confusion(decisions, observed, weight)
    total = np.zeros(weight.shape[:-1])
    for name, floor in goal.floors.items():
        gap = floor - counts.by_class(name)
        is_missed = (gap > 1e-6) & (counts.positives > 0)
        total = total + (gap * is_missed).sum(axis=-1)
    return total
