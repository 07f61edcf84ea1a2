"""The report of a search. It needs only the summary and the leaderboard."""

from typing import Any

import pandas as pd

from autobalance.decision.goal import PLAIN_METRICS
from autobalance.metrics.names import title
from autobalance.model.predictor import Predictor
from autobalance.report import diagnostics, model_plots, sampler_plots
from autobalance.report.canvas import picture
from autobalance.report.columns import columns
from autobalance.report.effects import by_parameter, shared_limits
from autobalance.report.grid import TextTable, shaded
from autobalance.report.page import render
from autobalance.report.recipe import recipe
from autobalance.report.rows_plot import Resampled, real_and_synthetic
from autobalance.search.trial import COMPARISON, COMPLETE, OPTIMIZER
from autobalance.store.summary import Summary


def search_report(
    summary: Summary,
    trials: pd.DataFrame,
    model: Predictor | None = None,
    resampled: Resampled | None = None,
) -> str:
    """The `model` adds the columns' importances, and with `resampled` a picture of those rows."""
    metric, findings = summary.about.search.metric, summary.findings
    done = trials[trials["state"] == COMPLETE]
    compared = done[done["number"].isin(findings.compared_trials)]
    unfinished = trials[trials["state"] != COMPLETE].fillna({"reason": ""})
    causes = unfinished.groupby(["state", "reason"])[["number", "sampler", "classifier"]]
    effects, used = by_parameter(findings), columns(summary.about.table, model)
    limits = shared_limits(effects)
    return render(
        "search.jinja",
        summary=summary,
        is_plain=metric in PLAIN_METRICS,
        host=_host_settings(compared),
        effects=[(each, picture(sampler_plots.effect, each, limits, metric)) for each in effects],
        columns=used,
        pairs=_samplers_by_classifiers(done, metric),
        relations=diagnostics.relations(compared, metric),
        diagnostics=diagnostics.by_sampler(done),
        resampled=resampled,
        rows_picture=resampled and picture(real_and_synthetic, resampled, model, used),
        unfinished=[(*cause, rows.to_dict("records")) for cause, rows in causes],
        origins=findings.origins or done["origin"].value_counts().to_dict(),
        tuned_in_rounds=_tuned_in_rounds(done) if findings.origins else 0,
        recipe=recipe(summary),
        pictures=_pictures(summary, done),
    )


def _pictures(summary: Summary, done: pd.DataFrame) -> dict[str, str | None]:
    metric, findings = summary.about.search.metric, summary.findings
    ranked = [row for row in findings.sampler_ranking if row["score"] is not None]
    rates = ["precision", "recall", "flagged"]
    along = picture(model_plots.along_the_threshold, summary.assessment, rates)
    return {
        "ranking": picture(sampler_plots.ranking, ranked, metric),
        "trials": picture(sampler_plots.recall_and_precision, done, findings.best_trial.number),
        "history": picture(sampler_plots.history, done, metric),
        "along": along,
        "cost": picture(model_plots.along_the_threshold, summary.assessment, ["cost"]),
        "precision_recall": None if along else picture(model_plots.precision_recall, summary),
        "reliability": picture(model_plots.reliability, summary),
    }


def _host_settings(compared: pd.DataFrame) -> dict[str, Any]:
    """The hyperparameters of the classifier that the samplers were compared on."""
    if compared.empty:
        return {}
    own = compared.iloc[0].filter(like="classifier.").dropna()
    return {str(name).removeprefix("classifier."): value for name, value in own.items()}


def _tuned_in_rounds(done: pd.DataFrame) -> int:
    """The optimizer's trials that kept a round's classifier, and changed only the sampler."""
    hosts = done.filter(regex=r"^(classifier|encoding)\b").map(str).agg(" ".join, axis="columns")
    proposed, seated = (hosts[done["origin"] == origin] for origin in (OPTIMIZER, COMPARISON))
    return int(proposed.isin(seated).sum())


def _samplers_by_classifiers(done: pd.DataFrame, metric: str) -> TextTable | None:
    best = done.pivot_table(metric, "sampler", "classifier", "min" if metric == "cost" else "max")
    if min(best.shape) < 2:
        return None
    return shaded(best.rename(index=title, columns=title), metric)
