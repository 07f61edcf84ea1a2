"""What the report of an Optuna study shows. Matplotlib and Jinja load only when it is drawn."""

from dataclasses import dataclass
from functools import cached_property

from autobalance.store.summary import Rows


@dataclass(frozen=True)
class StudyPage:
    """The findings of a study, as plain data that holds no row of the table.

    `trials` has a row for each completed trial, best first, and `chosen` is the number of the one
    that the verdict is about. `judged_at` says where the scores were taken, if the metric's name
    does not.
    """

    name: str
    metric: str
    judged_at: str | None
    verdict: str
    notes: list[str]
    sampler_ranking: Rows
    effects: Rows
    good_ranges: Rows
    trials: Rows
    chosen: int

    @cached_property
    def html(self) -> str:
        """The report, as one HTML page that needs no other file."""
        from autobalance.report.study_report import study_report

        return study_report(self)

    def for_notebook(self) -> str:
        """Return the verdict and the report, as HTML for a notebook's cell."""
        from autobalance.report.page import render

        return render("study_card.jinja", page=self)
