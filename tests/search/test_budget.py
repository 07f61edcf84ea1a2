import math

import pytest

from autobalance.search.budget import Budget, Limits


def test_without_a_time_budget_the_clock_is_never_read(finish, trials):
    budget = Budget(Limits(n_trials=5, trial_timeout=3), 0, clock=lambda: 1 / 0)
    finish({})
    assert budget.left_for_trials(trials) == math.inf and budget.share_spent() == 0
    assert budget.trial_limit(trials) == 3


def test_time_is_kept_for_the_refit_and_the_outputs(clock, finish, trials):
    budget = Budget(Limits(time_budget=100), 0, clock)
    finish({}, seconds=10)
    free = budget.left_for_trials(trials)
    assert 88 < free < 90
    budget.refit_ratio, budget.closing_seconds = 0.5, 2
    assert budget.left_for_trials(trials) == pytest.approx(free - 5 - 2)
    budget.refit_ratio = 100
    assert budget.left_for_trials(trials) == pytest.approx(free - 45 - 2)


def test_a_trial_is_limited_only_once_there_is_a_model(clock, finish, trials):
    budget = Budget(Limits(time_budget=100), 0, clock)
    assert budget.trial_limit(trials) == 50
    clock.now = 200
    assert budget.trial_limit(trials) == 5
    clock.now = 0
    finish({})
    assert budget.trial_limit(trials) == 20


def test_a_short_budget_leaves_room_for_a_second_model(clock, finish, trials):
    budget = Budget(Limits(time_budget=4), 0, clock)
    finish({})
    assert budget.trial_limit(trials) == 2
    finish({})
    assert budget.trial_limit(trials) == pytest.approx(0.8)


def test_a_short_budget_gets_fewer_bootstrap_draws(clock):
    short, long = (Budget(Limits(time_budget=s), 0, clock).samples(20, 500)[0] for s in (1, 60))
    assert (short, long) == (30, 100)
