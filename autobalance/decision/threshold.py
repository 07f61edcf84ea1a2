"""Choose the rule that turns calibrated probabilities into decisions.

Every goal is met in one way: list the candidate rules, keep those within the review budget that
come nearest to the floors, and take the best of these.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.guarantee import one_row_weights, shortfalls, unproven
from autobalance.decision.rule import Rule, plain_rule
from autobalance.metrics.metrics import Confusion, confusion, descending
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
    """Rules that differ in one setting, with the weight that each flags, finds and expects to find.

    A setting is a cut or a row of class factors. The weights have shape (rules, classes).
    """

    template: Rule
    settings: np.ndarray
    flagged: np.ndarray
    found: np.ndarray
    expected: np.ndarray

    def rule(self, index: int) -> Rule:
        setting = self.settings[index]
        if self.settings.ndim == 2:
            return Rule(factors=setting)
        if self.template.costs is None:
            return Rule(float(setting))
        return replace(self.template, min_saving=float(setting))

    def thinned(self, count: int) -> "RuleOptions":
        """At most `count` of the cuts, closest together where few rows are flagged."""
        kept = np.append(0, _spread(np.arange(1, len(self.settings)), count - 1))
        parts = self.settings, self.flagged, self.found, self.expected
        return RuleOptions(self.template, *(part[kept] for part in parts))


def choose_rule(proba: np.ndarray, truth: Truth, goal: Goal) -> tuple[Rule, bool]:
    """The best rule, and whether it meets the goal's floors; if none does, the nearest miss."""
    if goal.threshold is not None:
        return Rule(goal.threshold), True
    if goal.is_plain:
        rule = plain_rule(truth.n_classes)
        return rule, not floor_shortfall(rule.decide(proba), truth, truth.weight, goal)
    options = (cuts if truth.n_classes == 2 else _class_factors)(proba, truth, goal)
    if goal.floors and truth.n_classes == 2:
        options = options.thinned(_TESTED_CUTS)
    positives, total = truth.targets @ truth.weight, np.array(truth.weight.sum(dtype=float))
    smooth = Confusion(
        _mix(options.found, options.expected),
        options.flagged,
        _mix(positives, proba @ truth.weight),
        total,
    )
    shortfall = np.zeros(len(options.settings))
    if goal.floors:
        seen = Confusion(options.found, options.flagged, positives, total)
        shortfall = shortfalls(seen, options.expected, one_row_weights(proba, truth), goal)
    if goal.max_flagged is not None:  # flagging no row is always within the budget
        shortfall[options.flagged[:, 0] > goal.max_flagged * total * (1 + 1e-6)] = np.inf
    allowed = np.flatnonzero(shortfall <= shortfall.min() + 1e-9)

    metric = goal.decision_metric
    if isinstance(metric, OwnMetric) and metric.usage(truth.labels).takes_proba:
        metric = "f1"  # no cut changes the probabilities
    if goal.cost_columns is not None:
        # A few large amounts would decide a cut tuned on the labels, so the probabilities do.
        best = allowed[np.abs(options.settings[allowed]).argmin()]
    elif isinstance(metric, OwnMetric):
        best = _best_for_own(metric, options, allowed, proba, truth)
    else:
        value = smooth.metric(metric, goal.costs)[allowed]
        best = allowed[value.argmin() if metric == "cost" else value.argmax()]
    return options.rule(best), bool(shortfall[best] < 1e-6)


def cuts(proba: np.ndarray, truth: Truth, goal: Goal) -> RuleOptions:
    """Every cut between two distinct priorities, from flagging no row to flagging all."""
    by_row = goal.cost_columns is not None and goal.threshold is None
    template = Rule(costs=goal.costs, cost_columns=goal.cost_columns) if by_row else Rule(0.5)
    priority = template.priority(proba, truth.columns)
    order, ends = descending(priority)
    levels, weight = priority[order][ends].astype(float), truth.weight[order].astype(float)
    top, bottom = (2 * abs(levels[0]) + 1, -2 * abs(levels[-1]) - 1) if by_row else (1, 0)
    edges = np.concatenate([[top], levels, [bottom]])
    settings = (edges[:-1] + edges[1:]) / 2
    if by_row:  # without a limit, a row is flagged exactly when that is expected to pay
        settings[(levels >= 0).sum()] = 0
    flagged, found, expected = (
        np.append(0, (weight * part).cumsum()[ends])[:, None]
        for part in (1, truth.targets[0, order], proba[0, order])
    )
    return RuleOptions(template, settings, flagged, found, expected)


def _class_factors(proba: np.ndarray, truth: Truth, goal: Goal) -> RuleOptions:
    """From the likeliest class (power 0) to the likeliest relative to its frequency (power 1)."""
    prior = (truth.targets @ truth.weight + 1) / truth.weight.sum()
    factors = prior ** -_PRIOR_POWERS[:, None]
    if goal.floors:
        factors = np.vstack([factors, *_towards_floors(proba, truth, goal)])
    rows, counts = np.arange(len(truth.y)), []
    for row in factors:
        chosen = Rule(factors=row).decide(proba)
        parts = 1, chosen == truth.y, proba[chosen, rows]
        counts.append([np.bincount(chosen, truth.weight * part, len(proba)) for part in parts])
    return RuleOptions(plain_rule(len(proba)), factors, *np.swapaxes(counts, 0, 1))


def _towards_floors(proba: np.ndarray, truth: Truth, goal: Goal) -> Iterator[np.ndarray]:
    """Step by step, raise the factors of classes short of recall and lower those of precision."""
    factors, one_row = np.ones(len(proba)), one_row_weights(proba, truth)
    for _ in range(_FACTOR_STEPS):
        seen = confusion(Rule(factors=factors).decide(proba), truth, truth.weight)
        gaps = unproven(seen, one_row, goal)
        push = np.subtract(gaps.get("recall", 0), gaps.get("precision", 0))
        if not push.any():
            return
        push[seen.flagged == 0] = 1  # a class that no row gets has no precision either
        factors = factors * np.exp(np.sign(push) * (_STEP_PER_GAP * abs(push)).clip(0.1, 1.5))
        yield factors


def _mix(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return _LABEL_SHARE * seen + (1 - _LABEL_SHARE) * expected


def _spread(positions: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the positions, evenly spaced on a log scale, with both ends."""
    if len(positions) <= count:
        return positions
    steps = np.geomspace(positions[0] + 1, positions[-1] + 1, count).round() - 1
    return positions[np.unique(np.searchsorted(positions, steps))]


def _best_for_own(
    metric: OwnMetric, options: RuleOptions, allowed: np.ndarray, proba: np.ndarray, truth: Truth
) -> int:
    classes = np.arange(truth.n_classes)[:, None]
    labels = _mix(truth.y == classes, every_class(proba)) * truth.weight
    values: dict[int, float] = {}
    for _ in range(2):
        tried = _spread(allowed, _OWN_CUTS)
        for index in set(tried.tolist()) - values.keys():
            matrix = labels @ (options.rule(index).decide(proba) == classes).T
            value = metric.usage(truth.labels).sign * metric.of_matrix(matrix, truth.labels)
            values[index] = value if np.isfinite(value) else -np.inf
        peak = int(np.argmax([values[index] for index in tried]))
        low, high = tried[max(peak - 1, 0)], tried[min(peak + 1, len(tried) - 1)]
        allowed = allowed[(low <= allowed) & (allowed <= high)]
    return max(sorted(values), key=values.__getitem__)


def floor_shortfall(
    decisions: np.ndarray, truth: Truth, weight: np.ndarray, goal: Goal
) -> np.ndarray:
    """How far the decisions fall below the goal's floors, summed; 0 where they meet them."""
    counts = confusion(decisions, truth, weight)
    gaps = (floor - counts.by_class(name) for name, floor in goal.floors.items())
    return np.sum([(gap * (gap > 1e-6) * (counts.positives > 0)).sum(-1) for gap in gaps], axis=0)
