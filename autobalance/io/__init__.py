"""From a file to a frame of cells, as people save it. `columns/` interprets the cells."""

from autobalance.io.formats import read_table
from autobalance.io.grid import Grid

__all__ = ["Grid", "read_table"]
