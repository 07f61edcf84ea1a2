"""What `summary.json` holds about a comparison. Field names are the file's keys."""

import math
from dataclasses import dataclass, field

from autobalance.store.summary import FORMAT, Rows

ALPHA = 0.05  # two samplers differ where their corrected p lies below this


def tables_needed(n_samplers: int) -> int:
    """The fewest tables on which any pair can differ.

    A sampler that wins on all of n tables has p = 2 / 2**n, which Holm's correction multiplies
    by the number of pairs.
    """
    return int(math.log2(2 * math.comb(n_samplers, 2) / ALPHA)) + 1


@dataclass(frozen=True)
class ComparisonFacts:
    """What is known before any contest."""

    id: str
    n_trials: int
    cv: int
    seed: int
    space: str
    metric: str
    version: str
    warnings: list[str]
    repeats: int = 1
    classifiers: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary(ComparisonFacts):
    """The rows are those of `Comparison`. Format 1 lacks `scores`, `folds` and `duels`."""

    verdict: str
    best: Rows
    failures: Rows
    ranks: Rows
    friedman_p: float | None
    pairs: Rows
    scores: Rows = field(default_factory=list)
    folds: Rows = field(default_factory=list)
    duels: Rows = field(default_factory=list)
    format: int = FORMAT
