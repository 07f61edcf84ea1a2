"""Figures in one style, as images that a page can hold. pyplot and its state are not used."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREEN, GREY = "#1f6fb2", "#c2571a", "#2a8352", "#7a838c"
PALE = "#cfd5db"
WIDTH = 5.4
LEGEND = 0.35  # the room that `legend_above` needs
_BELOW, _RIGHT = 0.5, 0.15
STYLE: Any = {
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "autobalance",
    "text.parse_math": False,  # a $ in a user's label is a dollar sign
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
}


def canvas(
    height: float = 3.0, width: float = WIDTH, left: float = 0.7, above: float = 0.1
) -> Axes:
    """Sizes are in inches. Margins are given, as a layout engine would draw everything twice."""
    inner = (width - left - _RIGHT) / width, (height - _BELOW - above) / height
    axes = Figure(figsize=(width, height)).add_axes((left / width, _BELOW / height, *inner))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_title("", y=1)  # or Matplotlib measures every label to place it
    axes.xaxis.set_label_coords(0.5, -0.3 / (height - _BELOW - above))
    axes.yaxis.set_label_coords(-0.52 / (width - left - _RIGHT), 0.5)
    return axes


def legend_above(axes: Axes) -> None:
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        borderpad=0,
        columnspacing=1,
        handlelength=1.2,
        handletextpad=0.4,
    )


def picture(plot: Callable[..., Axes | None], *arguments: Any) -> str | None:
    """The plot as a data URI, or None if it has nothing to show."""
    # The browser draws the text, so glyphs that Matplotlib's font lacks are no concern.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        axes = plot(*arguments)
        if axes is None:
            return None
        svg = io.BytesIO()
        figure: Any = axes.figure
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
