"""Metrics, calibration and the bootstrap, for many weightings of the rows at once."""
