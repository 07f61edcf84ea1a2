import numpy as np
import pandas as pd
import pytest

from autobalance.comparison.across import across_tables, holm, overall_verdict
from autobalance.comparison.ranking import rank_samplers
from autobalance.comparison.scores import bootstrap_scores
from autobalance.comparison.verdict import verdict
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.estimate import estimate
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import score_out_of_fold
from autobalance.decision.threshold import choose_rule
from autobalance.ensemble.greedy import greedy_shares
from autobalance.ensemble.members import choose
from autobalance.ensemble.selection import select_in_each_sample
from autobalance.metrics.bootstrap import bootstrap
from autobalance.search.settings import Task
from autobalance.search.trial import Outcome, Trial
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate, Choice


def validation_labels(y, unit=None):
    unit = np.arange(len(y)) if unit is None else unit
    return ValidationLabels(y.astype(int), np.ones(len(y), dtype="f4"), unit, 2)


def trials(observed, count, signal, rng):
    scores = rng.normal(size=(count, 1, len(observed.y))) + signal * observed.y
    return [score_out_of_fold(each.astype("f4"), observed, Goal()) for each in scores]


RISK = np.random.default_rng(0).beta(0.5, 3, size=(1, 20_000))
CALIBRATED = validation_labels(np.random.default_rng(1).random(20_000) < RISK[0])


def test_costs_give_the_bayes_threshold():
    rule, _ = choose_rule(RISK, CALIBRATED, Goal("cost", costs=(1, 9)))
    assert rule.threshold == pytest.approx(0.1, abs=0.02)


def test_floors_are_met_narrowly_or_reported():
    rule, met = choose_rule(RISK, CALIBRATED, Goal("recall", min_precision=0.6))
    assert met and 0.6 <= CALIBRATED.y[rule.decide(RISK) == 1].mean() < 0.66
    rule, met = choose_rule(RISK, CALIBRATED, Goal("precision", min_recall=0.9))
    assert met and 0.9 <= rule.decide(RISK)[CALIBRATED.y == 1].mean() < 0.93
    assert not choose_rule(RISK, CALIBRATED, Goal(min_precision=0.6, min_recall=0.9))[1]


def test_a_rows_own_label_does_not_decide_it():
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.2
    scores = (rng.normal(size=(1, 200)) + y).astype("f4")
    block = np.arange(200) % 5 == 0
    first, second = (
        score_out_of_fold(scores, validation_labels(t), Goal())[0] for t in (y, y ^ block)
    )
    assert np.array_equal(first.decisions[block], second.decisions[block])
    assert not np.array_equal(first.decisions, second.decisions)


def test_the_ensemble_pairs_members_whose_errors_cancel():
    y = np.arange(100) % 2
    error = np.random.default_rng(0).normal(0, 0.1, 100)
    probas = np.array([[y + error], [y - 1.01 * error], [y + 3 * error]])
    assert greedy_shares(probas, validation_labels(y), 10).tolist() == [0.5, 0.5, 0]


def test_for_roc_auc_the_ensemble_prefers_the_member_that_orders_the_low_risks():
    rng = np.random.default_rng(0)
    risk = np.concatenate([rng.choice([0.005, 0.05], 45_000), rng.uniform(0.3, 0.7, 5_000)])
    observed, is_low = validation_labels(rng.random(len(risk)) < risk), risk < 0.1
    flat_where_low = np.where(is_low, risk[is_low].mean(), risk)
    flat_where_high = np.where(is_low, risk, 0.5)
    probas = np.array([[flat_where_low], [flat_where_high]])
    assert greedy_shares(probas, observed, 1, "f1").tolist() == [1, 0]
    assert greedy_shares(probas, observed, 1, "roc_auc").tolist() == [0, 1]


@pytest.mark.parametrize("ensemble_size", [1, 25])
def test_the_estimate_removes_the_winners_luck(ensemble_size):
    observed = validation_labels(np.arange(300) < 40)
    noise = trials(observed, 60, 0, np.random.default_rng(0))
    draws = bootstrap(observed, 100, 0)
    _, probas = select_in_each_sample(
        [scored for scored, _ in noise], observed, draws, Goal(), ensemble_size
    )
    found = estimate(probas, observed, draws, Goal())["roc_auc"]
    assert found["low"] < 0.5 < found["high"]
    assert found["value"] < max(metrics["roc_auc"] for _, metrics in noise) - 0.04


def test_draws_keep_groups_whole():
    observed = validation_labels(np.arange(200) % 3 == 0, np.arange(200) // 10)
    draws = bootstrap(observed, 20, 0)
    assert (np.ptp(draws.inside.reshape(20, 20, 10), axis=2) == 0).all()
    assert np.array_equal(draws.outside > 0, draws.inside == 0)


def test_the_verdict_names_a_real_winner_and_rarely_a_lucky_one():
    observed, lucky = validation_labels(np.arange(400) < 50), 0
    draws = bootstrap(observed, 100, 0)

    def scores(name, scored):
        return bootstrap_scores(name, scored, observed, draws, Goal())

    for seed in range(20):
        found = trials(observed, 8, 1, np.random.default_rng(seed))
        entries = [scores(n, s) for n, (s, _) in zip(["none", *"abcdefg"], found, strict=True)]
        lucky += "beats" in verdict(rank_samplers(entries, 1), "f1")
    assert lucky <= 1
    entries.append(scores("smote", trials(observed, 1, 4, np.random.default_rng(0))[0][0]))
    assert verdict(rank_samplers(entries, 1), "f1").startswith("SMOTE beats no resampling (F1 +")


def test_ranks_and_tests_across_tables():
    base = np.linspace(0.3, 0.8, 12)
    wobble = np.tile([0.01, -0.01], 6)
    scores = pd.DataFrame({"none": base, "smote": base + 0.05, "adasyn": base + wobble})
    found = across_tables(scores, 1)
    assert [row["mean_rank"] for row in found["ranks"]] == [1, 2.5, 2.5]
    assert found["friedman_p"] < 0.001
    assert overall_verdict(found, 12, "f1").endswith("than no resampling: SMOTE (+0.050).")
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize(("rare_rows", "variants"), [(60, 1), (400, 4)])
def test_few_rare_rows_admit_few_variants_of_a_lucky_classifier(rare_rows, variants):
    rng = np.random.default_rng(0)
    y = (np.arange(4000) < rare_rows).astype(int)
    observed = ValidationLabels(y, np.ones(4000, dtype="f4"), np.arange(4000), 2)
    space = load_space("default")

    def trial(number, name, origin, signal):
        scores = (signal * y + rng.normal(size=4000))[None].astype("f4")
        scored, metrics = score_out_of_fold(scores, observed, Goal("f1"))
        candidate = Candidate(
            Choice(space.samplers["none"], {}), Choice(space.classifiers[name], {})
        )
        return Trial(number, candidate, origin, Outcome("COMPLETE", metrics=metrics, scored=scored))

    trials = [trial(n, name, "portfolio", 0.5) for n, name in enumerate(space.classifiers)]
    trials += [trial(n, "fourier", "optimizer", 2.0) for n in range(10, 30)]
    chosen = choose(trials, observed, Task(space, Goal("f1")))
    assert sum(member.origin == "optimizer" for member, _ in chosen) == variants
