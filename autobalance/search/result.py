"""Estimators that format 1 pickled name `Result` by this path, so it must stay importable here."""

from autobalance.store.result import Result

__all__ = ["Result"]
