"""The predictor as an MLflow model's folder, which carries its own code."""

import json
import platform
import shutil
import zipfile
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from autobalance.model.compact_format import is_compact, model_text
from autobalance.model.loading import COMPACT, PICKLED
from autobalance.model.predictor import Predictor
from autobalance.store.writing import pickle_writer
from autobalance.tracking import loader
from autobalance.tracking.mlflow_client.requirements import requirements_of

_PACKAGE = Path(__file__).resolve().parents[2]
# Python imports a module once, so this name must differ from that of every earlier release's
# loader: `autobalance_serving` and `autobalance.model.serving`.
_LOADER = "autobalance_loader"
# Plain data outlives the versions that wrote it.
_FOR_COMPACT = f"mlflow=={version('mlflow')}", "numpy>=2.0", "pandas>=2.2.3", "lightgbm>=4.0"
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
    with (folder / PICKLED).open("wb") as file:
        pickle_writer(predictor)(file)
    return PICKLED


def _write_code(folder: Path) -> None:
    """Write the loader and the package.

    MLflow puts `folder` first on the path. Unzipped, the package would hide an installed one.
    """
    folder.mkdir()
    shutil.copyfile(loader.__file__, folder / f"{_LOADER}.py")
    with zipfile.ZipFile(
        folder / loader.PACKAGE_ARCHIVE, "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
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


def _signature(predictor: Predictor) -> ModelSignature:
    """Declare the columns of `Predictor.answer`, and no inputs.

    MLflow enforces a signature's inputs before the model sees a row. It would refuse whole numbers
    in a `double` column and pandas categories in a `string` one, and some versions would turn a
    gap into False or "None". The model checks its rows itself, and its metadata lists its columns.

    The outputs are not found by predicting a made-up row, which the user's Pipeline may refuse.
    """
    numbers = ["probability"]
    if predictor.rule.costs is not None:
        numbers.append("expected_saving")
    elif predictor.positive is None:
        numbers += [f"probability_{label}" for label in predictor.classes_]
    label_type = _OUTPUT_TYPES.get(predictor.classes_.dtype.kind, "string")
    outputs = [ColSpec(label_type, "prediction"), *(ColSpec("double", name) for name in numbers)]
    return ModelSignature(outputs=Schema([*outputs]))
