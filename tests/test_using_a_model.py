"""After the search: a loaded folder, operating points, review lists and fair evaluations."""

import io
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import autobalance
from autobalance import AutoBalanceClassifier, InputError
from tests.support import ENVIRONMENT, QUICK, ROOT, churn

X, Y = churn(400, seed=1)


def fit(X, y, **arguments):
    return AutoBalanceClassifier(QUICK, n_trials=2, **arguments).fit(X, y)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(status=Y, reference=[f"r{row}" for row in X.index]).to_csv("new.csv", index=False)


def test_no_output_overwrites_an_input_or_a_file_of_an_output_folder(searched, copy, cli, tmp_path):
    other = shutil.copytree(copy, tmp_path / "other")
    (tmp_path / "soft.csv").symlink_to(copy / "summary.json")
    (tmp_path / "linked").symlink_to(other)
    os.link("new.csv", "hard.csv")
    before = contents(tmp_path)
    taken = "copy/model.joblib", "copy/model.json", "copy/study/evidence.npz", "copy/study/new.csv"
    taken += "other/mlflow.db", "linked/trials.csv", "soft.csv", "hard.csv", "other/../new.csv"
    for command in ("predict", "evaluate", "resample"):
        for out in taken:
            done = cli(command, copy, "new.csv", "--out", out)
            assert done.code == 2 and "would overwrite" in done.err, (command, out)
    assert contents(tmp_path) == before
    shutil.copy(copy / "model.joblib", "mine.joblib")
    assert cli("predict", "mine.joblib", "new.csv", "--out", "mine.joblib").code == 2
    for _ in range(2):
        assert cli("predict", copy, "new.csv", "--out", copy / "scores.csv").code == 0


def test_a_loaded_folder_is_a_fitted_estimator(searched, copy):
    model = autobalance.load(copy)
    assert model.estimate_ == searched.model.estimate_ and model.verdict_
    assert metrics.get_scorer("roc_auc")(model, X, Y) > 0.8
    assert model.best_pipeline().fit(X, Y).score(X, Y) > 0.7
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), searched.model.predict(X))
    before = contents(copy)
    model.threshold_ = 0.9
    assert contents(copy) == before
    model.set_threshold(0.25)
    assert autobalance.load(copy).threshold_ == 0.25


def test_a_folder_with_little_more_than_its_model_still_predicts(searched, copy, cli):
    expected = searched.model.predict_proba(X)
    (copy / "trials.csv").write_text("number\n")
    with pytest.warns(UserWarning, match="only the model was opened.*trials.csv is damaged"):
        assert np.array_equal(autobalance.load(copy).predict_proba(X), expected)
    shutil.rmtree(copy / "study")
    assert np.array_equal(autobalance.load(copy).predict_proba(X), expected)
    (copy / "summary.json").unlink()
    assert np.array_equal(autobalance.load(copy).predict_proba(X), expected)
    assert cli("predict", copy, "new.csv").out.count("\n") == len(X) + 1


def test_a_folder_loads_without_optuna_and_mlflow(searched):
    program = """
import sys
sys.modules.update(dict.fromkeys(["optuna", "mlflow", "dask"]))
import autobalance
print(len(autobalance.load(sys.argv[1]).operating_points()))
"""
    command = [sys.executable, "-c", program, searched.folder]
    assert int(subprocess.check_output(command, env=ENVIRONMENT)) > 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("archive", ["format-1", "format-2", "release-3353954"])
def test_folders_of_every_release_give_operating_points(archive, tmp_path):
    shutil.unpack_archive(ROOT / f"tests/fixtures/{archive}.zip", tmp_path / "old")
    model = autobalance.load(next(tmp_path.glob("old/*/model.joblib")).parent)
    points = model.operating_points()
    assert np.isclose(points["threshold"], model.threshold_, rtol=1e-4).sum() == 1
    assert points["recall"].is_monotonic_increasing and model.estimate_["f1"]["value"] > 0


def test_operating_points_are_those_of_the_validation_rows():
    model = fit(X, Y, costs=(1, 5))
    points, proba, left = model.operating_points(), model.oof_predictions_[:, 0], Y == "left"
    assert list(points) == ["threshold", "flagged", "recall", "precision", "f1", "cost"]
    for point in points[5::10].itertuples():
        flagged = proba >= np.sort(proba)[-round(point.flagged * len(X))]
        cost = np.where(left, 5 * ~flagged, flagged).mean()
        expected = flagged.mean(), flagged[left].mean(), metrics.f1_score(left, flagged), cost
        found = point.flagged, point.recall, point.f1, point.cost
        assert found == pytest.approx(expected, rel=1e-3)
    final = model.predict_proba(X)[:, 0]
    shares = [(final >= threshold).mean() for threshold in points["threshold"]]
    assert shares == pytest.approx(points["flagged"].tolist(), abs=0.03)
    by_row = fit(X.assign(amount=X["calls"] * 3), Y, costs=(1, "amount")).operating_points()
    assert by_row["threshold"].isna().all() and by_row["min_saving"].is_monotonic_decreasing


def test_threshold_alone_shows_the_points_and_changes_nothing(searched, copy, cli):
    before = contents(copy)
    done = cli("threshold", copy)
    (in_use,) = [line for line in done.out.splitlines() if "in use" in line]
    assert float(in_use.split()[0]) == pytest.approx(searched.model.threshold_, rel=1e-3)
    assert done.code == 0 and "precision" in done.out and contents(copy) == before


def test_a_review_list_has_the_riskiest_rows_and_their_reasons(searched, cli):
    def review(*flags):
        text = cli("predict", searched.folder, "new.csv", *flags).out
        return pd.read_csv(io.StringIO(text), dtype={"value_1": str, "typical_1": str})

    risk, flagged = searched.model.predict_proba(X)[:, 0], searched.model.predict(X) == "left"
    order = np.argsort(-risk, kind="stable")
    top = review("--top", 10, "--explain", 1, "--id", "reference")
    assert top["reference"].tolist() == [f"r{row}" for row in order[:10]]
    assert set(top["reason_1"]) == {"spend"} and float(top["typical_1"][0]) == pytest.approx(
        49, 0.05
    )
    assert top["value_1"].astype(float).tolist() == X["spend"][order[:10]].tolist()
    assert top["contribution_1"].equals(top["contribution_1"].round(4))
    assert (review("--flagged-only")["row"] - 1).tolist() == order[flagged[order]].tolist()
    assert len(review("--flagged-only", "--top", 399)) == flagged.sum()
    every = review("--top", 1, "--explain", 5).iloc[0]
    typical = {every[f"reason_{n}"]: str(every[f"typical_{n}"]) for n in range(1, 6)}
    assert typical["plan"] in ("plus", "pro") and typical["joined"].startswith("202")


def test_a_review_list_may_be_empty_or_have_three_classes(searched, cli):
    flags = "--flagged-only", "--explain=1"
    done = cli("predict", searched.folder, "new.csv", *flags, "--threshold=1")
    assert done.out == "row,prediction,probability,reason_1,value_1,typical_1,contribution_1\n"
    model = fit(X, Y.mask(X["calls"] + (X.index % 3) > 6, "busy"), output_dir="three")
    listed = pd.read_csv(io.StringIO(cli("predict", "three", "new.csv", *flags).out))
    assert listed["probability_stayed"].is_monotonic_increasing
    assert len(listed) == (model.predict(X) != "stayed").sum() > 0


def measurements(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["shop"] = rng.choice(["north", "south"], rows)
    return frame, (frame["a"] + rng.normal(size=rows) > 1.5).to_numpy()


def test_evaluate_leaves_out_what_either_model_was_trained_on():
    rows, y = measurements(900, 0)
    january, both = fit(rows[:300], y[:300]), fit(rows[:600], y[:600])
    fair = both.evaluate(rows[600:], y[600:])
    assert not fair["left_out"].any()
    mixed = rows[300:].sample(frac=1, random_state=0)
    from_file = pd.read_csv(io.StringIO(mixed[["shop", "c", "b", "a"]].to_csv()))
    with pytest.warns(UserWarning, match="left out 300 of 600 rows"):
        found = january.evaluate(from_file, y[mixed.index], against=both)
    assert found["other"].tolist() == pytest.approx(fair["value"].tolist())
    assert set(found["rows"]) == set(found["left_out"]) == {300}
    for model, other in ((both, None), (both, january), (january, both)):
        with pytest.raises(InputError, match="trained on all of these 300 rows"):
            model.evaluate(rows[300:600], y[300:600], against=other)


def test_against_says_when_the_rules_differ_and_concludes(searched, copy, cli):
    blind = fit(searched.X[["calls", "paperless"]], searched.y)
    other_rows = X.assign(calls=X["calls"] + 0.5)
    found = searched.model.evaluate(other_rows, Y, against=blind)
    assert found.attrs["conclusion"].startswith("This model is better: F1 is")
    assert (
        blind.evaluate(other_rows, Y, "plan", searched.model)
        .attrs["conclusion"]
        .startswith("The other model is better")
    )
    autobalance.load(copy).set_threshold(max_flagged=0.02)
    done = cli("evaluate", copy, "new.csv", "--against", searched.folder)
    last = done.out.splitlines()[-1]
    assert "The other" in done.out and "rules differ" in last and "max_flagged=0.02" in last
    assert "Neither model is clearly better: average precision" in last


def test_a_series_in_another_order_is_refused(searched):
    shuffled = Y.sample(frac=1, random_state=0)
    for call in (searched.model.evaluate, searched.model.score):
        with pytest.raises(InputError, match="y has the index of X in another order"):
            call(X, shuffled)
    with pytest.raises(InputError, match="by has the index"):
        searched.model.evaluate(X, Y, by=X["plan"][shuffled.index])


@pytest.mark.filterwarnings("error")
def test_a_batch_far_over_the_budget_gets_a_warning():
    rows, y = measurements(2000, 0)
    model = fit(rows[:1000], y[:1000], max_flagged=0.05)
    model.predict(rows[1000:])
    assert model.predict(rows.nlargest(1, "a")).all()
    with pytest.warns(UserWarning, match="1,000 rows are flagged, far over the budget"):
        model.predict(rows[1000:].assign(a=rows["a"] + 0.7))
