"""Where earlier releases kept the classes that their pickles name.

A pickle imports a class by its module's path, and the user calls `pickle.load`, not we. So a
finder on `sys.meta_path` answers for the paths that are gone. Add a line when a stored class moves.
"""

import sys
from functools import partial
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# For each module that is gone: the module that has its classes now.
MOVED = {
    "model.columns": "columns.schema",
    "model.drift": "columns.drift",
    "model.encode_amounts": "encoding.amounts",
    "model.encode_levels": "encoding.levels",
    "model.encode_numbers": "encoding.numbers",
    "model.encode_words": "encoding.words",
    "model.encoder": "encoding.encoder",
    "model.encoding": "encoding.encoding",
    "model.features": "encoding.features",
    "model.layout": "encoding.layout",
    "model.reading": "columns.reading",
    "model.rule": "decision.rule",
    "model.sparse": "encoding.sparse",
    "model.typical": "model.background_rows",
    "search.result": "store.result",
    "selection": "metrics",
    "selection.own_metric": "metrics.own_metric",
    "spaces.lineage": "samplers.lineage",
    "spaces.resampler": "samplers.resampler",
}
# For a class that has another name now, or went elsewhere than the rest of its module.
RENAMED = {
    "model.encoder.Scale": "encoding.numbers:Scale",
}


def _find_class(old_module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    today = RENAMED.get(f"{old_module}.{name}", f"{MOVED[old_module]}:{name}")
    return resolve_name(f"autobalance.{today}")


class _Finder:
    """An import finder and loader, whose modules look their classes up on first use."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != "autobalance" or module not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_find_class, module.__name__.partition(".")[2])


def install() -> None:
    sys.meta_path.append(_Finder())
