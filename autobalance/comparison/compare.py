"""`compare`: which sampler is best, on one table or across many."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from autobalance.comparison.run import run_comparison, shared_goal
from autobalance.comparison.tables import Comparison
from autobalance.data.dataset import Dataset, check_dataset
from autobalance.errors import InputError
from autobalance.search.settings import check_settings
from autobalance.spaces.parse import load_space
from autobalance.spaces.subset import subset


def compare(
    tables: tuple[Any, ...] | Mapping[str, tuple[Any, ...]],
    *,
    space: str | os.PathLike[str] | Mapping[str, Any] = "default",
    samplers: Sequence[Any] | None = None,
    classifiers: Sequence[Any] | None = None,
    metric: str | Callable[..., float] | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    costs: tuple[float, float] | None = None,
    pos_label: Any = None,
    n_trials: int = 10,
    cv: Any = 3,
    repeats: int = 1,
    output_dir: str | os.PathLike[str] | None = None,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> Comparison:
    """Compare samplers by nested cross-validation, on one table or across many.

    On each outer fold, the classifier is tuned first, without resampling. Every sampler then gets
    the same number of trials for its own settings, and its best trial is scored on the fold's
    held-out rows, which no tuning has seen.

    Parameters
    ----------
    tables : tuple, or dict of tuples
        A table is ``(X, y)``, ``(X, y, groups)`` or ``(X, y, groups, times)``. Give several as a
        dict by name.
    space : str, path or dict, default="default"
        The samplers, the classifiers and their ranges: a preset's name, a TOML file or a dict.
    samplers : list of str or of sampler objects, optional
        Compare only these, and no resampling. A name may come from any preset. An object is used
        as it is, without tuning.
    classifiers : list of str or of estimators, optional
        Use only these. A named classifier is tuned, and an object is used as it is.
    metric : str or callable, optional
        The metric to tune for and to compare by; by default F1, at a tuned threshold. With
        "f1_at_half" or "recall_at_half" each classifier makes its own decisions, as in most
        papers, and moving the threshold is compared as one more baseline.
    min_precision, min_recall : float, optional
        A floor that each tuned threshold must meet.
    costs : (float, float), optional
        The costs of a false positive and of a false negative. The metric is then the cost per row.
    pos_label : label, optional
        The positive class of two. By default it is the rarer one.
    n_trials : int, default=10
        The trials for each sampler, on each outer fold of each table. The optimizer draws the
        sampler's settings in at least half of them. No resampling spends them on the classifier.
    cv : int, splitter or list of (train, test) pairs, default=3
        The outer folds. A number gives stratified folds that respect groups and times. A splitter
        such as ``StratifiedKFold(5)`` is applied to each table. A list holds row positions.
    repeats : int, default=1
        How often all is done, each time with another seed. A number of folds is drawn anew each
        time, and your own splits stay as they are.
    output_dir : str or path, optional
        A folder for the report, the CSV files, the LaTeX table, the figures and MLflow's record.
        A second call with the same folder reuses the searches that have finished.
    tracking_uri : str, optional
        An MLflow server or database to log to, in the place of the folder's own.
    experiment : str, optional
        The name of the MLflow experiment.
    n_jobs : int, default=1
        The number of worker processes, or -1 for one a core. The results do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the searches.
    random_state : int, default=0
        The seed of the folds, the optimizer, the samplers and the classifiers.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        The verdict, the scores, the tests and all that was tuned.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.model_selection import StratifiedKFold
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from autobalance import compare
    >>> X, y = make_classification(200, weights=[0.85], random_state=0)
    >>> result = compare(
    ...     {"generated": (X, y)},
    ...     samplers=["smote"],
    ...     classifiers=[KNeighborsClassifier()],
    ...     metric="f1_at_half",
    ...     n_trials=4,
    ...     cv=StratifiedKFold(2),
    ... )
    >>> sorted(result.scores["sampler"])
    ['none', 'smote', 'threshold_only']
    """
    named = _by_name(tables)
    cv = _check_cv(cv)
    datasets = {name: _check_table(name, table, pos_label, cv) for name, table in named.items()}
    settings = check_settings(
        subset(load_space(space), samplers, classifiers, baseline=True),
        shared_goal(datasets, metric, min_precision, min_recall, costs),
        n_trials=n_trials,
        cv=cv,
        output_dir=output_dir,
        tracking_uri=tracking_uri,
        experiment=experiment,
        n_jobs=n_jobs,
        scheduler=scheduler,
        random_state=random_state,
        verbose=verbose,
    )
    raw = {name: table[0] for name, table in named.items()}
    warn = partial(warnings.warn, stacklevel=4)
    _, comparison = run_comparison(datasets, settings, repeats, warn, raw)
    return comparison


def _by_name(tables: Any) -> dict[str, tuple[Any, ...]]:
    given = tables if isinstance(tables, Mapping) else {"table": tables}
    are_tuples = all(isinstance(table, tuple) and 2 <= len(table) <= 4 for table in given.values())
    if not given or not are_tuples:
        raise InputError("tables must be a tuple (X, y), or a dict of such tuples by name")
    return {str(name): table for name, table in given.items()}


def _check_cv(cv: Any) -> Any:
    if isinstance(cv, Integral):
        return int(cv)
    if isinstance(cv, Iterator):  # such as a splitter's `split(X, y)`, which runs only once
        return list(cv)
    if cv is None or isinstance(cv, str | float):
        raise InputError(
            f"cv must be a number of outer folds, a splitter or a list of splits, got {cv!r}"
        )
    return cv


def _check_table(name: str, table: tuple[Any, ...], pos_label: Any, cv: Any) -> Dataset:
    X, y, *rest = table
    groups_and_times = dict(zip(("groups", "times"), rest, strict=False))
    try:
        return check_dataset(X, y, pos_label=pos_label, cv=cv, **groups_and_times)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
