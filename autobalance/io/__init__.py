"""From a file to a frame of cells, as people save it. `columns/` interprets the cells."""
