"""Find the bundled spaces. This imports no heavy library, so `autobalance spaces` is quick."""

import tomllib
from pathlib import Path
from typing import Any

from autobalance.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the folder inside the package, and a checkout has it beside the package.
FOLDER = _PACKAGE / "search_spaces"
if not FOLDER.is_dir():
    FOLDER = _PACKAGE.parent / "search_spaces"


def preset_names() -> list[str]:
    """Return the presets' names in alphabetical order."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def preset_text(name: str) -> str:
    """Return a preset's TOML text."""
    if name not in preset_names():
        raise InputError(f"no preset is called {name!r}; choose from {', '.join(preset_names())}")
    return (FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def preset_tables(section: str) -> dict[str, Any]:
    """Return the samplers or the classifiers of all presets, as plain data by name."""
    tables: dict[str, Any] = {}
    for name in preset_names():
        tables = tomllib.loads(preset_text(name)).get(section, {}) | tables
    return tables
