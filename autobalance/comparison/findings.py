"""What a search's trials showed about the samplers: the ranking, the effects and the verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from autobalance.comparison.effects import effects
from autobalance.comparison.ranking import COLUMNS, THRESHOLD_ONLY, rank_samplers, setting_columns
from autobalance.comparison.scores import TrialScores, bootstrap_scores
from autobalance.comparison.verdict import verdict, what_ships
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import score_out_of_fold
from autobalance.metrics.bootstrap import BootstrapSamples
from autobalance.search.problem import Problem
from autobalance.search.ranking_trials import RankingTrials, latest_base
from autobalance.search.trial import FAIL, SKIPPED, Trial, best_first
from autobalance.spaces.space import NONE, Candidate
from autobalance.store.summary import Compaction, Findings, Rows, TrialBrief

# Each bootstrap sample calls the user's own metric several times for every trial.
_OWN_METRIC_SAMPLES = 30


def gather_findings(
    problem: Problem,
    trials: Sequence[Trial],
    members: Sequence[tuple[Trial, float]],
    samples: BootstrapSamples,
    compact: Compaction | None = None,
) -> Findings:
    """Rank the samplers, and say what ships. `members` are the final model's trials and weights."""
    goal = problem.goal
    best = best_first(trials)[0]
    planned = RankingTrials(problem, latest_base(trials))
    compared = planned.equal_trials(trials) or [best]
    if goal.is_own:
        samples = samples.first(_OWN_METRIC_SAMPLES)
    scores = _bootstrapped(problem, compared, samples)
    baseline = next((each for each in scores if each.sampler == NONE), None)

    ranking = rank_samplers(scores, goal.sign)
    curves: Rows = []
    ranges: Rows = []
    for row in ranking:
        trial = _best_with(row["sampler"], compared[0].candidate, trials)
        choice = trial.candidate.sampler
        row |= setting_columns(choice.values, choice.entry.fixed)
        row |= {"classifier": trial.candidate.classifier.name, "trial": trial.number}
        own = [each for each in scores if each.sampler == row["sampler"]]
        curve, good = effects(own, baseline, choice.values, choice.places, goal.sign)
        curves += curve
        ranges += good
    ranked = {row["sampler"] for row in ranking}
    for sampler, own_trials in planned.by_sampler(trials).items():
        if sampler not in ranked:
            ranking.append(_unranked_row(sampler, own_trials))

    ensemble = [
        {"number": trial.number, "weight": share, **trial.candidate.params}
        for trial, share in members
    ]
    return Findings(
        verdict=f"{verdict(ranking, goal.metric, goal.sign)} {what_ships(ensemble, compact)}",
        best_params=best.candidate.params,
        best_trial=_brief(best),
        ensemble=ensemble,
        sampler_ranking=ranking,
        effects=curves,
        good_ranges=ranges,
        compared_trials=[trial.number for trial in compared],
        origins=dict(Counter(trial.origin for trial in trials)),
        compact=compact,
    )


def _bootstrapped(
    problem: Problem, compared: Sequence[Trial], samples: BootstrapSamples
) -> list[TrialScores]:
    """Each trial's scores. For a metric at 0.5, no resampling is also scored at its best cut."""
    observed, goal = problem.folds.observed, problem.goal
    scores = []
    for trial in compared:
        choice = trial.candidate.sampler
        own = bootstrap_scores(choice.name, trial.scored, observed, samples, goal)
        scores.append(replace(own, settings=choice.values, places=choice.places))
        if goal.is_plain and choice.name == NONE:
            moved, _ = score_out_of_fold(trial.scored.scores, observed, Goal("f1"))
            scores.append(bootstrap_scores(THRESHOLD_ONLY, moved, observed, samples, goal))
    return scores


def _best_with(sampler: str, base: Candidate, trials: Sequence[Trial]) -> Trial:
    """The sampler's best trial with the base classifier, whoever proposed it."""
    if sampler == THRESHOLD_ONLY:
        sampler = NONE
    return next(
        trial
        for trial in best_first(trials)
        if trial.candidate.sampler.name == sampler
        and trial.candidate.base_classifier == base.base_classifier
    )


def _unranked_row(sampler: str, trials: Sequence[Trial]) -> dict[str, Any]:
    has_failed = any(trial.outcome.state in (SKIPPED, FAIL) for trial in trials)
    outcome = "could not run" if has_failed else "not compared"
    return dict.fromkeys(COLUMNS) | {"sampler": sampler, "trials": 0, "outcome": outcome}


def _brief(trial: Trial) -> TrialBrief:
    candidate = trial.candidate
    return TrialBrief(
        number=trial.number,
        sampler=candidate.sampler.name,
        classifier=candidate.classifier.name,
        params=candidate.keyed,
        selection_scores=trial.outcome.metrics,
    )
