"""What the trials showed about the samplers: the ranking, the effects and the verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from autobalance.comparison.effects import effects
from autobalance.comparison.ranking import COLUMNS, contenders, rank_samplers
from autobalance.comparison.verdict import verdict
from autobalance.data.truth import Truth
from autobalance.metrics.bootstrap import Draws
from autobalance.metrics.names import title
from autobalance.planning.rounds import deciding_round, usable
from autobalance.search.settings import Task
from autobalance.search.trial import COMPLETE, Trial, best_first
from autobalance.spaces.space import NONE, Space
from autobalance.store.summary import Findings, TrialBrief

_WELL_BEHIND = 0.1
# Each draw calls the user's own metric several times for every trial of the round.
_OWN_METRIC_DRAWS = 30


def gather_findings(
    trials: Sequence[Trial],
    ranked: Sequence[Trial],
    members: Sequence[tuple[Trial, float]],
    truth: Truth,
    draws: Draws,
    task: Task,
) -> Findings:
    """`ranked` are the completed trials, best first, and `members` those of the final model."""
    seated, goal = deciding_round(trials), task.goal
    compared = [trial for trial in seated if trial.outcome.state == COMPLETE]
    if goal.is_own:
        draws = draws.first(_OWN_METRIC_DRAWS)
    ranking = rank_samplers(contenders(compared, truth, draws, goal), truth, draws, goal)
    ranking += _unranked(task.space, seated, {row["sampler"] for row in ranking})
    plain = next((trial for trial in ranked if trial.candidate.sampler.name == NONE), None)
    return Findings(
        verdict=_qualified(verdict(ranking, goal.metric, members), ranked[0], compared),
        best_params=ranked[0].candidate.params,
        best_trial=_brief(ranked[0]),
        best_without_sampler=None if plain is None else _brief(plain),
        ensemble=[
            {"number": trial.number, "weight": share, **trial.candidate.params}
            for trial, share in members
        ],
        sampler_ranking=ranking,
        effects=effects(compared, truth, draws, goal),
        compared_trials=[trial.number for trial in compared],
        origins=dict(Counter(trial.origin for trial in ranked)),
    )


def _unranked(space: Space, seated: Sequence[Trial], ranked: set[str]) -> list[dict[str, Any]]:
    entries = list(space.samplers.values())
    able = usable(entries, seated[0].candidate) if seated else entries
    untried = {entry.name for entry in able} - {trial.candidate.sampler.name for trial in seated}
    return [
        dict.fromkeys(COLUMNS)
        | {"sampler": name, "trials": 0}
        | {"outcome": "not compared" if name in untried else "could not run"}
        for name in space.samplers
        if name not in ranked
    ]


def _qualified(sentence: str, best: Trial, compared: Sequence[Trial]) -> str:
    """A short budget may allow a round only with a quick, weak classifier; the verdict says so."""
    host, name = next(iter(best_first(compared)), best), best.candidate.classifier.name
    if best.objective - host.objective < _WELL_BEHIND or name == host.candidate.classifier.name:
        return sentence
    return f"{sentence[:-1]}; but {title(name)} does far better, and a longer search would test it."


def _brief(trial: Trial) -> TrialBrief:
    candidate = trial.candidate
    names = candidate.sampler.name, candidate.classifier.name
    return TrialBrief(trial.number, *names, candidate.keyed, trial.outcome.metrics)
