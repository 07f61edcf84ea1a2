"""`summarize`: what the trials of the user's own study show about the samplers."""

import math
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from autobalance.comparison import effects
from autobalance.comparison.ranking import rank_samplers, setting_columns
from autobalance.comparison.scores import TrialScores
from autobalance.comparison.verdict import verdict
from autobalance.errors import InputError
from autobalance.plugin.record import SAMPLER, SCORES, recorded_scores
from autobalance.spaces.space import NONE
from autobalance.store.folder import REPORT, SUMMARY
from autobalance.store.summary import Findings, Rows, TrialBrief
from autobalance.store.writing import write_text


@dataclass(frozen=True)
class StudySummary:
    """The result of `summarize`. Its tables have the columns of the estimator's."""

    verdict: str
    sampler_ranking: pd.DataFrame
    effects: pd.DataFrame
    good_ranges: pd.DataFrame


def summarize(
    study: optuna.Study, output_dir: str | os.PathLike[str] | None = None
) -> StudySummary:
    """Rank the samplers of a study whose trials went through `score_trial` or `Objective`.

    Each sampler is judged at its best trial, chosen anew on each bootstrap draw. The effects allow
    for the study's other parameters. With `output_dir`, `report.html` is written there.
    """
    trials = _scored_trials(study)
    metric, sign = (trials[0].user_attrs[SCORES][name] for name in ("metric", "sign"))
    scores = {trial.number: _with_places(trial) for trial in trials}
    best_first = sorted(scores, key=lambda number: -sign * scores[number].metric.value)
    best = {scores[number].sampler: number for number in reversed(best_first)}
    baseline = scores[best[NONE]] if NONE in best else None

    ranking = rank_samplers(list(scores.values()), sign)
    curves: Rows = []
    ranges: Rows = []
    for row in ranking:
        leader = scores[best[row["sampler"]]]
        row |= setting_columns(leader.settings) | {"trial": best[row["sampler"]]}
        own = [each for each in scores.values() if each.sampler == row["sampler"]]
        curve, good = effects.effects(own, baseline, leader.settings, leader.places, sign)
        curves += curve
        ranges += good

    sentence, limits = verdict(ranking, metric), _limits(study, list(scores.values()))
    if output_dir is not None:
        first = study.get_trials(deepcopy=False)[best_first[0]]
        brief = TrialBrief(first.number, scores[first.number].sampler, "", first.params, {})
        findings = Findings(sentence, first.params, brief, [], ranking, curves, ranges)
        _write_report(Path(output_dir).expanduser(), study.study_name, metric, findings, limits)
    return StudySummary(
        " ".join([sentence, *(f"{limit[0].upper()}{limit[1:]}." for limit in limits)]),
        pd.DataFrame(ranking),
        pd.DataFrame(curves, columns=list(effects.COLUMNS)),
        pd.DataFrame(ranges, columns=list(effects.RANGE_COLUMNS)),
    )


def _scored_trials(study: Any) -> list[FrozenTrial]:
    if not isinstance(study, optuna.Study):
        raise InputError(f"study must be an Optuna study, got {type(study).__name__}")
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    trials = [trial for trial in complete if {SCORES, SAMPLER} <= trial.user_attrs.keys()]
    if not trials:
        raise InputError("the study has no completed trial that went through score_trial")
    for term in ("metric", "folds"):
        if len({trial.user_attrs[SCORES][term] for trial in trials}) > 1:
            raise InputError(
                f"the study's trials differ in their {term}, and so cannot be compared. Give "
                "score_trial the same rows, metric and cv each time, with a fixed random_state"
            )
    return trials


def _with_places(trial: FrozenTrial) -> TrialScores:
    """The sampler's parameters go by their own names, and the study's others by Optuna's."""
    scores, places = recorded_scores(trial), {}
    for key, value in trial.params.items():
        entry, _, name = key.rpartition(".")
        is_ours = entry.endswith(scores.sampler) and name in scores.settings
        places[name if is_ours else f"other {key}"] = _place(value, trial.distributions[key])
    return replace(scores, places=places)


def _place(value: Any, distribution: Any) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_internal_repr(value) / max(len(distribution.choices) - 1, 1)
    scale = math.log if distribution.log else float
    low, high = scale(distribution.low), scale(distribution.high)
    return (scale(value) - low) / (high - low) if high > low else 1.0


def _limits(study: optuna.Study, scores: list[TrialScores]) -> list[str]:
    """How the study's optimizer limits what its trials can show."""
    counts = Counter(each.sampler for each in scores).values()
    limits = []
    if min(counts) < max(counts):
        limits.append(
            f"the trials are uneven, from {min(counts)} to {max(counts)} for a sampler, so one "
            "with few may be underrated"
        )
    if not isinstance(study.sampler, optuna.samplers.RandomSampler | optuna.samplers.QMCSampler):
        limits.append("the optimizer moved parameters together, so the effects are only a guide")
    return limits


def _write_report(
    folder: Path, name: str, metric: str, findings: Findings, notes: list[str]
) -> None:
    from autobalance.report.study_report import study_report

    if (folder / SUMMARY).exists():
        raise InputError(f"{folder} holds a search, whose report this would replace. Use another")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / REPORT, study_report(name, metric, findings, notes))
