"""What `summary.json` holds about a comparison. Field names are the file's keys.

A new field needs a default, which is what an older folder gets.
"""

import math
from dataclasses import dataclass, field

from autobalance.store.summary import FORMAT, Rows

# Two samplers differ across tables if their corrected p-value lies below this.
ALPHA = 0.05
# The way in which samplers are tuned and scored. Results of two protocols must never be mixed.
# Protocol 1, up to version 1.1, drew a sampler's settings mostly at random and pooled the folds.
PROTOCOL = 2
# The value of `cv` when the user gave a splitter or a list of splits.
GIVEN_SPLITS = "given"


def tables_needed(n_samplers: int) -> int:
    """Count the fewest tables on which any two samplers can differ significantly.

    A sampler that wins on all of n tables has p = 2 / 2**n, which Holm's correction multiplies
    by the number of pairs.
    """
    n_pairs = math.comb(n_samplers, 2)
    return int(math.log2(2 * n_pairs / ALPHA)) + 1


@dataclass(frozen=True)
class ComparisonFacts:
    """What is known about a comparison before any trial runs.

    `cv` is the number of outer folds, or `GIVEN_SPLITS`. `schemes` says in words how each table
    was split.
    """

    id: str
    n_trials: int
    cv: int | str
    seed: int
    space: str
    metric: str
    version: str
    warnings: list[str]
    repeats: int = 1
    classifiers: list[str] = field(default_factory=list)
    protocol: int = 1
    schemes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary(ComparisonFacts):
    """A finished comparison. The rows are those of `Comparison`'s data frames.

    `searched` has a row for each range that was searched. Format 1 lacks `scores`, `folds` and
    `duels`.
    """

    verdict: str
    best: Rows
    failures: Rows
    ranks: Rows
    friedman_p: float | None
    pairs: Rows
    scores: Rows = field(default_factory=list)
    folds: Rows = field(default_factory=list)
    duels: Rows = field(default_factory=list)
    searched: Rows = field(default_factory=list)
    format: int = FORMAT

    @property
    def is_outdated(self) -> bool:
        """Whether an earlier version made it, which did not tune the samplers as today's does."""
        return self.protocol < PROTOCOL
