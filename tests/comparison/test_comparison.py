import shutil
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from autobalance import InputError, compare
from autobalance.comparison.across import across_tables, overall_verdict
from autobalance.store.comparison_summary import ALPHA, tables_needed
from tests.support import QUICK, ROOT, churn, mlflow_runs, reads_a_release

TABLES = {f"=table {seed}": churn(200, seed) for seed in range(3)}
SPACE = {**QUICK, "samplers": {**QUICK["samplers"], "idle": {"class": "tests.misbehaving.Idle"}}}


def test_a_comparison_is_written_logged_and_resumed(tmp_path):
    first = compare(dict(list(TABLES.items())[:2]), space=SPACE, n_trials=2, output_dir=tmp_path)
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("searches/*.npz")}
    whole = compare(TABLES, space=SPACE, n_trials=2, output_dir=tmp_path)
    assert len(stored) == 18 and stored == {path: path.stat().st_mtime_ns for path in stored}
    pd.testing.assert_frame_equal(whole.scores[:6], first.scores)
    assert whole.ranks.iloc[-1][["sampler", "mean_rank", "tables"]].tolist() == ["idle", 3, 0]
    assert whole.best["score"].min() > 0.4 and 0 < whole.friedman_p < 1 and len(whole.pairs) == 3
    assert pd.read_csv(tmp_path / "scores.csv")["table"][0] == "'=table 0"
    report = (tmp_path / "report.html").read_text()
    assert report.index("Table by sampler") < report.index('class="verdict"')
    assert "Critical-difference plot" in report and "the number of nearest neighbours" in report
    assert "too few tables" in whole.verdict and "3 samplers need at least 7" in whole.verdict
    written = pd.read_csv(tmp_path / "folds.csv")
    assert len(written) == 18 and np.allclose(written["N"], whole.folds["N"], equal_nan=True)
    assert whole.pairs.loc[0, ["wins", "losses"]].sum() == (whole.duels["difference"] > 0).sum()
    assert (tmp_path / "scores.tex").read_text() == whole.to_latex()
    for name in ("scores.svg", "ranks.svg"):
        assert "BDA-SMOTE" in "".join(ElementTree.parse(tmp_path / name).getroot().itertext())
    assert len(pd.read_csv(tmp_path / "trials.csv")) == len(whole.trials) == 3 * 3 * 3 * 2
    (parent,), children = mlflow_runs(tmp_path)
    tuned = [run.data.params for run in children if run.data.params["sampler"] == "bda_smote"]
    assert {"k", "N", "classifier.C"} <= tuned[0].keys()
    assert len(children) == 9 and parent.data.tags["verdict"] == whole.verdict
    with pytest.raises(InputError, match=r"n_trials \(was 2, now 3\)"):
        compare(TABLES, space=SPACE, n_trials=3, output_dir=tmp_path)


def test_one_table_gets_its_own_verdict_and_workers_give_the_same():
    serial, parallel = (compare(churn(), space=QUICK, n_trials=2, n_jobs=n) for n in (1, 2))
    assert (
        "no resampling" in serial.verdict and "(F1 " in serial.verdict and serial.friedman_p is None
    )
    pd.testing.assert_frame_equal(serial.scores, parallel.scores)


def test_searches_of_other_folds_are_not_reused(tmp_path):
    """Groups change the inner folds, even though the outer ones are given."""
    X, y = churn()
    options = {"space": QUICK, "n_trials": 1, "output_dir": tmp_path}
    splits = list(KFold(2).split(X))
    for table, stored in (((X, y), 4), ((X, y, X.index // 5), 8)):
        found = compare(table, cv=splits, **options)
        assert len(list(tmp_path.glob("searches/*.npz"))) == stored
        assert found.scores["roc_auc"].min() > 0.8


def test_a_pipeline_that_differs_only_deep_inside_is_another_comparison(tmp_path):
    X, y = numbers()
    table = pd.DataFrame(np.tile(X, 20) + np.random.default_rng(0).normal(size=(240, 60)))
    table = table.add_prefix("column_")

    def run(columns):
        keep = ColumnTransformer([("keep", FunctionTransformer(lambda rows: rows), columns)])
        options = PLAIN | {"classifiers": [make_pipeline(keep, GaussianNB())], "n_trials": 1}
        return compare((table, y), output_dir=tmp_path, **options)

    run(list(table))
    with pytest.raises(InputError, match="differs in: space"):
        run(list(table.drop(columns="column_30")))


def numbers(rows=240):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    return X, (X[:, 0] + X[:, 1] ** 2 > 2.6).astype(int)


PLAIN = {"samplers": ["smote"], "classifiers": [KNeighborsClassifier()], "cv": 2, "n_trials": 3}


@pytest.mark.parametrize("given", ["number", "splitter", "list", "generator"])
def test_a_given_classifier_is_judged_as_scikit_learn_judges_it(given):
    X, y = numbers()
    splitter = StratifiedKFold(2, shuffle=True, random_state=0)
    if given != "number":
        splitter = KFold(3)
    splits = splitter.split(X, y)
    cv = {"number": 2, "splitter": splitter, "list": list(splitter.split(X, y))}.get(given, splits)
    found = compare((X, y), metric="f1_at_half", **PLAIN | {"cv": cv})

    scores, folds = found.scores.set_index("sampler"), found.folds.set_index("sampler")
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier())
    expected = cross_val_score(plain, X, y, cv=splitter, scoring="f1")
    said = cross_val_predict(plain, X, y, cv=splitter)
    assert folds.loc["none", "score"].tolist() == pytest.approx(expected, abs=1e-5)
    assert scores.loc["none", ["score", "sd", "pooled"]].tolist() == pytest.approx(
        [expected.mean(), expected.std(ddof=1), f1_score(y, said)], abs=1e-5
    )
    assert scores["trials"].to_dict() == {"none": 1, "threshold_only": 1, "smote": 3}
    assert scores.loc["smote", "N"] in folds.loc["smote", "N"].tolist()
    assert folds.loc["none", ["k", "N", "r"]].isna().all(axis=None)
    (duel,) = found.duels.query("first != 'threshold_only' != second").itertuples()
    assert duel.difference == pytest.approx(abs(scores.loc["smote", "difference"]), abs=1e-5)
    assert duel.low < duel.difference < duel.high
    assert ("given as cv" in found.method) == (given != "number")


def test_a_sparse_matrix_is_compared():
    X, y = numbers()
    found = compare((sparse.csr_array(X), y), **PLAIN | {"n_trials": 1})
    assert found.scores["roc_auc"].min() > 0.85


def test_the_users_splitter_overrides_the_guess_of_groups():
    X, y = numbers(90)
    table = pd.DataFrame(np.repeat(X, 4, axis=0) + np.random.default_rng(0).normal(size=(360, 3)))
    table = table.add_prefix("x").assign(patient=[f"p{row // 4}" for row in range(360)])
    options = PLAIN | {"n_trials": 1}
    with pytest.warns(UserWarning, match="keep them together"):
        assert "grouped" in compare((table, np.repeat(y, 4)), **options).method
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compare((table, np.repeat(y, 4)), **options | {"cv": StratifiedKFold(2, shuffle=True)})
    assert not any("keep them together" in str(each.message) for each in caught)


def test_moving_the_threshold_is_a_baseline_where_the_metric_is_at_half():
    X, _ = numbers(400)
    timid = GaussianNB(priors=[1 - 1e-5, 1e-5])  # it orders the rows well, and flags few
    y = X[:, 0] > 1.1
    found = compare((X, y), metric="f1_at_half", **PLAIN | {"classifiers": [timid], "n_trials": 1})
    scores = found.scores.set_index("sampler")
    assert scores.loc["none", "score"] < 0.2
    assert scores.loc["threshold_only", "score"] > 0.8
    assert scores.loc["threshold_only", "roc_auc"] == pytest.approx(scores.loc["none", "roc_auc"])
    assert "moving the threshold" in found.verdict and "moving the threshold" in found.to_latex()
    assert found.best.loc[0, "sampler"] != "threshold_only"


def test_more_repeats_keep_the_first_and_another_own_metric_is_refused(tmp_path):
    def hits(y_true, y_pred):
        return np.mean(y_true == y_pred)

    once = compare(numbers(), metric=hits, output_dir=tmp_path, **PLAIN)
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("searches/*.npz")}
    twice = compare(numbers(), metric=hits, output_dir=tmp_path, repeats=2, **PLAIN)
    assert len(stored) == 4 and stored == {path: path.stat().st_mtime_ns for path in stored}
    first, second = (rows.reset_index(drop=True) for _, rows in twice.folds.groupby("repeat"))
    pd.testing.assert_frame_equal(first, once.folds)
    assert not np.allclose(first["roc_auc"], second["roc_auc"])
    means = twice.folds.groupby("sampler")["hits"].mean()[twice.scores["sampler"]]
    assert np.allclose(twice.scores["score"], means, atol=0.005)

    def hits(y_true, y_pred):
        return np.mean(y_pred)

    with pytest.raises(InputError, match="metric_probe"):
        compare(numbers(), metric=hits, output_dir=tmp_path, **PLAIN)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samplers": ["smoke"]}, "no sampler 'smoke'; choose from none, smote"),
        ({"samplers": ["none"]}, "at least two samplers"),
        ({"cv": "five"}, "cv must be a number of outer folds, a splitter or a list"),
        ({"repeats": 0}, "repeats must be a whole number"),
        ({"metric": lambda y_true: 1}, r"must take \(y_true, y_pred\)"),
    ],
)
def test_bad_arguments_are_refused_before_any_output(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(numbers(), output_dir=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("samplers", [2, 3, 7])
def test_tables_are_too_few_just_where_a_clean_sweep_is_not_significant(samplers):
    names = [*(f"s{number}" for number in range(1, samplers)), "none"]
    for tables in (tables_needed(samplers) - 1, tables_needed(samplers)):
        sweep = pd.DataFrame(-np.outer(np.arange(1, tables + 1), range(samplers)), columns=names)
        found = across_tables(sweep, sign=1)
        is_significant = min(pair["p_holm"] for pair in found["pairs"]) < ALPHA
        assert is_significant == ("too few" not in overall_verdict(found, tables, "f1"))
        assert is_significant == (tables == tables_needed(samplers))


def test_equal_mean_ranks_are_a_tie():
    scores = pd.DataFrame({"none": [0.1, 0.1], "smote": [0.5, 0.4], "adasyn": [0.4, 0.5]})
    said = overall_verdict(across_tables(scores, sign=1), 2, "f1")
    assert said.startswith("Over 2 tables, SMOTE and ADASYN tie for the best mean rank")


def test_a_lead_that_no_test_confirms_is_called_so():
    base = np.linspace(0.3, 0.8, 20)
    wobble = np.array([0.01] * 11 + [-0.01] * 9)
    scores = pd.DataFrame({"none": base - 0.1, "smote": base + wobble, "adasyn": base})
    said = overall_verdict(across_tables(scores, sign=1), 20, "f1")
    assert "SMOTE has the best mean rank. The tests cannot tell SMOTE from ADASYN." in said


def test_a_sampler_that_wins_wherever_it_runs_is_better_despite_its_mean_rank():
    base = np.linspace(0.3, 0.8, 20)
    scores = pd.DataFrame({"none": base, "smote": np.where(base < 0.52, base + 0.1, np.nan)})
    found = across_tables(scores, sign=1)
    assert found["ranks"][0]["sampler"] == "none"
    assert overall_verdict(found, 20, "f1").endswith("than no resampling: SMOTE (+0.100).")


def test_two_samplers_that_do_the_same_are_tied_on_a_table():
    smote = {"class": "autobalance.samplers.SMOTE"}
    space = {
        "samplers": {"none": {}, "one": smote, "other": smote},
        "classifiers": QUICK["classifiers"],
    }
    X, _ = numbers(400)
    timid = LogisticRegression(C=0.001)
    found = compare((X, X[:, 0] > 1.1), space=space, classifiers=[timid], metric="f1_at_half", cv=2)
    assert found.best.loc[0, "sampler"] == "one" and found.best.loc[0, "tied_with"] == ["other"]
    assert found.verdict.endswith("This table cannot tell one from other.")


@pytest.mark.parametrize("name", ["searches/notes.txt", "scores.tex", "scores.svg", "trials.csv"])
def test_the_users_own_file_is_not_written_over(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="from something else"):
        compare(numbers(), output_dir=tmp_path, **PLAIN)
    assert (tmp_path / name).read_text() == "mine"


@reads_a_release
def test_an_earlier_versions_comparison_is_set_aside_whole_and_not_reused(tmp_path, cli):
    shutil.unpack_archive(ROOT / "tests/fixtures/release-dc08e3b.zip", tmp_path)
    folder = tmp_path / "compared"
    names = ["scores.csv", "folds.csv", "summary.json", "contests/identity.json"]
    before = {name: (folder / name).read_bytes() for name in names}
    # A crash had moved one file already.
    (folder / "earlier").mkdir()
    (folder / "scores.csv").rename(folder / "earlier/scores.csv")

    X = pd.read_csv(tmp_path / "shop.csv")
    with pytest.warns(UserWarning, match="none of it is reused"):
        found = compare((X, X.pop("status")), output_dir=folder, **PLAIN)
    assert before == {name: (folder / "earlier" / name).read_bytes() for name in names}
    assert found.folds["optimizer_trials"].max() == 2
    assert "mostly at random" not in (folder / "report.html").read_text()
    assert len(mlflow_runs(folder)[0]) == 2

    assert cli("report", folder / "earlier").code == 0
    report = (folder / "earlier/report.html").read_text()
    assert "mostly at random" in report and "Tuned to" not in report and "TPE" not in report
