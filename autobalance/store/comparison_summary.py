"""What `summary.json` holds about a comparison. Field names are the file's keys."""

from dataclasses import dataclass

from autobalance.store.summary import FORMAT, Rows

ALPHA = 0.05  # two samplers differ where their corrected p lies below this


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


@dataclass(frozen=True)
class ComparisonSummary(ComparisonFacts):
    verdict: str
    best: Rows
    failures: Rows
    ranks: Rows
    friedman_p: float | None
    pairs: Rows
    format: int = FORMAT
