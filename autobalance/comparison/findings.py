"""What a search's trials showed about the samplers: the ranking, the effects and the verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from autobalance.comparison.effects import effects
from autobalance.comparison.ranking import (
    BETTER,
    BETTER_IN_AUC,
    COLUMNS,
    THRESHOLD_ONLY,
    rank_samplers,
    setting_columns,
)
from autobalance.comparison.scores import TrialScores, bootstrap_scores
from autobalance.comparison.verdict import best_sampler, verdict
from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import score_trial
from autobalance.metrics.bootstrap import Draws
from autobalance.metrics.names import title
from autobalance.search.equal_trials import base_of, by_sampler, equal_trials, with_base
from autobalance.search.settings import Task
from autobalance.search.trial import Trial, best_first
from autobalance.spaces.space import NONE
from autobalance.store.summary import Findings, Rows, TrialBrief

# A base classifier that trails the best trial by this much says little about the final model.
_WELL_BEHIND = 0.1
# Each draw calls the user's own metric several times for every trial.
_OWN_METRIC_DRAWS = 30


def gather_findings(
    trials: Sequence[Trial],
    members: Sequence[tuple[Trial, float]],
    truth: Truth,
    draws: Draws,
    task: Task,
) -> Findings:
    """`members` are the trials of the final model, with their weights."""
    ranked, goal = best_first(trials), task.goal
    base = base_of(trials) or ranked[0].candidate
    compared = equal_trials(task.space, trials, base) or ranked[:1]
    draws = draws.first(_OWN_METRIC_DRAWS) if goal.is_own else draws
    scores = [_scores(trial, truth, draws, goal) for trial in compared]
    plain = next((t for t in compared if t.candidate.sampler.name == NONE), None)
    baseline = next((each for each in scores if each.sampler == NONE), None)
    if goal.is_plain and plain:
        moved, _ = score_trial(plain.scored.scores, truth, Goal("f1"))
        scores.append(bootstrap_scores(THRESHOLD_ONLY, moved, truth, draws, goal))

    # A sampler's settings are those of its best trial with the base classifier, whoever drew it.
    peers = best_first([*compared, *with_base(trials, base)])
    best = {trial.candidate.sampler.name: trial for trial in reversed(peers)}
    ranking = rank_samplers(scores, goal.sign)
    curves: Rows = []
    ranges: Rows = []
    for row in ranking:
        trial = best[NONE if row["sampler"] == THRESHOLD_ONLY else row["sampler"]]
        choice = trial.candidate.sampler
        row |= setting_columns(choice.values, choice.entry.fixed)
        row |= {"classifier": base.classifier.name, "trial": trial.number}
        own = [each for each in scores if each.sampler == row["sampler"]]
        curve, good = effects(own, baseline, choice.values, choice.places, goal.sign)
        curves += curve
        ranges += good
    for name, own_trials in by_sampler(task.space, trials, base).items():
        if all(row["sampler"] != name for row in ranking):
            outcome = "could not run" if own_trials else "not compared"
            ranking.append(
                dict.fromkeys(COLUMNS) | {"sampler": name, "trials": 0, "outcome": outcome}
            )

    return Findings(
        verdict=verdict(ranking, goal.metric),
        best_params=ranked[0].candidate.params,
        best_trial=_brief(ranked[0]),
        ensemble=[
            {"number": trial.number, "weight": share, **trial.candidate.params}
            for trial, share in members
        ],
        sampler_ranking=ranking,
        effects=curves,
        good_ranges=ranges,
        compared_trials=[trial.number for trial in compared],
        origins=dict(Counter(trial.origin for trial in trials)),
    )


def caveats(findings: Findings, trials: Sequence[Trial]) -> list[str]:
    """Why the final model is not what the verdict would lead a reader to expect, if it is not."""
    row = best_sampler(findings.sampler_ranking)
    if row is None:
        return []
    notes, best = [], trials[findings.best_trial.number]
    leader = best.candidate.classifier.name
    if (
        leader != row["classifier"]
        and best.objective - trials[row["trial"]].objective > _WELL_BEHIND
    ):
        base = title(row["classifier"])
        notes.append(f"the samplers were compared with {base}, and {title(leader)} does far better")
    used = {member["sampler"] for member in findings.ensemble}
    has_helped = row["outcome"] in (BETTER, BETTER_IN_AUC)
    if has_helped and row["sampler"] not in used:
        notes.append(
            f"the final model does not use {title(row['sampler'])}: other trials did better"
        )
    if not has_helped and NONE not in used:
        notes.append("the final model uses a sampler, whose gain may be chance")
    return notes


def _scores(trial: Trial, truth: Truth, draws: Draws, goal: Goal) -> TrialScores:
    choice = trial.candidate.sampler
    scores = bootstrap_scores(choice.name, trial.scored, truth, draws, goal)
    return replace(scores, settings=choice.values, places=choice.places)


def _brief(trial: Trial) -> TrialBrief:
    candidate = trial.candidate
    names = candidate.sampler.name, candidate.classifier.name
    return TrialBrief(trial.number, *names, candidate.keyed, trial.outcome.metrics)
