"""A digest of any object that a user gives, which changes when the object's settings do.

Stored trials may be reused only with the very Pipeline, sampler or metric that they ran with.
An object's `repr` cannot show that: it is shortened, and it names a function by its address. Nor
can its pickle, which names a function without its code, and differs from process to process.

The digest covers:

- an estimator's class and arguments;
- what an estimator has learned, if it is used as it is: frozen, or called by a function;
- the values in arrays, tables and containers;
- the code of the user's own functions and classes, and the variables that this code reads.

A function or class of an installed library counts by its name alone.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from autobalance.spaces.own_pipeline import OwnEncoder

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.dtype)
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
# What `set_output` and `set_fit_request` set. `clone` keeps these beside the arguments.
_CLONED_ATTRIBUTES = ("_sklearn_output_config", "_metadata_request")


def fingerprint(value: Any) -> str:
    """Return a short digest of `value`, which is the same in every process."""
    return _Digester().digest(_as_cloned(value))[:16]


def _as_cloned(value: Any) -> Any:
    """Replace each estimator that a search would clone by what its clone is made from.

    So a Pipeline keeps its fingerprint when the user fits it.
    """
    if type(value) in (list, tuple):
        return type(value)(map(_as_cloned, value))
    if type(value) is dict:
        return {key: _as_cloned(item) for key, item in value.items()}
    if isinstance(value, OwnEncoder):  # the rest of it follows from the table
        return _as_cloned(value.transformers)
    if isinstance(value, type | FrozenEstimator) or not hasattr(value, "get_params"):
        return value
    arguments = sorted(value.get_params(deep=False).items())
    # Their text is whole. A request itself also points to its owner, which may be fitted.
    settings = [str(getattr(value, name, None)) for name in _CLONED_ATTRIBUTES]
    return [type(value), _as_cloned(arguments), settings]


class _Digester:
    """Digests an object from the digests of its parts."""

    def __init__(self) -> None:
        # By `id`. Each object is kept beside its digest, so that its `id` is not used again.
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _PLAIN):
            return hashlib.sha256(ascii(value).encode()).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "an object that holds itself"
            digests = [self.digest(part) for part in self._parts(value)]
            self._seen[id(value)] = value, hashlib.sha256(",".join(digests).encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """Return all that makes the value what it is."""
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if isinstance(value, set | frozenset):  # whose order differs between processes
            return ["set", *sorted(map(self.digest, value))]
        if type(value) in (dict, MappingProxyType):
            return ["dict", *value.items()]
        if isinstance(value, np.ndarray):
            return _array_parts(value)
        if isinstance(value, pd.DataFrame):
            return ["frame", value.index, *value.items()]
        if isinstance(value, pd.Series):
            return ["series", value.index, value.to_numpy()]
        if sparse.issparse(value):
            cells = value.tocoo()
            return ["sparse", cells.shape, cells.row, cells.col, cells.data]
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, ModuleType):
            return [value.__name__]
        return _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    """Return what a pickle would store of an object."""
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # a lock or a connection, whose class may refuse with any error
        return [type(value)]
    if isinstance(recipe, str):  # a global name, as of a function behind `functools.cache`
        return [recipe, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _array_parts(array: np.ndarray) -> list[Any]:
    # The bytes of objects are addresses, and those of records include padding.
    if array.dtype.kind in "OVT":
        return ["array", array.tolist()]
    return [array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()]


def _is_installed(module_name: str | None) -> bool:
    """Say whether a module is part of Python or of a library, and not the user's own code."""
    package = (module_name or "").partition(".")[0]
    if package == "autobalance" or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)
    is_program = package == "__main__"  # which in a notebook is an installed launcher
    return not is_program and not _INSTALL_FOLDERS.isdisjoint(Path(file or "").parts)


def _class_parts(cls: type) -> list[Any]:
    if _is_installed(cls.__module__):
        # Without the inner modules, which libraries move between versions.
        return [cls.__module__.partition(".")[0], cls.__qualname__]
    members = []
    for name, member in vars(cls).items():
        if isinstance(member, staticmethod | classmethod):
            member = member.__func__
        elif isinstance(member, property):
            member = member.fget
        # Python keeps its own notes on a class under names in double underscores.
        if isinstance(member, FunctionType) or not name.startswith("__"):
            members.append((name, member))
    return [cls.__name__, cls.__bases__, sorted(members)]


def _function_parts(function: FunctionType) -> list[Any]:
    module = function.__globals__.get("__name__")
    name = function.__code__.co_qualname
    if _is_installed(module) and "<locals>" not in name:
        return [str(module).partition(".")[0], name]
    enclosed = []
    for cell in function.__closure__ or ():
        try:
            enclosed.append(cell.cell_contents)
        except ValueError:  # the variable has no value yet
            enclosed.append(None)
    if _is_installed(module):  # a library's wrapper, which may enclose the user's function
        return [name, enclosed]
    variables = list(_globals_read(function.__code__, function.__globals__))
    return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, variables]


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """Yield the value of each global variable that the code, or code inside it, reads.

    Of a module of the user's, it yields the attributes that are read, as in `settings.COLUMNS`.
    """
    value = None
    for instruction in dis.get_instructions(code):
        is_own_module = isinstance(value, ModuleType) and not _is_installed(value.__name__)
        if instruction.opname == "LOAD_GLOBAL":
            value = namespace.get(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and is_own_module:
            value = vars(value).get(instruction.argval)
        else:
            value = None
            continue
        yield value
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant, namespace)
