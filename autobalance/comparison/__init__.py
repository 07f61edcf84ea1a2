"""`compare`: which sampler is best, on one table or across many."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import pandas as pd

from autobalance.comparison.run import run_comparison
from autobalance.data.dataset import check_dataset
from autobalance.errors import InputError
from autobalance.search.settings import check_settings
from autobalance.selection.goal import check_goal
from autobalance.spaces.parse import load_space


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    verdict : str
        The answer in one sentence.
    scores : DataFrame
        One row a table and sampler: held-out metrics, and the difference from no resampling.
    best : DataFrame
        One row a table: its best sampler and its own verdict.
    ranks : DataFrame
        One row a sampler: its mean rank and mean score.
    pairs : DataFrame
        Wilcoxon tests between samplers, with Holm's correction. Empty for one table.
    friedman_p : float or None
        None for one table or two samplers.
    """

    verdict: str
    scores: pd.DataFrame
    best: pd.DataFrame
    ranks: pd.DataFrame
    pairs: pd.DataFrame
    friedman_p: float | None


def compare(
    tables: tuple[Any, ...] | Mapping[str, tuple[Any, ...]],
    *,
    space: str | os.PathLike[str] | Mapping[str, Any] = "default",
    metric: str = "f1",
    min_precision: float | None = None,
    min_recall: float | None = None,
    costs: tuple[float, float] | None = None,
    pos_label: Any = None,
    n_trials: int = 10,
    cv: int = 3,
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
    most_classes = max(len(data.classes) for data in datasets.values())
    settings = check_settings(
        load_space(space),
        check_goal(most_classes, metric, min_precision, min_recall, costs),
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
    summary, scores = run_comparison(datasets, settings, lambda t: warnings.warn(t, stacklevel=4))
    best, ranks, pairs = map(pd.DataFrame, (summary.best, summary.ranks, summary.pairs))
    return Comparison(summary.verdict, scores, best, ranks, pairs, summary.friedman_p)
