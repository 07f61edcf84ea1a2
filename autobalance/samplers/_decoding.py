"""From a resampled matrix back to the cells of the user's raw table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_timedelta64_dtype

from autobalance.columns.reading import SECONDS, Reading
from autobalance.columns.schema import Schema
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.levels import Lookup
from autobalance.encoding.numbers import Number
from autobalance.samplers.lineage import Lineage
from autobalance.samplers.plausibility import links

_DIGITS = 7  # an encoded value holds no more
# A column can fix another only if its values repeat, on average this often.
_MIN_ROWS_PER_LEVEL = 3


class Decoder:
    """Writes the new rows of a matrix that encodes the table `given` in that table's own cells.

    `conformed` is `given` as `schema` reads it, and `places` has each of its columns' position in
    `given`. What cannot be decoded, a new row keeps from its parent in the `lineage`.
    """

    def __init__(
        self,
        given: pd.DataFrame,
        conformed: pd.DataFrame,
        schema: Schema,
        places: Mapping[str, int],
        lineage: Lineage,
    ) -> None:
        self._given = given
        self._conformed = conformed
        self._readings = schema.readings or {}
        self._places = places
        self._parents = lineage.parents
        self._is_new = lineage.is_new

    def table(self, encoding: Encoding, real: np.ndarray, made: np.ndarray) -> pd.DataFrame:
        """The table for the rows `made`, which were resampled from the encoded rows `real`."""
        table = self._given.iloc[self._parents].reset_index(drop=True)
        start = 0
        for part in encoding.parts:
            outputs = slice(start, start + len(part.names))
            start = outputs.stop
            if isinstance(part, Lookup) and part.is_one_hot:
                place = self._places[part.columns[0]]
                table.isetitem(place, self._levels(place, real[:, outputs], made[:, outputs]))
            elif isinstance(part, Number) and not part.aspect and part.scale.spread > 0:
                place = self._places[part.column]
                last = outputs.stop - 1  # before it there may be a flag for missing values
                if np.isin(real[:, last], (0, 1)).all():
                    table.isetitem(place, self._levels(place, real[:, outputs], made[:, outputs]))
                else:
                    table.isetitem(place, self._numbers(part, real[:, last], made[:, last]))
        return table

    def keep_linked_cells_together(self, table: pd.DataFrame) -> None:
        """Give a row back its parent's cells where it combines values that never go together.

        The matrix was mended already. But it does not show the cells that a row keeps from its
        parent, such as a town among thousands, a date or a missing value.
        """
        n_real = len(self._given)
        places = []
        levels = []
        sizes = []
        for place in range(table.shape[1]):
            cells = pd.concat([self._given.iloc[:, place], table.iloc[:, place]])
            if cells.dtype == object:  # it may hold lists
                cells = cells.astype(str)
            codes, _ = pd.factorize(cells, use_na_sentinel=False)
            n_levels = codes[:n_real].max() + 1
            if 1 < n_levels <= n_real / _MIN_ROWS_PER_LEVEL:
                places.append(place)
                levels.append(np.minimum(codes, n_levels))  # all new values are one more level
                sizes.append(n_levels + 1)
        if not places:
            return
        real, made = np.split(np.column_stack(levels), [n_real])
        found = links.find_links(real, np.asarray, np.array(sizes))
        is_replaced = links.cells_to_replace(found, made, real[self._parents])
        for place, rows in zip(places, is_replaced.T, strict=True):
            if rows.any():
                cells = self._with_real_cells(table.iloc[:, place], place, rows, self._parents)
                table.isetitem(place, cells)

    def _levels(self, place: int, real: np.ndarray, made: np.ndarray) -> Any:
        """For a new row, the cell of a real row that is encoded alike: its parent, or the first."""
        powers = 2.0 ** np.arange(real.shape[1])
        real_patterns = real @ powers
        made_patterns = made @ powers
        alike = _first_equal(real_patterns, made_patterns)
        has_changed = self._is_new & (alike >= 0) & (made_patterns != real_patterns[self._parents])
        sources = np.where(has_changed, alike, self._parents)
        return self._given.iloc[sources, place].reset_index(drop=True)

    def _numbers(self, part: Number, real: np.ndarray, made: np.ndarray) -> Any:
        """The parents' cells, with the decoded number where a row has moved."""
        place = self._places[part.column]
        cells = self._given.iloc[self._parents, place].reset_index(drop=True)
        values = self._conformed[part.column].to_numpy()
        is_known = np.isfinite(values)
        # A missing value stays missing.
        has_moved = self._is_new & is_known[self._parents] & (made != real[self._parents])

        # Decoding loses digits, so a value that is a real one is copied.
        alike = _first_equal(np.where(is_known, real, np.nan), made)
        cells = self._with_real_cells(cells, place, has_moved & (alike >= 0), alike)

        is_between = has_moved & (alike < 0)
        known = values[is_known]
        decoded = made[is_between].astype(float) * part.scale.spread + part.scale.centre
        is_in_range = (real.min() <= made[is_between]) & (made[is_between] <= real.max())
        if (known % 1 == 0).all():
            decoded = decoded.round()
        must_fit = is_in_range | is_integer_dtype(cells)
        decoded = np.where(must_fit, decoded.clip(known.min(), known.max()), decoded)
        reading = self._readings.get(part.column, Reading("number"))
        cells[is_between] = _as_cells(decoded, cells, reading)
        return cells

    def _with_real_cells(
        self, cells: pd.Series, place: int, rows: np.ndarray, sources: np.ndarray
    ) -> Any:
        """`cells`, where the mask `rows` takes the column's real cells at the `sources`."""
        cells = cells.copy()
        cells[rows] = self._given.iloc[sources[rows], place].array
        return cells


def _first_equal(real: np.ndarray, made: np.ndarray) -> np.ndarray:
    """For each of the values `made`, the first position of an equal one in `real`, or -1."""
    distinct, first = np.unique(real, return_index=True)
    found = pd.Index(distinct).get_indexer(pd.Index(made))
    return np.where(found >= 0, first[found], -1)


def _as_cells(numbers: np.ndarray, column: pd.Series, reading: Reading) -> Any:
    """The numbers in the type of the `column`, which may hold durations or text."""
    cells: Any
    if is_timedelta64_dtype(column):
        cells = pd.to_timedelta(numbers, unit="s")
    elif column.infer_objects().dtype.kind in "fiu":
        cells = numbers
    else:
        cells = [_written(number, reading) for number in numbers]
    return pd.Series(cells).astype(column.dtype).array


def _written(number: float, reading: Reading) -> str:
    """A number as text, with the decimal mark and the unit of the other cells in its column."""
    shown = 100 * number if reading.unit == "%" else number
    digits = np.format_float_positional(shown, _DIGITS, fractional=False, trim="-")
    unit = "" if reading.unit == SECONDS else reading.unit
    return f"{digits.replace('.', reading.decimal or '.')} {unit}".strip()
