"""From a table's columns to the matrix that samplers and classifiers take."""
