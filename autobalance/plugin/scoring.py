"""`score_trial`: `cross_val_score` for a trial of the user's study, with a record of the trial."""

import math
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.study import StudyDirection

from autobalance.errors import InputError
from autobalance.plugin import baselines
from autobalance.plugin.evaluation import Evaluator
from autobalance.plugin.fold_fit import FoldResult
from autobalance.plugin.folds import make_folds
from autobalance.plugin.metric import Metric, metric_for
from autobalance.plugin.record import (
    SAMPLER,
    SCORES,
    record_evaluation,
    sampler_of,
    scored_trials,
)
from autobalance.plugin.steps import is_sampler, is_skipped
from autobalance.process_state import without_autolog
from autobalance.samplers.resampler import NotApplicable
from autobalance.spaces.space import NONE
from autobalance.store.fingerprint import fingerprint

_DIGESTED_ROWS = 50
_SAME = 1e-6  # a stored score is rounded


@without_autolog
def score_trial(
    trial: optuna.Trial,
    pipeline: Any,
    X: Any,
    y: Any,
    metric: Any = "f1",
    cv: Any = None,
    groups: Any = None,
) -> float:
    """Cross-validate a pipeline, as `cross_val_score(...).mean()` does, and record the trial.

    Recall, precision, F1, ROC AUC and the diagnostics of the sampler's new rows become user
    attributes of the trial, where `MLflowLogger` and `summarize` find them. The score after each
    fold is reported to the study's pruner.

    Parameters
    ----------
    trial : optuna.Trial
        The running trial.
    pipeline : classifier or Pipeline
        It is cloned for each fold, and gets the rows and labels as they are.
    X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
        Anything that `pipeline` takes.
    y : array-like of shape (n_rows,)
        The labels.
    metric : str or callable, default="f1"
        A scikit-learn scorer, its name, or a function of `(y_true, y_pred)` gives the mean over
        the folds, exactly as `cross_val_score` does. The exceptions are autobalance's own names,
        which are computed once from all the out-of-fold predictions: `f1_at_half` and
        `recall_at_half` from the pipeline's `predict`, and `f1`, `f2`, `balanced_accuracy`,
        `gmean` and `mcc` at a tuned threshold.
    cv : int, splitter or list of splits, optional
        As for `cross_val_score`. By default five stratified folds, or fewer if a class is too
        small. A splitter that shuffles needs a `random_state`, so that all trials share the folds.
    groups : array-like of shape (n_rows,), optional
        Rows of one group never train and validate in the same fold.

    Returns
    -------
    float
        The pipeline's score.

    Raises
    ------
    optuna.TrialPruned
        If the study's pruner ends the trial, or if a sampler from `suggest_sampler` cannot run on
        these rows. The latter leaves its `reason` as a user attribute.
    InputError
        If the finished trials show that the study is looking for the worst score.

    Examples
    --------
    >>> import optuna
    >>> from imblearn.pipeline import make_pipeline
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.svm import SVC
    >>> from autobalance import score_trial, suggest_sampler
    >>> X, y = make_classification(200, weights=[0.85], random_state=0)
    >>> def objective(trial):
    ...     pipeline = make_pipeline(suggest_sampler(trial, y, samplers=["none", "smote"]), SVC())
    ...     return score_trial(trial, pipeline, X, y, metric="roc_auc")
    >>> study = optuna.create_study(direction="maximize")
    >>> study.optimize(objective, n_trials=3)
    >>> study.best_value == study.best_trial.user_attrs["roc_auc"]
    True
    """
    if not hasattr(trial, "set_user_attr"):
        raise InputError(f"trial must be an Optuna trial, got {type(trial).__name__}")
    folds = make_folds(X, y, cv, groups)
    evaluator = Evaluator(folds, metric_for(metric, folds.labels))
    check_classifier(pipeline, "pipeline", evaluator.metric)

    samplers, other_steps = _apart(pipeline)
    if SAMPLER not in trial.user_attrs:
        names = [type(sampler).__name__ for sampler in samplers]
        trial.set_user_attr(SAMPLER, {"sampler": "+".join(names) or NONE})
    # The objective may also choose the columns, outside the pipeline. A few rows show that.
    rest = fingerprint((other_steps, folds.rows(folds.splits[0][0][:_DIGESTED_ROWS]).X))

    reports = False
    if isinstance(trial, optuna.Trial):
        check_direction(trial.study)
        # Optuna has no pruning for several objectives, and takes each step once.
        reports = len(trial.study.directions) == 1 and SCORES not in trial.user_attrs

    results: list[FoldResult] = []
    try:
        for result in evaluator.fit_folds(pipeline):
            results.append(result)
            if reports:
                _report(trial, evaluator, results, rest)
    except NotApplicable as error:
        trial.set_user_attr("reason", str(error))
        raise optuna.TrialPruned(str(error)) from None

    evaluation = evaluator.evaluate(results)
    record_evaluation(trial, evaluation, evaluator, rest)
    return evaluation.value


def check_classifier(estimator: Any, argument: str, metric: Metric) -> None:
    """Refuse an estimator that cannot be scored by this metric."""
    if isinstance(estimator, type) or not hasattr(estimator, "predict"):
        raise InputError(f"{argument} must be a classifier, such as SVC(), got {estimator!r}")
    has_scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if metric.tunes_threshold and not has_scores:
        raise InputError(
            f"the metric {metric.name} tunes a threshold, so {argument} needs predict_proba or "
            "decision_function. Use f1_at_half, or a scikit-learn scorer"
        )


def check_direction(study: optuna.Study) -> None:
    """Refuse a study whose finished trials show that it looks for the worst of their scores.

    The objective may return `1 - score` or `-score`, so the direction alone says nothing.
    """
    trials = scored_trials(study)
    records = [trial.user_attrs[SCORES] for trial in trials]
    scores = [record["scores"]["value"] for record in records]
    if all(score in (0, 0.5) for score in scores):  # these equal -score or 1 - score
        return
    right = StudyDirection.MAXIMIZE if records[0]["sign"] > 0 else StudyDirection.MINIMIZE
    directions = [
        direction
        for position, direction in enumerate(study.directions)
        if all(
            math.isclose(trial.values[position], score, abs_tol=_SAME)
            for trial, score in zip(trials, scores, strict=True)
        )
    ]
    if directions and right not in directions:
        raise InputError(
            f"the study's direction is to {directions[0].name.lower()} {records[0]['metric']}, so "
            f"it looks for the worst trial. Create it with direction={right.name.lower()!r}"
        )


def _apart(pipeline: Any) -> tuple[list[Any], list[Any]]:
    """Return a pipeline's samplers, and its other steps."""
    *leading, (_, last) = getattr(pipeline, "steps", [("", pipeline)])
    steps = [step for _, step in leading if not is_skipped(step)]
    others = [step for step in steps if not is_sampler(step)]
    return list(filter(is_sampler, steps)), [*others, last]


def _report(
    trial: optuna.Trial, evaluator: Evaluator, results: Sequence[FoldResult], rest: str
) -> None:
    """Report the score so far to the pruner, in the study's direction, and prune if it says so."""
    study, step = trial.study, len(results) - 1
    if isinstance(study.pruner, optuna.pruners.WilcoxonPruner):  # it pairs single folds
        value = evaluator.value_of(results[-1:], first_fold=step)
    else:
        value = evaluator.value_of(results)
    is_turned_round = (study.direction == StudyDirection.MAXIMIZE) != (evaluator.metric.sign > 0)
    trial.report(-value if is_turned_round else value, step)

    is_last = len(results) == len(evaluator.folds.splits)
    if not is_last and trial.should_prune() and not _is_missing_baseline(trial, rest):
        raise optuna.TrialPruned(f"pruned after {len(results)} fold(s)")


def _is_missing_baseline(trial: optuna.Trial, rest: str) -> bool:
    """Say whether a finished trial needs this one as its baseline. It must then finish too."""
    if sampler_of(trial) != NONE:
        return False
    finished = scored_trials(trial.study)
    own = baselines.signatures(trial, rest)
    is_needed = own & baselines.signatures_of(baselines.with_a_sampler(finished))
    is_there = own & baselines.signatures_of(baselines.without_sampler(finished))
    return bool(is_needed and not is_there)
