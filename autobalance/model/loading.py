"""Open a saved model, wherever a release has put it."""

import os
from pathlib import Path

from autobalance.errors import REBUILD, InputError, reading
from autobalance.model.compact_format import is_ours, read_model_file
from autobalance.model.predictor import Predictor

COMPACT = "model.json"
PICKLED = "model.joblib"


def load(path: str | os.PathLike[str]) -> Predictor:
    """The model in a file or a folder. Logged MLflow models of every release call this.

    A folder's `model.json` is used if it has one. Only a name in `.joblib` is taken for a pickle.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a model.json or a search's output folder")
    if path.is_file():
        return _unpickled(path) if path.suffix == ".joblib" else read_model_file(path)
    if is_ours(path / COMPACT):
        return read_model_file(path / COMPACT)
    return _unpickled(path / PICKLED)


def _unpickled(path: Path) -> Predictor:
    with reading(path, REBUILD):
        import joblib

        model = joblib.load(path)
    if not isinstance(model, Predictor):
        raise InputError(f"{path} holds something else than the model of a search")
    return model
