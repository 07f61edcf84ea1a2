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

    Parameters
    ----------
    space : str, path or dict, default="default"
        A preset's name (see `autobalance spaces`), a TOML file, or its content.
    samplers : list of str or samplers, optional
        Search only these, beside no resampling: names from any preset, or objects to use as given.
    classifiers : list of str or estimators, optional
        Search only these: names from any preset, or estimators and pipelines to use as given.
    monotone : dict, optional
        Columns with 1 or -1. As such a column rises, the positive class's probability never falls
        (1) or never rises (-1). Classifiers that cannot ensure this are left out.
    metric : str or callable, optional
        `f1`, `f2`, `recall`, `precision`, `roc_auc`, `average_precision`, `balanced_accuracy`,
        `gmean`, `mcc` or `cost`; the macro average for more than two classes. `f1_at_half` and
        `recall_at_half` judge one plain pipeline at 0.5. By default `f1`, or `cost` with
        `costs`. A function of `(y_true, y_pred)` or a scikit-learn scorer is searched in the
        direction that it rewards, and gets labels or probabilities, whichever it is made for.
    min_precision, min_recall : float, optional
        Floors for the operating point. `recall` needs the first and `precision` the second.
    costs : (float or str, float or str), optional
        The costs of a false positive and of a false negative, which the decisions then minimise.
        Either may name a column, and each row is then decided by its own costs.
    max_flagged : float, optional
        A review budget: the largest share of rows to flag.
    confidence : float, optional
        The probability with which the floors must hold on new rows. By default 0.85.
    pos_label : label, optional
        The positive one of two classes. By default the rarer.
    n_trials : int, optional
        Trials in all, those of a resumed study included. 48 if there is no time budget either.
    time_budget : float, optional
        Seconds for the whole of this call to `fit`.
    trial_timeout : float, optional
        Seconds after which one trial is stopped.
    cv : int, splitter or list of splits, optional
        By default chosen from the table's size, its groups and its times.
    ensemble_size : int, default=12
        Picks for the ensemble, with repeats. 1 gives the single best pipeline.
    compact : bool, default=False
        Keep one small LightGBM in the place of the ensemble, saved as `model.json`.
    optimizer : Optuna sampler, optional
        Draws every trial that is not a start or part of the ranking. By default TPE.
    start_from : path, optional
        The output folder of an earlier search, whose best trials are tried first.
    output_dir : path, optional
        Keeps the study, the model, the report and MLflow's runs, and turns on resuming.
    tracking_uri, experiment : str, optional
        Another place for MLflow's runs (`MLFLOW_TRACKING_URI` also sets it), and their experiment.
    register : str, optional
        A name in MLflow's model registry, which gets the model as a new version.
    storage : str, optional
        The URL of an Optuna database that gets a copy of the study.
    n_jobs : int, default=1
        Worker processes; -1 for one a core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the trials.
    random_state : int or None, default=0
        The one seed for folds, optimizer, samplers and classifiers.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimate_ : dict
        `{metric: {"value", "low", "high"}}`: what to expect on new rows, with 90% intervals.
    verdict_ : str
        Whether resampling helped, in one sentence.
    sampler_ranking_ : DataFrame
        The samplers with their tuned values, and their differences from no resampling.
    effects_ : DataFrame
        What each `value` of a sampler's `parameter` does to the metric: the `difference` from no
        resampling, with a 90% interval from `low` to `high`.
    study_ : optuna.Study
        The study that ran the search, with each trial's metrics as user attributes.
    good_ranges_ : DataFrame
        For each `sampler` and `parameter`, the values from `low` to `high` that the data cannot
        tell from the `best`.
    threshold_ : float or None
        The probability from which a row is positive; None for more than two classes, or where a
        cost names a column. Assigning to it changes this object, while `set_threshold` also
        updates the stored outputs.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share in telling the classes apart.
    oof_predictions_ : ndarray of shape (n_rows, n_classes)
        The final model's out-of-fold probabilities; NaN for a row that no fold validated.
    best_params_ : dict
        The best single trial.
    ensemble_ : DataFrame
        The members' trial numbers, weights and parameters; with `compact`, of its teacher.
    leaderboard_ : DataFrame
        One row a trial, best first. Its metrics are selection scores, which are optimistic.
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
        X : pandas or Polars DataFrame, or array of shape (n_rows, n_columns)
            Raw columns: numbers, text, booleans and dates, with or without missing values.
        y : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,), optional
            Rows of one group never train and validate in the same fold.
        times : array-like of shape (n_rows,), optional
            Dates or numbers. Each fold then trains on the past and validates on what follows.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Only the ratios matter.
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
        """The best single trial as an unfitted imbalanced-learn Pipeline for the raw table.

        It has neither the calibration nor the threshold.
        """
        from autobalance.search.rebuild import best_pipeline

        return best_pipeline(self._fitted())

    def resample(self, X: Any, y: Any, trial: int | None = None) -> pd.DataFrame:
        """The table as the best trial with a sampler resamples it, or as trial number `trial` does.

        Returns
        -------
        DataFrame
            The columns of `X` in their own units, the label, and a boolean column `synthetic`.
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
