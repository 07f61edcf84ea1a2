"""Stored trials are used again with an unchanged object, and never with an edited one."""

import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from autobalance import InputError, load
from autobalance.store.fingerprint import fingerprint
from tests.support import ENVIRONMENT, mlflow_runs

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 60))).add_prefix("column_")
y = (X["column_30"] > 1).to_numpy()  # the column that leaks


def on_columns(names):
    return make_pipeline(make_column_transformer((StandardScaler(), names)), LogisticRegression())


def written(source, edit):
    """The object `made` of a notebook's cell, with `edit` in the place of EDIT."""
    namespace = {"__name__": "__main__", "np": np}
    exec(source.replace("EDIT", str(edit)), namespace)
    return namespace["made"]


def with_middle(value):
    return np.where(np.arange(5000) == 2500, value, 0)


CLASS = """
from sklearn.base import BaseEstimator, TransformerMixin
class Shift(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None, sample_weight=None): return self
    def transform(self, X): return X + EDIT
made = Shift()
"""
EDITS = {
    "long list": lambda n: on_columns([name for name in X if name != f"column_{29 + n}"]),
    "array": lambda n: FunctionTransformer(np.add, kw_args={"x2": with_middle(n)}),
    "frame": lambda n: FunctionTransformer(np.add, kw_args={"x2": pd.DataFrame(with_middle(n))}),
    "ufunc": lambda n: FunctionTransformer([np.log1p, np.expm1][n - 1]),
    "closure": lambda n: FunctionTransformer(lambda X: X + n),
    "partial": lambda n: FunctionTransformer(partial(np.round, decimals=n)),
    "pattern": lambda n: FunctionTransformer(re.compile("a" * n).findall),
    "splitter": lambda n: PredefinedSplit(with_middle(n)),
    "frozen": lambda n: FrozenEstimator(StandardScaler().fit([[0], [n]])),
    "fitted": lambda n: FunctionTransformer(StandardScaler().fit([[0], [n]]).transform),
    "lambda": partial(written, "made = lambda X: X + EDIT"),
    "global": partial(written, "LIMIT = EDIT\ndef made(X): return [x > LIMIT for x in X]"),
    "helper": partial(written, "def inner(X, n=EDIT): return X\ndef made(X): return inner(X)"),
    "class": partial(written, CLASS),
}


@pytest.mark.parametrize("make", EDITS.values(), ids=EDITS)
def test_an_edit_however_deep_changes_the_fingerprint(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_fitting_an_estimator_leaves_its_fingerprint():
    pipeline = on_columns(list(X))
    assert fingerprint(pipeline) == fingerprint(pipeline.fit(X, y))


def test_another_process_finds_the_same_fingerprints():
    source = "made = lambda X: [x for x in X if x in {'a', 'b', 'c', 'd'}]"
    script = f"""
from tests.store.test_terms import EDITS, fingerprint, written
print(fingerprint([written({source!r}, 0), *(make(1) for make in EDITS.values())]))
"""
    environment = ENVIRONMENT | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    here = fingerprint([written(source, 0), *(make(1) for make in EDITS.values())])
    assert printed.strip() == here


@pytest.fixture
def search(tmp_path):
    from autobalance import AutoBalanceClassifier

    def fit(pipeline, **more):
        given = {"samplers": ["none"], "n_trials": 1, "cv": 2, "output_dir": tmp_path}
        return AutoBalanceClassifier(classifiers=[pipeline], **given, **more).fit(X, y)

    return fit


def test_an_edited_pipeline_never_gets_the_scores_of_the_earlier_one(search, tmp_path):
    leaking, mended = EDITS["long list"](2), EDITS["long list"](1)
    assert repr(leaking) == repr(mended)
    first = search(leaking)
    assert first.estimate_["roc_auc"]["value"] > 0.75
    with pytest.raises(InputError, match="differs in: space"):
        search(mended)
    again = search(EDITS["long list"](2))
    assert again.leaderboard_["fit_seconds"].equals(first.leaderboard_["fit_seconds"])

    # Version 1.1.0 stored an object as the text that the summary still has.
    path = tmp_path / "study/identity.json"
    text = json.loads((tmp_path / "summary.json").read_text())["search"]["space_source"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"space": text}))
    assert search(mended).estimate_["roc_auc"]["value"] < 0.65
    assert (tmp_path / "study-format-1/0.npz").exists()


def test_a_pipeline_with_a_lambda_is_saved_resumed_and_rebuilt(search, tmp_path):
    def pipeline():
        without_leak = FunctionTransformer(lambda rows: rows[["column_1", "column_2"]])
        return make_pipeline(without_leak, LogisticRegression(class_weight={True: 2}))

    def metric(most_alarms):
        # On the few rows of a probe, both metrics give the same value.
        return lambda true, flagged: (true & flagged).sum() - min(flagged.sum(), most_alarms) / 9

    first = search(pipeline(), metric=metric(10**6))
    again = search(pipeline(), metric=metric(10**6))
    assert again.leaderboard_["fit_seconds"].equals(first.leaderboard_["fit_seconds"])
    with pytest.raises(InputError, match="differs in: own metric"):
        search(pipeline(), metric=metric(10**7))

    loaded = load(tmp_path)
    assert np.array_equal(loaded.predict_proba(X), first.predict_proba(X))
    rebuilt = loaded.best_pipeline().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(rebuilt, pipeline().fit(X, y).predict_proba(X), atol=1e-5)
    (parent,), _ = mlflow_runs(tmp_path)
    assert parent.info.status == "FINISHED"
