"""`AutoBalanceSampler`: an imbalanced-learn sampler that tunes itself for one estimator."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import optuna
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.pipeline import Pipeline
from imblearn.utils import check_sampling_strategy, check_target_type
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from autobalance.comparison.effects import RANGE_COLUMNS
from autobalance.comparison.ranking import COLUMNS
from autobalance.plugin.budget import DEFAULT_TRIALS, Budget
from autobalance.plugin.candidates import Candidates, sampler_entries
from autobalance.plugin.folds import make_folds
from autobalance.plugin.metric import metric_for
from autobalance.plugin.mixin import SearchMixin
from autobalance.plugin.outputs import Outputs
from autobalance.plugin.schedule import trial_to_apply
from autobalance.plugin.scoring import check_classifier
from autobalance.plugin.study import run_study, seed_from
from autobalance.process_state import without_autolog
from autobalance.samplers.amounts import count_classes
from autobalance.search.study import quiet_optuna
from autobalance.spaces.estimators import unfitted
from autobalance.spaces.space import NONE


class AutoBalanceSampler(SearchMixin, BaseSampler):
    """Search for the sampler and settings that serve `estimator` best, and apply them.

    Put it where `SMOTE()` was. It is the search of `AutoBalanceSearchCV` with nothing else to
    tune: each candidate is cross-validated in front of `estimator`, on the rows as they arrive. If
    no sampler scores better than no resampling, your rows come back unchanged.

    Parameters
    ----------
    estimator : classifier or Pipeline
        What follows this step in the pipeline. Clones of it are fitted, and it is not.
    metric : str or callable, default="f1_at_half"
        As for `score_trial`. The default is F1 of the rare class, from the estimator's `predict`.
    samplers : list of str or samplers, optional
        Names from any preset, whose settings are tuned, or objects, which are used as given. By
        default SMOTE, BDA-SMOTE and TeacherSMOTE.
    n_trials : int or None, default=40
        The number of trials. At its default it is an upper limit: the search ends after a few
        trials, and applies the settings that usually do best unless the folds clearly favour
        others. Any other number is run in full, and the best trial is applied. None leaves the
        end to `time_budget`.
    output_dir : path, optional
        A folder for MLflow's runs and `report.html`. No model and no row is written there. Each
        fit, as in cross-validation, adds a parent run to the same store.
    tracking_uri : str, optional
        Another place for MLflow's runs. By default `MLFLOW_TRACKING_URI`, if that is set.
    random_state : int, RandomState or None, default=0
        Seeds the optimizer, the samplers, and every step of `estimator` that has no seed.
    cv : int, splitter or list of splits, optional
        As in scikit-learn. By default five stratified folds, or fewer if a class is too small.
    time_budget : float, optional
        Seconds for the trials. No trial is started that seems too long for the time left, but the
        first always finishes.
    n_jobs : int, default=1
        The number of folds that are fitted at once; -1 uses all cores. The result is the same.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    best_sampler_ : sampler or None
        The sampler that is applied, unfitted. None if the rows come back unchanged.
    best_params_ : dict
        The name of the `sampler`, its settings such as `k` and `N`, and the `classifier`'s name.
    verdict_ : str
        Which sampler is applied, whether it helped, and what it does to recall and precision.
    sampler_ranking_ : DataFrame
        Each sampler's difference from no resampling, with an interval.
    good_ranges_ : DataFrame
        For each setting of each sampler, the values that the trials cannot tell from the best.
    study_ : optuna.Study
        The trials, with their other metrics and their diagnostics as user attributes.

    See Also
    --------
    AutoBalanceSearchCV : Tunes the classifier's parameters together with the sampler.

    Examples
    --------
    >>> from imblearn.pipeline import make_pipeline
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.svm import SVC
    >>> from autobalance import AutoBalanceSampler
    >>> X, y = make_classification(300, weights=[0.9], random_state=0)
    >>> sampler = AutoBalanceSampler(SVC(C=0.3), samplers=["smote"])
    >>> model = make_pipeline(sampler, SVC(C=0.3)).fit(X, y)
    >>> sampler.best_params_["sampler"]
    'smote'
    """

    _sampling_type = "bypass"
    _parameter_constraints: ClassVar[dict] = {}
    # Under metadata routing, a Pipeline passes the groups on without being told to.
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    __metadata_request__fit_resample: ClassVar[dict] = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        metric: Any = "f1_at_half",
        samplers: Sequence[Any] | None = None,
        n_trials: int | None = DEFAULT_TRIALS,
        output_dir: str | os.PathLike[str] | None = None,
        tracking_uri: str | None = None,
        random_state: Any = 0,
        cv: Any = None,
        time_budget: float | None = None,
        n_jobs: int | None = 1,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.samplers = samplers
        self.n_trials = n_trials
        self.output_dir = output_dir
        self.tracking_uri = tracking_uri
        self.random_state = random_state
        self.cv = cv
        self.time_budget = time_budget
        self.n_jobs = n_jobs
        self.verbose = verbose

    @without_autolog
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search, and keep the best sampler.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Anything that `estimator` takes.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            The labels, which may be one-hot.
        groups : array-like of shape (n_rows,), optional
            Rows of one group never train and validate in the same fold.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.svm import SVC
        >>> from autobalance import AutoBalanceSampler
        >>> X, y = make_classification(300, weights=[0.9], random_state=0)
        >>> sampler = AutoBalanceSampler(SVC(C=0.3), samplers=["smote"], n_trials=2)
        >>> sampler.fit(X, y).best_params_["sampler"]
        'smote'
        """
        budget = Budget(self.n_trials, self.time_budget)
        check_classification_targets(y)
        labels = y if np.ndim(y) == 1 else check_target_type(y)
        self.sampling_strategy_ = check_sampling_strategy("auto", labels, self._sampling_type)
        validate_data(self, X, skip_check_array=True)

        counts = count_classes(labels)
        rarest = min(counts, key=counts.__getitem__)
        if counts[rarest] < 2:
            self._leave_unchanged(f"the class {rarest!r} has one row, and validation needs two")
        else:
            self._run_search(X, labels, groups, budget)
        self.best_params_ = self.best_params_ | {"classifier": type(self.estimator).__name__}
        return self

    def fit_resample(self, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any]:
        """Search, and return the rows as the best sampler resamples them.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Anything that `estimator` takes. A frame may hold text, categories and gaps.
        y : array-like of shape (n_rows,) or (n_rows, n_classes)
            The labels, which may be one-hot.
        groups : array-like of shape (n_rows,), optional
            Rows of one group never train and validate in the same fold.

        Returns
        -------
        X_resampled, y_resampled
            In the containers, columns and types of `X` and `y`.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.svm import SVC
        >>> from autobalance import AutoBalanceSampler
        >>> X, y = make_classification(300, weights=[0.9], random_state=0)
        >>> sampler = AutoBalanceSampler(SVC(C=0.3), samplers=["smote"], n_trials=2)
        >>> X_new, y_new = sampler.fit_resample(X, y)
        >>> bool(y_new.sum() > y.sum())
        True
        """
        return self.fit(X, y, groups)._fit_resample(X, y)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        if self.best_sampler_ is None:
            return X, y
        # A fitted sampler may keep rows, so a copy does the work.
        rows, labels = unfitted(self.best_sampler_).fit_resample(X, y)
        if isinstance(X, list) and isinstance(rows, np.ndarray):
            rows = rows.tolist()
        return rows, labels

    def _run_search(self, X: Any, y: Any, groups: Any, budget: Budget) -> None:
        folds = make_folds(X, y, self.cv, groups)
        metric = metric_for(self.metric, folds.labels)
        check_classifier(self.estimator, "estimator", metric)
        candidates = Candidates(
            # As one step, since the sampler goes before all of it, even if it is a Pipeline.
            Pipeline([("classifier", self.estimator)]),
            sampler_entries(self.samplers),
            [],
            folds.table.X,
            count_classes(y),
            seed_from(self.random_state),
        )
        outputs = Outputs(self.output_dir, self.tracking_uri)
        result = run_study(
            f"AutoBalanceSampler({type(self.estimator).__name__})",
            candidates,
            folds,
            metric,
            budget,
            n_jobs=self.n_jobs,
            callback=outputs.logger,
            verbose=self.verbose,
        )
        self._keep_findings(result, trial_to_apply(result.study, budget).number, outputs)

    def _leave_unchanged(self, reason: str) -> None:
        with quiet_optuna:
            self.study_ = optuna.create_study(direction="maximize")
        self._page = None
        self.best_sampler_ = None
        self.best_params_ = {"sampler": NONE}
        self.verdict_ = f"No sampler is applied, so the rows stay unchanged: {reason}."
        self.sampler_ranking_ = pd.DataFrame(columns=list(COLUMNS))
        self.good_ranges_ = pd.DataFrame(columns=list(RANGE_COLUMNS))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open a pickle of version 1.1.0 too, which held a whole `AutoBalanceClassifier`."""
        state = {"cv": None, "time_budget": None, "n_jobs": 1, "verbose": False} | state
        if "_search" in state:
            state["study_"] = state.pop("_search").study_
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            for kind in ("sparse", "allow_nan", "string"):
                setattr(tags.input_tags, kind, getattr(get_tags(self.estimator).input_tags, kind))
        return tags
