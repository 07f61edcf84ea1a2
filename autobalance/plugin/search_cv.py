"""`AutoBalanceSearchCV`: `GridSearchCV` for imbalanced data."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from autobalance.errors import InputError
from autobalance.plugin.budget import DEFAULT_TRIALS, Budget
from autobalance.plugin.candidates import Candidates, sampler_entries
from autobalance.plugin.cv_results import cv_results
from autobalance.plugin.fold_fit import fit_on_all_rows
from autobalance.plugin.folds import Folds, make_folds
from autobalance.plugin.metric import Metric, is_multimetric, metric_for_scoring, takes_weights
from autobalance.plugin.mixin import SearchMixin
from autobalance.plugin.outputs import Outputs
from autobalance.plugin.parameters import check_parameters
from autobalance.plugin.scoring import check_classifier
from autobalance.plugin.steps import is_sampler, with_sampler
from autobalance.plugin.study import SearchResult, run_study, seed_from
from autobalance.process_state import without_autolog
from autobalance.samplers.amounts import count_classes
from autobalance.spaces.estimators import unfitted, weight_argument


def _best_estimator_has(method: str) -> Callable[[Any], bool]:
    def check(search: Any) -> bool:
        if not search.refit:
            raise AttributeError(f"{method} needs a search with refit=True")
        return hasattr(getattr(search, "best_estimator_", search.estimator), method)

    return check


class AutoBalanceSearchCV(SearchMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Tune a classifier together with the sampler that goes before it.

    This is `GridSearchCV` for imbalanced data. One Optuna study draws the sampler, its settings
    and your own parameters. Each trial's value is what `cross_val_score` gives that trial's
    pipeline, and no resampling is always among the candidates.

    Parameters
    ----------
    estimator : classifier or Pipeline
        The sampler replaces the pipeline's own, or else goes before its last step.
    param_distributions : dict, optional
        Optuna distributions or lists of values, keyed as for `estimator.set_params`.
    samplers : list of str or samplers, optional
        Names from any preset, whose settings are tuned, or objects, which are used as given. By
        default SMOTE, BDA-SMOTE and TeacherSMOTE.
    scoring : str, callable, list or dict, optional
        As in scikit-learn. By default F1 of the rare class or, with more than two classes, macro
        F1. Of several scorers, the study optimises the one that `refit` names, or else the first.
    cv : int, splitter or list of splits, optional
        As in scikit-learn. By default five stratified folds, or fewer if a class is too small. If
        `fit` is given `groups`, the default and a number of folds keep them whole.
    n_trials : int or None, default=40
        The number of trials. At its default and without `param_distributions`, it is an upper
        limit: the search ends after a few trials, unless the folds clearly favour other settings
        than the usual best. None leaves the end to `time_budget`.
    time_budget : float, optional
        Seconds for the trials. No trial is started that seems too long for the time left. The
        first trial always finishes, and the refit comes on top.
    n_jobs : int, default=1
        The number of folds that are fitted at once; -1 uses all cores. The result is the same.
    refit : bool, str or callable, default=True
        As in scikit-learn: whether to fit the best pipeline on all rows, the name of the scorer
        that decides, or a function from `cv_results_` to `best_index_`.
    optimizer : optuna.samplers.BaseSampler, optional
        By default a seeded `TPESampler`.
    output_dir : path, optional
        A folder for MLflow's runs and `report.html`. No model and no row is written there.
    tracking_uri : str, optional
        Another place for MLflow's runs. By default `MLFLOW_TRACKING_URI`, if that is set.
    random_state : int, RandomState or None, default=0
        Seeds the optimizer, the samplers, and every step of `estimator` that has no seed.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    best_estimator_ : imblearn.pipeline.Pipeline
        The best trial's pipeline, fitted on all rows. Only with `refit`.
    best_params_ : dict
        The name of the `sampler`, its settings such as `k` and `N`, and your own parameters.
    best_score_ : float
        The best trial's mean cross-validated score.
    best_index_ : int
        The best trial's row in `cv_results_`, which is also its number in `study_`.
    cv_results_ : dict of arrays
        As in scikit-learn, with a row for each trial. A trial that could not run has NaN.
    best_sampler_ : sampler or None
        The best trial's sampler, unfitted. None if no resampling scored best.
    verdict_ : str
        Which sampler is applied, whether it helped, and what it does to recall and precision.
    sampler_ranking_ : DataFrame
        Each sampler's difference from no resampling, with an interval.
    good_ranges_ : DataFrame
        For each setting of each sampler, the values that the trials cannot tell from the best.
    study_ : optuna.Study
        The trials, with their other metrics and their diagnostics as user attributes.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    multimetric_ : bool
        Whether there are several scorers.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The seconds that the refit took. Only with `refit`.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_columns,)
        Their names, if they all are text.

    See Also
    --------
    AutoBalanceSampler : The same search as a pipeline step, with nothing else to tune.

    Examples
    --------
    >>> from optuna.distributions import FloatDistribution
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.svm import SVC
    >>> from autobalance import AutoBalanceSearchCV
    >>> X, y = make_classification(200, weights=[0.85], random_state=0)
    >>> C = FloatDistribution(0.1, 10, log=True)
    >>> search = AutoBalanceSearchCV(SVC(), {"C": C}, samplers=["smote"], n_trials=6).fit(X, y)
    >>> len(search.cv_results_["params"])
    6
    >>> search.predict(X[:3]).shape
    (3,)
    """

    # Under metadata routing, an outer cross-validation passes these on without being told to.
    __metadata_request__fit: ClassVar[dict] = {"groups": True, "sample_weight": True}
    __metadata_request__score: ClassVar[dict] = {"sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        param_distributions: Mapping[str, Any] | None = None,
        *,
        samplers: Sequence[Any] | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_trials: int | None = DEFAULT_TRIALS,
        time_budget: float | None = None,
        n_jobs: int | None = 1,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        optimizer: Any = None,
        output_dir: str | os.PathLike[str] | None = None,
        tracking_uri: str | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.samplers = samplers
        self.scoring = scoring
        self.cv = cv
        self.n_trials = n_trials
        self.time_budget = time_budget
        self.n_jobs = n_jobs
        self.refit = refit
        self.optimizer = optimizer
        self.output_dir = output_dir
        self.tracking_uri = tracking_uri
        self.random_state = random_state
        self.verbose = verbose

    @without_autolog
    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run the search and, with `refit`, fit the best pipeline on all rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Anything that `estimator` takes. It reaches the pipeline as it is.
        y : array-like of shape (n_rows,)
            The labels.
        groups : array-like of shape (n_rows,), optional
            Rows of one group never train and validate in the same fold.
        sample_weight : array-like of shape (n_rows,), optional
            Goes to the last step and to the scorer, and to other steps that have requested it
            through metadata routing. A new row gets the weight of a nearby real row of its class.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> patients = [row // 4 for row in range(200)]
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> search.fit(X, y, groups=patients).n_splits_
        5
        """
        budget = Budget(self.n_trials, self.time_budget)
        folds = make_folds(X, y, self.cv, groups, sample_weight)
        validate_data(self, X, skip_check_array=True)
        metric = metric_for_scoring(self.scoring, self.refit, folds.labels)
        check_classifier(self.estimator, "estimator", metric)
        self._check_no_inner_sampler()
        if sample_weight is not None:
            self._check_takes_weights()
        candidates = Candidates(
            self.estimator,
            sampler_entries(self.samplers),
            check_parameters(self.param_distributions, self.estimator),
            folds.table.X,
            count_classes(folds.table.y),
            seed_from(self.random_state),
        )
        outputs = Outputs(self.output_dir, self.tracking_uri)

        result = run_study(
            f"AutoBalanceSearchCV({type(self._last_step).__name__})",
            candidates,
            folds,
            metric,
            budget,
            optimizer=self.optimizer,
            n_jobs=self.n_jobs,
            callback=outputs.logger,
            verbose=self.verbose,
        )
        self._keep_scores(result, metric, folds)
        self._keep_findings(result, self.best_index_, outputs)

        if self.refit:
            started = time.perf_counter()
            pipeline = unfitted(result.candidates[self.best_index_].pipeline)
            fit_on_all_rows(pipeline, folds.table)
            self.best_estimator_ = pipeline
            self.refit_time_ = time.perf_counter() - started
        return self

    @available_if(_best_estimator_has("predict"))
    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's class with the best pipeline.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> search.fit(X, y).predict(X[:3]).shape
        (3,)
        """
        return self._fitted_pipeline().predict(X)

    @available_if(_best_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict each class's probability with the best pipeline.

        A classifier that learned from resampled rows overstates the chance of the rare class,
        unless `scoring` judges probabilities, as `neg_log_loss` does.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> search.fit(X, y).predict_proba(X[:3]).sum(axis=1)
        array([1., 1., 1.])
        """
        return self._fitted_pipeline().predict_proba(X)

    @available_if(_best_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Predict the logarithm of each class's probability with the best pipeline.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The logarithms, in the order of `classes_`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> search.fit(X, y).predict_log_proba(X[:3]).shape
        (3, 2)
        """
        return self._fitted_pipeline().predict_log_proba(X)

    @available_if(_best_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the best pipeline's decision function.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The scores, as the pipeline's last step gives them.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> scores = search.fit(X, y).decision_function(X)
        >>> bool(((scores > 0) == search.predict(X)).all())
        True
        """
        return self._fitted_pipeline().decision_function(X)

    @available_if(_best_estimator_has("predict"))
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the best pipeline by the search's own scorer.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that `fit` was given.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), optional
            Their weights, if the scorer takes any.

        Returns
        -------
        float
            The score.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn.metrics import f1_score
        >>> from autobalance import AutoBalanceSearchCV
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> search = AutoBalanceSearchCV(LogisticRegression(), samplers=["smote"], n_trials=2)
        >>> search.fit(X, y).score(X, y) == f1_score(y, search.predict(X))
        True
        """
        pipeline = self._fitted_pipeline()
        scorer = self.scorer_[self._main_scorer] if self.multimetric_ else self.scorer_
        if sample_weight is None or not takes_weights(scorer):
            return scorer(pipeline, X, y)
        return scorer(pipeline, X, y, sample_weight=sample_weight)

    def _fitted_pipeline(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    @property
    def _last_step(self) -> Any:
        return with_sampler(self.estimator, None)[0][-1]

    def _check_no_inner_sampler(self) -> None:
        """Refuse a sampler that the search cannot replace, as no trial would be without it."""
        step = self._last_step
        while inner_steps := getattr(step, "steps", None):
            if any(is_sampler(inner) for _, inner in inner_steps):
                raise InputError(
                    "the last step of estimator is a Pipeline with a sampler of its own, which the "
                    "search cannot replace. Put all the steps into one plain Pipeline"
                )
            step = inner_steps[-1][1]

    def _check_takes_weights(self) -> None:
        """Refuse weights that would be ignored. Under routing, a step may have declined them."""
        if not get_config()["enable_metadata_routing"] and not weight_argument(self._last_step):
            raise InputError(
                f"{type(self._last_step).__name__} takes no sample_weight. Leave the weights out, "
                "or use another classifier"
            )

    def _keep_scores(self, result: SearchResult, metric: Metric, folds: Folds) -> None:
        """Set the attributes that scikit-learn's searches have."""
        scorers: dict[str, Any] = {metric.name: metric.scorer, **metric.other_scorers}
        self.multimetric_ = is_multimetric(self.scoring)
        self.scorer_: Any = scorers if self.multimetric_ else metric.scorer
        self._main_scorer = metric.name
        self.classes_ = np.unique(folds.table.y)
        self.n_splits_ = len(folds.splits)

        suffixes = {name: name if self.multimetric_ else "score" for name in scorers}
        self.cv_results_ = cv_results(result, suffixes, self.n_splits_)
        scores = self.cv_results_[f"mean_test_{suffixes[metric.name]}"]
        self.best_index_ = self._best_index(scores)
        self.best_score_ = float(scores[self.best_index_])

    def _best_index(self, scores: np.ndarray) -> int:
        if not callable(self.refit):
            return int(np.nanargmax(scores))
        index = self.refit(self.cv_results_)
        if not isinstance(index, Integral) or index not in np.flatnonzero(np.isfinite(scores)):
            raise InputError(f"refit must return the index of a trial with a score, got {index!r}")
        return int(index)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            own = get_tags(self.estimator)
            tags.input_tags = deepcopy(own.input_tags)
            tags.classifier_tags = deepcopy(own.classifier_tags or tags.classifier_tags)
            tags.classifier_tags.multi_label = False
        return tags
