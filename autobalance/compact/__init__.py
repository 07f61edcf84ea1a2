"""Distil the ensemble into one LightGBM model."""
