"""`compare`: which sampler is best, on one table or across many."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd

from autobalance.comparison.run import TABLES, run_comparison, shared_goal
from autobalance.comparison.tables import Comparison
from autobalance.data.dataset import check_dataset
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
    cv: int = 3,
    repeats: int = 1,
    output_dir: str | os.PathLike[str] | None = None,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> Comparison:
    """Give every sampler of a space an equal search, and score the winners on shared folds.

    Parameters
    ----------
    tables : (X, y), or a dict of them by name
        A table may also be `(X, y, groups)` or `(X, y, groups, times)`.
    n_trials : int, default=10
        Trials for each sampler, on each outer fold of each table.
    cv : int, default=3
        Outer folds.
    repeats : int, default=1
        How often the folds are drawn and the samplers tuned, each time with another seed.

    The other parameters are those of `AutoBalanceClassifier`.
    """
    named = tables if isinstance(tables, Mapping) else {"table": tables}
    if not named or not all(isinstance(t, tuple) and 2 <= len(t) <= 4 for t in named.values()):
        raise InputError("tables must be a tuple (X, y), or a dict of such tuples by name")
    if not isinstance(cv, Integral):
        raise InputError(f"cv must be a number of outer folds, got {cv!r}")
    datasets = {}
    for name, (X, y, *rest) in named.items():
        order = dict(zip(("groups", "times"), rest, strict=False))
        try:
            datasets[str(name)] = check_dataset(X, y, pos_label=pos_label, **order)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    settings = check_settings(
        subset(load_space(space), samplers, classifiers, baseline=True),
        shared_goal(datasets, metric, min_precision, min_recall, costs),
        n_trials=n_trials,
        cv=int(cv),
        output_dir=output_dir,
        tracking_uri=tracking_uri,
        experiment=experiment,
        n_jobs=n_jobs,
        scheduler=scheduler,
        random_state=random_state,
        verbose=verbose,
    )
    raw = {str(name): table[0] for name, table in named.items()}
    summary = run_comparison(datasets, settings, repeats, partial(warnings.warn, stacklevel=3), raw)
    frames = {name: pd.DataFrame(getattr(summary, name)) for name in TABLES}
    return Comparison(summary.verdict, friedman_p=summary.friedman_p, **frames)
