import io

import joblib
import numpy as np
import pandas as pd
import pytest

from tests.support import churn

X, Y = churn(400, seed=1)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(status=Y, size=np.arange(400) % 3).to_csv("new.csv", index=False, sep=";", decimal=",")


def test_evaluate_gives_the_estimators_figures(searched, copy, cli):
    arguments = "--by", "plan", "--weight", "size", "--against", searched.folder
    done = cli("evaluate", copy, "new.csv", *arguments, "--out", "scores.csv")
    assert "plan = pro: " in done.out and "Neither model is clearly better" in done.out
    expected = searched.model.evaluate(
        X, Y, by="plan", against=searched.folder, sample_weight=np.arange(400) % 3
    )
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), expected, check_dtype=False)


def test_evaluate_asks_for_labels_that_it_cannot_find(copy, cli):
    X.assign(outcome=Y.str.upper()).to_csv("new.csv", index=False)
    done = cli("evaluate", copy, "new.csv")
    assert done.code == 2 and "no column 'status'" in done.err and "--target" in done.err
    assert "400 rows" in cli("evaluate", copy, "new.csv", "--target", "outcome").out


def test_predict_names_the_main_reasons(searched, cli):
    done = cli("predict", searched.folder, "new.csv", "--explain", 2)
    found, reasons = pd.read_csv(io.StringIO(done.out)), searched.model.explain(X)[list(X)]
    assert list(found)[2:] == [
        f"{part}_{place}"
        for place in (1, 2)
        for part in ("reason", "value", "typical", "contribution")
    ]
    assert found["reason_1"].tolist() == reasons.abs().idxmax(axis=1).tolist()
    assert np.allclose(found["contribution_1"].abs(), reasons.abs().max(axis=1))


def test_a_cost_column_and_a_budget_are_saved_with_the_model(cli):
    quick = "--trials", 1, "--samplers", "none", "--classifiers", "logistic", "--weight", "size"
    done = cli("search", "new.csv", "--target", "status", "--costs", "10, spend", *quick)
    assert done.code == 0 and "'spend' is missing in" in done.err
    before = pd.read_csv(io.StringIO(cli("predict", "run", "new.csv").out))
    assert before["prediction"].eq("left").equals(before["expected_saving"] >= 0)
    assert "expected to save at least" in cli("threshold", "run", "--max-flagged", 0.05).out
    with pytest.warns(UserWarning, match="'spend' is missing"):
        flagged = joblib.load("run/model.joblib").predict(X) == "left"
    assert 0.02 < flagged.mean() < 0.08 < before["prediction"].eq("left").mean()
