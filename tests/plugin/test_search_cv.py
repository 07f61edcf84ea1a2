"""`AutoBalanceSearchCV` behaves as a scikit-learn user expects of a search."""

import pickle
import time

import numpy as np
import optuna
import pandas as pd
import pytest
import sklearn.pipeline
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import Pipeline, make_pipeline
from optuna.distributions import FloatDistribution, IntDistribution
from scipy import stats
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from autobalance import AutoBalanceSearchCV, InputError
from tests.support import mlflow_runs

X, Y = make_classification(300, 6, weights=[0.88], random_state=0)
TIMID = LogisticRegression(C=0.01)
ANY_C = {"C": FloatDistribution(1e-3, 10, log=True)}


def quick(estimator=TIMID, parameters=None, **arguments):
    defaults = {"samplers": ["smote"], "n_trials": 2, "cv": 3}
    return AutoBalanceSearchCV(estimator, parameters, **defaults | arguments)


@pytest.fixture(scope="module")
def search():
    return quick(TIMID, ANY_C, n_trials=14, samplers=["smote", "bda_smote"]).fit(X, Y)


def failing_checks(_):
    reason = "a sampler sees a repeated row as several neighbours, and a weighted row as one"
    kinds = ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


@parametrize_with_checks([quick(GaussianNB(), cv=2)], expected_failed_checks=failing_checks)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_gives_the_results_of_grid_search():
    pipeline = make_pipeline(StandardScaler(), SMOTE(), LogisticRegression())
    grid, smote = {"logisticregression__C": np.array([0.01, 1.0])}, SMOTE(random_state=3)
    ours = AutoBalanceSearchCV(pipeline, grid, samplers=[smote], scoring="f1").fit(X, Y)
    theirs = GridSearchCV(pipeline, grid | {"smote": ["passthrough", smote]}, scoring="f1")
    theirs.fit(X, Y)

    assert set(theirs.cv_results_) - set(ours.cv_results_) == {"param_smote"}
    for key in ("mean_test_score", "std_test_score", "rank_test_score", "split4_test_score"):
        assert ours.cv_results_[key] == pytest.approx(theirs.cv_results_[key])
    assert (ours.best_index_, ours.best_score_) == (theirs.best_index_, theirs.best_score_)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert ours.score(X, Y) == theirs.score(X, Y)


def test_the_results_and_the_study_have_a_row_for_each_trial(search):
    results = pd.DataFrame(search.cv_results_)
    assert results["mean_test_score"].tolist() == [trial.value for trial in search.study_.trials]
    assert len(results) == 14 and results["param_C"].nunique() > 8
    assert {"param_k", "param_N", "param_r", "param_alpha_enh"} <= set(results)
    assert search.best_params_ == results["params"][search.best_index_]
    assert search.best_params_["C"] == search.best_estimator_[-1].C
    assert type(search.best_estimator_) is Pipeline


def test_the_best_trial_and_the_best_baseline_are_rerun_with_only_the_sampler_changed(search):
    results = pd.DataFrame(search.cv_results_).sort_values("rank_test_score", kind="stable")
    samplers_at = results.groupby("param_C")["param_sampler"].agg(set)
    best_plain = results[results["param_sampler"] == "none"].iloc[0]
    for C in (search.best_params_["C"], best_plain["param_C"]):
        assert "none" in samplers_at[C] and len(samplers_at[C]) > 1
    assert "cannot tell" not in search.verdict_


def test_a_clone_and_a_pickle_give_the_same(search):
    assert clone(search).fit(X, Y).cv_results_["params"] == search.cv_results_["params"]
    opened = pickle.loads(pickle.dumps(search))
    assert (opened.predict(X) == search.predict(X)).all()
    assert len(opened.study_.trials) == 14


def test_a_notebook_shows_the_report_with_its_plots(search):
    shown = search._repr_mimebundle_()["text/html"]
    assert "<iframe" in shown and shown.count("data:image/svg") >= 2
    assert "With it, recall goes from" in shown and "nearest neighbours" in shown
    assert "iframe" not in clone(search)._repr_html_()


def shuffled(X, y):
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


def test_a_sampler_that_does_nothing_is_not_credited_with_the_gain_of_a_parameter():
    """Shuffling changes what a random tree learns, but only by chance. Its leaves matter much.

    The first baseline has the tree's own leaves, which are far too large.
    """
    tree = DecisionTreeClassifier(max_features=2, min_samples_leaf=100)
    leaves = {"min_samples_leaf": IntDistribution(1, 100, log=True)}
    n_better = 0
    for seed in range(20):
        rows, labels = make_classification(200, 6, weights=[0.8], random_state=seed)
        found = quick(tree, leaves, samplers=[FunctionSampler(func=shuffled)], cv=2)
        found.set_params(n_trials=4 + seed % 4, random_state=seed, refit=False).fit(rows, labels)
        n_better += "beats" in found.verdict_
    assert n_better <= 1


def test_with_log_loss_no_resampling_wins():
    search = quick(LogisticRegression(), scoring="neg_log_loss").fit(X, Y)
    assert search.best_sampler_ is None and search.best_estimator_["sampler"] == "passthrough"
    assert "No sampler helped" in search.verdict_


def test_of_several_scorers_refit_names_the_one_that_decides():
    scoring = {"caught": "recall", "loss": "neg_log_loss"}
    by_recall, by_loss = (quick(scoring=scoring, refit=name).fit(X, Y) for name in scoring)
    assert (by_recall.best_params_["sampler"], by_loss.best_params_["sampler"]) == ("smote", "none")
    assert by_loss.cv_results_["mean_test_caught"].max() == by_recall.best_score_
    assert by_loss.score(X, Y) < 0


def test_a_scikit_learn_pipeline_gets_its_frame_and_the_sampler_before_its_last_step():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    columns = make_column_transformer((StandardScaler(), list("abcde")))
    inner = sklearn.pipeline.Pipeline([("columns", columns), ("best", SelectKBest(k=2))])
    pipeline = sklearn.pipeline.Pipeline([("prepare", inner), ("model", TIMID)])
    parameters = {"prepare__best__k": [1, 4], "model": [TIMID, GaussianNB()]}
    search = quick(pipeline, parameters, n_trials=6).fit(frame, Y)

    names = ["prepare_columns", "prepare_best", "sampler", "model"]
    assert list(search.best_estimator_.named_steps) == names
    expected = cross_val_score(search.best_estimator_, frame, Y, scoring="f1", cv=3).mean()
    assert search.best_score_ == pytest.approx(expected)
    assert list(search.feature_names_in_) == list("abcdef")


def test_a_list_of_texts_reaches_the_vectorizer():
    texts = [f"word{n % 9} {'prize' if label and n % 5 else 'hello'}" for n, label in enumerate(Y)]
    search = quick(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, Y)
    assert search.predict(["prize"]).tolist() == [1]


def test_a_sampler_object_runs_as_given():
    rows = np.column_stack([np.arange(len(Y)) % 4, X])
    search = quick(samplers=[SMOTENC([0], k_neighbors=2)]).fit(rows, Y)
    assert repr(search.best_sampler_) == repr(SMOTENC([0], k_neighbors=2, random_state=0))


def test_the_seed_reaches_every_step_and_jobs_change_nothing():
    forest = make_pipeline(FunctionTransformer(lambda rows: rows), RandomForestClassifier(3))
    scores = [quick(forest, n_jobs=n).fit(X, Y).cv_results_["mean_test_score"] for n in (1, 2)]
    assert scores[0].tolist() == scores[1].tolist()
    assert forest[-1].random_state is None


def patients():
    """Six similar rows each, with labels that nothing but the patient tells."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(60), 6))
    rows = rng.normal(size=(60, 5))[groups] + rng.normal(0, 0.01, (360, 5))
    return rows, (groups % 5 == 0).astype(int), groups


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_stay_whole(cv):
    rows, labels, groups = patients()
    search = quick(KNeighborsClassifier(3), cv=cv)
    assert search.fit(rows, labels, groups=groups).best_score_ < 0.5


def test_an_outer_cross_validation_routes_groups_to_it():
    rows, labels, groups = patients()

    def inner_score(search, X, y):
        return search.best_score_

    search = quick(KNeighborsClassifier(3))
    with config_context(enable_metadata_routing=True):
        options = {"scoring": inner_score, "cv": GroupKFold(2), "params": {"groups": groups}}
        assert cross_val_score(search, rows, labels, **options).max() < 0.6
    assert search.fit(rows, labels).best_score_ > 0.9


class Weighed(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.given_ = X, sample_weight
        return super().fit(X, y, sample_weight)


def test_a_new_row_gets_the_weight_of_the_row_that_it_copies():
    weights = np.abs(X[:, 0]) * (np.arange(len(Y)) % 10 > 0)
    search = quick(Weighed(), samplers=[RandomOverSampler()], refit=lambda results: 1)
    rows, found = search.fit(X, Y, sample_weight=weights).best_estimator_[-1].given_
    assert len(rows) > len(X) and found.min() > 0
    assert found == pytest.approx(np.abs(rows[:, 0]))


@pytest.mark.parametrize("scorer_wants_them", [True, False])
def test_weights_are_routed_as_requested(scorer_wants_them):
    weights = np.where(X[:, 0] > 0, 5.0, 1.0)
    with config_context(enable_metadata_routing=True):
        steps = StandardScaler(), LogisticRegression(C=0.1)
        pipeline = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        scorer = make_scorer(f1_score).set_score_request(sample_weight=scorer_wants_them)
        options = {"scoring": scorer, "cv": 3}
        expected = cross_val_score(pipeline, X, Y, params={"sample_weight": weights}, **options)
        search = quick(pipeline, **options).fit(X, Y, sample_weight=weights)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(expected.mean())
    assert np.isfinite(search.cv_results_["mean_test_score"][1])


class Slow(GaussianNB):
    """As an SVM, it takes long on many rows."""

    def fit(self, X, y):
        time.sleep(0.4 if len(y) < 600 else 600)
        return super().fit(X, y)


def test_a_time_budget_does_not_start_a_fit_that_would_overrun_it():
    search = quick(Slow(), samplers=["teacher_smote"], n_trials=2, time_budget=5, refit=False)
    search.set_params(cv=2).fit(X, Y)
    assert search.best_params_ == {"sampler": "none"}
    assert all("time" in trial.user_attrs["reason"] for trial in search.study_.trials[1:])


def test_the_users_optimizer_draws_the_trials_and_a_bar_shows_them(capsys):
    optimizer = optuna.samplers.RandomSampler(1)
    search = quick(TIMID, ANY_C, optimizer=optimizer, n_trials=5, verbose=True).fit(X, Y)
    assert type(search.study_.sampler) is type(optimizer)
    assert "5 trials, best F1" in capsys.readouterr().err


def test_a_trial_that_fails_has_no_score_and_is_reported():
    with pytest.warns(FitFailedWarning, match="'C' parameter"):
        search = quick(TIMID, {"C": [-1.0, 0.01]}, samplers=[SMOTE()], n_trials=9).fit(X, Y)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, True, False, False]
    assert search.cv_results_["rank_test_score"].tolist() == [3, 3, 2, 1]


@pytest.mark.parametrize(
    ("named", "arguments"),
    [
        ("estimator must be", {"estimator": "svm"}),
        ("Invalid parameter 'D'", {"param_distributions": {"D": [1]}}),
        ("SciPy", {"param_distributions": {"C": stats.loguniform(1, 9)}}),
        ("one dict", {"param_distributions": [{"C": [1]}]}),
        (
            "belongs to the sampler",
            {
                "estimator": make_pipeline(SMOTE(), TIMID),
                "param_distributions": {"smote__k_neighbors": [3]},
            },
        ),
        ("sampler of its own", {"estimator": make_pipeline(make_pipeline(SMOTE(), TIMID))}),
        ("scoring must be", {"scoring": f1_score}),
        ("refit must name", {"scoring": ["f1", "recall"]}),
        ("n_trials", {"n_trials": None}),
        ("time_budget", {"time_budget": 0}),
        ("GridSampler", {"optimizer": optuna.samplers.GridSampler({"C": [1]})}),
        ("class weights", {"samplers": ["class_weight"]}),
        ("a group on both sides", {"cv": KFold(2)}),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_wrong_argument_is_named(named, arguments):
    with pytest.raises(InputError, match=named):
        quick().set_params(**arguments).fit(X, Y, groups=np.arange(len(Y)) % 30)


def test_mlflow_gets_the_trials_the_verdict_and_the_report_but_no_row(tmp_path):
    rows = X + 1234.0
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows), KNeighborsClassifier())
    search = quick(pipeline, n_trials=3, output_dir=tmp_path).fit(rows, Y)

    (parent,), children = mlflow_runs(tmp_path)
    assert (parent.info.status, parent.data.tags["verdict"]) == ("FINISHED", search.verdict_)
    assert parent.info.run_name == "AutoBalanceSearchCV(KNeighborsClassifier)"
    smote = next(run.data for run in children if run.data.params["sampler"] == "smote")
    assert len(children) == 3 and {"k", "N", "r"} <= smote.params.keys()
    assert {"recall", "f1", "roc_auc", "synthetic.noise_rate"} <= smote.metrics.keys()
    assert len(list(tmp_path.rglob("report.html"))) == 2

    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for cell in rows[:, 0]:
        forms = cell.tobytes(), cell.astype(">f8").tobytes(), repr(float(cell))[:9].encode()
        assert not any(form in written for form in forms)


def test_another_report_in_the_folder_is_kept(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        quick(output_dir=tmp_path).fit(X, Y)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_many_failures_at_the_start_do_not_end_a_grid():
    values = {"C": [-1.0, -2.0, -3.0, -4.0, -5.0, -6.0, 1.0]}
    with pytest.warns(FitFailedWarning, match="12 of 14"):
        search = quick(TIMID, values, samplers=[SMOTE()], n_trials=14).fit(X, Y)
    assert search.best_params_["C"] == 1


def test_a_huge_grid_under_a_time_budget_is_left_to_the_optimizer():
    names = "max_depth", "min_samples_split", "min_samples_leaf", "max_leaf_nodes"
    values = {name: range(2, 200) for name in names}
    search = quick(DecisionTreeClassifier(), values, samplers=[SMOTE()], n_trials=None)
    assert search.set_params(time_budget=0.2).fit(X, Y).best_params_["max_depth"] > 2
