"""What a model makes of each column, in words."""

from collections.abc import Iterable
from typing import Any

from autobalance.columns.schema import Schema

_BY_KIND = {
    "value": "its value",
    "gap": "whether it is missing",
    "date": "its month, weekday or hour",
    "level": "one-hot",
    "rate": "class rates",
    "code_rate": "class rates, as a code",
    "count": "level counts",
    "cross_rate": "class rates of exact values or crosses",
    "cross_count": "counts of exact values or crosses",
    "arithmetic": "arithmetic with other columns",
    "ratio": "a ratio with another column",
    "deviation": "deviation from a category's median",
    "words": "words and pairs of words",
    "code": "raw categories",
}


def column_uses(schema: Schema, encodings: Iterable[Any]) -> dict[str, list[str]]:
    """For each column, how it is read and then each way in which an encoding uses it."""
    uses = {name: {reading: None} for name, reading in schema.describe().items()}
    for encoding in encodings:
        for kind, columns in getattr(encoding, "origins", ()):
            for column in columns:
                uses[column][_BY_KIND[kind]] = None
    return {name: list(found) for name, found in uses.items()}
