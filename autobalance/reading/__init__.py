"""Read a table file as people save it, or say what in it must change."""

from autobalance.reading.table import Table, read_table

__all__ = ["Table", "read_table"]
