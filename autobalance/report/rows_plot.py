"""Real and synthetic rows in one picture. Unlike the rest of a report, it shows users' rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from autobalance.model.predictor import Predictor
from autobalance.report.canvas import BLUE, LEGEND, ORANGE, PALE, canvas, legend_above
from autobalance.report.columns import Column
from autobalance.spaces.space import Choice

_MAX_DOTS = 1_000
_LARGE_DOT: dict = {"markersize": 5, "markeredgecolor": "white"}
_SMALL_DOT: dict = {"markersize": 3, "markeredgewidth": 0}


@dataclass(frozen=True)
class Resampled:
    """A table as `sampler` resampled it. It ends with the label and the column `synthetic`."""

    table: pd.DataFrame
    sampler: Choice


def real_and_synthetic(found: Resampled, model: Predictor, columns: list[Column]) -> Axes:
    """Draw the real and the synthetic rows in the two columns that matter most."""
    labels = found.table.iloc[:, -2]
    is_new = found.table.iloc[:, -1].to_numpy()
    is_grown = labels.isin(labels[is_new]).to_numpy()
    groups = {
        ("real, other class", PALE): ~is_grown,
        ("synthetic", ORANGE): is_new,
        ("real, resampled class", BLUE): is_grown & ~is_new,
    }
    rng = np.random.default_rng(0)
    shown = [rng.permutation(np.flatnonzero(rows))[:_MAX_DOTS] for rows in groups.values()]
    points = _two_axes(found.table.iloc[np.concatenate(shown), :-2], model, columns)
    parts = np.split(points.to_numpy(), np.cumsum([len(rows) for rows in shown[:-1]]))
    axes = canvas(4.4, width=7.0, left=0.9, above=LEGEND)
    for (label, colour), part in zip(groups, parts, strict=True):
        style = _LARGE_DOT if colour == BLUE else _SMALL_DOT
        axes.plot(*part.T, "o", color=colour, label=label, **style)
    axes.set(xlabel=points.columns[0][:60], ylabel=points.columns[1][:40])
    legend_above(axes)
    return axes


def _two_axes(rows: pd.DataFrame, model: Predictor, columns: list[Column]) -> pd.DataFrame:
    """The two most important amounts or, in a table without two, the principal components."""
    frame = model.schema.conform(rows, check=False)
    kinds = model.schema.kinds
    amounts = [c.name for c in columns if kinds[c.name] == "number" and frame[c.name].nunique() > 2]
    if len(amounts) >= 2:
        return frame[amounts[:2]]
    encoded = scale(np.asarray(model.members[0].encoder.encode(frame), dtype=float))
    padded = np.pad(encoded, [(0, 0), (0, 1)])  # a single column has one component
    names = ["first principal component", "second principal component"]
    return pd.DataFrame(PCA(2, random_state=0).fit_transform(padded), columns=names)
