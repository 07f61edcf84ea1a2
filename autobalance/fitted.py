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
        """Make the estimator of an output folder. Fitting it again does not write there."""
        model = cls(**result.arguments())
        model._keep(result)
        model._outputs = folder.resolve(), None, None
        return model

    def _keep(self, result: Result) -> None:
        """Hold a result, and set the fitted attributes from it."""
        self._result = result
        summary = result.summary
        schema = result.predictor.schema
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
        """Return where the search's results went."""
        place = Destination(*self._outputs)
        return replace(place, register=self.register) if place.is_tracked else place

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's label at the model's operating point.

        That need not be the likeliest class: the threshold is the best one for the metric, the
        costs or the limits that were given.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            Rows with the training table's columns. A dict of values is one row.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels out of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> model.predict(X[300:]).shape
        (300,)
        """
        return self._fitted().predictor.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict each row's calibrated probability of each class.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            Rows with the training table's columns. A dict of values is one row.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> risk = model.predict_proba(X[300:])[:, 1]
        >>> bool(((risk >= model.threshold_) == model.predict(X[300:])).all())
        True
        """
        return self._fitted().predictor.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy at the operating point, as every scikit-learn classifier does.

        Accuracy says little about a rare class. `evaluate` gives recall, precision and others.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            Rows with the training table's columns. A dict of values is one row.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            The share of the rows that get the right label.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> model.score(X[300:], y[300:]) > 0.85
        True
        """
        return self._fitted().predictor.score(X, y, sample_weight)

    def explain(self, X: Any) -> pd.DataFrame:
        """Say how much each column adds to each row's probability.

        The parts are sampled Shapley values. They describe the model and not the world, so
        correlated columns share the credit.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The rows to explain. Each takes about 48 predictions, or two for each column.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns + 1)
            What each column adds to `baseline`, the probability of a typical common row. A row
            sums to the positive class's probability or, with more classes, the predicted one's.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> parts = model.explain(X[:2])
        >>> parts.columns[-1]
        'baseline'
        >>> bool(abs(parts.iloc[0].sum() - model.predict_proba(X[:1])[0, 1]) < 1e-6)
        True
        """
        return self._fitted().predictor.explain(X)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share in telling the classes apart, as an array that sums to 1.

        It is computed on first use, from changes in log odds between common rows and rare ones.
        """
        return self._fitted().predictor.feature_importances_

    @property
    def oof_predictions_(self) -> np.ndarray:
        """The training rows' out-of-fold probabilities, in the shape of `predict_proba`.

        A row that no fold validated has NaN. Of repeated folds, the first repeat is given.
        """
        result = self._fitted()
        proba = out_of_fold(result.evidence, result.summary.about.table.rows)
        if proba is None:
            raise AttributeError("an earlier release did not store which rows it validated")
        return result.predictor.by_class(proba)

    def evaluate(
        self, X: Any, y: Any, by: Any = None, against: Any = None, *, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Measure the model on labelled new rows.

        Rows that it was trained on are recognised and left out, with a warning.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            Rows with the training table's columns.
        y : array-like of shape (n_rows,)
            Their labels.
        by : column name or array-like of shape (n_rows,), optional
            Measure each subgroup apart.
        against : fitted classifier or path of an output folder, optional
            Another model, to compare with on the same rows.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        DataFrame
            One row for each `metric`, with its `value` and its 90% interval from `low` to `high`.
            Beside them are the search's `estimate`, and the numbers of `rows` measured and
            `left_out`. `by` adds `group`. `against` adds the `other` model's value, this one's
            `difference` from it with `difference_low` and `difference_high`, and a sentence in
            `attrs["conclusion"]`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> scores = model.evaluate(X[300:], y[300:]).set_index("metric")
        >>> bool(scores.loc["roc_auc", "low"] > 0.5), int(scores.loc["roc_auc", "rows"])
        (True, 300)
        """
        predictor = self._fitted().predictor
        assessment = self._result.summary.assessment
        check_aligned(X, y=y, by=by, sample_weight=sample_weight)
        frame = predictor.schema.conform(X)
        trained = was_trained_on(self._result.evidence, frame)
        if isinstance(against, str | os.PathLike):
            against = load_all_there_is(Path(against).expanduser())
        other = getattr(against, "_result", against)
        goal = None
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
        """Train the same ensemble on other rows, without a search.

        The members, their weights and the limits stay. The calibration, the threshold and the
        estimate come from cross-validation on these rows. Neither this estimator nor its folder
        changes.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            All the rows to train on, with the same columns as before.
        y : array-like of shape (n_rows,)
            Their labels, of the same classes as before.
        groups, times, sample_weight : array-like of shape (n_rows,), optional
            As for `fit`. Each is needed if the search had it.
        output_dir : path, optional
            A new folder for the new model.
        register : str, optional
            A name in MLflow's model registry; by default the search's.

        Returns
        -------
        AutoBalanceClassifier
            A new fitted estimator.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> newer = model.refit(X, y)
        >>> len(model.oof_predictions_), len(newer.oof_predictions_)
        (300, 600)
        """
        from autobalance import retrain

        roles = {"groups": groups, "times": times, "sample_weight": sample_weight}
        source = {"roles": {name: "" for name, column in roles.items() if column is not None}}
        params = self.get_params(deep=False) | {"output_dir": output_dir}
        given = {name: params[name] for name in ("output_dir", "n_jobs", "scheduler", "verbose")}
        if hasattr(params["cv"], "split"):  # a list of splits is for the search's rows alone
            given["cv"] = params["cv"]
        old = self._fitted()
        earlier = self._destination()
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
        """List what each threshold gives on the validation rows. Nothing is changed.

        It needs two classes. Choose a row, and give its threshold to `set_threshold`.

        Returns
        -------
        DataFrame
            `threshold`, the share `flagged`, `recall`, `precision`, `f1` and, with costs, the
            `cost` per row, from few rows flagged to all. The rule in use is among the rows.
            Where a cost names a column, `threshold` is NaN, and `min_saving` is the least expected
            saving of a flagged row.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> points = model.operating_points()
        >>> list(points.columns)
        ['threshold', 'flagged', 'recall', 'precision', 'f1']
        >>> threshold = points.query("recall >= 0.9")["threshold"].max()
        >>> bool(model.set_threshold(threshold).threshold_ == threshold)
        True
        """
        return self._fitted().operating_points()

    @property
    def threshold_(self) -> float | None:
        """The probability from which a row is flagged.

        It is None with more than two classes, and where a cost names a column. Assigning to it
        moves the threshold of this object alone; `set_threshold` also updates the output folder.
        """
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
        """Move the operating point, without fitting again.

        Give either a threshold, or limits for which the best one is chosen. A call replaces the
        earlier limits, except that `max_flagged` alone keeps the costs, and `confidence` without a
        floor keeps everything. `estimate_` follows, and so do the model, the summary and the report
        in the output folder and in MLflow.

        Parameters
        ----------
        threshold : float, optional
            Flag the rows that have at least this probability. It needs two classes.
        min_precision : float, optional
            The least share of the flagged rows that must be positive. Alone, it gives the highest
            recall at which that can be promised.
        min_recall : float, optional
            The least share of the positive rows that must be flagged. Alone, it gives the highest
            precision at which that can be promised.
        costs : (float or str, float or str), optional
            The costs of a false positive and of a false negative, for the rule with the least
            cost. Either may name a column that the search's own costs named.
        max_flagged : float, optional
            The review budget: the largest share of new rows to flag, on average. It is kept even
            where a floor is then missed.
        confidence : float, optional
            How surely the floors must hold on new rows, from 0.5 to below 1. The default is 0.85.

        Returns
        -------
        self
            The same estimator, with its new rule.

        Warns
        -----
        UserWarning
            If a floor cannot be promised. The model then uses the nearest operating point.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
        >>> model.set_threshold(0.3).threshold_
        0.3
        >>> model.set_threshold(costs=(1, 20)).threshold_ < 0.3
        True
        >>> model.set_threshold(max_flagged=0.05).threshold_ > 0.3
        True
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
