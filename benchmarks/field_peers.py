"""The systems that autobalance is compared with on large raw tables.

Each takes a training table, its 0/1 labels, a test table and a budget in seconds, and returns the
test rows' probabilities. Imports are local because each may live in an environment of its own.
"""

import tempfile

import numpy as np
import pandas as pd


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def lightgbm(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, _: float) -> np.ndarray:
    """Its defaults, with text as its own categories."""
    from lightgbm import LGBMClassifier

    levels = {name: X[name].astype("category").dtype for name in _text_columns(X)}
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(X.astype(levels), y)
    return model.predict_proba(test.astype(levels))[:, 1]


def catboost(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, _: float) -> np.ndarray:
    """Its defaults, with text as its own categories, for as long as it takes."""
    from catboost import CatBoostClassifier

    gaps = dict.fromkeys(_text_columns(X), "")
    model = CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False)
    model.fit(X.fillna(gaps), y, cat_features=list(gaps))
    return model.predict_proba(test.fillna(gaps))[:, 1]


def flaml(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seconds: float) -> np.ndarray:
    from flaml import AutoML

    as_objects = dict.fromkeys(_text_columns(X), object)
    search = AutoML(task="classification", metric="ap", n_jobs=1, verbose=0, seed=0)
    search.fit(X.astype(as_objects), y, time_budget=seconds)
    return search.predict_proba(test.astype(as_objects))[:, 1]


def autogluon(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seconds: float) -> np.ndarray:
    """Its default preset with its text features, and without its neural networks."""
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor(
            "target", eval_metric="average_precision", path=folder, verbosity=0
        )
        limits = {"time_limit": seconds, "num_cpus": 1}
        model.fit(X.assign(target=y), excluded_model_types=["FASTAI", "NN_TORCH"], **limits)
        return np.asarray(model.predict_proba(test)[1])


PEERS = {peer.__name__: peer for peer in (autogluon, catboost, flaml, lightgbm)}
