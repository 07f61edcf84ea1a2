"""The report of a search. It needs only the summary and the leaderboard."""

from typing import Any

import pandas as pd

from autobalance.decision.goal import PLAIN_METRICS
from autobalance.model.predictor import Predictor
from autobalance.report import diagnostics, model_plots, trial_plots
from autobalance.report.canvas import picture
from autobalance.report.columns import columns
from autobalance.report.effects import effect_panels
from autobalance.report.page import render
from autobalance.report.rows_plot import Resampled, real_and_synthetic
from autobalance.search.trial import COMPLETE
from autobalance.store.result import Result
from autobalance.store.summary import Summary


def search_report(
    summary: Summary,
    trials: pd.DataFrame,
    model: Predictor | None = None,
    resampled: Resampled | None = None,
) -> str:
    """The report as one HTML page.

    The `model` adds the columns' importances, and `resampled` a picture of those rows.
    """
    metric = summary.about.search.metric
    findings = summary.findings
    done = trials[trials["state"] == COMPLETE]
    compared = done[done["number"].isin(findings.compared_trials)]
    ranked = done[done["number"].isin([row.get("trial") for row in findings.sampler_ranking])]
    unfinished = trials[trials["state"] != COMPLETE].fillna({"reason": ""})
    causes = unfinished.groupby(["state", "reason"])[["number", "sampler", "classifier"]]
    used = columns(summary.about.table, model)
    return render(
        "search.jinja",
        summary=summary,
        findings=findings,
        metric=metric,
        is_plain=metric in PLAIN_METRICS,
        base_settings=_base_settings(compared),
        effects=effect_panels(findings),
        members=[member | {"settings": _sampler_values(member)} for member in findings.ensemble],
        columns=used,
        diagnostics=diagnostics.by_sampler(pd.concat([ranked, done])),
        resampled=resampled,
        rows_picture=resampled and picture(real_and_synthetic, resampled, model, used),
        unfinished=[(*cause, rows.to_dict("records")) for cause, rows in causes],
        origins=done["origin"].value_counts().to_dict(),
        pictures=_pictures(summary, done),
    )


def search_card(result: Result) -> str:
    """HTML for a notebook: the estimate and the verdict, with the whole report under them."""
    report = search_report(result.summary, result.leaderboard, result.predictor)
    return render("card.jinja", summary=result.summary, report=report)


def _pictures(summary: Summary, done: pd.DataFrame) -> dict[str, str | None]:
    metric, findings = summary.about.search.metric, summary.findings
    rates = ["precision", "recall", "flagged"]
    along = picture(model_plots.along_the_threshold, summary.assessment, rates)
    return {
        "trials": picture(trial_plots.recall_and_precision, done, findings.best_trial.number),
        "history": picture(trial_plots.history, done, metric),
        "along": along,
        "cost": picture(model_plots.along_the_threshold, summary.assessment, ["cost"]),
        "precision_recall": None if along else picture(model_plots.precision_recall, summary),
        "reliability": picture(model_plots.reliability, summary),
    }


def _sampler_values(member: dict[str, Any]) -> dict[str, Any]:
    others = "number", "weight", "sampler", "classifier"
    return {name: value for name, value in member.items() if "." not in name and name not in others}


def _base_settings(compared: pd.DataFrame) -> dict[str, Any]:
    """The hyperparameters of the classifier that the samplers were compared on."""
    if compared.empty:
        return {}
    own = compared.iloc[0].filter(like="classifier.").dropna()
    return {str(name).removeprefix("classifier."): value for name, value in own.items()}
