"""Open what a search has saved: an output folder as a fitted estimator, or a model by itself."""

import os
from pathlib import Path
from typing import Any

from autobalance.model import loading


def load(path: str | os.PathLike[str]) -> Any:
    """Open a search's output folder, or a `model.json` or `model.joblib`.

    A `model.json` is plain data, and a folder's is used if it has one. A `model.joblib` is a
    pickle, which can run code: open only files that you trust.

    Parameters
    ----------
    path : path
        The `output_dir` of a finished search, or one of its model files.

    Returns
    -------
    AutoBalanceClassifier or model
        An output folder gives the fitted estimator, whose `set_threshold` updates the folder.

        A model file gives the model alone, with `predict`, `predict_proba`, `explain`, `classes_`,
        `threshold_` and `feature_importances_`. So does a folder that holds only the model, and
        any folder where only a compact model's libraries are installed.

    Raises
    ------
    InputError
        If a file is missing, damaged, or from a newer release.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import AutoBalanceClassifier, load
    >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     searched = AutoBalanceClassifier(n_trials=1, output_dir=folder).fit(X, y)
    ...     load(folder).threshold_ == searched.threshold_
    True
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
