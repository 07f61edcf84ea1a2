"""What trials are run on: a table with its folds, a space and a goal."""

from dataclasses import dataclass, replace
from typing import Any

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds, make_folds
from autobalance.data.subsamples import Subsamples, plan_subsamples
from autobalance.decision.goal import Goal
from autobalance.encoding.table import WORDS
from autobalance.spaces.space import Space
from autobalance.spaces.subset import with_stopping_ranges


@dataclass(frozen=True)
class Problem:
    """All that decides a trial's score, other than its own parameters.

    `feature_groups` are the kinds of derived columns that a trial may switch on or off.
    """

    data: Dataset
    subsamples: Subsamples
    folds: Folds
    space: Space
    goal: Goal
    seed: int
    feature_groups: tuple[str, ...]

    @property
    def balance(self) -> int:
        """The N that evens the classes of the rows that the trials see."""
        return self.subsamples.balance

    @property
    def has_fixed_classifier(self) -> bool:
        """Whether the space has one classifier, with no parameter to search."""
        first, *others = self.space.classifiers.values()
        return not others and not first.search

    def without_generated_features(self) -> "Problem":
        """The same problem on the table's own columns. The words of free text count as its own."""
        words = tuple(name for name in self.feature_groups if name == WORDS)
        return replace(self, feature_groups=words)


def prepare(data: Dataset, space: Space, goal: Goal, cv: Any = None, seed: int = 0) -> Problem:
    """Split and encode the table, and give the space the ranges that suit its size.

    A search, `compare`, `refit` and `Objective` are all set up here.
    """
    subsamples = plan_subsamples(data, seed)
    folds = make_folds(data, subsamples, cv, seed)
    if folds.is_large:
        space = with_stopping_ranges(space)
    return Problem(data, subsamples, folds, space, goal, seed, tuple(folds.feature_groups))
