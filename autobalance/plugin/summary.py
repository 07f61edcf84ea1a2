"""`summarize`: what the trials of a study show about the samplers."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from optuna.trial import FrozenTrial

from autobalance.comparison.effects import RANGE_COLUMNS
from autobalance.errors import InputError
from autobalance.metrics.metrics import RANKING_METRICS
from autobalance.plugin.baselines import other_parameters
from autobalance.plugin.ranking import EFFECT_COLUMNS, rank, setting_effects
from autobalance.plugin.record import (
    SCORES,
    merit_of,
    sampler_of,
    scored_trials,
    settings_of,
)
from autobalance.plugin.report_file import check_report_path, write_report
from autobalance.plugin.scoring import check_direction
from autobalance.plugin.verdict import verdict
from autobalance.report.study_page import StudyPage
from autobalance.store.folder import REPORT


@dataclass(frozen=True)
class StudySummary:
    """The result of `summarize`. In a notebook it shows as the study's report.

    Attributes
    ----------
    verdict : str
        Which sampler the best trial has, whether it helped, and what limits the answer.
    sampler_ranking : DataFrame
        A row for each sampler, best first, with its `difference` from no resampling, the interval
        of that difference, the `outcome` in a word, and its best settings.
    effects : DataFrame
        The change in the score at each value that a sampler's setting took.
    good_ranges : DataFrame
        For each setting, the values that the trials cannot tell from the best.
    """

    verdict: str
    sampler_ranking: pd.DataFrame
    effects: pd.DataFrame
    good_ranges: pd.DataFrame
    # A summary that version 1.1.0 pickled has no page.
    page: StudyPage | None = field(default=None, repr=False)

    def _repr_html_(self) -> str | None:
        return self.page.for_notebook() if self.page else None


def summarize(
    study: optuna.Study, output_dir: str | os.PathLike[str] | None = None
) -> StudySummary:
    """Rank the samplers of a study whose trials went through `score_trial` or `Objective`.

    A sampler is compared only with trials without resampling that had the same other parameters.
    Where the study has none, the verdict says so, and names the trial that would tell. Each sampler
    is judged at its best trial. That trial is chosen anew on each bootstrap sample and scored on
    the rows left out, so a sampler gains nothing by having had more trials.

    Parameters
    ----------
    study : optuna.Study
        Its trials must share their rows, folds and metric.
    output_dir : path, optional
        The folder for `report.html`. A file of that name is replaced only if it is the report of
        a study.

    Returns
    -------
    StudySummary
        With the attributes `verdict`, `sampler_ranking`, `effects` and `good_ranges`. In a
        notebook it shows as the report.

    Examples
    --------
    >>> import optuna
    >>> from imblearn.pipeline import make_pipeline
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.svm import SVC
    >>> from autobalance import score_trial, suggest_sampler, summarize
    >>> X, y = make_classification(300, weights=[0.9], random_state=0)
    >>> def objective(trial):
    ...     sampler = suggest_sampler(trial, y, samplers=["none", "smote"])
    ...     return score_trial(trial, make_pipeline(sampler, SVC(C=0.3)), X, y, "f1_at_half")
    >>> study = optuna.create_study(direction="maximize")
    >>> study.enqueue_trial({"sampler": "none"})
    >>> study.enqueue_trial({"sampler": "smote", "smote.N": 400})
    >>> study.optimize(objective, n_trials=2)
    >>> summarize(study).sampler_ranking["sampler"].tolist()
    ['smote', 'none']
    """
    if not isinstance(study, optuna.Study):
        raise InputError(f"study must be an Optuna study, got {type(study).__name__}")
    check_direction(study)
    report = None if output_dir is None else Path(output_dir).expanduser() / REPORT
    if report is not None:
        check_report_path(report)

    page = study_page(study)
    if report is not None:
        write_report(report, page.html)
    return summary_of(page, " ".join([page.verdict, *page.notes]))


def summary_of(page: StudyPage, verdict: str) -> StudySummary:
    """Return a report's findings as tables."""
    return StudySummary(
        verdict,
        pd.DataFrame(page.sampler_ranking),
        pd.DataFrame(page.effects, columns=list(EFFECT_COLUMNS)),
        pd.DataFrame(page.good_ranges, columns=list(RANGE_COLUMNS)),
        page,
    )


def study_page(study: optuna.Study, applied: int | None = None) -> StudyPage:
    """Work out what a study shows. `applied` is the number of the trial that a search keeps."""
    trials = _comparable_trials(study)
    if applied is None:
        chosen = max(trials, key=merit_of)
    else:
        chosen = next(trial for trial in trials if trial.number == applied)
    record = chosen.user_attrs[SCORES]
    ranking = rank(trials)
    curves, ranges = setting_effects(trials, ranking)
    return StudyPage(
        name=study.study_name,
        metric=record["metric"],
        judged_at=_judged_at(record),
        verdict=verdict(trials, ranking, chosen, is_applied=applied is not None),
        notes=_limits(study, trials),
        sampler_ranking=ranking,
        effects=curves,
        good_ranges=ranges,
        trials=[_as_row(trial) for trial in sorted(trials, key=merit_of, reverse=True)],
        chosen=chosen.number,
    )


def _comparable_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Return the scored trials. Of a study that several releases wrote, those of the newest."""
    trials = scored_trials(study)
    if not trials:
        raise InputError("the study has no completed trial that went through score_trial")
    formats = [trial.user_attrs[SCORES].get("format", 1) for trial in trials]
    newest = max(formats)
    trials = [trial for trial, found in zip(trials, formats, strict=True) if found == newest]
    for term in ("metric", "folds"):
        if len({trial.user_attrs[SCORES][term] for trial in trials}) > 1:
            raise InputError(
                f"the study's trials differ in their {term}, and so cannot be compared. Give "
                "score_trial the same rows, metric and cv each time, with a fixed random_state"
            )
    return trials


def _judged_at(record: dict[str, Any]) -> str | None:
    """Say where the scores were taken, or None where the metric's name already decides that."""
    if record.get("tunes_threshold", True) or record["metric"] in RANKING_METRICS:
        return None
    return "from each pipeline's own predictions"


def _as_row(trial: FrozenTrial) -> dict[str, Any]:
    figures = {name: value for name, value in trial.user_attrs.items() if isinstance(value, float)}
    return figures | {
        "number": trial.number,
        "sampler": sampler_of(trial),
        "settings": settings_of(trial),
        "others": other_parameters(trial),
        "value": trial.user_attrs[SCORES]["scores"]["value"],
        "objective": merit_of(trial),
    }


def _limits(study: optuna.Study, trials: Sequence[FrozenTrial]) -> list[str]:
    """Say what limits the conclusions that can be drawn from these trials."""
    limits = []
    if left_out := len(scored_trials(study)) - len(trials):
        limits.append(
            f"{left_out} trial(s) of an earlier release had other folds, and are left out."
        )
    counts = Counter(map(sampler_of, trials)).values()
    if min(counts) < max(counts):
        limits.append(
            f"The trials are uneven, from {min(counts)} to {max(counts)} for a sampler, so one "
            "with few may be underrated."
        )
    if not isinstance(study.sampler, optuna.samplers.RandomSampler | optuna.samplers.QMCSampler):
        limits.append("The optimizer moved parameters together, so the effects are only a guide.")
    return limits
