"""What `summary.json` holds about a search. Field names are the file's keys, so they never change.

A new field needs a default, which is what an older folder or pickle gets.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from autobalance.decision.assessment import Assessment
from autobalance.metrics.names import metric_title
from autobalance.store.records import from_plain

FORMAT = 4
IN_ROW_ORDER, OTHER_SPLITS = "in row order", "other"
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class TableFacts:
    """What is known of the training table.

    `columns` gives each used column's kind, and `dropped` the reason for each unused one.
    `uses` says how each column was read, and then what the final model makes of it. `roles` has
    what the user gave as groups, times, weights and columns to drop.
    """

    name: str
    fingerprint: str
    rows: int
    columns: dict[str, str]
    dropped: dict[str, str]
    labels: list[Any]
    counts: list[int]
    positive: Any
    formats: dict[str, str | None] = field(default_factory=dict)
    target: str | None = None
    uses: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, Any] | None = None


@dataclass(frozen=True)
class SearchFacts:
    """How the search was set up.

    `rows` is how many the trials saw, and `balance` the N that evens their classes.
    `cv` is the number of folds if the user gave one, and `refit_of` the search that a refit is of.
    """

    id: str
    space: str
    space_source: Mapping[str, Any]
    metric: str
    validation: str
    ensemble_size: int
    optimizer: str
    seed: int
    rows: int
    balance: int
    trials: int = 0
    cv: int | None = None
    may_guess: bool = True  # False if the user ruled out the guess of groups and times
    own_splits: str | None = None  # IN_ROW_ORDER or OTHER_SPLITS, if the user gave splits
    refit_of: str | None = None
    metric_sign: int | None = None  # -1 if the user's own metric is a loss


@dataclass(frozen=True)
class About:
    """What is known before any trial."""

    table: TableFacts
    search: SearchFacts
    versions: dict[str, str]


@dataclass(frozen=True)
class TrialBrief:
    """One trial in short. `params` has Optuna's keys, such as `smote.k`."""

    number: int
    sampler: str
    classifier: str
    params: dict[str, Any]
    selection_scores: dict[str, float]


@dataclass(frozen=True)
class Compaction:
    """The compact model. `synthetic_rows` is None if it is a trial, and was not taught.

    `against_ensemble` has its out-of-fold metrics minus the ensemble's, with 90% intervals.
    """

    trees: int
    synthetic_rows: int | None
    against_ensemble: dict[str, dict[str, float]]

    def describe(self) -> str:
        origin = "the best LightGBM trial"
        if self.synthetic_rows is not None:
            origin = f"taught by the ensemble on real and {self.synthetic_rows:,} synthetic rows"
        changes = "; ".join(
            f"{metric_title(name)} {d['value']:+.3f}, interval {d['low']:+.3f} to {d['high']:+.3f}"
            for name, d in self.against_ensemble.items()
        )
        return (
            f"The compact model is one LightGBM of {self.trees:,} trees, {origin}. "
            f"Against the ensemble: {changes}."
        )


@dataclass(frozen=True)
class Findings:
    """What the trials showed, whatever the operating point.

    The ranking and the `effects` come from `compared_trials`, which differ only in the sampler.
    `origins` counts the trials by where they came from. With a `compact` model,
    `ensemble` has the trials that it was made from.
    """

    verdict: str
    best_params: dict[str, Any]
    best_trial: TrialBrief
    ensemble: Rows
    sampler_ranking: Rows
    effects: Rows = field(default_factory=list)
    good_ranges: Rows = field(default_factory=list)
    compared_trials: list[int] = field(default_factory=list)
    origins: dict[str, int] = field(default_factory=dict)
    compact: Compaction | None = None


@dataclass(frozen=True)
class Summary:
    """All that `summary.json` holds.

    `moved` says that the operating point was set after the search.
    `optimism` is what a refit takes off its estimate, for rows that the members were selected on.
    """

    about: About
    findings: Findings
    assessment: Assessment
    notes: list[str]
    warnings: list[str]
    interrupted: bool
    model_uri: str | None = None
    moved: bool = False
    optimism: dict[str, float] = field(default_factory=dict)

    def to_plain(self) -> dict[str, Any]:
        """The file is flat: the keys of the three parts stand beside the others."""
        plain = asdict(self)
        parts = plain.pop("about") | plain.pop("findings") | plain.pop("assessment")
        return {"format": FORMAT, **parts, **plain}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        return from_plain(cls, {**plain, "about": plain, "findings": plain, "assessment": plain})
