"""What the plugin stores on an Optuna trial, for `MLflowLogger` and `summarize`."""

from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from autobalance.comparison.scores import Bootstrapped, TrialScores, bootstrap_scores
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.plugin.evaluation import Evaluation, Evaluator
from autobalance.plugin.uncertainty import bootstrap_samples
from autobalance.spaces.space import Choice

# The two user attributes. Stored studies have them, so their names and layout must stay.
SAMPLER = "sampler_params"
SCORES = "bootstrap_scores"
# Version 1.1.0 wrote no number. It used other folds, so its scores compare only with each other.
FORMAT = 2


def record_sampler(trial: Any, choice: Choice) -> None:
    """Store the sampler's name and settings.

    A finished trial, which is passed in only to get its sampler back, is left as it is.
    """
    if isinstance(trial, optuna.Trial):
        trial.set_user_attr(SAMPLER, {"sampler": choice.name, **choice.values})


def record_evaluation(
    trial: Any, evaluation: Evaluation, evaluator: Evaluator, rest: str | None = None
) -> None:
    """Store a pipeline's metrics, diagnostics and bootstrapped scores.

    `rest` is a digest of all that the trial ran but its sampler, by which its baseline is found.
    """
    for name, value in evaluation.attributes.items():
        trial.set_user_attr(name, value)
    metric = evaluator.metric
    record = _record(evaluation.metric, evaluation.auc, metric.name, metric.sign)
    record["folds"] = evaluator.folds.digest
    record["tunes_threshold"] = metric.tunes_threshold
    record["rest"] = rest
    trial.set_user_attr(SCORES, record)


def record_scores(
    trial: Any, scored: Scored, observed: ValidationLabels, goal: Goal, folds: str
) -> None:
    """Store the bootstrapped scores of a trial of `Objective`. `folds` identifies its folds."""
    samples = bootstrap_samples(observed, is_slow=goal.is_own)
    scores = bootstrap_scores("", scored, observed, samples, goal)
    record = _record(scores.metric, scores.auc, goal.metric, goal.sign)
    trial.set_user_attr(SCORES, record | {"folds": folds})


def _record(metric: Bootstrapped, auc: Bootstrapped, name: str, sign: int) -> dict[str, Any]:
    """Return the scores as plain data, which any storage takes. They hold no row."""

    def plain(scores: Bootstrapped) -> dict[str, Any]:
        return {key: np.round(value, 6).tolist() for key, value in vars(scores).items()}

    return {
        "format": FORMAT,
        "metric": name,
        "sign": sign,
        "scores": plain(metric),
        "auc": plain(auc),
    }


def scored_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Return the completed trials that have our records."""
    complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    return [trial for trial in complete if {SCORES, SAMPLER} <= trial.user_attrs.keys()]


def sampler_of(trial: Any) -> str:
    """Return the name of a trial's sampler."""
    return trial.user_attrs[SAMPLER]["sampler"]


def settings_of(trial: FrozenTrial) -> dict[str, Any]:
    """Return the settings of a trial's sampler, such as k and N."""
    return {name: value for name, value in trial.user_attrs[SAMPLER].items() if name != "sampler"}


def merit_of(trial: FrozenTrial) -> float:
    """Return a trial's score, turned round if it is a loss, so that higher is better."""
    record = trial.user_attrs[SCORES]
    return record["sign"] * record["scores"]["value"]


def recorded_scores(trial: FrozenTrial) -> TrialScores:
    """Return a trial's scores as the ranking takes them. The metric alone selects among trials."""
    record = trial.user_attrs[SCORES]

    def restored(plain: dict[str, Any]) -> Bootstrapped:
        inside, outside = np.array(plain["inside"]), np.array(plain["outside"])
        return Bootstrapped(plain["value"], inside, outside, plain["resolution"])

    metric = restored(record["scores"])
    auc = metric if record["metric"] == "roc_auc" else restored(record["auc"])
    objective = record["sign"] * metric.inside
    return TrialScores(sampler_of(trial), metric, auc, objective, settings_of(trial))
