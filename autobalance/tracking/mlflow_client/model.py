"""The predictor as an MLflow model's folder, which carries its own code."""

import json
import platform
import shutil
import zipfile
from importlib.metadata import version
from pathlib import Path

import joblib
import mlflow.pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from autobalance.model import serving
from autobalance.model.compact_format import is_compact, model_text
from autobalance.model.loading import COMPACT, PICKLED
from autobalance.model.predictor import Predictor
from autobalance.tracking.mlflow_client.requirements import requirements_of

_PACKAGE = Path(__file__).resolve().parents[2]
_LOADER = "autobalance_serving"
# Plain data outlives the versions that wrote it.
_FOR_COMPACT = f"mlflow=={version('mlflow')}", "numpy>=2.0", "pandas>=2.2.3", "lightgbm>=4.0"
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
    pins = _FOR_COMPACT if is_compact(predictor) else requirements_of(predictor)
    _write_environment(folder, list(pins))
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
    """Write the model's own file, and give its name."""
    if is_compact(predictor):
        (folder / COMPACT).write_text(model_text(predictor), encoding="utf-8")
        return COMPACT
    joblib.dump(predictor, folder / PICKLED)
    return PICKLED


def _write_code(folder: Path) -> None:
    """The whole package, zipped: MLflow puts `folder` on the path, ahead of any installed one."""
    folder.mkdir()
    shutil.copyfile(serving.__file__, folder / f"{_LOADER}.py")
    with zipfile.ZipFile(folder / serving.CARRIED, "w", zipfile.ZIP_DEFLATED) as archive:
        for source in sorted(_PACKAGE.rglob("*.py")):
            archive.writestr(source.relative_to(_PACKAGE.parent).as_posix(), source.read_bytes())


def _write_environment(folder: Path, requirements: list[str]) -> None:
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n")
    python = platform.python_version()
    for_pip = {"python": python, "dependencies": ["-r requirements.txt"]}
    packages = [f"python={python}", "pip", {"pip": requirements}]
    for_conda = {"name": "mlflow-env", "channels": ["conda-forge"], "dependencies": packages}
    for name, content in (("python_env.yaml", for_pip), ("conda.yaml", for_conda)):
        (folder / name).write_text(json.dumps(content, indent=1))  # JSON is YAML


def column_type(kind: str) -> str:
    """MLflow's type for one of our kinds of column."""
    return _INPUT_TYPES.get(kind, "string")


def _signature(predictor: Predictor) -> ModelSignature:
    kinds = predictor.schema.kinds
    inputs = [ColSpec(column_type(kind), name) for name, kind in kinds.items()]
    return ModelSignature(Schema([*inputs]), Schema([*_outputs(predictor)]))


def _outputs(predictor: Predictor) -> list[ColSpec]:
    """List the columns of `Predictor.answer`.

    They are not found by predicting a made-up row, which the user's own Pipeline may refuse.
    """
    numbers = ["probability"]
    if predictor.rule.costs is not None:
        numbers.append("expected_saving")
    elif predictor.positive is None:
        numbers += [f"probability_{label}" for label in predictor.classes_]
    label_type = _OUTPUT_TYPES.get(predictor.classes_.dtype.kind, "string")
    return [ColSpec(label_type, "prediction"), *(ColSpec("double", name) for name in numbers)]
