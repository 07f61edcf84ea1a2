"""The former name of `Publisher`, until `run.py` imports that."""

from autobalance.tracking.publisher import Publisher as Views

__all__ = ["Views"]
