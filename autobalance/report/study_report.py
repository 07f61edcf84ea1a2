"""Draw the report of an Optuna study, which has findings but no final model."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pandas as pd

from autobalance.report.canvas import picture
from autobalance.report.diagnostics import by_sampler
from autobalance.report.effects import effect_panels
from autobalance.report.page import render
from autobalance.report.trial_plots import history, recall_and_precision

_LISTED_TRIALS = 10


def study_report(page: Any) -> str:
    """Render a `StudyPage` as HTML."""
    compared = [point for point in page.effects if point["against"] == "no resampling"]
    findings: Any = SimpleNamespace(**vars(replace(page, effects=compared)), compared_trials=[])
    trials = pd.DataFrame(page.trials)
    # The plots find the value under the metric's name.
    by_value = trials.assign(**{page.metric: trials["value"]})
    # The user's own samplers are not asked for a number of rows.
    resampled = [
        {"synthetic.rows_requested": 0} | trial
        for trial in page.trials
        if "synthetic.rows_added" in trial
    ]

    return render(
        "study.jinja",
        page=page,
        metric=page.metric,
        findings=findings,
        effects=effect_panels(findings),
        best_trials=page.trials[:_LISTED_TRIALS],
        recall_picture=picture(recall_and_precision, trials, page.chosen),
        history_picture=picture(history, by_value, page.metric),
        diagnostics=by_sampler(pd.DataFrame(resampled)) if resampled else [],
        **({"judged_at": page.judged_at} if page.judged_at else {}),
    )
