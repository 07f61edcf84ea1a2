"""CSV in which no cell runs as a formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _inert(value: Any) -> Any:
    """A spreadsheet takes a leading apostrophe to mean that text follows."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def csv_text(frame: pd.DataFrame) -> str:
    safe = frame.rename(columns=_inert)
    for name, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.astype(object).map(_inert)
    return safe.to_csv(index=False, lineterminator="\n")
