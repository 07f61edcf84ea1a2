"""What fixed sampler settings gain over no resampling, with and without mending.

    python -m benchmarks.sampler_gains dev [--settings NAME ...] [--seeds N]
    python -m benchmarks.sampler_gains keel

`dev` has the cases of `benchmarks.pick`: 600 rows of each larger table, drawn twice, and up to
5,000 other rows to score on. `keel` has the KEEL tables that are not in `dev` and have at least 400
rows and 30 rare ones. Half of each, or 600 rows, is for training, also drawn twice.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from autobalance import samplers
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.resampler import Resampler
from benchmarks import tables
from benchmarks.peers import encoder

CLASSIFIERS = {
    "knn": partial(KNeighborsClassifier, n_neighbors=7, algorithm="brute"),
    "svm": SVC,
    "lightgbm": partial(
        LGBMClassifier, n_estimators=60, num_leaves=8, min_child_samples=10, verbose=-1, n_jobs=1
    ),
}
ONE_CUT = {"k": 20, "rare_share": 0.45}
SETTINGS: dict[str, tuple[type, dict[str, Any]]] = {
    "smote": (samplers.SMOTE, {}),
    "bda_smote": (samplers.BDASMOTE, {}),
    "geometric_smote": (samplers.GeometricSMOTE, {}),
    "mgs": (samplers.MGS, {}),
    "teacher_f1": (samplers.TeacherSMOTE, {}),
    "teacher_graded": (samplers.TeacherSMOTE, {"rare_bias": 0.9, "spread": 0.35}),
    "teacher_cut_0.6": (samplers.TeacherSMOTE, {"rare_bias": 0.6, **ONE_CUT}),
    "teacher_cut_0.8": (samplers.TeacherSMOTE, {"rare_bias": 0.8, **ONE_CUT}),
}
Rows = tuple[np.ndarray, np.ndarray]


def suite_tables(suite: str) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    if suite == "dev":
        for name in tables.names("dev"):
            X, y = tables.load("dev", name)
            if len(y) >= 1400 and y.mean() >= 0.03:
                yield name, X, y
        return
    for name in sorted(set(tables.names("keel36")) - set(tables.names("dev"))):
        X, y = tables.load("keel36", name)
        if len(y) >= 400 and y.sum() >= 30:
            yield name, X, y


def cases(suite: str) -> Iterator[tuple[str, Rows, Rows]]:
    """Each table's name, with encoded training rows and test rows."""
    for name, rows, labels in suite_tables(suite):
        n_train = min(600, len(labels) // 2)
        sizes = {"train_size": n_train, "test_size": min(5000, len(labels) - n_train)}
        for draw in range(2):
            split = train_test_split(rows, labels, stratify=labels, random_state=draw, **sizes)
            X, X_test, y, y_test = split
            fitted = encoder().fit(X)
            yield name, (fitted.transform(X), y), (fitted.transform(X_test), y_test)


def scores(train: Rows, test: Rows) -> pd.Series:
    """ROC AUC, and F1 at 0.5, of each classifier."""
    found = {}
    for name, classifier in CLASSIFIERS.items():
        model = classifier().fit(*train)
        if name == "svm":
            margins = model.decision_function(test[0])
        else:
            margins = model.predict_proba(test[0])[:, 1] - 0.5
        found["auc", name] = roc_auc_score(test[1], margins)
        found["f1", name] = f1_score(test[1], margins > 0)
    return pd.Series(found)


def gains(suite: str, settings: list[str], seeds: int) -> pd.DataFrame:
    """A row for each setting, with and without mending, and each table."""
    keys, rows = [], []
    for table, train, test in cases(suite):
        baseline = scores(train, test)
        with reuse_neighbors({}):
            for name in settings:
                cls, arguments = SETTINGS[name]
                for seed in range(seeds):
                    plain = cls(**arguments, random_state=seed)
                    mended = Resampler(cls, arguments, seed)
                    for kind, sampler in (("plain", plain), ("mended", mended)):
                        keys.append((name, kind, table))
                        rows.append(scores(sampler.fit_resample(*train), test) - baseline)
    index = pd.MultiIndex.from_tuples(keys, names=["setting", "rows", "table"])
    return pd.DataFrame(rows, index).groupby(index.names, sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=["dev", "keel"])
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        found = gains(arguments.suite, arguments.settings, arguments.seeds)
    print(f"Mean gains over {found.index.get_level_values('table').nunique()} tables")
    means = found.groupby(["setting", "rows"], sort=False).mean()
    for measure in ("auc", "f1"):
        means[measure, "all"] = means[measure].mean(axis=1)
    print(means.sort_index(axis=1).round(4).to_string())


if __name__ == "__main__":
    main()
