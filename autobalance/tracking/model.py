"""The predictor as an MLflow model that carries its own code."""

import shutil
import tempfile
import warnings
from importlib.metadata import packages_distributions, version
from pathlib import Path

import joblib
import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from autobalance.model.predictor import Predictor
from autobalance.tracking.runs import Entry, Family

_PACKAGE = Path(__file__).resolve().parent.parent
_CARRIED = "__init__.py", "errors.py", "version.py", "model"
_ALWAYS = "mlflow", "numpy", "pandas", "scipy", "scikit-learn", "joblib"
_LABEL_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def log_model(family: Family, predictor: Predictor) -> None:
    """Log it as `runs:/<parent>/model`, and name the newest copy in the tag `model_uri`."""
    client = family.client
    logged = client.create_logged_model(family.experiment_id, "model", family.run_id)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        saved = _save(
            predictor, Path(scratch), Model(run_id=family.run_id, model_id=logged.model_id)
        )
        client.log_model_artifacts(logged.model_id, str(saved))
    client.finalize_logged_model(logged.model_id, "READY")
    # `runs:/` takes the output with the highest step.
    outputs = client.get_run(family.run_id).outputs
    step = len(outputs.model_outputs) if outputs else 0
    client.log_outputs(family.run_id, [LoggedModelOutput(logged.model_id, step)])
    family.log(Entry(tags={"model_uri": f"models:/{logged.model_id}"}))


def _save(predictor: Predictor, scratch: Path, description: Model) -> Path:
    code = scratch / "autobalance"
    for source in (file for name in _CARRIED for file in _python_files(_PACKAGE / name)):
        copy = code / source.relative_to(_PACKAGE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    joblib.dump(predictor, scratch / "model.joblib")
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module="autobalance.model.serving",
        data_path=str(scratch / "model.joblib"),
        code_paths=[str(code)],
        mlflow_model=description,
        signature=_signature(predictor),
        pip_requirements=_requirements(predictor),
        metadata={"columns": predictor.schema.kinds, "threshold": predictor.threshold_},
    )
    return scratch / "model"


def _python_files(path: Path) -> list[Path]:
    return sorted(path.glob("*.py")) if path.is_dir() else [path]


def _signature(predictor: Predictor) -> ModelSignature:
    """Inputs are of type `any`, and the model converts them itself.

    MLflow's `double` refuses whole numbers, and its `string` refuses pandas categories.
    """
    inputs = [ColSpec(AnyType(), name) for name in predictor.schema.kinds]
    label = _LABEL_TYPES.get(predictor.classes_.dtype.kind, "string")
    outputs = [ColSpec(label, "prediction"), ColSpec("double", "probability")]
    if predictor.positive is None:
        outputs += [ColSpec("double", f"probability_{name}") for name in predictor.classes_]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _requirements(predictor: Predictor) -> list[str]:
    estimators = [member.estimator for member in predictor.members]
    final = [found[-1] if hasattr(found, "steps") else found for found in estimators]
    modules = {type(found).__module__.partition(".")[0] for found in final}
    names = [*_ALWAYS, *(modules & {"lightgbm"})]
    if others := modules - {"sklearn", "lightgbm", "autobalance"}:
        installed = packages_distributions()
        names += [name for module in sorted(others) for name in installed.get(module, [])]
    return [f"{name}=={version(name)}" for name in dict.fromkeys(names)]
