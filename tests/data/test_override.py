"""Every way in can rule out the guess of times and groups, and a refit remembers it."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from autobalance import AutoBalanceClassifier, compare
from tests.data.test_structure import SHUFFLED, bursts

X, Y = bursts(1200)


@pytest.mark.filterwarnings("ignore:the search had splits of your own")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [SHUFFLED, [*SHUFFLED.split(X)]], ids=["splitter", "list"])
def test_the_estimator_and_its_refit_give_no_warning_of_bursts(cv):
    model = AutoBalanceClassifier(
        classifiers=[LogisticRegression()], samplers=["none"], n_trials=1, cv=cv
    )
    again = model.fit(X, Y).refit(X, Y)
    assert np.isfinite(again.oof_predictions_).all()  # time order leaves out the first rows


@pytest.mark.filterwarnings("error")
def test_a_comparisons_inner_folds_follow_the_splitter(monkeypatch):
    def refuse(*_):
        raise AssertionError("folds in time order")

    monkeypatch.setattr("autobalance.data.splits._forward_splits", refuse)
    quick = {"samplers": ["duplicate"], "classifiers": [LogisticRegression()], "n_trials": 1}
    assert compare((X, Y), cv=SHUFFLED, **quick).scores["f1"].notna().all()


def test_shuffle_holds_for_a_search_and_its_refit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y).to_csv("rows.csv", index=False)
    quick = "--target", "y", "--trials", 1, "--samplers", "none", "--classifiers", "logistic"
    searched = cli("search", "rows.csv", *quick, "--shuffle")
    refitted = cli("refit", "run", "rows.csv", "--out", "again")
    for done, folder in ((searched, "run"), (refitted, "again")):
        assert not done.code and "bursts" not in done.err
        summary = (tmp_path / folder / "summary.json").read_text()
        assert '"validation": "stratified' in summary
    assert "Give only one" in cli("search", "rows.csv", *quick, "--shuffle", "--time", "date").err
