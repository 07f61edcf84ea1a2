"""A plot for each parameter of the samplers: what its values do to the score."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from autobalance.metrics.names import settings_of, value_title
from autobalance.report.canvas import BLUE, GREY, ORANGE, PALE, canvas, picture
from autobalance.store.summary import Findings, Rows

_LOG_FROM_RATIO = 12
_MEANINGS = {
    "N": "new rows, % of the class",
    "k": "neighbours",
    "r": "order of the distance",
    "alpha_enh": "boundary enhancement",
}


@dataclass(frozen=True)
class Effect:
    """A parameter's effect. `curve` is that of the best-ranked `sampler` that varied it."""

    parameter: str
    sampler: str
    best: Any
    curve: Rows
    others: list[Rows]


def effect_panels(findings: Findings) -> list[tuple[Effect, str | None]]:
    """Each parameter's effect with its picture: N, k, r and alpha_enh, and then any others."""
    curves: dict[str, dict[str, Rows]] = {name: {} for name in _MEANINGS}
    for row in findings.effects:
        curves.setdefault(row["parameter"], {}).setdefault(row["sampler"], []).append(row)
    effects = []
    for parameter, own in curves.items():
        if leader := next((r for r in findings.sampler_ranking if r["sampler"] in own), None):
            sampler, best = leader["sampler"], settings_of(leader).get(parameter)
            effects.append(Effect(parameter, sampler, best, own.pop(sampler), list(own.values())))
    limits = _shared_limits(effects)
    return [(each, picture(_plot, each, limits)) for each in effects]


def _shared_limits(effects: list[Effect]) -> tuple[float, float]:
    """One scale for all curves, so that a small effect looks small."""
    ends = [row[end] for each in effects for row in each.curve for end in ("low", "high")]
    ends += [0, *(row["difference"] for each in effects for other in each.others for row in other)]
    margin = 0.05 * (max(ends) - min(ends)) or 0.01
    return min(ends) - margin, max(ends) + margin


def _plot(found: Effect, limits: tuple[float, float]) -> Axes:
    """The leading sampler's curve with its band and best value, over the others' curves."""
    axes, values = canvas(2.2, width=2.8, left=0.55), [row["value"] for row in found.curve]
    is_scale = _are_numbers(values)
    places = values if is_scale else list(range(len(values)))
    axes.axhline(0, color=GREY, linewidth=1)
    for other in found.others if is_scale else ():
        if _are_numbers(own := [row["value"] for row in other]):
            axes.plot(own, [row["difference"] for row in other], color=PALE, linewidth=1)
    gap, low, high = ([row[end] for row in found.curve] for end in ("difference", "low", "high"))
    axes.fill_between(places, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(places, gap, color=BLUE, marker="o", markersize=3)
    if found.best in values:
        at = values.index(found.best)
        axes.plot(places[at], gap[at], "o", color=ORANGE, markersize=8)
    if not is_scale or found.parameter == "r":
        axes.set_xticks(places, [value_title(value)[:12] for value in values])
    elif (span := axes.dataLim.intervalx)[0] > 0 and span[1] > _LOG_FROM_RATIO * span[0]:
        _log_scale(axes)
    else:
        are_whole = all(isinstance(value, int) for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=are_whole))
    meaning = _MEANINGS.get(found.parameter, found.parameter)
    axes.set(xlabel=meaning, ylim=limits)
    return axes


def _are_numbers(values: list[object]) -> bool:
    return all(type(v) is not bool and isinstance(v, Real) and math.isfinite(v) for v in values)


def _log_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
