"""What a fitted estimator does with its model: decide, explain, evaluate, move the threshold."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from autobalance.comparison.effects import COLUMNS as EFFECT_COLUMNS
from autobalance.comparison.effects import RANGE_COLUMNS
from autobalance.data.alignment import check_aligned
from autobalance.data.new_rows import subgroups
from autobalance.data.trained_rows import was_trained_on
from autobalance.decision.assessment import cautions
from autobalance.decision.evidence import out_of_fold
from autobalance.model.evaluation import evaluate
from autobalance.model.rival import rival_answers
from autobalance.store.destination import Destination
from autobalance.store.result import Result, load_all_there_is


class FittedMixin:
    """The part of `AutoBalanceClassifier` that needs only a finished search."""

    metric: Any
    register: str | None
    _study: Any
    get_params: Callable[..., dict[str, Any]]
    _outputs: tuple[Path | None, str | None, str | None]

    @classmethod
    def _of(cls, result: Result, folder: Path) -> Self:
        """The estimator of an output folder. Fitting it again does not write to that folder."""
        model = cls(**result.arguments())
        model._keep(result)
        model._outputs = folder.resolve(), None, None
        return model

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
        self.good_ranges_ = pd.DataFrame(summary.findings.good_ranges, columns=list(RANGE_COLUMNS))
        self.ensemble_ = pd.DataFrame(summary.findings.ensemble)
        self.leaderboard_ = result.leaderboard

    def _fitted(self) -> Result:
        check_is_fitted(self)
        return self._result

    def _destination(self) -> Destination:
        """Where the search's results went."""
        place = Destination(*self._outputs)
        return replace(place, register=self.register) if place.is_tracked else place

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row at the operating point, which need not be the likeliest class."""
        return self._fitted().predictor.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        return self._fitted().predictor.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy at the operating point, as for every scikit-learn classifier."""
        return self._fitted().predictor.score(X, y, sample_weight)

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
        """Measure the model on labelled new rows. Those that it was trained on are left out.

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
            `estimate`, and the `rows` measured and `left_out`. `by` adds `group`. `against` adds
            the `other` model's value, this one's `difference` from it with `difference_low` and
            `difference_high`, and a sentence in `attrs["conclusion"]`.
        """
        predictor, assessment = self._fitted().predictor, self._result.summary.assessment
        check_aligned(X, y=y, by=by, sample_weight=sample_weight)
        frame = predictor.schema.conform(X)
        trained = was_trained_on(self._result.evidence, frame)
        if isinstance(against, str | os.PathLike):
            against = load_all_there_is(Path(against).expanduser())
        other, goal = getattr(against, "_result", against), None
        if isinstance(other, Result):
            its_frame = other.predictor.schema.conform(X, check=False)
            trained = trained | was_trained_on(other.evidence, its_frame)
            goal = other.summary.assessment.goal
            other = other.predictor
        scores = evaluate(
            predictor,
            assessment,
            frame,
            y,
            trained,
            groups=subgroups(X, by),
            weights=sample_weight,
            rival=None if other is None else rival_answers(other, X, predictor.labels, goal),
            function=self._own_metric(),
        )
        if (destination := self._destination()).is_tracked:
            from autobalance.tracking.republish import log_evaluation

            for caution in log_evaluation(self._result.summary, scores, destination):
                warnings.warn(caution, UserWarning, stacklevel=2)
        return scores

    def refit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        times: Any = None,
        sample_weight: Any = None,
        output_dir: str | os.PathLike[str] | None = None,
        register: str | None = None,
    ) -> Self:
        """A new estimator with the same members, weights and limits, trained on these rows.

        Its calibration, threshold and estimate come from cross-validation on them. There is no
        search, and neither this estimator nor its folder changes.

        Parameters
        ----------
        X, y, groups, times, sample_weight : as for `fit`, with the same columns and classes
        output_dir : path, optional
            A new folder for the new model.
        register : str, optional
            A name in MLflow's model registry; by default the search's.
        """
        from autobalance import retrain

        roles = {"groups": groups, "times": times, "sample_weight": sample_weight}
        source = {"roles": {name: "" for name, column in roles.items() if column is not None}}
        params = self.get_params(deep=False) | {"output_dir": output_dir}
        given = {name: params[name] for name in ("output_dir", "n_jobs", "scheduler", "verbose")}
        if hasattr(params["cv"], "split"):  # a list of splits is for the search's rows alone
            given["cv"] = params["cv"]
        old, earlier = self._fitted(), self._destination()
        result, study, place = retrain.refit(
            old, X, y, roles, source, earlier, _warn, self._own_metric(), register=register, **given
        )
        model = type(self)(**params | {"register": place.register})
        model._keep(result)
        model._study = study
        model._outputs = place.output_dir, place.tracking_uri, place.experiment
        if result.summary.interrupted:
            raise KeyboardInterrupt
        return model

    def operating_points(self) -> pd.DataFrame:
        """What each threshold gives on the validation rows. It changes nothing.

        Returns
        -------
        DataFrame
            `threshold`, the share `flagged`, `recall`, `precision`, `f1` and, with costs, the
            `cost` per row, from few rows flagged to all. The rule in use is among the rows.
            Where a cost names a column, `threshold` is NaN and `min_saving` has its part.
        """
        return self._fitted().operating_points()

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
        if (destination := self._destination()).is_tracked:
            from autobalance.tracking.republish import republish

            for caution in republish(self._result, destination):
                warnings.warn(caution, UserWarning, stacklevel=2)
        return self


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=5)
