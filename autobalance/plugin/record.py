"""What the plugin stores on a trial of the user's study, for `MLflowLogger` and `summarize`."""

from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from autobalance.comparison.scores import Bootstrapped, TrialScores, bootstrap_scores
from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.metrics.bootstrap import draw
from autobalance.spaces.space import Choice

SAMPLER, SCORES = "sampler_params", "bootstrap_scores"
_MOST_DRAWS = 100
_FEWEST_DRAWS = 30
_MOST_DRAWN_ROWS = 1_000_000


def record_sampler(trial: Any, choice: Choice) -> None:
    """Only a running trial: a finished one is passed in to get its sampler back."""
    if isinstance(trial, optuna.Trial):
        trial.set_user_attr(SAMPLER, {"sampler": choice.name, **choice.values})


def record_scores(trial: Any, scored: Scored, truth: Truth, goal: Goal, folds: str) -> None:
    """Store scores on bootstrap draws, which hold no row. `folds` identifies the validation."""
    count = np.clip(_MOST_DRAWN_ROWS // len(truth.y), _FEWEST_DRAWS, _MOST_DRAWS)
    draws = draw(truth, _FEWEST_DRAWS if goal.is_own else int(count), seed=0)
    scores = bootstrap_scores("", scored, truth, draws, goal)
    plain = {
        name: {key: np.round(value, 6).tolist() for key, value in vars(each).items()}
        for name, each in (("scores", scores.metric), ("auc", scores.auc))
    }
    trial.set_user_attr(SCORES, plain | {"metric": goal.metric, "sign": goal.sign, "folds": folds})


def recorded_scores(trial: FrozenTrial) -> TrialScores:
    """The trial's scores, without its places. The user's study picks by the metric alone."""
    record, settings = trial.user_attrs[SCORES], dict(trial.user_attrs[SAMPLER])
    metric, auc = (
        Bootstrapped(
            own["value"], np.array(own["inside"]), np.array(own["outside"]), own["resolution"]
        )
        for own in (record["scores"], record["auc"])
    )
    auc = metric if record["metric"] == "roc_auc" else auc
    return TrialScores(
        settings.pop("sampler"), metric, auc, record["sign"] * metric.inside, settings
    )
