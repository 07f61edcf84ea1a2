import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autobalance import InputError, compare
from autobalance.comparison.across import across_tables, overall_verdict
from autobalance.store.comparison_summary import ALPHA, tables_needed
from tests.support import QUICK, churn, mlflow_runs

TABLES = {f"=table {seed}": churn(200, seed) for seed in range(3)}
SPACE = {**QUICK, "samplers": {**QUICK["samplers"], "idle": {"class": "tests.misbehaving.Idle"}}}


def test_a_comparison_is_written_logged_and_resumed(tmp_path):
    first = compare(dict(list(TABLES.items())[:2]), space=SPACE, n_trials=2, output_dir=tmp_path)
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("contests/*.npz")}
    whole = compare(TABLES, space=SPACE, n_trials=2, output_dir=tmp_path)
    assert len(stored) == 18 and stored == {path: path.stat().st_mtime_ns for path in stored}
    pd.testing.assert_frame_equal(whole.scores[:6], first.scores)
    assert whole.ranks.iloc[-1][["sampler", "mean_rank", "tables"]].tolist() == ["idle", 3, 0]
    assert whole.best["score"].min() > 0.4 and 0 < whole.friedman_p < 1 and len(whole.pairs) == 3
    assert pd.read_csv(tmp_path / "scores.csv")["table"][0] == "'=table 0"
    report = (tmp_path / "report.html").read_text()
    assert "Critical-difference plot" in report and "Table by sampler" in report
    assert "too few tables" in whole.verdict and "3 samplers need at least 7" in whole.verdict
    written = pd.read_csv(tmp_path / "folds.csv")
    assert len(written) == 18 and np.allclose(written["N"], whole.folds["N"], equal_nan=True)
    assert whole.pairs.loc[0, ["wins", "losses"]].sum() == (whole.duels["difference"] > 0).sum()
    (parent,), children = mlflow_runs(tmp_path)
    assert len(children) == 9 and parent.data.tags["verdict"] == whole.verdict
    with pytest.raises(InputError, match=r"n_trials \(was 2, now 3\)"):
        compare(TABLES, space=SPACE, n_trials=3, output_dir=tmp_path)


def test_one_table_gets_its_own_verdict_and_workers_give_the_same():
    serial, parallel = (compare(churn(), space=QUICK, n_trials=2, n_jobs=n) for n in (1, 2))
    assert "no resampling (F1" in serial.verdict and serial.friedman_p is None
    pd.testing.assert_frame_equal(serial.scores, parallel.scores)


def test_contests_of_other_folds_are_not_reused(tmp_path):
    X, y = churn()
    compare((X, y), space=QUICK, n_trials=1, output_dir=tmp_path)
    grouped = compare((X, y, X.index // 3), space=QUICK, n_trials=1, output_dir=tmp_path)
    assert grouped.scores["roc_auc"].min() > 0.8


def numbers(rows=240):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    return X, (X[:, 0] + X[:, 1] ** 2 > 2.6).astype(int)


PLAIN = {"samplers": ["smote"], "classifiers": [KNeighborsClassifier()], "cv": 2, "n_trials": 3}


def test_a_given_classifier_is_judged_as_scikit_learn_judges_it():
    X, y = numbers()
    found = compare((X, y), metric="f1_at_half", **PLAIN)
    scores, folds = found.scores.set_index("sampler"), found.folds.set_index("sampler")
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier())
    said = cross_val_predict(plain, X, y, cv=StratifiedKFold(2, shuffle=True, random_state=0))
    assert scores.loc["none", "score"] == pytest.approx(f1_score(y, said), abs=1e-5)
    assert scores["trials"].to_dict() == {"none": 1, "smote": 3}
    assert scores.loc["smote", "N"] == folds.loc["smote", "N"].min() >= 25
    assert folds.loc["none", ["k", "N", "r"]].isna().all(axis=None)
    (duel,) = found.duels.itertuples()
    assert duel.difference == pytest.approx(abs(scores.loc["smote", "difference"]), abs=1e-5)
    assert duel.low < duel.difference < duel.high


def test_more_repeats_keep_the_first_and_another_own_metric_is_refused(tmp_path):
    def hits(y_true, y_pred):
        return np.mean(y_true == y_pred)

    once = compare(numbers(), metric=hits, output_dir=tmp_path, **PLAIN)
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("contests/*.npz")}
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
