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

from autobalance.model import serving
from autobalance.model.loading import COMPACT
from autobalance.model.portable import is_compact, model_text
from autobalance.model.predictor import Predictor

_PACKAGE = Path(__file__).resolve().parent.parent
_CARRIED = "__init__.py", "errors.py", "version.py", "model/**/*.py"
_LOADER = "autobalance_serving"
_ALWAYS = "mlflow", "numpy", "pandas", "scipy", "scikit-learn", "joblib"
_FOR_COMPACT = "numpy>=2.0", "pandas>=2.2.3", "lightgbm>=4.0"
_INPUT_TYPES = {"number": "double", "flag": "boolean", "date": "datetime"}
_OUTPUT_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def save_model(predictor: Predictor, scratch: Path, description: Model) -> Path:
    """Write the model below `scratch`, and give its folder."""
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            scratch / "model",
            loader_module=_LOADER,
            data_path=str(_model_file(predictor, scratch)),
            code_paths=[str(path) for path in _code(scratch)],
            mlflow_model=description,
            signature=_signature(predictor),
            pip_requirements=_requirements(predictor),
            metadata={"columns": predictor.schema.kinds, "threshold": predictor.threshold_},
        )
    return scratch / "model"


def _model_file(predictor: Predictor, scratch: Path) -> Path:
    """The file that `serving._read` opens."""
    if is_compact(predictor):
        (scratch / COMPACT).write_text(model_text(predictor), encoding="utf-8")
        return scratch / COMPACT
    joblib.dump(predictor, scratch / "model.joblib")
    return scratch / "model.joblib"


def _code(scratch: Path) -> list[Path]:
    """MLflow puts these first on the path, where a bare package would hide the installed one."""
    with zipfile.ZipFile(scratch / serving.CARRIED, "w", zipfile.ZIP_DEFLATED) as archive:
        for source in sorted(file for pattern in _CARRIED for file in _PACKAGE.glob(pattern)):
            archive.writestr(source.relative_to(_PACKAGE.parent).as_posix(), source.read_bytes())
    return [scratch / serving.CARRIED, shutil.copyfile(serving.__file__, scratch / f"{_LOADER}.py")]


def column_type(kind: str) -> str:
    """MLflow's type for one of our kinds of column."""
    return _INPUT_TYPES.get(kind, "string")


def _signature(predictor: Predictor) -> ModelSignature:
    kinds = predictor.schema.kinds
    inputs = [ColSpec(column_type(kind), name) for name, kind in kinds.items()]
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
