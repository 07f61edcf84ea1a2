"""The verdict claims no more than the intervals show, and says what ships."""

import pytest

from autobalance.comparison.verdict import verdict, what_ships
from autobalance.store.summary import Compaction


def ranking(low, high, outcome="tied"):
    none = {"sampler": "none", "score": 0.6, "difference": None, "outcome": "baseline"}
    gap = {"difference": (low + high) / 2, "difference_low": low, "difference_high": high}
    return [none, {"sampler": "smote", "classifier": "lightgbm", "outcome": outcome, **gap}]


@pytest.mark.parametrize(
    ("row", "sign", "opening"),
    [
        ((-0.10, 0.06), 1, "These rows cannot tell whether resampling helps."),
        ((-0.006, 0.004), 1, "No sampler helped: the best, SMOTE with LightGBM, is tied"),
        ((-0.10, -0.02, "worse"), 1, "No sampler helped: the best, SMOTE with LightGBM, is worse"),
        ((0.02, 0.10, "better"), 1, "SMOTE with LightGBM beats no resampling"),
        ((-0.10, 0.004), -1, "These rows cannot tell whether resampling helps."),
        ((-0.004, 0.10), -1, "No sampler helped"),
    ],
)
def test_no_help_is_claimed_only_where_the_interval_rules_out_a_gain(row, sign, opening):
    assert verdict(ranking(*row), "f1", sign).startswith(opening)


def members(*samplers):
    weight = 1 / len(samplers)
    return [{"sampler": name, "classifier": "lightgbm", "weight": weight} for name in samplers]


def test_the_verdict_says_what_ships_and_whether_a_sampler_is_in_it():
    assert what_ships(members("none")) == "The model is LightGBM without a sampler."
    assert what_ships(members("smote")) == "The model is LightGBM with SMOTE."
    assert what_ships(members("none", "class_weight")).endswith("none of which uses a sampler.")
    mixed = what_ships(members("none", "smote", "smote", "bda_smote"))
    assert mixed.endswith("with SMOTE or BDA-SMOTE have 75% of the weight.")
    taught = what_ships(members("none", "none"), Compaction(9, 500, {}))
    assert taught.startswith("The model is one LightGBM, taught by an ensemble of 2 pipelines")
