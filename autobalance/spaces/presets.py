"""Where the bundled spaces and the portfolio are. Light enough for `autobalance spaces`."""

import tomllib
from pathlib import Path
from typing import Any

from autobalance.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the folder inside the package, and a checkout has it beside the package.
FOLDER = next(p for p in (_PACKAGE, _PACKAGE.parent) if (p / "search_spaces").is_dir())
FOLDER /= "search_spaces"


def preset_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def preset_text(name: str) -> str:
    if name not in preset_names():
        raise InputError(f"no preset is called {name!r}; choose from {', '.join(preset_names())}")
    return (FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def preset_tables(section: str) -> dict[str, Any]:
    """The samplers or the classifiers of all presets, as plain data by name."""
    tables: dict[str, Any] = {}
    for name in preset_names():
        tables = tomllib.loads(preset_text(name)).get(section, {}) | tables
    return tables
