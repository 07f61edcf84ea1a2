"""Fit the ensemble's members on all the rows, in the time that is left."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.data.portions import Portions
from autobalance.model.encoder import Encoder
from autobalance.model.predictor import Member
from autobalance.selection.record import Trial
from autobalance.trials.fitting import collecting_warnings, fit_classifier, resample
from autobalance.workers.deadline import Overdue, run_within

_MAX_COPIES = 5


@dataclass(frozen=True)
class Refit:
    """`shares` holds the weights of the trials that were fitted, by trial number."""

    members: list[Member]
    shares: dict[int, float]
    notes: list[str]
    interrupted: bool


class RefitError(Exception):
    """A trial that worked on the folds failed on all the rows."""

    def __init__(self, trial: Trial, cause: Exception) -> None:
        super().__init__(f"trial {trial.number} failed on all the rows: {cause}")
        self.number = trial.number


def refit_ratio(folds: Folds, portions: Portions) -> float:
    """About how long a member's refit takes, as a multiple of its trial's time."""
    trained = sum(len(fold.y) for fold in folds.folds)
    copies = max(min(len(portions), _MAX_COPIES), len(portions) / _MAX_COPIES)
    return 1.1 * copies * portions.quotas.sum() / trained


def _schedule(shares: list[float], n_portions: int) -> list[tuple[int, int]]:
    """(member, portion) pairs, weightiest first: each member a few times, each portion once.

    A copy takes the least used portion, so a refit that ends early has seen the most rows it could.
    """
    copies = max(min(n_portions, _MAX_COPIES), math.ceil(n_portions / len(shares)))
    turns = sorted(
        product(range(len(shares)), range(copies)), key=lambda p: (p[1] + 1) / shares[p[0]]
    )
    unseen = [list(range(n_portions)) for _ in shares]
    uses, pairs = [0] * n_portions, []
    for member, _ in turns:
        portion = min(unseen[member], key=uses.__getitem__)
        unseen[member].remove(portion)
        uses[portion] += 1
        pairs.append((member, portion))
    return pairs


def refit(
    chosen: Sequence[tuple[Trial, float]],
    data: Dataset,
    portions: Portions,
    seed: int,
    seconds: float,
) -> Refit:
    """Fit trials with their shares. A large table is covered by copies, one on each portion."""
    deadline, interrupted = time.monotonic() + seconds, False
    schedule = _schedule([share for _, share in chosen], len(portions))
    fitted: dict[int, list[tuple[int, Member]]] = {}

    @lru_cache(maxsize=_MAX_COPIES)
    def encoded(portion: int) -> tuple[Encoder, np.ndarray, np.ndarray]:
        encoder, rows = Encoder(data.schema), data.take(portions.rows(portion))
        return encoder, encoder.learn(rows.frame, rows.y), rows.y

    for index, portion in schedule:
        trial, share = chosen[index]
        left = deadline - time.monotonic() if fitted else math.inf
        if left <= 0:
            break
        try:
            encoder, X, y = encoded(portion)
            with collecting_warnings([]):
                work = partial(_fit, trial, X, y, (seed + portion) % 2**32)
                estimator = run_within(None if left == math.inf else left, work)
        except (Overdue, KeyboardInterrupt) as stop:
            if not fitted:
                raise
            interrupted = isinstance(stop, KeyboardInterrupt)
            break
        except Exception as error:
            if index not in fitted:  # otherwise its other copies stand in
                raise RefitError(trial, error) from error
        else:
            member = Member(encoder, estimator, trial.scored.calibration, share)
            fitted.setdefault(index, []).append((portion, member))
    done = [portion for copies in fitted.values() for portion, _ in copies]
    notes = []
    if len(done) < len(schedule):
        notes.append(f"the refit ended early, with {len(fitted)} of {len(chosen)} members")
        if len(portions) > 1:
            notes[0] += f" and {len(set(done))} of the table's {len(portions)} portions"
    return Refit(*_reweighted(chosen, fitted), notes, interrupted)


def _fit(trial: Trial, X: np.ndarray, y: np.ndarray, seed: int) -> object:
    return fit_classifier(trial.candidate, resample(trial.candidate.sampler, X, y, seed), seed)


def _reweighted(
    chosen: Sequence[tuple[Trial, float]], fitted: dict[int, list[tuple[int, Member]]]
) -> tuple[list[Member], dict[int, float]]:
    total = sum(chosen[index][1] for index in fitted)
    members = [
        (portion, replace(member, weight=member.weight / total / len(copies)))
        for copies in fitted.values()
        for portion, member in copies
    ]
    members.sort(key=lambda pair: pair[0])  # neighbours share an encoder, which then runs once
    shares = {chosen[index][0].number: chosen[index][1] / total for index in fitted}
    return [member for _, member in members], shares
