import pandas as pd
import pytest

from autobalance import InputError, compare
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
    assert "Critical-difference plot" in (tmp_path / "report.html").read_text()
    (parent,), children = mlflow_runs(tmp_path)
    assert len(children) == 9 and parent.data.tags["verdict"] == whole.verdict
    with pytest.raises(InputError, match=r"n_trials \(was 2, now 3\)"):
        compare(TABLES, space=SPACE, n_trials=3, output_dir=tmp_path)


def test_one_table_gets_its_own_verdict_and_workers_give_the_same():
    serial, parallel = (compare(churn(), space=QUICK, n_trials=2, n_jobs=n) for n in (1, 2))
    assert "no resampling: F1" in serial.verdict and serial.friedman_p is None
    pd.testing.assert_frame_equal(serial.scores, parallel.scores)


def test_contests_of_other_folds_are_not_reused(tmp_path):
    X, y = churn()
    compare((X, y), space=QUICK, n_trials=1, output_dir=tmp_path)
    grouped = compare((X, y, X.index // 3), space=QUICK, n_trials=1, output_dir=tmp_path)
    assert grouped.scores["roc_auc"].min() > 0.8
