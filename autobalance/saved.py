"""Open what a search has saved: an output folder as a fitted estimator, or a model by itself."""

import os
from pathlib import Path
from typing import Any

from autobalance.model import loading


def load(path: str | os.PathLike[str]) -> Any:
    """Open a search's output folder, or a `model.json` or `model.joblib`.

    A `model.json` is plain data, and a folder's is used if it has one. A `model.joblib` is a
    pickle, which can run code: open only files that you trust.

    Returns
    -------
    For an output folder, a fitted `AutoBalanceClassifier`, whose `set_threshold` updates the
    folder. For a model's file, a folder that holds no more, or where only a compact model's
    libraries are installed, a model with `predict`, `predict_proba`, `explain`, `classes_`,
    `threshold_` and `feature_importances_`.
    """
    path = Path(path).expanduser()
    if not (path / "summary.json").is_file():
        return loading.load(path)
    try:
        from autobalance.classifier import AutoBalanceClassifier
        from autobalance.store.result import Result, load_all_there_is
    except ImportError:
        return loading.load(path)
    found = load_all_there_is(path)
    return AutoBalanceClassifier._of(found, path) if isinstance(found, Result) else found
