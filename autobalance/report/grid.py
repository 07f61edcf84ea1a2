"""Tables of scores whose shading shows the best at a glance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Cell:
    """`shade` runs from 0 to 1."""

    text: str
    shade: float = 0.0
    is_marked: bool = False


@dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def shaded(scores: pd.DataFrame, metric: str, by_row: bool = False) -> TextTable:
    """The better a score, the darker: within the whole grid, or `by_row`. The best is marked."""
    merit = -scores if metric == "cost" else scores
    rows = []
    for name, own in merit.iterrows():
        among = own if by_row else merit
        low, high = np.nanmin(among), np.nanmax(among)
        shades = ((own - low) / (high - low)).fillna(0)
        texts = scores.loc[name].map("{:.3f}".format, na_action="ignore").fillna("–")
        rows.append((str(name), list(map(Cell, texts, shades, own == high))))
    return TextTable(list(scores.columns), rows)
