"""What a model makes of each column, in words."""

from collections.abc import Iterable, Iterator
from typing import Any

from autobalance.columns.schema import Schema
from autobalance.encoding.amounts import Amount, Deviation
from autobalance.encoding.arithmetic import Arithmetic
from autobalance.encoding.levels import Lookup
from autobalance.encoding.numbers import Number
from autobalance.encoding.words import Words

_BY_KIND = {
    "rate": "class rates",
    "code_rate": "class rates, as a code",
    "count": "level counts",
    "cross_rate": "class rates, by exact value",
    "cross_count": "counts, by exact value",
    "code": "raw categories",
}


def column_uses(schema: Schema, encodings: Iterable[Any]) -> dict[str, list[str]]:
    """For each column, how it is read and then each way in which an encoding uses it."""
    uses = {name: {reading: None} for name, reading in schema.describe().items()}
    for encoding in encodings:
        for part in getattr(encoding, "parts", ()):
            for column, use in _uses(part):
                uses[column][use] = None
    return {name: list(found) for name, found in uses.items()}


def _uses(part: Any) -> Iterator[tuple[str, str]]:
    match part:
        case Number(column, aspect) if part.names:
            yield column, f"its {aspect}" if aspect else "its value"
        case Lookup(columns, is_one_hot=True):
            yield columns[0], "one-hot"
        case Lookup([column]):
            yield column, _BY_KIND[part.origins[0].kind]
        case Lookup(columns):
            yield from ((column, "crossed with other columns") for column in columns)
        case Arithmetic(formula):
            yield from ((column, f"in {part.title}") for column in formula[::2])
        case Amount(columns):
            yield from ((column, f"the ratio of {' to '.join(columns)}") for column in columns)
        case Deviation(amount, medians):
            category = medians.columns[0]
            yield from ((name, f"against what is typical of {category}") for name in amount.columns)
            yield category, "typical amounts"
        case Words(column, terms):
            yield column, f"{len(terms):,} words and pairs of words"
