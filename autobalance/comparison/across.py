"""Compare the samplers across tables: mean ranks, a Friedman test and corrected pairwise tests.

The pairs use Wilcoxon's test rather than Nemenyi's, whose answer for two samplers depends on
which others took part (Benavoli et al. 2016).
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from autobalance.comparison.one_table import TableScores
from autobalance.comparison.ranking import DECIMALS, THRESHOLD_ONLY
from autobalance.comparison.tuning import CLASSIFIER_PREFIXES
from autobalance.comparison.verdict import best_sampler, verdict
from autobalance.decision.goal import Goal
from autobalance.metrics.names import metric_title, title
from autobalance.report.comparison_method import listed
from autobalance.spaces.space import NONE, TUNED
from autobalance.store.comparison_summary import (
    ALPHA,
    ComparisonFacts,
    ComparisonSummary,
    tables_needed,
)
from autobalance.store.summary import Rows


def summarise(
    about: ComparisonFacts,
    tables: Sequence[TableScores],
    samplers: Sequence[str],
    goal: Goal,
    searched: Rows,
) -> ComparisonSummary:
    """Join the tables' scores, and rank and test the samplers across them."""
    scores = [row for table in tables for row in table.scores]
    grid = pd.DataFrame(scores).pivot(index="table", columns="sampler", values="score")
    found = across_tables(grid[list(samplers)].astype(float), goal.sign)
    best = [_best_row(table, goal) for table in tables]
    if len(tables) == 1:
        answer = best[0]["verdict"]
    else:
        answer = overall_verdict(found, len(tables), goal.metric)
    return ComparisonSummary(
        **vars(about),
        **found,
        verdict=answer,
        best=best,
        failures=[row for row in scores if row["reason"]],
        scores=scores,
        folds=[row for table in tables for row in table.folds],
        duels=[row for table in tables for row in table.duels],
        searched=searched,
    )


def _best_row(table: TableScores, goal: Goal) -> dict[str, Any]:
    """Make a table's row of `best`. Moving the threshold is no sampler, so it is never named."""
    leader = next(row for row in table.scores if row["sampler"] != THRESHOLD_ONLY)
    row = {name: leader[name] for name in ("table", "sampler", "classifier", "score", "outcome")}
    row["verdict"] = _table_verdict(table, goal)
    row |= {name: leader[name] for name in (*TUNED, "settings")}
    row["tied_with"] = _tied_with(leader["sampler"], table)
    return row | {name: leader[name] for name in leader if name.startswith(CLASSIFIER_PREFIXES)}


def _table_verdict(table: TableScores, goal: Goal) -> str:
    """Say whether a sampler helped on one table, and which others did as well as that one."""
    sentence = verdict(table.scores, goal.metric, goal.sign)
    named = best_sampler(table.scores)
    if named is None:
        return sentence
    peers = [title(name) for name in _tied_with(named["sampler"], table) if name != NONE]
    if not peers:
        return sentence
    return (
        f"{sentence} This table cannot tell {title(named['sampler'])} from {listed(peers, 'or')}."
    )


def _tied_with(sampler: str, table: TableScores) -> list[str]:
    """Name those whose difference from `sampler` has an interval that includes zero.

    Against no resampling, the interval is the verdict's, so that the two never disagree.
    """
    rows = {row["sampler"]: row for row in table.scores}
    tied: list[str] = []
    for duel in table.duels:
        pair = {duel["first"], duel["second"]}
        if sampler not in pair:
            continue
        low, high = duel["low"], duel["high"]
        if NONE in pair:
            (resampled,) = pair - {NONE}
            low, high = rows[resampled]["difference_low"], rows[resampled]["difference_high"]
        if low <= 0 <= high:
            tied += pair - {sampler}
    return tied


def across_tables(scores: pd.DataFrame, sign: int) -> dict[str, Any]:
    """Give the `ranks`, `friedman_p` and `pairs` of a comparison.

    `scores` has a row a table and a column a sampler, with NaN where one could not run. `sign` is
    -1 for a metric that should be low. Equal scores share the mean of their ranks.
    """
    places = (-sign * scores).rank(axis="columns", na_option="bottom")
    order = places.mean().sort_values(kind="stable").index
    ranks = []
    for name in order:
        n_tables = int(scores[name].count())
        ranks.append(
            {
                "sampler": name,
                "mean_rank": float(places[name].mean()),
                "mean_score": float(scores[name].mean()) if n_tables else None,
                "tables": n_tables,
            }
        )
    if len(scores) < 2:
        return {"ranks": ranks, "friedman_p": None, "pairs": []}

    friedman_p = None
    is_all_tied = not places.std(axis="columns").any()
    if len(order) > 2 and not is_all_tied:
        friedman_p = float(stats.friedmanchisquare(*places.to_numpy().T).pvalue)
    pairs = [_test_pair(first, second, scores, sign) for first, second in combinations(order, 2)]
    for pair, corrected in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = float(corrected)
    return {"ranks": ranks, "friedman_p": friedman_p, "pairs": pairs}


def _test_pair(first: str, second: str, scores: pd.DataFrame, sign: int) -> dict[str, Any]:
    """Test two samplers on the tables where both ran. The caller corrects `p_holm`."""
    # Rounding keeps equal differences equal, which Wilcoxon's test has to know.
    differences = (scores[first] - scores[second]).dropna().round(DECIMALS)
    p = 1.0
    if differences.any():
        p = float(stats.wilcoxon(differences[differences != 0]).pvalue)
    return {
        "first": first,
        "second": second,
        "difference": float(differences.mean()) if len(differences) else None,
        "p": p,
        "p_holm": p,
        "wins": int((sign * differences > 0).sum()),
        "losses": int((sign * differences < 0).sum()),
        "ties": int((differences == 0).sum()),
    }


def holm(p_values: list[float]) -> np.ndarray:
    """Correct p-values for their number, by Holm's step-down method."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * tests_left)
    return corrected.clip(max=1)


def overall_verdict(found: Mapping[str, Any], n_tables: int, metric: str) -> str:
    """Say who leads across the tables, and what the tests make of that."""
    ranks = found["ranks"]
    names = [row["sampler"] for row in ranks]
    leaders = [row["sampler"] for row in ranks if row["mean_rank"] == ranks[0]["mean_rank"]]
    verb = "has" if len(leaders) == 1 else "tie for"
    opening = f"Over {n_tables} tables, {listed(map(title, leaders))} {verb} the best mean rank"

    needed = tables_needed(len(names))
    if n_tables < needed:
        return (
            f"{opening}, but these are too few tables for a test to find any difference: "
            f"{len(names)} samplers need at least {needed}."
        )

    sentences = [f"{opening}."]
    peers = [
        title(pair["second"])
        for pair in found["pairs"]
        if pair["first"] == leaders[0] and pair["second"] not in leaders and pair["p_holm"] >= ALPHA
    ]
    if peers:
        sentences.append(f"The tests cannot tell {title(leaders[0])} from {listed(peers, 'or')}.")
    if NONE in names:
        sentences.append(_against_no_resampling(found["pairs"], metric))
    return " ".join(sentences)


def _against_no_resampling(pairs: Rows, metric: str) -> str:
    """Name what is significantly better than no resampling.

    A pair's order does not say who won: a sampler that failed on some tables has a poor mean
    rank, and may still win on all the others.
    """
    gains = []
    for pair in pairs:
        if pair["p_holm"] >= ALPHA:
            continue
        if pair["second"] == NONE and pair["wins"] > pair["losses"]:
            gains.append(f"{title(pair['first'])} ({pair['difference']:+.3f})")
        elif pair["first"] == NONE and pair["losses"] > pair["wins"]:
            gains.append(f"{title(pair['second'])} ({-pair['difference']:+.3f})")
    if not gains:
        return "No sampler is significantly better than no resampling."
    return f"Significantly better in {metric_title(metric)} than no resampling: {listed(gains)}."
