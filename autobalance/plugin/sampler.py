"""`AutoBalanceSampler`: an imbalanced-learn sampler that tunes itself for one estimator."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import joblib
import numpy as np
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from autobalance.classifier import AutoBalanceClassifier
from autobalance.credentials import HidesPasswords
from autobalance.errors import InputError
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.tables import TableResampler
from autobalance.search.rebuild import sampling_candidate
from autobalance.spaces.build import Classes, build_sampler
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import CLASS_WEIGHT, NONE
from autobalance.store.folder import FolderTaken

if TYPE_CHECKING:
    import optuna

# A larger sparse matrix is searched as it is, with its columns scaled.
_MOST_DENSE_CELLS = 1_000_000


class AutoBalanceSampler(HidesPasswords, BaseSampler):
    """Search for the sampler and settings that serve `estimator` best, and apply them.

    Parameters
    ----------
    estimator : classifier
        What follows this step in the pipeline. Clones of it are fitted, and it is not.
    metric : str or callable, default="f1_at_half"
        As for `AutoBalanceClassifier`. The default is F1 at a probability of 0.5.
    samplers : list of str or samplers, optional
        Names from any preset, or objects. By default the samplers of the `default` space.
    n_trials : int, default=40
    output_dir : path, optional
        Keeps the study, the report and MLflow's runs. If it holds the search of other rows, as
        in cross-validation, this one goes into a subfolder.
    tracking_uri : str, optional
        Another place for MLflow's runs.
    random_state : int, default=0

    Attributes
    ----------
    best_sampler_ : sampler or None
        None if no sampler helps. The rows are then given back unchanged.
    best_params_ : dict
        Those of the study's best trial, or of no resampling if no sampler helps.
    sampler_ranking_, good_ranges_ : DataFrame
    verdict_ : str
    study_ : optuna.Study

    Examples
    --------
    >>> from imblearn.pipeline import make_pipeline
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.svm import SVC
    >>> X, y = make_classification(300, weights=[0.9], random_state=0)
    >>> model = make_pipeline(AutoBalanceSampler(SVC(), n_trials=8), SVC()).fit(X, y)
    """

    _sampling_type = "bypass"
    _parameter_constraints: ClassVar[dict] = {}

    def __init__(
        self,
        estimator: Any,
        metric: str | Callable[..., float] = "f1_at_half",
        samplers: Sequence[Any] | None = None,
        n_trials: int = 40,
        output_dir: str | os.PathLike[str] | None = None,
        tracking_uri: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.samplers = samplers
        self.n_trials = n_trials
        self.output_dir = output_dir
        self.tracking_uri = tracking_uri
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Search, and keep the best sampler."""
        if not hasattr(self.estimator, "fit") or isinstance(self.estimator, type):
            raise InputError(
                f"estimator must be a classifier, such as SVC(), got {self.estimator!r}"
            )
        check_classification_targets(y)
        labels = check_target_type(y)
        self.sampling_strategy_ = check_sampling_strategy("auto", labels, self._sampling_type)
        validate_data(self, X, skip_check_array=True)
        self._search = search = self._searched(X, y if np.ndim(y) == 1 else labels)
        self.verdict_, self.sampler_ranking_ = search.verdict_, search.sampler_ranking_
        self.good_ranges_, self.best_params_ = search.good_ranges_, search.best_params_
        self.best_sampler_ = None
        if self._has_helped():
            result, counts = search._result, count_classes(labels)
            choice = sampling_candidate(result, None).sampler
            seed = result.summary.about.search.seed
            sampler = build_sampler(choice, Classes(counts, list(counts)), seed)
            assert sampler is not None
            self.best_sampler_ = TableResampler(sampler)
        else:
            self.best_params_ = {"sampler": NONE, "classifier": search.best_params_["classifier"]}
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Search, and return the rows as the best sampler resamples them."""
        return self.fit(X, y)._fit_resample(X, y)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        return (X, y) if self.best_sampler_ is None else self.best_sampler_.fit_resample(X, y)

    @property
    def study_(self) -> "optuna.Study":
        check_is_fitted(self)
        return self._search.study_

    def _searched(self, X: Any, y: Any) -> AutoBalanceClassifier:
        estimator = self.estimator
        if sparse.issparse(X) and X.shape[0] * X.shape[1] <= _MOST_DENSE_CELLS:
            X = X.toarray()
        if _is_numeric(X):  # it then meets the rows as the pipeline will give them, not encoded
            estimator = Pipeline([("as_given", FunctionTransformer()), ("classifier", estimator)])
        presets = load_space("default").source["samplers"]
        samplers = [name for name in presets if name != CLASS_WEIGHT]
        if CLASS_WEIGHT in np.atleast_1d(np.array(self.samplers, dtype=object)):
            raise InputError("samplers: class weights are no sampler. Set them on the estimator")
        classifiers = {type(self.estimator).__name__: {"estimator": estimator}}
        search = AutoBalanceClassifier(
            {"samplers": presets, "classifiers": classifiers},
            samplers=samplers if self.samplers is None else self.samplers,
            metric=self.metric,
            n_trials=self.n_trials,
            ensemble_size=1,
            output_dir=self.output_dir,
            tracking_uri=self.tracking_uri,
            random_state=self.random_state,
        )
        try:
            return search.fit(X, y)
        except FolderTaken:
            own = Path(self.output_dir or "", joblib.hash((X, y, repr(self.get_params())))[:8])
            return search.set_params(output_dir=own).fit(X, y)

    def _has_helped(self) -> bool:
        """The best of many trials may be luck, so some sampler must lead in the ranking too."""
        ranking = self.sampler_ranking_.query("sampler != 'threshold_only'")
        return NONE not in (self.best_params_["sampler"], ranking["sampler"].iloc[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _is_numeric(X: Any) -> bool:
    try:
        check_array(X if sparse.issparse(X) else np.asarray(X))
    except (TypeError, ValueError):
        return False
    return True
