"""One Optuna study runs the search, and its optimizer makes most of the choices."""

import pickle

import optuna
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from autobalance import AutoBalanceClassifier, InputError
from autobalance.search.fold import run_fold
from tests.support import LOGISTIC, QUICK, churn

X, Y = churn()


class Spy(optuna.samplers.RandomSampler):
    def __init__(self):
        super().__init__(seed=0)
        self.drawn, self.told = {}, {}

    def sample_independent(self, study, trial, name, distribution):
        self.drawn.setdefault(trial.number, set()).add(name)
        return super().sample_independent(study, trial, name, distribution)

    def after_trial(self, study, trial, state, values):
        self.told[trial.number] = state.name, trial.user_attrs.get("recall")


@pytest.mark.parametrize(("classifiers", "trials"), [(None, 36), ([LogisticRegression()], 20)])
def test_the_optimizer_draws_half_of_the_trials_and_is_told_every_result(classifiers, trials):
    model = AutoBalanceClassifier(classifiers=classifiers, optimizer=Spy(), n_trials=trials, cv=2)
    spy, board = model.fit(X, Y).study_.sampler, model.leaderboard_.set_index("number")
    whole = [
        t
        for t in model.study_.trials
        if set(t.params) - {"classifier"} <= spy.drawn.get(t.number, set())
    ]
    assert len(whole) == (board["origin"] == "optimizer").sum() >= trials / 2
    assert len(spy.told) == trials and "FAIL" not in {state for state, _ in spy.told.values()}
    assert spy.told[board.index[0]][1] == board["recall"].iloc[0]


def test_one_trial_is_the_best_everywhere(searched):
    for model in (searched.model, pickle.loads(pickle.dumps(searched.model))):
        assert model.study_ is model.study_
        best = model.study_.best_trial
        assert best.number == model.leaderboard_["number"].iloc[0]
        assert best.params["sampler"] == model.best_params_["sampler"]
        assert best.params["classifier"] == model.best_params_["classifier"]
    stored = optuna.storages.journal.JournalFileBackend(str(searched.folder / "study/journal.log"))
    study = optuna.load_study(study_name=None, storage=optuna.storages.JournalStorage(stored))
    assert [t.params for t in study.trials] == [t.params for t in searched.model.study_.trials]


def test_a_long_search_scores_every_trial_on_the_same_folds():
    model = AutoBalanceClassifier(QUICK, n_trials=100, cv=2).fit(X, Y)
    assert set(model.leaderboard_["origin"]) == {"portfolio", "optimizer", "comparison"}
    assert len({tuple(trial.params.items()) for trial in model.study_.trials}) == 100


def test_a_repeat_costs_no_trial():
    model = AutoBalanceClassifier(
        samplers=["smote", "class_weight"], classifiers=[GaussianNB()], n_trials=24, cv=2
    )
    board = model.set_params(ensemble_size=1).fit(X, Y).leaderboard_
    assert len(board) == 24 and "SKIPPED" not in set(board["state"])
    assert not board.duplicated(["sampler", "k", "N", "r"]).any()


@pytest.mark.parametrize(
    "optimizer", [optuna.samplers.GridSampler({"C": [1]}), optuna.samplers.BruteForceSampler()]
)
def test_an_optimizer_that_must_choose_every_trial_is_refused_at_the_start(optimizer):
    with pytest.raises(InputError, match="give each parameter of the space as a `choice`"):
        AutoBalanceClassifier(optimizer=optimizer).fit(X, Y)


def test_a_space_of_choices_is_tried_whole_and_once():
    logistic = {**LOGISTIC, "search": {"C": {"choice": [0.01, 0.1, 1.0]}}}
    smote = {"class": "autobalance.samplers.SMOTE", "search": {"k": {"choice": [3, 5]}}}
    space = {"samplers": {"none": {}, "smote": smote}, "classifiers": {"linear": logistic}}
    board = AutoBalanceClassifier(space, cv=2).fit(X[["plan"]], Y).leaderboard_
    columns = ["sampler", "k", "classifier.C"]
    assert len(board.drop_duplicates(columns)) == 9
    assert not board.query("state == 'COMPLETE'").duplicated(columns).any()


def test_a_search_ends_when_its_space_is_used_up():
    model = AutoBalanceClassifier(samplers=["none"], classifiers=[GaussianNB()])
    assert len(model.fit(X[["calls", "plan"]], Y).leaderboard_) <= 4


def test_an_optimizer_without_its_library_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr("autobalance.search.settings.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install cmaes"):
        AutoBalanceClassifier(optimizer=optuna.samplers.CmaEsSampler()).fit(X, Y)


def test_a_search_starts_from_the_best_trials_of_another_and_leaves_it_alone(searched):
    files = {path: path.read_bytes() for path in searched.folder.rglob("*") if path.is_file()}
    model = AutoBalanceClassifier("fast", n_trials=2, start_from=searched.folder)
    first = model.fit(*churn(400, seed=1)).study_.trials[0].params
    wanted = searched.model.study_.best_params
    assert {name: first[name] for name in wanted} == wanted
    assert files == {path: path.read_bytes() for path in files}
    with pytest.raises(InputError, match=r"other columns.*calls"):
        model.fit(X.drop(columns="calls"), Y)
    with pytest.raises(InputError, match=r"other classes.*gone"):
        model.fit(X, Y.replace("left", "gone"))


def test_a_trial_that_ctrl_c_cut_short_runs_again(tmp_path, monkeypatch):
    def interrupted(folds, job):
        if job.candidate.sampler.name == "class_weight":
            raise KeyboardInterrupt
        return run_fold(folds, job)

    given = {"samplers": ["class_weight"], "classifiers": [LogisticRegression()]}
    model = AutoBalanceClassifier(**given, n_trials=3, ensemble_size=1, output_dir=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("autobalance.search.loop.run_fold", interrupted)
        model.fit(X, Y)
    assert model.fit(X, Y).sampler_ranking_["score"].notna().all()
