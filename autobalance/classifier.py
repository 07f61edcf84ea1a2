"""The scikit-learn estimator: it validates, calls the search and keeps the result."""

import os
import pickle
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import estimator_html_repr

from autobalance.credentials import HidesPasswords
from autobalance.data.dataset import check_dataset
from autobalance.decision.goal import goal_for
from autobalance.fitted import FittedMixin
from autobalance.spaces.estimators import clonable
from autobalance.spaces.for_table import for_table
from autobalance.spaces.parse import load_space
from autobalance.spaces.subset import subset

if TYPE_CHECKING:
    import optuna
    from imblearn.pipeline import Pipeline

_GOAL = "metric", "min_precision", "min_recall", "costs", "max_flagged", "confidence"
# A pickle leaves these tables out, as loading makes them again.
_FROM_RESULT = "leaderboard_", "sampler_ranking_", "effects_", "good_ranges_", "ensemble_", "_study"


class AutoBalanceClassifier(HidesPasswords, FittedMixin, ClassifierMixin, BaseEstimator):
    """Search samplers and classifiers together, and keep a calibrated ensemble of the best.

    Give it a raw table. It reads the columns, chooses the folds, runs the search and sets the
    decision threshold. You get a model, an estimate of how that model will do on new rows, and a
    verdict on whether resampling helped. In a notebook, the fitted estimator shows its report.

    Without `output_dir`, `storage` or a tracking URI, `fit` writes nothing.

    Parameters
    ----------
    space : str, path or dict, default="default"
        What to search: the name of a preset (see `autobalance spaces`), a TOML file, or the
        content of such a file.
    samplers : list of str or samplers, optional
        Search only these. A name may come from any preset, and its settings are tuned. An object
        is used as given. No resampling is always tried too.
    classifiers : list of str or estimators, optional
        Search only these: names from any preset, or estimators and pipelines to use as given.
    monotone : dict, optional
        Columns with 1 or -1. As such a column rises, the positive class's probability never falls
        (1) or never rises (-1). Classifiers that cannot ensure this are left out.
    metric : str or callable, optional
        What to optimise: "f1", "f2", "recall", "precision", "roc_auc", "average_precision",
        "balanced_accuracy", "gmean", "mcc" or "cost". With more than two classes, it is the mean
        over the classes. The default is "f1", or "cost" if `costs` is given.

        "f1_at_half" and "recall_at_half" judge a classifier's own decisions. The model is then
        the best single pipeline, uncalibrated and with a threshold of 0.5.

        A function of `(y_true, y_pred)` or a scikit-learn scorer also works. It is searched in
        the direction that it rewards, and gets labels or probabilities, whichever it is made for.
    min_precision : float, optional
        The least share of the flagged rows that must be positive. The metric "recall" needs it.
    min_recall : float, optional
        The least share of the positive rows that must be flagged. The metric "precision" needs it.
    costs : (float or str, float or str), optional
        The costs of a false positive and of a false negative, which the decisions then minimise.
        Either may name a column, and each row is then decided by its own costs.
    max_flagged : float, optional
        The review budget: the largest share of new rows to flag, on average.
    confidence : float, optional
        How surely `min_precision` and `min_recall` must hold on new rows. The default is 0.85.
    pos_label : label, optional
        The class to flag, if there are two. By default the rarer.
    n_trials : int, optional
        The number of trials, including those that a resumed search already has. If there is no
        `time_budget` either, it is 40. With both, the first to be reached ends the search.
    time_budget : float, optional
        Seconds for the whole call of `fit`, with the final model and the outputs.
    trial_timeout : float, optional
        Seconds after which one trial is stopped. Trials then run in a worker process.
    cv : int, splitter or list of splits, optional
        The folds. By default they suit the table's size, its groups and its times. With a
        splitter or a list, no groups or time order are guessed.
    ensemble_size : int, default=12
        How many picks the ensemble makes among the trials. A trial may be picked more than once.
        1 gives the best single pipeline.
    compact : bool, default=False
        Whether to keep one small LightGBM in the place of the ensemble, saved as `model.json`.
    optimizer : optuna.samplers.BaseSampler, optional
        Chooses the trials between the first few and the ranking of the samplers. By default a
        seeded `TPESampler`. `GridSampler` and `BruteForceSampler` are refused.
    start_from : path, optional
        The output folder of an earlier search, whose best trials are tried first.
    output_dir : path, optional
        A folder for the study, the model, the report and MLflow's runs. A search that finds its
        own study there resumes it.
    tracking_uri : str, optional
        Another place for MLflow's runs. By default `MLFLOW_TRACKING_URI`, if that is set.
    experiment : str, optional
        The name of the MLflow experiment.
    register : str, optional
        A name in MLflow's model registry, which gets the model as a new version.
    storage : str, optional
        The URL of an Optuna database that gets a copy of the study.
    n_jobs : int, default=1
        The number of worker processes; -1 uses all cores.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the trials.
    random_state : int or None, default=0
        Seeds the folds, the optimizer, the samplers and the classifiers.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    estimate_ : dict
        What to expect on new rows. Each metric has a dict with its `value`, and with the ends of
        its 90% interval as `low` and `high`.
    verdict_ : str
        Whether resampling helped, and what the final model is made of.
    threshold_ : float or None
        The probability from which a row is flagged. It is None with more than two classes, and
        where a cost names a column. Assigning to it changes this object alone, while
        `set_threshold` also updates the output folder.
    sampler_ranking_ : DataFrame
        One row for each `sampler`, with its `rank`, the `classifier` that all were tried with, and
        its number of `trials`. `score` is its metric, with an interval from `low` to `high`.

        `difference` is that score minus the score of no resampling, and `auc_difference` is the
        same in ROC AUC. Each has an interval, in columns that end in ``_low`` and ``_high``.
        `outcome` judges the difference: "better", "better in AUC", "tied" or "worse". The row of
        no resampling has "baseline", and a sampler without a usable trial has "not compared".

        `trial` is the number of the sampler's best trial, and `settings` has that trial's
        settings. Of those, `k`, `N`, `r` and `alpha_enh` also have columns of their own.
    effects_ : DataFrame
        What each `value` of a `sampler`'s `parameter` does to the metric: the `difference` from no
        resampling, with a 90% interval from `low` to `high`.
    good_ranges_ : DataFrame
        For each `sampler` and `parameter`, the values from `low` to `high` that the data cannot
        tell from the `best`, and the number of `trials` behind that.
    leaderboard_ : DataFrame
        One row for each trial, best first, with its `number`, parameters and metrics. These scores
        chose the model, so they are optimistic. `objective` is the value that the search
        maximised, and `smoothed` is the same. `origin` says which part of the search proposed the
        trial, `state` how it ended, and `reason` why. `notes` has what was adjusted, such as a
        lowered k.
    best_params_ : dict
        The best single trial's sampler, classifier and parameters.
    ensemble_ : DataFrame
        The trials in the final model, with their `number`, `weight` and parameters. With
        `compact`, these are the trials that the model was made from.
    study_ : optuna.Study
        The study that ran the search, with each trial's metrics as user attributes.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share in telling the classes apart.
    oof_predictions_ : ndarray of shape (n_rows, n_classes)
        The final model's out-of-fold probabilities. A row that no fold validated has NaN.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_columns,)
        Their names, if they have any.

    See Also
    --------
    AutoBalanceSearchCV : Tunes a sampler for a pipeline that you already have.
    load : Opens an output folder as a fitted estimator.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import AutoBalanceClassifier
    >>> X, y = make_classification(600, 5, weights=[0.85], random_state=0)
    >>> model = AutoBalanceClassifier(n_trials=2, cv=3).fit(X[:300], y[:300])
    >>> sorted(model.estimate_["f1"])
    ['high', 'low', 'value']
    >>> model.predict(X[300:]).shape
    (300,)
    """

    def __init__(
        self,
        space: str | os.PathLike[str] | Mapping[str, Any] = "default",
        *,
        samplers: Sequence[Any] | None = None,
        classifiers: Sequence[Any] | None = None,
        monotone: Mapping[Any, int] | None = None,
        metric: str | Callable[..., float] | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        costs: tuple[float | str, float | str] | None = None,
        max_flagged: float | None = None,
        confidence: float | None = None,
        pos_label: Any = None,
        n_trials: int | None = None,
        time_budget: float | None = None,
        trial_timeout: float | None = None,
        cv: Any = None,
        ensemble_size: int = 12,
        compact: bool = False,
        optimizer: Any = None,
        start_from: str | os.PathLike[str] | None = None,
        output_dir: str | os.PathLike[str] | None = None,
        tracking_uri: str | None = None,
        experiment: str | None = None,
        register: str | None = None,
        storage: str | None = None,
        n_jobs: int | None = 1,
        scheduler: str | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.space = space
        self.samplers = samplers
        self.classifiers = classifiers
        self.monotone = monotone
        self.metric = metric
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.costs = costs
        self.max_flagged = max_flagged
        self.confidence = confidence
        self.pos_label = pos_label
        self.n_trials = n_trials
        self.time_budget = time_budget
        self.trial_timeout = trial_timeout
        self.cv = cv
        self.ensemble_size = ensemble_size
        self.compact = compact
        self.optimizer = optimizer
        self.start_from = start_from
        self.output_dir = output_dir
        self.tracking_uri = tracking_uri
        self.experiment = experiment
        self.register = register
        self.storage = storage
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.random_state = random_state
        self.verbose = verbose

    def __getstate__(self) -> dict[str, Any]:
        """A fitted estimator keeps the user's own metric aside, so that it loads without it."""
        state = {k: v for k, v in super().__getstate__().items() if k not in _FROM_RESULT}
        if callable(self.metric) and hasattr(self, "_result"):
            state["metric"] = self._result.summary.about.search.metric
            with suppress(pickle.PicklingError, AttributeError, TypeError):  # such as a lambda
                state["_pickled_metric"] = pickle.dumps(self.metric)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An estimator from an earlier release gets the defaults of the arguments added since."""
        defaults = {p.name: p.default for p in signature(type(self)).parameters.values()}
        state = defaults | state
        if pickled := state.pop("_pickled_metric", None):
            with suppress(ImportError, AttributeError):
                state["metric"] = pickle.loads(pickled)
        super().__setstate__(state)
        if hasattr(self, "_result"):
            self._keep(self._result)

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, times: Any = None, sample_weight: Any = None
    ) -> Self:
        """Search, then fit the final model on all rows.

        After Ctrl-C the estimator is fitted with the best model so far, and the
        `KeyboardInterrupt` is raised again.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
            Raw columns: numbers, text, booleans and dates, with or without missing values. The
            frame may be pandas's or Polars's.
        y : array-like of shape (n_rows,)
            The labels, of two or more classes.
        groups : array-like of shape (n_rows,), optional
            Rows of one group never train and validate in the same fold.
        times : array-like of shape (n_rows,), optional
            Dates or numbers. Each fold then trains on the past and validates on what follows.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Only the ratios matter.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If the table or an argument cannot be used, or if `output_dir` holds another search.

        Examples
        --------
        Here each patient has three rows, which must stay in one fold.

        >>> import numpy as np
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
        >>> patients = np.arange(300) // 3
        >>> model = AutoBalanceClassifier(n_trials=1).fit(X, y, groups=patients)
        >>> model.classes_
        array([0, 1])
        """
        started = time.monotonic()
        # Imported here so that a pickled estimator loads and predicts without Optuna.
        from autobalance.run import run_search
        from autobalance.search.resume import started_from
        from autobalance.search.settings import check_settings

        given = self.get_params(deep=False)
        names = given.pop("samplers"), given.pop("classifiers")
        space = subset(load_space(given.pop("space")), *names, baseline=True)
        roles = {"groups": groups, "times": times, "sample_weight": sample_weight}
        data = check_dataset(X, y, pos_label=given.pop("pos_label"), cv=self.cv, **roles)
        data, goal = goal_for(data, **{name: given.pop(name) for name in _GOAL})
        space = for_table(space, data, X, given.pop("monotone"), self.classifiers is not None)
        settings = started_from(check_settings(space, goal, **given), self.start_from, data)
        place = settings.destination
        source: dict[str, Any] = {"name": place.output_dir.name if place.output_dir else "table"}
        if isinstance(getattr(y, "name", None), str):
            source["target"] = y.name
        source["roles"] = {name: "" for name, column in roles.items() if column is not None}
        result, self._study = run_search(data, settings, started, source, _warn)
        self._keep(result)
        self._outputs = place.output_dir, place.tracking_uri, place.experiment
        if self._result.summary.interrupted:
            raise KeyboardInterrupt
        return self

    def best_pipeline(self) -> "Pipeline":
        """Build the best single trial as a pipeline, to fit or change yourself.

        It has neither the ensemble's other members, nor its calibration, nor its threshold.

        Returns
        -------
        imblearn.pipeline.Pipeline
            The encoder for the raw table, the sampler and the classifier, all unfitted.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
        >>> pipeline = AutoBalanceClassifier(n_trials=1).fit(X, y).best_pipeline()
        >>> pipeline.fit(X, y).predict(X[:3]).shape
        (3,)
        """
        from autobalance.search.rebuild import best_pipeline

        return best_pipeline(self._fitted())

    def resample(self, X: Any, y: Any, trial: int | None = None) -> pd.DataFrame:
        """Resample a table with the sampler and the settings that the search found.

        Use the result only for training. New rows lie next to the real rows that they were made
        from, so any validation on it would be far too optimistic.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the training table's columns.
        y : array-like of shape (n_rows,)
            Their labels.
        trial : int, optional
            The `number` in `leaderboard_` of the trial whose sampler is used. By default it is the
            best trial that has a sampler.

        Returns
        -------
        DataFrame
            The columns of `X` in their own units, the label, and a boolean column `synthetic`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import AutoBalanceClassifier
        >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
        >>> model = AutoBalanceClassifier(
        ...     samplers=["smote"], classifiers=[LogisticRegression()], n_trials=3, cv=3
        ... )
        >>> table = model.fit(X, y).resample(X, y)
        >>> len(table) > 300, int((~table["synthetic"]).sum())
        (True, 300)
        """
        from autobalance.search.rebuild import resampled_table

        return resampled_table(self._fitted(), X, y, trial)

    @property
    def study_(self) -> "optuna.Study":
        from autobalance.search.rebuild import space_of_names
        from autobalance.search.study import study_of

        result = self._fitted()
        if not hasattr(self, "_study"):  # a pickle or a folder holds its trials
            search = result.summary.about.search
            self._study = study_of(result.leaderboard, space_of_names(search), search.balance)
        return self._study

    def _html_repr(self) -> str:
        """What a notebook shows: once fitted, the estimate, the verdict and the whole report."""
        if not hasattr(self, "_result"):
            return estimator_html_repr(self)
        from autobalance.report.search_report import search_card

        return search_card(self._result)

    def __sklearn_clone__(self) -> Self:
        """Clone also where a classifier holds a CatBoost, which scikit-learn refuses."""
        return BaseEstimator.__sklearn_clone__(clonable(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=4)
