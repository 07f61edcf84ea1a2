"""The checked table and its folds."""
