import numpy as np

from autobalance.data.dataset import check_dataset
from autobalance.data.folds import make_folds
from autobalance.data.portions import plan_portions
from autobalance.planning.planner import Planner, Style, banned
from autobalance.planning.tuning import promising_setting
from autobalance.search.budget import Budget, Limits
from autobalance.search.trial import FAIL, RUNNING, standings
from autobalance.spaces.parse import load_space
from tests.support import churn

RNG = np.random.default_rng(0)


def planner_for(space, clock, table=None, **limits):
    data = check_dataset(*(table or churn()))
    folds = make_folds(data, plan_portions(data, 0), None, 0)
    return Planner(space, folds, 500, Budget(Limits(**limits), 0, clock), Style())


def follow(planner, trials, finish, count):
    for _ in range(count):
        plan = planner.next(trials, np.random.default_rng(len(trials)))
        finish(plan.values, origin=plan.origin)


def test_a_search_starts_without_a_sampler_and_ends_with_the_optimizer(
    space, clock, trials, finish
):
    follow(planner_for(space, clock, n_trials=40), trials, finish, 40)
    assert trials[0].candidate.sampler.name == "none" and trials[-1].origin == "optimizer"
    assert {trial.origin for trial in trials} == {"portfolio", "comparison", "optimizer"}


def test_a_running_plan_is_not_handed_out_again(space, clock, trials, finish):
    planner = planner_for(space, clock, n_trials=40)
    first = planner.next([], RNG)
    finish(first.values, state=RUNNING)
    assert planner.next(trials, RNG) != first == planner.next([], RNG)


def test_rounds_keep_to_their_share_of_a_time_budget(space, clock, trials, finish):
    follow(planner_for(space, clock, time_budget=100), trials, finish, 60)
    assert 6 <= sum(trial.origin == "comparison" for trial in trials) <= 13


def test_trees_go_before_the_samplers_however_slow_the_start(space, clock, trials, finish):
    planner = planner_for(space, clock, time_budget=4)
    clock.now = 2
    follow(planner, trials, finish, 2)
    assert [trial.candidate.classifier.name for trial in trials] == ["logistic", "lightgbm"]


def test_deep_trees_get_the_basic_columns_too_when_derived_ones_lead(clock, trials, finish):
    X, y = churn(10_000)
    X["branch"] = [f"branch {row % 100}" for row in range(len(X))]
    planner = planner_for(load_space("default"), clock, (X, y), time_budget=100)
    for _ in range(6):
        plan = planner.next(trials, RNG)
        finish(plan.values, objective=0.9 * any(plan.switches.values()), switches=plan.switches)
    deep = [t.candidate for t in trials if t.candidate.classifier.values.get("num_leaves") == 127]
    assert [bool(candidate.switched_on) for candidate in deep] == [False, True]


def test_what_one_sampler_shows_about_N_carries_to_another(space, trials, finish):
    for N in (25, 40, 60, 100, 200, 300, 400, 500):
        finish({"sampler": "duplicate", "duplicate.N": N}, objective=0.9 - np.log(N) / 10)
    offer = promising_setting([space.samplers["undersample"]], trials, np.random.default_rng(0))
    assert offer.name == "undersample" and offer.values["N"] < 60


def test_one_lucky_score_among_poor_neighbours_is_not_the_best(trials, finish):
    scores = {25: 0.6, 30: 0.61, 35: 0.6, 40: 0.6, 350: 0.4, 400: 0.63, 450: 0.4, 500: 0.41}
    for N, score in scores.items():
        finish({"sampler": "duplicate", "duplicate.N": N}, objective=score)
    assert standings(trials)[0].candidate.sampler.values["N"] <= 40


def test_only_an_entry_that_never_worked_is_banned(trials, finish):
    finish({"sampler": "bda_smote"})
    for sampler in ["smote", "bda_smote"] * 2:
        finish({"sampler": sampler}, state=FAIL, culprits=[sampler])
    assert banned(trials) == {"smote"} and not banned(trials[:-2])
