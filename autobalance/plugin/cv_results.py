"""A search's trials as scikit-learn's `cv_results_`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from autobalance.plugin.study import SearchResult


def cv_results(result: SearchResult, suffixes: Mapping[str, str], n_splits: int) -> dict[str, Any]:
    """Return a row for each trial, in the study's order. One that did not complete has NaN.

    `suffixes` maps each scorer's name to the end of its keys, as "score" in `mean_test_score`.
    """
    missing = [np.nan] * n_splits
    evaluations = result.evaluations
    results: dict[str, Any] = {}

    fit_times = np.array([each.fit_seconds if each else missing for each in evaluations])
    score_times = np.array([each.score_seconds if each else missing for each in evaluations])
    results |= _mean_and_spread("fit_time", fit_times)
    results |= _mean_and_spread("score_time", score_times)

    params = [candidate.params for candidate in result.candidates]
    for name in dict.fromkeys(name for each in params for name in each):
        results[f"param_{name}"] = _column(name, params)
    results["params"] = params

    for name, suffix in suffixes.items():
        scores = np.array([each.fold_scores[name] if each else missing for each in evaluations])
        for split in range(n_splits):
            results[f"split{split}_test_{suffix}"] = scores[:, split]
        results |= _mean_and_spread(f"test_{suffix}", scores)
        means = np.nan_to_num(scores.mean(axis=1), nan=-np.inf)
        results[f"rank_test_{suffix}"] = rankdata(-means, method="min").astype(np.int32)
    return results


def _mean_and_spread(name: str, by_split: np.ndarray) -> dict[str, np.ndarray]:
    return {f"mean_{name}": by_split.mean(axis=1), f"std_{name}": by_split.std(axis=1)}


def _column(name: str, params: Sequence[Mapping[str, Any]]) -> np.ma.MaskedArray:
    """Return one parameter's values, masked in the trials that do not have it."""
    values = {position: each[name] for position, each in enumerate(params) if name in each}
    are_numbers = all(isinstance(value, int | float) for value in values.values())
    dtype = np.array(list(values.values())).dtype if are_numbers else object
    column = np.ma.masked_all(len(params), dtype)
    for position, value in values.items():
        column[position] = value
    return column
