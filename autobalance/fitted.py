"""What a fitted estimator does with its model: decide, explain, evaluate, move the threshold."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from autobalance.comparison.effects import COLUMNS as EFFECT_COLUMNS
from autobalance.data.new_rows import subgroups
from autobalance.decision.assessment import cautions
from autobalance.decision.evidence import out_of_fold
from autobalance.model.evaluation import evaluate, rival_answers
from autobalance.store.folder import read_model
from autobalance.store.result import Result


class FittedMixin:
    """The part of `AutoBalanceClassifier` that needs only a finished search."""

    metric: Any
    register: str | None
    _outputs: tuple[Path | None, str | None, str | None]

    def _keep(self, result: Result) -> None:
        self._result = result
        summary, schema = result.summary, result.predictor.schema
        self.classes_ = result.predictor.classes_
        self.n_features_in_ = len(schema.names)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.estimate_: dict[str, dict[str, float]] = summary.assessment.estimate
        self.verdict_: str = summary.findings.verdict
        self.best_params_: dict[str, Any] = summary.findings.best_params
        self.sampler_ranking_ = pd.DataFrame(summary.findings.sampler_ranking)
        self.effects_ = pd.DataFrame(summary.findings.effects, columns=list(EFFECT_COLUMNS))
        self.ensemble_ = pd.DataFrame(summary.findings.ensemble)
        self.leaderboard_ = result.leaderboard

    def _fitted(self) -> Result:
        check_is_fitted(self)
        return self._result

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row at the operating point, which need not be the likeliest class."""
        return self._fitted().predictor.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        return self._fitted().predictor.predict_proba(X)

    def explain(self, X: Any) -> pd.DataFrame:
        """Why each row has its probability.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns + 1)
            What each column adds to `baseline`, the probability of a typical common row. A row
            sums to the positive class's probability or, with more classes, the predicted one's.
        """
        return self._fitted().predictor.explain(X)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._fitted().predictor.feature_importances_

    @property
    def oof_predictions_(self) -> np.ndarray:
        result = self._fitted()
        proba = out_of_fold(result.evidence, result.summary.about.table.rows)
        if proba is None:
            raise AttributeError("an earlier release did not store which rows it validated")
        return result.predictor.by_class(proba)

    def evaluate(
        self, X: Any, y: Any, by: Any = None, against: Any = None, *, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Measure the model on labelled rows that it has not seen.

        Parameters
        ----------
        X, y : the new rows and their labels
        by : column name or array-like of shape (n_rows,), optional
            Measure each subgroup apart.
        against : fitted classifier or output folder, optional
            Another model, to compare with on the same rows.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        DataFrame
            `metric`, `value` and its 90% interval from `low` to `high`, beside the search's
            `estimate`. `by` adds `group`. `against` adds `difference`, this model's value minus
            the other's, with `difference_low` and `difference_high`.
        """
        predictor, assessment = self._fitted().predictor, self._result.summary.assessment
        if isinstance(against, str | os.PathLike):
            against = read_model(Path(against))
        scores = evaluate(
            predictor,
            assessment,
            predictor.schema.conform(X),
            y,
            groups=subgroups(X, by),
            weights=sample_weight,
            rival=None if against is None else rival_answers(against, X, predictor.labels),
            function=self._own_metric(),
        )
        if any(self._outputs[:2]):
            from autobalance.store.destination import Destination
            from autobalance.tracking.republish import log_evaluation

            for caution in log_evaluation(
                self._result.summary, scores, Destination(*self._outputs)
            ):
                warnings.warn(caution, UserWarning, stacklevel=2)
        return scores

    @property
    def threshold_(self) -> float | None:
        return self._fitted().predictor.threshold_

    @threshold_.setter
    def threshold_(self, value: float) -> None:
        self._move(threshold=value)

    def _move(self, **point: Any) -> None:
        result = self._fitted()
        self._keep(result.at(function=self._own_metric(), labels=result.predictor.labels, **point))

    def _own_metric(self) -> Callable[[Any, Any], float] | None:
        return self.metric if callable(self.metric) else None

    def set_threshold(
        self,
        threshold: float | None = None,
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        costs: tuple[float | str, float | str] | None = None,
        max_flagged: float | None = None,
        confidence: float | None = None,
    ) -> Self:
        """Move the operating point without refitting, to a threshold or to the best for limits.

        `estimate_` follows, and so do the model, summary and report in the output folder and
        in MLflow.
        """
        floors = {"min_precision": min_precision, "min_recall": min_recall}
        limits = {"max_flagged": max_flagged, "confidence": confidence}
        self._move(threshold=threshold, costs=costs, **floors, **limits)
        for caution in cautions(self._result.summary.assessment):
            warnings.warn(caution, UserWarning, stacklevel=2)
        if any(self._outputs[:2]):
            from autobalance.store.destination import Destination
            from autobalance.tracking.republish import republish

            destination = Destination(*self._outputs, register=self.register)
            for caution in republish(self._result, destination):
                warnings.warn(caution, UserWarning, stacklevel=2)
        return self
