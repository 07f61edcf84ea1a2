from autobalance.data.dataset import check_dataset
from autobalance.data.folds import make_folds
from autobalance.data.portions import plan_portions
from autobalance.planning.budget import Budget, Limits
from autobalance.planning.planner import Planner, banned
from autobalance.selection.record import FAIL
from tests.support import churn


def planner_for(space, clock, **limits):
    data = check_dataset(*churn())
    folds = make_folds(data, plan_portions(data, 0), None, 0)
    return Planner(space, folds, 500, Budget(Limits(**limits), 0, clock))


def follow(planner, trials, finish, count):
    for _ in range(count):
        plan = planner.next(trials, [])
        finish(plan.values, origin=plan.origin, seat=plan.seat)


def test_a_search_starts_without_a_sampler_and_ends_with_the_optimizer(
    space, clock, trials, finish
):
    follow(planner_for(space, clock, n_trials=40), trials, finish, 40)
    assert trials[0].candidate.sampler.name == "none" and trials[-2].origin != "portfolio"
    assert {trial.origin for trial in trials} == {"portfolio", "comparison", "optimizer"}


def test_a_running_plan_is_not_handed_out_again(space, clock):
    planner = planner_for(space, clock, n_trials=40)
    first = planner.next([], [])
    assert planner.next([], [first]) != first == planner.next([], [])


def test_rounds_keep_to_their_share_of_a_time_budget(space, clock, trials, finish):
    follow(planner_for(space, clock, time_budget=100), trials, finish, 80)
    assert 6 <= sum(trial.origin == "comparison" for trial in trials) <= 17


def test_only_an_entry_that_never_worked_is_banned(trials, finish):
    finish({"sampler": "bda_smote"})
    for sampler in ["smote", "bda_smote"] * 2:
        finish({"sampler": sampler}, state=FAIL, culprits=[sampler])
    assert banned(trials) == {"smote"} and not banned(trials[:-2])
