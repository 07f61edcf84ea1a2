"""A file of results, one JSON object a line, to which an interrupted benchmark can go on adding."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "results"


def measure_once(path: Path, key: Mapping[str, Any], measure: Callable[[], dict[str, Any]]) -> None:
    """Append `key` with what `measure` gives, unless the file has a row for that key."""
    path.touch()
    rows = map(json.loads, path.read_text().splitlines())
    if any(key.items() <= row.items() for row in rows):
        return
    rounded = {name: round(float(value), 5) for name, value in measure().items()}
    with path.open("a") as file:
        print(json.dumps({**key, **rounded}), file=file)


def in_a_new_process(measure: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with ProcessPoolExecutor(1) as process:
        return process.submit(measure, *arguments).result()
