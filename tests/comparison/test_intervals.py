"""A table's intervals, on planted predictions whose true difference is known."""

import numpy as np
import pytest

from autobalance.comparison.one_table import score_table
from autobalance.comparison.outer_folds import OuterFolds, Search
from autobalance.comparison.tuning import SearchResult
from autobalance.data.dataset import check_dataset
from autobalance.decision.goal import Goal

ROWS = np.arange(600)
LABELS = ROWS % 5 == 0
TABLES = 20


def share_of_clear_differences(fold_ends, lead):
    """Both samplers see the labels through noise of their own, and SMOTE `lead` more clearly."""
    data = check_dataset(ROWS[:, None] % 7, LABELS, may_guess=False)
    splits = [(np.setdiff1d(ROWS, rows), rows) for rows in np.split(ROWS, fold_ends)]
    rng = np.random.default_rng(0)
    clear = 0
    for seed in range(TABLES):
        results = {}
        for sampler, signal in (("none", 2.0), ("smote", 2.0 + lead)):
            flagged = signal * (LABELS - 0.5) + rng.normal(size=len(ROWS)) > 0
            for fold, (_, rows) in enumerate(splits):
                results[Search("table", sampler, 0, fold)] = SearchResult(
                    proba=0.25 + 0.5 * flagged[None, rows],
                    decisions=flagged[rows].astype(np.int8),
                    chosen={"classifier": "planted", "settings": {}},
                )
        outer = OuterFolds(data, None, splits, "planted", repeat=0, seed=seed)
        found = score_table("table", [outer], ["none", "smote"], results, Goal("f1_at_half"))
        clear += found.duels[0]["low"] > 0
    return clear / TABLES


@pytest.mark.parametrize("fold_ends", [[200, 400], [30, 60]], ids=["even", "uneven"])
def test_equally_good_samplers_are_tied(fold_ends):
    assert share_of_clear_differences(fold_ends, lead=0) <= 0.15


def test_a_real_lead_is_found():
    assert share_of_clear_differences([200, 400], lead=1.2) >= 0.9
