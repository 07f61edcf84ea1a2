"""The predictor as an MLflow model's folder, which carries its own code."""

import shutil
import warnings
import zipfile
from importlib.metadata import packages_distributions, version
from pathlib import Path

import joblib
import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.utils.environment import _mlflow_conda_env, _PythonEnv

from autobalance.model import serving
from autobalance.model.compact_format import is_compact, model_text
from autobalance.model.loading import COMPACT
from autobalance.model.predictor import Predictor

_PACKAGE = Path(__file__).resolve().parents[2]
_CARRIED = (
    *("__init__.py", "errors.py", "old_paths.py", "version.py"),
    *("saved.py", "data/__init__.py", "data/alignment.py"),
    *("columns/*.py", "encoding/*.py", "model/*.py"),
    *("decision/__init__.py", "decision/rule.py", "metrics/__init__.py", "metrics/calibration.py"),
)
_LOADER = "autobalance_serving"
_ALWAYS = "mlflow", "numpy", "pandas", "scipy", "scikit-learn", "joblib"
_FOR_COMPACT = "numpy>=2.0", "pandas>=2.2.3", "lightgbm>=4.0"
_INPUT_TYPES = {"number": "double", "flag": "boolean", "date": "datetime"}
_OUTPUT_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def save_model(predictor: Predictor, folder: Path, description: Model) -> None:
    """Fill an empty folder with the model.

    `mlflow.pyfunc.save_model` would spend over a second on listing every installed file, and would
    add the lock file of whatever uv project the search was started in.
    """
    description.signature = _signature(predictor)
    description.metadata = {"columns": predictor.schema.kinds, "threshold": predictor.threshold_}
    _write_code(folder / "code")
    _write_environment(folder, _requirements(predictor))
    mlflow.pyfunc.add_to_model(
        description,
        _LOADER,
        data=_write_predictor(predictor, folder),
        code="code",
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    description.save(folder / "MLmodel")


def _write_predictor(predictor: Predictor, folder: Path) -> str:
    """Write the file that `serving._read` opens, and give its name."""
    if is_compact(predictor):
        (folder / COMPACT).write_text(model_text(predictor), encoding="utf-8")
        return COMPACT
    joblib.dump(predictor, folder / "model.joblib")
    return "model.joblib"


def _write_code(folder: Path) -> None:
    """MLflow puts this first on the path, where a bare package would hide the installed one."""
    folder.mkdir()
    shutil.copyfile(serving.__file__, folder / f"{_LOADER}.py")
    with zipfile.ZipFile(folder / serving.CARRIED, "w", zipfile.ZIP_DEFLATED) as archive:
        for source in sorted(file for pattern in _CARRIED for file in _PACKAGE.glob(pattern)):
            archive.writestr(source.relative_to(_PACKAGE.parent).as_posix(), source.read_bytes())


def _write_environment(folder: Path, requirements: list[str]) -> None:
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n")
    _PythonEnv.current().to_yaml(folder / "python_env.yaml")
    _mlflow_conda_env(folder / "conda.yaml", additional_pip_deps=requirements)


def column_type(kind: str) -> str:
    """MLflow's type for one of our kinds of column."""
    return _INPUT_TYPES.get(kind, "string")


def _signature(predictor: Predictor) -> ModelSignature:
    kinds = predictor.schema.kinds
    inputs = [ColSpec(column_type(kind), name) for name, kind in kinds.items()]
    with warnings.catch_warnings(action="ignore"):  # about the empty row
        answer = predictor.answer(pd.DataFrame([dict.fromkeys(predictor.schema.names)]))
    outputs = [
        ColSpec(_OUTPUT_TYPES.get(values.dtype.kind, "string"), name)
        for name, values in answer.items()
    ]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _requirements(predictor: Predictor) -> list[str]:
    if is_compact(predictor):  # plain data outlives the versions that wrote it
        return [f"mlflow=={version('mlflow')}", *_FOR_COMPACT]
    estimators = [member.estimator for member in predictor.members]
    final = [found[-1] if hasattr(found, "steps") else found for found in estimators]
    modules = {type(found).__module__.partition(".")[0] for found in final}
    names = [*_ALWAYS, *(modules & {"lightgbm"})]
    if others := modules - {"sklearn", "lightgbm", "autobalance"}:
        installed = packages_distributions()
        names += [name for module in sorted(others) for name in installed.get(module, [])]
    return [f"{name}=={version(name)}" for name in dict.fromkeys(names)]
