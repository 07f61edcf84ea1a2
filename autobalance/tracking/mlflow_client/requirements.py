"""The libraries that must be installed to open a pickle."""

import ast
import sys
from collections.abc import Iterator
from importlib.metadata import packages_distributions, version
from importlib.util import resolve_name
from inspect import getsource
from io import BytesIO
from typing import Any

import cloudpickle

from autobalance.model import serving

# Finding the distribution of any other module reads the list of every installed file.
_DISTRIBUTIONS = {"sklearn": "scikit-learn"} | {
    name: name
    for name in ("cloudpickle", "joblib", "lightgbm", "mlflow", "numpy", "pandas", "scipy")
}
_ALWAYS = "mlflow", "joblib", "scipy", "sklearn", serving.__name__


def requirements_of(model: Any) -> list[str]:
    """Pin each library that the model's pickle names, or that our modules in it import."""
    libraries = {module for module in _needed_modules(model) if "." not in module}
    libraries -= {"autobalance", *sys.stdlib_module_names}
    names = {_DISTRIBUTIONS[module] for module in libraries & _DISTRIBUTIONS.keys()}
    if others := libraries - _DISTRIBUTIONS.keys():
        installed = packages_distributions()
        names |= {name for module in others for name in installed.get(module, [])}
    return [f"{name}=={version(name)}" for name in sorted(names)]


def _needed_modules(model: Any) -> set[str]:
    """Follow the pickle's modules to their packages, and our own to what they import."""
    lister = _ModuleLister()
    lister.dump(model)
    needed: set[str] = set()
    waiting = [*_ALWAYS, *lister.modules]
    while waiting:
        module = waiting.pop()
        if not module or module in needed:
            continue
        needed.add(module)
        waiting.append(module.rpartition(".")[0])
        if module.partition(".")[0] == "autobalance" and module in sys.modules:
            waiting += _imported_by(module)
    return needed


class _ModuleLister(cloudpickle.Pickler):
    """Notes the module of each class and function that it pickles, and of their base classes."""

    def __init__(self) -> None:
        super().__init__(BytesIO())
        self.modules: set[str] = set()

    def reducer_override(self, found: Any) -> Any:
        for each in found.__mro__ if isinstance(found, type) else [found]:
            self.modules.add(getattr(each, "__module__", None) or "")
        return super().reducer_override(found)


def _imported_by(module: str) -> Iterator[str]:
    """List a module's top imports. `from a import b` gives `a.b`, as b may be a module."""
    for statement in ast.parse(getsource(sys.modules[module])).body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            relative = "." * statement.level + (statement.module or "")
            source = resolve_name(relative, sys.modules[module].__package__)
            yield from (f"{source}.{alias.name}" for alias in statement.names)
