"""The fitted model: calibrated members, their weighted mean and the rule that decides."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from autobalance.columns.schema import Schema
from autobalance.data.alignment import check_aligned
from autobalance.decision.rule import Rule, check_threshold, describe_gaps
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.layout import bare
from autobalance.encoding.sparse import SparseSchema
from autobalance.errors import InputError
from autobalance.metrics.calibration import apply_curve, calibrated
from autobalance.model.background_rows import Typical
from autobalance.model.explain import importances, reasons

# Models of the first release name `Rule` by this module's path, so it must stay imported.

# Forests and KNN give probabilities of exactly 0 and 1, whose log odds would be infinite.
_ODDS_FLOOR = 1e-3
# A classifier's own `predict` does not flag a row at exactly one half, so neither does its score.
_TIE_SCORE = -1e-6
_BATCH_ROWS = 20_000
_FAR_OVER_BUDGET = 1.5
_NO_REASONS = (
    "this model was saved by an earlier release, without the typical values that reasons need. "
    "Run its search again"
)


def log_odds(share: np.ndarray) -> np.ndarray:
    """Turn a classifier's own probabilities into finite scores."""
    scores = np.log((share + _ODDS_FLOOR) / (1 - share + _ODDS_FLOOR))
    scores[share == 0.5] = _TIE_SCORE
    return scores


def raw_scores(estimator: Any, X: np.ndarray) -> np.ndarray:
    """Compute scores like log odds, of shape (classes, rows); of two classes, class 1's alone."""
    X = bare(X)
    if hasattr(estimator, "predict_proba"):
        scores = log_odds(np.asarray(estimator.predict_proba(X), dtype=float))
    else:
        scores = np.asarray(estimator.decision_function(X)).reshape(X.shape[0], -1)
    return (scores.T[1:] if scores.shape[1] == 2 else scores.T).astype(np.float32)


@dataclass(frozen=True)
class Member:
    """One fitted classifier. Members that were trained on the same rows share an encoder."""

    encoder: Encoding
    estimator: Any
    calibration: np.ndarray
    weight: float

    def proba(self, matrix: np.ndarray) -> np.ndarray:
        """Return its calibrated probabilities for encoded rows, of shape (classes, rows)."""
        scores = raw_scores(self.estimator, matrix).astype(float)
        return calibrated(scores, self.calibration)


@dataclass
class Predictor:
    """A saved model: what `autobalance.load` gives for a `model.joblib` or a `model.json`.

    It takes raw tables and answers in the user's labels. scikit-learn's scorers, displays and
    inspection tools take it for a fitted classifier.

    Attributes
    ----------
    schema : Schema
        How the columns of new rows are read.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    positive : int or None
        The positive label's position in `classes_`. None with more than two classes.
    members : list of Member
        The fitted classifiers, whose calibrated probabilities are averaged.
    rule : Rule
        What turns probabilities into decisions.
    typical : Typical or None
        Typical values of each column, which `explain` starts from.
    calibration_curve : ndarray or None
        The rising curve that the members' mean goes through. None leaves the mean as it is.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import AutoBalanceClassifier
    >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
    >>> model = AutoBalanceClassifier(n_trials=1).fit(X[:300], y[:300])
    >>> model = model._result.predictor  # as `autobalance.load` gives it for a model's file
    >>> model.classes_.tolist()
    [0, 1]
    >>> model.threshold_ = 0.0
    >>> model.predict(X[:3]).tolist()
    [1, 1, 1]
    """

    schema: Schema
    classes_: np.ndarray
    positive: int | None
    members: list[Member]
    rule: Rule
    typical: Typical | None = field(default=None, repr=False)
    calibration_curve: np.ndarray | None = field(default=None, repr=False)

    @property
    def labels(self) -> list[Any]:
        """The label of each class code. Of two, the positive one is the second."""
        return self.classes_.tolist()[:: -1 if self.positive == 0 else 1]

    @property
    def threshold_(self) -> float | None:
        """The probability from which a row is positive; None if no one threshold decides."""
        return self.rule.threshold

    @threshold_.setter
    def threshold_(self, value: float) -> None:
        self.rule = Rule(check_threshold(value, len(self.classes_)))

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
        >>> model = model._result.predictor  # as `autobalance.load` gives it for a model's file
        >>> risk = model.predict_proba(X[300:])[:, 1]
        >>> bool(((risk >= model.threshold_) == model.predict(X[300:])).all())
        True
        """
        return self.by_class(self.proba(X))

    def by_class(self, proba: np.ndarray) -> np.ndarray:
        """Put the output of `proba` into the shape of `predict_proba`."""
        if self.positive is None:
            return proba.T
        positive = proba[0]
        negative = 1 - positive
        return np.column_stack([negative, positive] if self.positive else [positive, negative])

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
        >>> model = model._result.predictor  # as `autobalance.load` gives it for a model's file
        >>> model.predict(X[300:]).shape
        (300,)
        """
        return self._labels(self._decisions(*self._read(X)))

    def answer(self, X: Any) -> dict[str, np.ndarray]:
        """Compute the output columns of `autobalance predict` and of the served model."""
        proba, frame = self._read(X)
        codes = self._decisions(proba, frame)
        answer = {"prediction": self._labels(codes)}
        if self.rule.costs is not None:
            saving = self.rule.priority(proba, frame)
            return answer | {"probability": proba[0], "expected_saving": saving}
        if self.positive is not None:
            return answer | {"probability": proba[0]}
        each = {
            f"probability_{label}": row for label, row in zip(self.classes_, proba, strict=True)
        }
        return answer | {"probability": proba[codes, np.arange(len(codes))], **each}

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
        >>> model = model._result.predictor  # as `autobalance.load` gives it for a model's file
        >>> parts = model.explain(X[:2])
        >>> parts.columns[-1]
        'baseline'
        >>> bool(abs(parts.iloc[0].sum() - model.predict_proba(X[:1])[0, 1]) < 1e-6)
        True
        """
        # Rows are often explained because they are unusual, so there is no warning about that here.
        found = self.reasons_of(self.schema.conform(X, check=False))
        if isinstance(X, pd.DataFrame):
            labels = {str(label): label for label in X.columns}
            found = found.rename(columns=labels).set_axis(X.index)
        return found

    def reasons_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Do what `explain` does, for rows that the schema has already conformed."""
        if self.typical is None:
            raise InputError(self._why_no_reasons())
        parts, baselines = reasons(self.proba_of, self.typical, self.schema.kinds, frame)
        chosen = np.zeros(len(frame), dtype=int)
        if self.positive is None:
            chosen = self.rule.decide(self.proba_of(frame))
        used = pd.DataFrame(parts[chosen, np.arange(len(frame))], columns=list(self.schema.kinds))
        name = "baseline"
        while name in self.schema.names:
            name += "_"
        every = used.reindex(columns=list(self.schema.names), fill_value=0.0)
        return pd.concat([every, pd.Series(baselines[chosen], name=name)], axis=1)

    @cached_property
    def feature_importances_(self) -> np.ndarray:
        """Each training column's share in telling the classes apart. Computed on first use."""
        if self.typical is None:
            raise AttributeError(self._why_no_reasons())
        shares = importances(self.proba_of, self.typical, self.schema.kinds)
        used = pd.Series(shares, list(self.schema.kinds))
        return used.reindex(list(self.schema.names), fill_value=0.0).to_numpy(copy=True)

    def _why_no_reasons(self) -> str:
        is_sparse = isinstance(self.schema, SparseSchema)
        return "a model of a sparse matrix gives no reasons" if is_sparse else _NO_REASONS

    def decide(self, proba: np.ndarray, frame: Any) -> np.ndarray:
        """Turn probabilities into class codes, with a warning for gaps in a cost column."""
        for name, typical in zip(self.rule.cost_columns or (), self.rule.costs or (), strict=True):
            if name is not None:
                for note in describe_gaps(np.asarray(frame[name], dtype=float), name, typical):
                    warnings.warn(note, UserWarning, stacklevel=3)
        return self.rule.decide(proba, frame)

    def _decisions(self, proba: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        """Decide, and warn of a batch that is further over the budget than chance explains."""
        codes = self.decide(proba, frame)
        budget = self.rule.max_flagged
        if budget is None:
            return codes
        expected = budget * len(codes)
        if codes.sum() > _FAR_OVER_BUDGET * expected + 3 * expected**0.5 + 1:
            message = (
                f"{codes.mean():.1%} of these {len(codes):,} rows are flagged, far over the budget "
                f"max_flagged={budget:g}. For a hard cap, review only the rows of highest risk "
                "(predict --top N). If the rows have changed, refit"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return codes

    def _labels(self, codes: np.ndarray) -> np.ndarray:
        return self.classes_[1 - codes if self.positive == 0 else codes]

    def proba(self, X: Any) -> np.ndarray:
        """Compute probabilities of shape (classes, rows); of two classes, the positive one's."""
        return self._read(X)[0]

    def _read(self, X: Any) -> tuple[np.ndarray, pd.DataFrame]:
        """Return the probabilities of raw rows, and those rows conformed."""
        frame = self.schema.conform(X)
        return self.proba_of(frame), frame

    def proba_of(self, frame: pd.DataFrame) -> np.ndarray:
        """Do what `proba` does, for rows that the schema has already conformed."""
        proba = np.zeros((len(self.members[0].calibration), len(frame)))
        for start in range(0, len(frame), _BATCH_ROWS):
            batch = slice(start, start + _BATCH_ROWS)
            encoder = None
            for member in self.members:
                if member.encoder is not encoder:
                    encoder = member.encoder
                    matrix = encoder.encode(frame.iloc[batch])
                proba[:, batch] += member.weight * member.proba(matrix)
        if self.calibration_curve is None:
            return proba.clip(0, 1)
        return apply_curve(proba, self.calibration_curve)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse to be fitted. The method exists since scikit-learn knows an estimator by it."""
        raise TypeError("a saved model cannot be fitted again. Use AutoBalanceClassifier")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy at the operating point, as every scikit-learn classifier does.

        Accuracy says little about a rare class.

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
        >>> model = model._result.predictor  # as `autobalance.load` gives it for a model's file
        >>> model.score(X[300:], y[300:]) > 0.85
        True
        """
        check_aligned(X, y=y, sample_weight=sample_weight)
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, string=True),
        )
