"""How much better the final model is than the folds' models, for having more rows.

One member is tried again on half of each fold's training rows. What it loses is the slope of the
table's learning curve, which is then followed on to the rows of the final fit.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from autobalance.data.folds import Folds
from autobalance.decision.assessment import Assessment, grown
from autobalance.metrics.names import metric_title
from autobalance.search.budget import Budget
from autobalance.search.evaluate import Job, evaluate
from autobalance.search.problem import Problem
from autobalance.search.trial import COMPLETE, Trial

# These do not depend on the operating point, so their correction holds wherever that moves.
_METRICS = "average_precision", "roc_auc"
# Learning curves flatten: each doubling of the rows gains this share of what the last one did.
_FLATTENING = 0.75
# A steeper slope than this, in log odds, is more likely a failure of the rerun than a curve.
_STEEPEST = 0.7
_CERTAIN = 0.999
_MORE_ROWS = "the final model has more rows than the folds had"
_UNMEASURED = (
    f"{_MORE_ROWS}, and what that gains could not be measured; on other tables it left the "
    "estimate of average precision up to 0.08 too low"
)


def measure_slopes(
    problem: Problem, members: Sequence[Trial], budget: Budget, trials: Sequence[Trial]
) -> dict[str, float]:
    """Measure the log odds that each metric gains from half of a fold's rows to all of them.

    The quickest member with the columns of the heaviest is the one that runs again. The result is
    empty for a small table, whose slope would be mostly noise, or if there is no time.
    """
    columns = members[0].candidate.feature_groups
    alike = [member for member in members if member.candidate.feature_groups == columns]
    trial = min(alike, key=lambda member: member.seconds)
    if not budget.rerun_seconds(trial, trials):
        return {}
    job = Job(trial.candidate, problem.goal, problem.seed, seconds=budget.rerun_limit())
    halved = evaluate(problem.folds.halved(), job)
    if halved.state != COMPLETE:
        return {}
    slopes = {}
    for name in _METRICS:
        scores = [halved.metrics[name], trial.outcome.metrics[name]]
        on_half, on_all = logit(np.clip(scores, 1 - _CERTAIN, _CERTAIN))
        slopes[name] = float(np.clip(on_all - on_half, 0, _STEEPEST))
    return slopes


def allow_for_growth(
    assessment: Assessment, slopes: dict[str, float], folds: Folds, final_counts: np.ndarray
) -> tuple[Assessment, list[str]]:
    """Raise the estimate along the `slopes` to the final fit's rows, and give a note on it."""
    if not slopes:
        return assessment, [_UNMEASURED] if folds.is_large else []
    fold_counts = np.mean([np.bincount(fold.y) for fold in folds.folds], axis=0)
    doublings = max(float(np.log2(final_counts / fold_counts).mean()), 0.0)
    reach = _FLATTENING * (1 - _FLATTENING**doublings) / (1 - _FLATTENING)
    raised = grown(assessment, {name: slope * reach for name, slope in slopes.items()})
    before, after = assessment.estimate, raised.estimate
    gains = " and ".join(
        f"of {metric_title(name)} by {after[name]['value'] - before[name]['value']:.3f}"
        for name in slopes
    )
    note = (
        f"{_MORE_ROWS}, which raises the estimate {gains}; the others may be about as much too low"
    )
    return raised, [note]
