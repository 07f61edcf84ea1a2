"""An additive model of a score in a few parameters, each with the simplest shape that it needs.

A parameter's shape is flat, a line, a hump, a step or a level for each of its few values. All are
fitted together by least squares, so that none is credited with another's effect. A shape other than
flat must earn its place by an F test, which allows for the number of shapes that were tried.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

# A shape must make the fit's p-value smaller by this factor, times the number of its rivals.
_EVIDENCE = 20.0
_MOST_LEVELS = 4
# A fit that leaves less than this share of the variance is exact.
_EXACT = 1e-8


@dataclass(frozen=True)
class Shape:
    """How the score follows one parameter: "flat", or as a "line", a "hump" or "steps".

    `cuts` are the places of the steps. `rivals` counts the shapes like it that were tried.
    """

    kind: str = "flat"
    cuts: tuple[float, ...] = ()
    rivals: float = 1.0

    def columns(self, places: np.ndarray) -> list[np.ndarray]:
        if self.kind == "steps":
            return [(places > cut).astype(float) for cut in self.cuts]
        return {"flat": [], "line": [places], "hump": [places, places**2]}[self.kind]


Places = Mapping[str, np.ndarray]


class AdditiveModel:
    """Fits the trials' `scores` as a sum of one shape for each parameter.

    `places` says, for each parameter, where each trial's value lies in its range, from 0 to 1.
    """

    def __init__(self, places: Places, scores: np.ndarray) -> None:
        self._places = places
        self._scores = scores
        # Starting from lines, two effects cannot hide each other. Starting from flat shapes works
        # with fewer trials. The better of the two results is kept.
        starts = [dict.fromkeys(places, Shape(kind)) for kind in ("flat", "line")]
        self.shapes = min(map(self._improved, starts), key=self._cost)
        design = _design(self.shapes, places)
        self._inverse = np.linalg.pinv(design)
        residuals = scores - design @ self._inverse @ scores
        self.noise = float(np.sqrt(residuals @ residuals / max(len(scores) - design.shape[1], 1)))

    def weights(self, places: Places) -> np.ndarray:
        """Give the weights, of shape (points, trials), that turn scores into predictions."""
        return _design(self.shapes, places) @ self._inverse

    def _improved(self, shapes: dict[str, Shape]) -> dict[str, Shape]:
        """Change one parameter's shape at a time, for as long as that lowers the cost."""
        options = [(name, s) for name, own in self._places.items() for s in _shapes_for(own)]
        while True:
            changed = min((shapes | {name: shape} for name, shape in options), key=self._cost)
            if self._cost(changed) >= self._cost(shapes):
                return shapes
            shapes = changed

    def _cost(self, shapes: Mapping[str, Shape]) -> float:
        """The log of the fit's p-value, plus a penalty for each shape that is not flat."""
        design = _design(shapes, self._places)
        centred = self._scores - self._scores.mean()
        trials, terms = design.shape
        penalty = sum(np.log(_EVIDENCE * s.rivals) for s in shapes.values() if s.kind != "flat")
        if terms == 1 or terms >= trials or np.ptp(self._scores) == 0:
            return penalty
        residuals = centred - design @ np.linalg.lstsq(design, centred)[0]
        unexplained = np.clip(residuals @ residuals / (centred @ centred), _EXACT, 1)
        p_value = betainc((trials - terms) / 2, (terms - 1) / 2, unexplained)
        return float(np.log(max(p_value, 1e-300)) + penalty)


def _design(shapes: Mapping[str, Shape], places: Places) -> np.ndarray:
    columns = [column for name, shape in shapes.items() for column in shape.columns(places[name])]
    return np.column_stack([np.ones(len(next(iter(places.values())))), *columns])


def _shapes_for(places: np.ndarray) -> list[Shape]:
    levels = np.unique(places)
    cuts = tuple((levels[1:] + levels[:-1]) / 2)
    shapes = [Shape(), Shape("line")]
    if len(levels) > 2:
        shapes.append(Shape("hump", rivals=2))
        shapes += [Shape("steps", (cut,), rivals=len(cuts)) for cut in cuts]
    if 2 < len(levels) <= _MOST_LEVELS:
        shapes.append(Shape("steps", cuts, rivals=2))
    return shapes
