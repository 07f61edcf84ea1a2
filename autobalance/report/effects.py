"""The summary's effects, arranged by parameter."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from autobalance.store.summary import Findings, Rows

_MEANINGS = {
    "N": "new rows, % of the class",
    "k": "neighbours",
    "r": "order of the distance",
    "alpha_enh": "boundary enhancement",
}


@dataclass(frozen=True)
class Effect:
    """`curve` is that of the best-ranked `sampler` that varied the parameter."""

    parameter: str
    sampler: str
    tuned: Any
    curve: Rows
    others: list[Rows]

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self.parameter, self.parameter)

    @property
    def importance(self) -> float:
        """How far the metric moves along a curve, as the mean over the samplers."""
        gaps = ([row["difference"] for row in curve] for curve in (self.curve, *self.others))
        return fmean(max(own) - min(own) for own in gaps)


def by_parameter(findings: Findings) -> list[Effect]:
    """N, k, r and alpha_enh first, and then any others."""
    curves: dict[str, dict[str, Rows]] = {name: {} for name in _MEANINGS}
    for row in findings.effects:
        curves.setdefault(row["parameter"], {}).setdefault(row["sampler"], []).append(row)
    found = []
    for parameter, own in curves.items():
        if leader := next((r for r in findings.sampler_ranking if r["sampler"] in own), None):
            sampler, tuned = leader["sampler"], leader.get(parameter)
            found.append(Effect(parameter, sampler, tuned, own.pop(sampler), list(own.values())))
    return found


def shared_limits(effects: list[Effect]) -> tuple[float, float]:
    """One scale for all curves, so that a small effect looks small."""
    ends = [row[end] for each in effects for row in each.curve for end in ("low", "high")]
    ends += [0, *(row["difference"] for each in effects for other in each.others for row in other)]
    margin = 0.05 * (max(ends) - min(ends)) or 0.01
    return min(ends) - margin, max(ends) + margin
