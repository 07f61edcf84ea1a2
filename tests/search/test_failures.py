import pytest
from optuna.samplers import RandomSampler

from autobalance import AutoBalanceClassifier, InputError
from autobalance.ensemble.refit import refit
from tests.support import LOGISTIC, QUICK, churn, with_classifier

X, Y = churn()


def trials_of(space, **arguments):
    return AutoBalanceClassifier(space, **arguments).fit(X, Y).leaderboard_


def test_a_sampler_that_adds_nothing_never_wins():
    space = {**QUICK, "samplers": {"idle": {"class": "tests.misbehaving.Idle"}, "none": {}}}
    idle = trials_of(space, n_trials=12).query("sampler == 'idle'")
    assert set(idle["state"]) == {"SKIPPED"}
    assert idle["reason"].iloc[0] == "Idle added and removed no rows"


@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("Raises", {}, "ZeroDivisionError"),
        ("Exhausts", {}, "MemoryError"),
        ("Crashes", {"n_jobs": 2}, "crashed"),
        ("Hangs", {"trial_timeout": 2}, "it hung"),
    ],
)
def test_a_bad_trial_costs_that_trial_only(name, arguments, reason):
    trials = trials_of(with_classifier(name), n_trials=3, **arguments)
    odd = trials["classifier"] == "odd"
    assert len(trials) == 3 and odd.any() and trials["reason"][odd].str.contains(reason).all()
    assert set(trials["state"][~odd]) == {"COMPLETE"}


def test_a_search_with_no_working_trial_gives_the_reasons():
    space = with_classifier("Raises")
    del space["classifiers"]["logistic"]
    with pytest.raises(InputError, match=r"no trial completed.*ZeroDivisionError"):
        trials_of(space, time_budget=600)


def test_a_budget_too_short_for_any_trial_still_gives_a_model():
    assert trials_of(QUICK, time_budget=1e-3)["state"].tolist() == ["COMPLETE"]


def test_hopeless_trials_are_pruned_and_costly_ones_bounded():
    classifiers = {
        **QUICK["classifiers"],
        "guess": {
            "class": "sklearn.dummy.DummyClassifier",
            "search": {"random_state": {"int": [0, 999]}},
        },
        "big": {"class": "sklearn.svm.SVC", "max_rows": 100},
    }
    trials = trials_of(
        {**QUICK, "classifiers": classifiers}, n_trials=30, optimizer=RandomSampler(0)
    )
    assert trials.query("classifier == 'guess'")["reason"].str.startswith("behind the").any()
    assert trials.query("classifier == 'big'")["reason"].iloc[0].startswith("big is limited to 100")


def test_a_winner_that_fails_on_all_the_rows_gives_way_to_the_next():
    with pytest.warns(UserWarning, match="trial 0 failed on all the rows"):
        model = AutoBalanceClassifier(with_classifier("OnlyOnFolds"), n_trials=3).fit(X, Y)
    assert set(model.ensemble_["classifier"]) == {"logistic"}


def test_a_folder_whose_trials_all_failed_takes_a_mended_space(tmp_path):
    broken = with_classifier("Raises")
    del broken["classifiers"]["logistic"]
    with pytest.raises(InputError, match="no trial completed"):
        trials_of(broken, n_trials=2, output_dir=tmp_path)
    assert set(trials_of(QUICK, n_trials=2, output_dir=tmp_path)["state"]) == {"COMPLETE"}


def test_a_conditional_parameter_does_not_stall_the_portfolio():
    search = {"C": {"float": [0.001, 100.0], "when": {"sampler": ["bda_smote"]}}}
    space = {**QUICK, "classifiers": {"logistic": {**LOGISTIC, "search": search}}}
    assert "optimizer" in set(trials_of(space, n_trials=10)["origin"])


def test_even_classes_leave_nothing_for_a_sampler_to_win():
    model = AutoBalanceClassifier("fast", n_trials=14).fit(X, X.index % 2)
    assert set(model.leaderboard_.query("state == 'COMPLETE'")["sampler"]) == {"none"}


def test_ctrl_c_after_the_last_trial_still_gives_the_best_model(monkeypatch):
    fits = []

    def interrupted_once(*arguments):
        fits.append(arguments)
        if len(fits) == 1:
            raise KeyboardInterrupt
        return refit(*arguments)

    monkeypatch.setattr("autobalance.ensemble.fit_ensemble.refit", interrupted_once)
    model = AutoBalanceClassifier(QUICK, n_trials=4)
    with pytest.warns(UserWarning, match="best trial alone"), pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert len(model.ensemble_) == 1 and (model.predict(X) == Y).mean() > 0.8


def test_a_budget_that_is_overrun_gives_a_warning():
    space = with_classifier("Slow")
    del space["classifiers"]["logistic"]
    with pytest.warns(UserWarning, match="beyond its time budget of 0.01 s"):
        trials_of(space, time_budget=0.01)
