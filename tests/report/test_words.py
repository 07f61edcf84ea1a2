from dataclasses import astuple, replace

import pytest

from autobalance.report.outlook import outlook
from autobalance.report.settings import fold_ranges, tuned_column


def ends(value, low, high):
    return {"value": value, "low": low, "high": high}


def planted(searched, **changes):
    summary = searched.model._result.summary
    return outlook(replace(summary, assessment=replace(summary.assessment, **changes)))


def test_counts_and_money_are_for_enough_rows_to_hold_the_rare_class(searched):
    estimate = {
        "recall": ends(0.8, 0.7, 0.84),
        "false_alarms": ends(0.003, 0.002, 0.0045),
        "cost": ends(0.25, 0.2, 0.31),
    }
    found = planted(searched, confusion=[[1990, 0], [0, 10]], threshold=0.25, estimate=estimate)
    assert found.heading == "Expected at threshold 0.25, per 10,000 new rows (50 of them “left”)"
    assert list(map(astuple, found.counts)) == [
        ("caught", "40", "35 to 42"),
        ("missed", "10", "8 to 15"),
        ("false alarms", "30", "20 to 45"),
        ("cost of the mistakes", "2,500", "2,000 to 3,100"),
    ]


@pytest.mark.parametrize(
    ("positives", "recall", "expected"),
    [(27.5, 0.9999, (28, 0)), (28.5, 0.5, (14, 14)), (20.6, 0.99, (21, 0)), (29.4, 0.05, (1, 28))],
)
def test_counts_are_the_recalls_share_of_the_positives_shown(searched, positives, recall, expected):
    confusion = [[10_000 - round(10 * positives), 0], [0, round(10 * positives)]]
    found = planted(searched, confusion=confusion, estimate={"recall": ends(recall, 0, 1)})
    assert tuple(int(count.value) for count in found.counts) == expected
    assert f"({sum(expected)} of them" in found.heading


def test_the_chance_that_the_floors_hold_is_given(searched):
    found = planted(searched, goal={"min_precision": 0.8, "min_recall": None}, floor_chance=0.83)
    assert found.remarks == ["The chance of a precision of at least 0.8 on new rows is 83%."]


def test_settings_are_ranges_from_ten_trials_and_only_the_best_tried_below():
    row = {"sampler": "mine", "trials": 10, "settings": {"k": 11, "N": 300, "sigma": 0.5}}
    ranges = [
        {"sampler": "mine", "parameter": name, "low": low, "high": high, "is_any": name == "sigma"}
        for name, low, high in (("k", 9, 15), ("N", 300, 300), ("sigma", 0.1, 1.0))
    ]
    few, values = row | {"trials": 9}, "k = 11, N = 300, sigma = 0.5"
    assert tuned_column([few], ranges) == ("Best tried", [values])
    assert tuned_column([row, few], ranges) == (
        "Tuned to",
        ["k 9 to 15, N = 300; sigma made no clear difference", f"best tried: {values}"],
    )


def test_a_comparisons_ranges_span_what_each_tables_folds_picked():
    folds = [
        {"table": table, "sampler": "smote", "trials": 10, "settings": {"k": k}}
        for table, k in (("a", 7), ("a", 3), ("b", 12), ("b", 12))
    ]
    assert tuned_column(folds[::2], fold_ranges(folds))[1] == ["k 3 to 7", "k = 12"]
