"""What the loop of trials is asked to run next.

A search, `compare` and `refit` share the loop, and differ only in their proposals.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from autobalance.search.problem import Problem
from autobalance.search.trial import PORTFOLIO, Trial, not_cut_short
from autobalance.spaces.space import Candidate
from autobalance.spaces.suggest import usable_groups


@dataclass(frozen=True)
class Proposal:
    """The next trial. It gets the `params`, under Optuna's names, and the optimizer draws the rest.

    Only a trial whose `origin` is `OPTIMIZER` may be pruned, and it never repeats an earlier one.
    The optimizer does not choose one of the `paused_samplers`.
    """

    origin: str
    params: Mapping[str, Any] = field(default_factory=dict)
    paused_samplers: Collection[str] = ()


class Proposals(Protocol):
    def next(self, trials: Sequence[Trial]) -> Proposal | None:
        """Propose a trial, given those so far, the running ones included.

        None means that nothing should start now. The loop ends if no trial is running either.
        """


@dataclass(frozen=True)
class GivenCandidates:
    """Proposes each of the `candidates` once, as a refit does with the members of its model."""

    candidates: Sequence[Candidate]

    def next(self, trials: Sequence[Trial]) -> Proposal | None:
        tried = {trial.candidate.identity for trial in not_cut_short(trials)}
        for candidate in self.candidates:
            if candidate.identity not in tried:
                return Proposal(PORTFOLIO, candidate.keyed)
        return None


def carried_over(candidate: Candidate, problem: Problem) -> Candidate:
    """A candidate from a search of other rows, as near to it as this problem allows.

    Derived columns that only these rows allow stay off, and N stays within its range.
    """
    usable = usable_groups(problem.feature_groups, candidate.classifier.entry)
    feature_groups = {name: candidate.feature_groups.get(name, False) for name in usable}
    values = dict(candidate.sampler.values)
    amounts = candidate.sampler.entry.search.get("N")
    if amounts is not None and amounts.kind != "choice" and "N" in values:
        low, high = amounts.bounds(problem.balance)
        values["N"] = min(max(values["N"], low), high)
    sampler = replace(candidate.sampler, values=values, balance=problem.balance)
    return Candidate(sampler, candidate.classifier, feature_groups)
