"""The order of a search, and the classifier that the samplers are ranked with."""

import numpy as np
import optuna
import pytest
from sklearn.datasets import make_circles

from autobalance import AutoBalanceClassifier, InputError, Objective
from autobalance.data.dataset import check_dataset
from autobalance.decision.goal import Goal
from autobalance.search.budget import Budget, Limits
from autobalance.search.problem import prepare
from autobalance.search.schedule import Schedule
from autobalance.search.study import open_study
from autobalance.spaces.parse import load_space
from tests.support import LOGISTIC, QUICK, churn

# The first starts are all linear, so only the optimizer can find that the classes are rings.
RINGS = make_circles((360, 60), noise=0.15, factor=0.3, random_state=0)
LINE_OR_TREE = {
    "samplers": QUICK["samplers"],
    "classifiers": {
        "logistic": LOGISTIC,
        "tree": {
            "class": "sklearn.tree.DecisionTreeClassifier",
            "search": {"min_samples_leaf": {"int": [5, 400]}},
        },
    },
}


@pytest.fixture(scope="module")
def problem():
    return prepare(check_dataset(*churn()), load_space("fast"), Goal("f1"))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_samplers_are_ranked_last_and_with_the_winner(n_jobs):
    model = AutoBalanceClassifier(LINE_OR_TREE, n_trials=30, cv=2, n_jobs=n_jobs).fit(*RINGS)
    origins = model.leaderboard_.sort_values("number")["origin"].tolist()
    assert origins == sorted(origins, key=["portfolio", "optimizer", "comparison"].index)
    assert origins.count("optimizer") >= 15 and origins.count("comparison") >= 5
    assert set(model.sampler_ranking_["classifier"]) == {model.best_params_["classifier"]}


def test_some_starts_have_a_sampler():
    board = AutoBalanceClassifier(n_trials=5, cv=2).fit(*churn()).leaderboard_
    assert set(board["origin"]) == {"portfolio"} and set(board["sampler"]) > {"none"}


def test_with_time_for_six_trials_the_last_ranks_with_the_winner(problem, clock, finish, trials):
    schedule = Schedule(problem, Budget(Limits(time_budget=7), 0, clock))
    while (proposal := schedule.next(trials)).origin != "comparison":
        is_winner = proposal.params.get("classifier") == "lightgbm"
        finish(proposal.params, objective=0.9 if is_winner else 0.6, seconds=1)
    assert proposal.params["classifier"] == "lightgbm" and len(trials) == 5


def test_a_slow_winner_is_ranked_at_a_cheaper_setting(problem, clock, finish, trials):
    schedule = Schedule(problem, Budget(Limits(time_budget=100), 0, clock))
    finish({"classifier": "logistic"}, objective=0.7, seconds=0.1)
    finish({"classifier": "lightgbm", "lightgbm.num_leaves": 4}, objective=0.6, seconds=1)
    finish({"classifier": "lightgbm", "lightgbm.num_leaves": 30}, objective=0.9, seconds=15)
    clock.now = 98.5
    assert schedule.next(trials).params["lightgbm.num_leaves"] == 4


def test_the_pruner_compares_like_folds_even_if_the_first_is_easy(problem):
    study = open_study(problem).optuna

    def is_pruned(*scores):
        trial = study.ask()
        verdicts = []
        for step, score in enumerate(scores, start=1):
            trial.report(score, step)
            verdicts.append(trial.should_prune())
        study.tell(trial, scores[-1])
        return any(verdicts)

    for _ in range(6):
        is_pruned(0.9, 0.7, 0.6)
    assert is_pruned(0.9, 0.5, 0.4)
    assert not is_pruned(0.9, 0.7, 0.65)


def test_an_objective_on_a_large_table_has_the_ranges_of_a_search():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12_000, 2)), rng.random(12_000) < 0.1
    objective = Objective(X, y, samplers=["none"], classifiers=["lightgbm"])
    trial = optuna.create_study().ask()
    objective.pipeline(trial)
    assert trial.distributions["lightgbm.n_estimators"].high == 3000


def test_a_paused_sampler_is_drawn_when_nothing_else_is_new():
    many = {"N": {"int": [1000, 1400]}, "k": {"int": [1, 9]}}
    space = {
        "samplers": {"none": {}, "smote": {"class": "autobalance.samplers.SMOTE", "search": many}},
        "classifiers": {
            "bayes": {"class": "sklearn.naive_bayes.GaussianNB"},
            "line": {"class": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"},
        },
    }
    X, y = churn()
    model = AutoBalanceClassifier(space, n_trials=20, cv=2).fit(X[["calls"]], y)
    assert model.leaderboard_["origin"].value_counts()["optimizer"] >= 10
    assert model.sampler_ranking_["score"].notna().all()


def test_a_sampler_argument_with_the_name_of_a_result_is_refused():
    weighted = {"class": "tests.search.test_schedule.Weighted", "fixed": {"weight": 21}}
    with pytest.raises(InputError, match="column 'weight'"):
        AutoBalanceClassifier({**QUICK, "samplers": {"mine": weighted}}).fit(*churn())


class Weighted:
    def __init__(self, weight):
        self.weight = weight

    def fit_resample(self, X, y):
        return X, y
