"""The grid of tables by samplers, which the report, the LaTeX table and the figure all show."""

from dataclasses import dataclass

import pandas as pd

from autobalance.metrics.names import metric_title, title
from autobalance.store.summary import Rows

DECIMALS = 3


@dataclass(frozen=True)
class Score:
    """One sampler's score on one table.

    `sd` is the standard deviation over the outer folds, if it is known. `is_best` holds for every
    score that is printed as the table's best is, so that a tie is shown as a tie.
    """

    value: float
    sd: float | None
    rank: int
    is_best: bool

    def text(self, plus_minus: str = " ± ") -> str:
        """Write the score, such as `0.512 ± 0.034`."""
        if self.sd is None:
            return _printed(self.value)
        return _printed(self.value) + plus_minus + _printed(self.sd)


@dataclass(frozen=True)
class ScoreGrid:
    """Scores by table and sampler, with the samplers in the order of their mean ranks.

    `samplers` holds their names as a reader sees them. In `rows`, a sampler that could not run on
    a table has None. `mean_ranks` is empty for a single table.
    """

    metric: str
    samplers: list[str]
    rows: dict[str, list[Score | None]]
    mean_ranks: list[float]
    is_outdated: bool

    @property
    def has_gaps(self) -> bool:
        return any(None in scores for scores in self.rows.values())

    @property
    def has_deviations(self) -> bool:
        scores = [score for row in self.rows.values() for score in row if score]
        return any(score.sd is not None for score in scores)

    @property
    def caption(self) -> str:
        """Say what the numbers are."""
        opening = f"Held-out {self.metric}"
        if self.is_outdated:
            return (
                f"{opening} on the pooled outer folds, from autobalance 1.1 or earlier, which "
                "tried the samplers' settings mostly at random."
            )
        if self.has_deviations:
            return f"{opening}, as the mean and the standard deviation over the outer folds."
        return f"{opening} on a single split."

    def as_frame(self) -> pd.DataFrame:
        """Give the scores as text, for a terminal."""
        cells = [[score.text() if score else "–" for score in row] for row in self.rows.values()]
        return pd.DataFrame(cells, index=list(self.rows), columns=self.samplers)


def score_grid(scores: Rows, ranks: Rows, metric: str | None) -> ScoreGrid:
    """Arrange the rows of a comparison's `scores` and `ranks`. Old pickles know no `metric`."""
    names = [row["sampler"] for row in ranks]
    by_table: dict[str, dict[str, dict]] = {}
    for row in scores:
        found = by_table.setdefault(row["table"], {})
        if pd.notna(row["score"]):
            found[row["sampler"]] = row

    mean_ranks = []
    if len(by_table) > 1:
        mean_ranks = [row["mean_rank"] for row in ranks]
    return ScoreGrid(
        metric=metric_title(metric or "score"),
        samplers=[title(name) for name in names],
        rows={table: _scores_of(found, names) for table, found in by_table.items()},
        mean_ranks=mean_ranks,
        is_outdated=not any("sd" in row for row in scores),
    )


def _scores_of(rows: dict[str, dict], names: list[str]) -> list[Score | None]:
    """Put one table's scores in the order of `names`."""
    best = min(rows.values(), key=lambda row: row["rank"])
    scores = {}
    for name, row in rows.items():
        sd = row["sd"] if pd.notna(row.get("sd")) else None
        is_best = _printed(row["score"]) == _printed(best["score"])
        scores[name] = Score(row["score"], sd, int(row["rank"]), is_best)
    return [scores.get(name) for name in names]


def _printed(value: float) -> str:
    return f"{value:z.{DECIMALS}f}"
