"""One ordinary row, from a dict to the encoded matrix, without an array for each of its cells.

It gives just what the schema and the encoding give. A row that needs more care than that, such as
one that earns a warning or an error, is left to them.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from autobalance.columns.levels import Coded
from autobalance.columns.schema import Schema
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.levels import Lookup
from autobalance.encoding.numbers import Number, Scale
from autobalance.encoding.rows import Part, Rows

_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
_CELLS = _NUMBERS | {str, type(None)}
_FIRST = np.zeros(1, dtype=np.intp)
Step = Callable[[Mapping[str, Any]], list[float]]


class OneRow:
    def __init__(self, schema: Schema, encoding: Encoding) -> None:
        self._schema = schema
        readings, profiles = schema.readings or {}, schema.profiles or {}
        self._limits: dict[str, tuple[float, ...]] = {}
        self._levels: dict[str, Mapping[str, None]] = {}
        for name in schema.kinds:
            reading = readings[name]
            if reading.kind in ("number", "flag"):
                self._limits[name] = profiles[name].limits or (-math.inf, math.inf)
            elif reading.kind == "category":
                self._levels[name] = reading.speller.known
        self._steps = [self._step(part) for part in encoding.parts]

    def read(self, row: Mapping[Any, Any]) -> dict[str, Any] | None:
        """Each column as a float, a known level, or the values that the schema reads."""
        cells: dict[str, Any] = {}
        others = []
        for name in self._schema.kinds:
            cell = row.get(name, row)
            if type(cell) not in _CELLS and (cell is row or np.ndim(cell)):
                return None  # a column is missing, or holds a sequence
            if name in self._limits and (cell is None or type(cell) in _NUMBERS):
                low, high = self._limits[name]
                cells[name] = number = math.nan if cell is None else float(cell)
                if number < low or number > high:
                    return None
            elif type(cell) is str and cell in self._levels.get(name, ()):
                cells[name] = cell
            elif name in self._limits:
                return None  # the table's other columns may show how this text is written
            else:
                others.append(name)
        return cells | self._schema.read_cells(row, others) if others else cells

    def encode(self, cells: Mapping[str, Any]) -> np.ndarray:
        outputs = [output for step in self._steps for output in step(cells)]
        return np.array([outputs], dtype=np.float32)

    def _step(self, part: Part) -> Step:
        if isinstance(part, Number) and not part.aspect:
            return lambda cells: _scaled(part.scale, cells[part.column])
        if isinstance(part, Lookup) and len(part.columns) == 1 and part.columns[0] in self._levels:
            return _remembering(part)
        return lambda cells: _applied(part, cells)


def _scaled(scale: Scale, value: float) -> list[float]:
    """`Scale.apply` for one value."""
    is_gap = not math.isfinite(value)
    outputs = [float(is_gap)] if scale.has_gaps else []
    if scale.spread > 0:
        if is_gap:
            value = scale.fill if math.isnan(value) else scale.high if value > 0 else scale.low
        reach = scale.limit * scale.spread
        outputs.append(min(max(value - scale.centre, -reach), reach) / scale.spread)
    return outputs


def _remembering(part: Lookup) -> Step:
    """Only known levels are remembered, so the memory is bounded."""
    seen: dict[str, list[float]] = {}

    def step(cells: Mapping[str, Any]) -> list[float]:
        level = cells[part.columns[0]]
        if not isinstance(level, str):
            return _applied(part, cells)
        if level not in seen:
            seen[level] = _applied(part, cells)
        return seen[level]

    return step


def _applied(part: Part, cells: Mapping[str, Any]) -> list[float]:
    return [float(output[0]) for output in part.apply(Rows(Columns(cells)))]


class Columns:
    """The cells of `OneRow.read` as the columns of a table with one row."""

    def __init__(self, cells: Mapping[str, Any]) -> None:
        self._cells = cells

    def __getitem__(self, name: str) -> Any:
        cell = self._cells[name]
        if isinstance(cell, str):
            return Coded([cell], _FIRST)
        return np.array([cell]) if isinstance(cell, float) else cell
