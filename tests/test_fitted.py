import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from autobalance import AutoBalanceClassifier, InputError
from autobalance.decision.rule import Rule
from tests.support import QUICK, churn


def payments(rows, seed):
    X, y = churn(rows, seed)
    amount = np.random.default_rng(seed + 100).lognormal(4, 1.5, rows).round(2)
    return X.assign(amount=amount, shop="ours"), y


X, Y = payments(600, 0)
NEW_X, NEW_Y = payments(3000, 1)
LEFT = (NEW_Y == "left").to_numpy()


def fit(X=X, y=Y, sample_weight=None, **arguments):
    model = AutoBalanceClassifier(QUICK, n_trials=2, **arguments)
    return model.fit(X, y, sample_weight=sample_weight)


def copy_of(model):
    return pickle.loads(pickle.dumps(model))


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(scope="module")
def priced():
    return fit(costs=(20, "amount"))


@pytest.fixture(scope="module")
def three():
    return fit(y=np.where(X["calls"] > 4, "busy", Y))


def loss(model):
    flagged = model.predict(NEW_X) == "left"
    return np.where(LEFT, NEW_X["amount"] * ~flagged, 20 * flagged).mean()


def test_a_cost_column_decides_each_row_by_its_expected_loss(priced):
    proba = priced.predict_proba(NEW_X)[:, 0]
    pays = proba * NEW_X["amount"] >= (1 - proba) * 20
    assert np.array_equal(priced.predict(NEW_X) == "left", pays) and priced.threshold_ is None
    fixed = copy_of(priced).set_threshold(costs=(20, X["amount"].mean()))
    assert loss(priced) < 0.8 * loss(fixed)
    assert priced.estimate_["cost"]["low"] < loss(priced) < priced.estimate_["cost"]["high"]
    rule = priced._result.predictor.rule
    assert Rule.from_plain(json.loads(json.dumps(rule.to_plain()))) == rule


def test_gaps_and_negative_amounts_in_a_cost_column(priced):
    rows = NEW_X[:50].assign(amount=NEW_X["amount"][:50].mask(np.arange(50) < 3))
    with pytest.warns(UserWarning, match="'amount' is missing in 3 row"):
        said = priced.predict(rows)
    assert np.array_equal(said, priced.predict(rows.fillna({"amount": X["amount"].median()})))
    with pytest.raises(InputError, match="'amount' is negative"):
        fit(X.assign(amount=X["amount"] - 10), costs=(20, "amount"))
    for name, message in (("plan", "a category column"), ("price", "not a column")):
        with pytest.raises(InputError, match=message):
            fit(costs=(20, name))


def test_a_review_budget_holds_alone_and_with_costs(model, priced):
    caught = []
    for each in (model, priced):
        limited = copy_of(each).set_threshold(max_flagged=0.05)
        flagged = limited.predict(NEW_X) == "left"
        assert flagged.mean() == pytest.approx(0.05, abs=0.025)  # set from 600 rows
        assert limited.estimate_["flagged"]["value"] == pytest.approx(0.05, abs=0.01)
        caught.append(NEW_X["amount"][flagged & LEFT].sum())
    assert caught[1] > 1.1 * caught[0]


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"min_recall": 0.8, "max_flagged": 0.02}, "min_recall=0.8 cannot be met within max_fl"),
        ({"min_recall": 0.99, "confidence": 0.9}, r"from 84 rare rows: about 2\d0 are needed"),
        ({"min_precision": 0.999}, "min_precision=0.999"),
    ],
)
def test_a_limit_that_cannot_be_met_is_named(model, point, message):
    with pytest.warns(UserWarning, match=message):
        copy_of(model).set_threshold(**point)


@pytest.mark.parametrize("name", ["precision", "recall"])
def test_confidence_puts_a_margin_on_a_floor(model, name):
    moved, found = copy_of(model), []
    for confidence in (None, 0.95):
        moved.set_threshold(**{f"min_{name}": 0.6}, confidence=confidence)
        found.append(getattr(metrics, f"{name}_score")(LEFT, moved.predict(NEW_X) == "left"))
    assert found[1] > max(found[0], 0.6)


@pytest.mark.parametrize("point", [{"costs": (1, 2)}, {"max_flagged": 0.1}])
def test_options_for_two_classes_are_refused_by_name(three, point):
    with pytest.raises(InputError, match=f"{next(iter(point))} needs? two classes"):
        three.set_threshold(**point)


def test_weights_undo_a_thinned_class_and_are_routed():
    kept = LEFT | (np.arange(len(LEFT)) % 5 == 0)
    weights = np.where(LEFT, 1, 5)[kept]
    with sklearn.config_context(enable_metadata_routing=True):
        search = AutoBalanceClassifier(QUICK, n_trials=2).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), search)
        pipeline.fit(NEW_X[kept], NEW_Y[kept], sample_weight=weights)
    assert search.predict_proba(NEW_X)[:, 0].mean() == pytest.approx(LEFT.mean(), rel=0.1)
    precision = metrics.precision_score(LEFT, search.predict(NEW_X) == "left")
    assert search.estimate_["precision"]["low"] < precision < search.estimate_["precision"]["high"]


def test_reasons_sum_to_the_probability_and_find_the_cause(model):
    rows = NEW_X[100:300]
    reasons = model.explain(rows)
    assert list(reasons) == [*X, "baseline"] and reasons.index.equals(rows.index)
    assert reasons.sum(axis=1).tolist() == pytest.approx(model.predict_proba(rows)[:, 0], abs=1e-9)
    assert reasons[list(X)].abs().mean().nlargest(2).index.tolist() == ["spend", "plan"]
    assert not reasons["shop"].any()
    pd.testing.assert_frame_equal(model.explain(rows[7:8]), reasons[7:8], atol=1e-5)
    shares = pd.Series(model.feature_importances_, X.columns)
    assert shares.nlargest(2).index.tolist() == ["spend", "plan"]
    assert shares.sum() == pytest.approx(1)


def test_reasons_for_three_classes_are_for_the_predicted_one(three):
    rows = NEW_X[:200]
    reasons, said = three.explain(rows), three.predict(rows)
    chosen = three.predict_proba(rows)[np.arange(200), np.searchsorted(three.classes_, said)]
    assert reasons.sum(axis=1).tolist() == pytest.approx(chosen, abs=1e-9)
    assert set(reasons.loc[said == "busy", list(X)].idxmax(axis=1)) == {"calls"}


def test_out_of_fold_probabilities_are_by_training_row(model):
    found = model.oof_predictions_
    assert found.shape == (600, 2) and found.sum(axis=1) == pytest.approx(1)
    assert 0.95 < np.corrcoef(found[:, 0], model.predict_proba(X)[:, 0])[0, 1] < 0.9999
    later = fit(cv=TimeSeriesSplit(3)).oof_predictions_[:, 0]
    assert np.array_equal(np.isnan(later), np.arange(600) < 150)
    repeated = fit(cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0))
    assert np.corrcoef(repeated.oof_predictions_[:, 0], found[:, 0])[0, 1] > 0.9


def test_evaluate_agrees_with_scikit_learn(priced):
    weights = np.arange(3000) % 3
    found = priced.evaluate(NEW_X, NEW_Y, sample_weight=weights).set_index("metric")
    flagged, proba = priced.predict(NEW_X) == "left", priced.predict_proba(NEW_X)[:, 0]
    assert found["value"][["f1", "roc_auc"]].tolist() == pytest.approx(
        [
            metrics.f1_score(LEFT, flagged, sample_weight=weights),
            metrics.roc_auc_score(LEFT, proba, sample_weight=weights),
        ]
    )
    assert found.eval("low < value < high").all()
    assert found["estimate"].to_dict() == {k: v["value"] for k, v in priced.estimate_.items()}
    plain = priced.evaluate(NEW_X, NEW_Y).set_index("metric")
    assert plain["value"]["cost"] == pytest.approx(loss(priced))
    recall = plain.loc["recall"]
    error = np.sqrt(recall["value"] * (1 - recall["value"]) / LEFT.sum())
    assert recall["high"] - recall["low"] == pytest.approx(2 * 1.645 * error, rel=0.1)


def test_evaluate_by_subgroup_admits_what_few_rows_cannot_show(model):
    found = model.evaluate(NEW_X, NEW_Y, by="plan").set_index(["group", "metric"])
    pro = (NEW_X["plan"] == "pro").to_numpy()
    flagged = model.predict(NEW_X) == "left"
    assert found["value"]["pro", "recall"] == pytest.approx(flagged[pro & LEFT].mean())
    groups = np.where(LEFT, None, "common")
    groups[np.flatnonzero(flagged & LEFT)[:3]] = "three"
    found = model.evaluate(NEW_X, NEW_Y, by=groups).set_index(["group", "metric"])
    assert found.loc[("common", "recall"), ["value", "low", "high"]].isna().all()
    assert found["value"]["three", "recall"] > 0.99 and found["low"]["three", "recall"] < 0.7
    assert found["rows"].xs("f1", level="metric").sum() == 3000


def test_evaluate_pairs_two_models(model, three):
    same = model.evaluate(NEW_X, NEW_Y, against=model)
    assert same[["difference", "difference_low", "difference_high"]].abs().max().max() < 1e-9
    blind = make_pipeline(FunctionTransformer(lambda t: t[["calls"]]), LogisticRegression())
    found = model.evaluate(NEW_X, NEW_Y, against=blind.fit(X, Y)).set_index("metric")
    assert 0.3 < found["difference_low"]["roc_auc"] < found["difference"]["roc_auc"]
    with pytest.raises(InputError, match=r"other model has 1 label.* 'busy'"):
        model.evaluate(NEW_X, NEW_Y, against=three)
    with pytest.raises(InputError, match="such as 'gone'"):
        model.evaluate(NEW_X, NEW_Y.replace("left", "gone"))
    y = np.where(NEW_X["calls"] > 4, "busy", NEW_Y)
    assert three.evaluate(NEW_X, y).set_index("metric")["value"]["f1"] == pytest.approx(
        metrics.f1_score(y, three.predict(NEW_X), average="macro")
    )


def test_the_saved_model_works_with_scikit_learns_tools(searched):
    import matplotlib.figure

    saved = joblib.load(searched.folder / "model.joblib")
    rows, y = churn(300, seed=1)
    auc = metrics.roc_auc_score(y == "left", saved.predict_proba(rows)[:, 0])
    assert metrics.get_scorer("roc_auc")(saved, rows, y) == pytest.approx(auc)
    axes = matplotlib.figure.Figure().subplots()
    assert metrics.RocCurveDisplay.from_estimator(saved, rows, y, ax=axes).roc_auc > 0.8
    metrics.ConfusionMatrixDisplay.from_estimator(saved, rows, y, ax=axes)
    found = permutation_importance(saved, rows, y, n_repeats=1, random_state=0)
    assert rows.columns[found.importances_mean.argmax()] == "spend"


def test_a_pickle_holds_scores_and_not_draws(searched):
    size = len(pickle.dumps(searched.model))
    model, scores = len(pickle.dumps(searched.model._result.predictor)), 16 * 300 * 4
    assert size < 1.2 * (model + scores)


def test_a_saved_estimator_does_not_need_its_metrics_function(monkeypatch):
    model = fit(metric=lambda y, said: np.mean(y == said))
    assert callable(model.metric) and copy_of(model).metric == "own_metric"
    with pytest.warns(UserWarning, match="own_metric is a function"):
        moved = copy_of(model).set_threshold(0.3)
    assert "own_metric" in moved.set_params(metric=model.metric).set_threshold(0.2).estimate_
    assert copy_of(model.set_params(metric=loss)).metric is loss
    saved = pickle.dumps(model)
    monkeypatch.delitem(globals(), "loss")
    assert pickle.loads(saved).metric == "own_metric"
