"""`model.json`: a compact model as plain data. Reading it runs no code from the file."""

import hashlib
import json
import math
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autobalance.columns.schema import Schema
from autobalance.decision.rule import Rule
from autobalance.encoding.amounts import Amount, Deviation
from autobalance.encoding.arithmetic import Arithmetic
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.levels import Constant, Lookup
from autobalance.encoding.numbers import Number, Scale
from autobalance.encoding.words import Words
from autobalance.errors import REBUILD, InputError
from autobalance.model.background_rows import Typical
from autobalance.model.predictor import Member, Predictor
from autobalance.model.trees import Trees
from autobalance.version import __version__

KIND = "autobalance model"
FORMAT = 3
# A file can name these classes and no others.
_ENCODERS = {
    kind.__name__: kind
    for kind in (Amount, Arithmetic, Constant, Deviation, Lookup, Number, Scale, Words)
}


def is_compact(predictor: Predictor) -> bool:
    return len(predictor.members) == 1 and isinstance(predictor.members[0].estimator, Trees)


def is_ours(path: Path) -> bool:
    """Whether we wrote the file, judged by how it starts."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return KIND.encode() in file.read(100)


def model_text(predictor: Predictor) -> str:
    """Write a compact model as the text of `model.json`."""
    (member,) = predictor.members
    curve = predictor.calibration_curve
    model = {
        "classes": _plain(predictor.classes_),
        "positive": predictor.positive,
        "decision": _plain(predictor.rule.to_plain()),
        "calibration": member.calibration.tolist(),
        "calibration_curve": None if curve is None else curve.tolist(),
        "columns": _plain(predictor.schema.to_plain()),
        "typical": predictor.typical and asdict(predictor.typical),
        "encoders": _plain(member.encoder.parts),
        "booster": member.estimator.__getstate__(),
    }
    head = {"kind": KIND, "format": FORMAT, "written_by": __version__, "sha256": _digest(model)}
    return _json(head | {"model": model}) + "\n"


def read_model_file(path: Path) -> Predictor:
    """Open a `model.json`, and refuse one that is cut short, edited or of a newer format."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is cut short or is not JSON ({error}). {REBUILD}") from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise InputError(f"{path} is not an autobalance model. Give the model.json of a search")
    if content.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {content.get('format')!r}, and this release reads formats "
            f"up to {FORMAT}. Upgrade autobalance"
        )
    try:
        if content["sha256"] != _digest(content["model"]):
            raise ValueError("its checksum differs")
        return _predictor(content["model"])
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} was changed after it was written ({cause}). {REBUILD}; "
            "`autobalance threshold` moves a threshold"
        ) from None


def _predictor(model: dict[str, Any]) -> Predictor:
    encoding = Encoding(_revived(model["encoders"]))
    trees = Trees(**model["booster"])
    curve = model.get("calibration_curve")  # formats 1 and 2 have none
    return Predictor(
        schema=Schema.from_plain(_revived(model["columns"])),
        classes_=_revived(model["classes"]),
        positive=model["positive"],
        members=[Member(encoding, trees, np.array(model["calibration"]), 1.0)],
        rule=Rule.from_plain(_revived(model["decision"])),
        typical=model["typical"] and Typical(**model["typical"]),
        calibration_curve=None if curve is None else np.array(curve),
    )


def _json(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)


def _digest(model: Any) -> str:
    """Of the data and not of its text, so that other line ends or indents do no harm."""
    return hashlib.sha256(_json(model).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """What JSON lacks becomes an object with a `$type`: an encoder, an array, NaN or infinity."""
    if is_dataclass(value):
        given = {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
        return {"$type": type(value).__name__, **given}
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, dict):
        # Keys can be the user's column names, so one that starts like ours gets another `$`.
        return {"$" * key.startswith("$") + key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    is_odd = isinstance(value, float) and not math.isfinite(value)
    return {"$type": "float", "value": str(value)} if is_odd else value


def _plain_array(array: np.ndarray) -> dict[str, Any]:
    flat = array.ravel()
    if array.dtype.kind == "f":  # by way of text, a float32 keeps only the digits that it has
        distinct, positions = np.unique(flat, return_inverse=True)
        short = distinct.astype(str).astype(float)[positions]
        values = np.where(np.isnan(short), np.array(None), short).tolist()
    else:
        values = (flat.view("i8") if array.dtype.kind in "mM" else flat).tolist()
    if array.dtype == object:
        values = _plain(values)
    return {"$type": "array", "dtype": array.dtype.str, "shape": array.shape, "values": values}


def _revived(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_revived(each) for each in plain]
    if not isinstance(plain, dict):
        return plain
    kind = plain.get("$type")
    if kind == "array":
        return np.array(plain["values"], dtype=plain["dtype"]).reshape(plain["shape"])
    if kind == "float":
        return float(plain["value"])
    given = {key.removeprefix("$"): _revived(each) for key, each in plain.items() if key != "$type"}
    return given if kind is None else _ENCODERS[kind](**given)
