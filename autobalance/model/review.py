"""The order of a review list, and each row's main reasons in words that an analyst can check."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from autobalance.model.predictor import Predictor

_DIGITS = 4
_MAX_TEXT = 60


def review_order(
    answer: Mapping[str, np.ndarray], common: Any, top: int | None, flagged_only: bool
) -> np.ndarray:
    """Positions of the rows to review, highest risk first. `common` is the label not flagged."""
    if f"probability_{common}" in answer:
        risk = 1 - answer[f"probability_{common}"]
    else:
        risk = answer.get("expected_saving", answer["probability"])
    order = np.argsort(-risk, kind="stable")
    return (order[answer["prediction"][order] != common] if flagged_only else order)[:top]


def main_reasons(predictor: Predictor, frame: pd.DataFrame, count: int) -> dict[str, Any]:
    """The columns that move each conformed row's probability most, with their values."""
    kinds, parts = predictor.schema.kinds, predictor.reasons_of(frame)[list(frame)].to_numpy()
    assert predictor.typical is not None
    typical, names = predictor.typical.middle_row(kinds), frame.columns.to_numpy()
    cells = {name: column.array for name, column in frame.items()}
    order = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :count]
    found: dict[str, Any] = {}
    for place, column in enumerate(order.T, start=1):
        found[f"reason_{place}"] = chosen = names[column]
        found[f"value_{place}"] = [_text(cells[n][row], kinds[n]) for row, n in enumerate(chosen)]
        found[f"typical_{place}"] = [_text(typical[name], kinds[name]) for name in chosen]
        found[f"contribution_{place}"] = parts[np.arange(len(parts)), column]
    return found


def _text(value: Any, kind: str) -> str:
    if pd.isna(value):
        return ""
    if kind == "flag":
        return str(bool(value)).lower()
    if kind == "date":
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if kind != "number":
        return value if len(value) <= _MAX_TEXT else f"{value[:_MAX_TEXT]}…"
    if abs(value) >= 10**_DIGITS:  # a code or a large amount keeps every digit before the point
        return f"{value:.0f}"
    return np.format_float_positional(value, _DIGITS, fractional=False, trim="-")
