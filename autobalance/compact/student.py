"""One LightGBM that learns an ensemble's log odds, on real and synthetic rows.

After Fakoor et al. 2020. Trees follow a slanted boundary badly, so the student gets more
columns: the directions in which the teacher's log odds rise, over the whole table and around some
risky rows, and the table's principal axes.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.special import expit

from autobalance.compact.synthetic import synthetic_rows
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.layout import bare
from autobalance.encoding.rows import TrainingRows
from autobalance.encoding.table import BASIC, FEATURE_GROUPS, Blocks
from autobalance.errors import InputError
from autobalance.metrics.calibration import calibrated
from autobalance.model.predictor import raw_scores
from autobalance.model.trees import Trees, with_sums
from autobalance.process_state import collecting_warnings
from autobalance.samplers._columns import two_valued
from autobalance.search.fitting import Examples, fit_classifier, resample
from autobalance.search.trial import Trial
from autobalance.spaces.constraints import directions_of, would_break

_SHAPE = {"num_leaves": 31, "min_data_in_leaf": 10, "max_bin": 63, "feature_fraction": 0.5}
_QUIET = {"objective": "regression", "verbose": -1, "num_threads": 1, "force_col_wise": True}
_ROUNDS = 150
_MIN_ROUNDS = 25
_LEARNING_RATE = 0.12
_MAX_AXES = 12
_MAX_SUMMED_COLUMNS = 300
_PLACES = 24
_SHARE_AROUND_A_PLACE = 0.18
_MAX_ROWS_AROUND = 1_500
_MAX_ROWS = 12_000
_MAX_CELLS = 3_000_000
_CHUNK_ROWS = 2_000
# The student need not tell apart risks that are far below this share of a class's rate.
_FLOOR_OF_RATE = 0.03
# By which shares of its time a student must have its teacher, and then the teacher's answers.
_FITTED_BY = 0.5
_ASKED_BY = 0.75


class TeacherMember(NamedTuple):
    """A trial's part in a teacher."""

    trial: Trial
    share: float
    calibration: np.ndarray


@dataclass(frozen=True)
class DistillConfig:
    """How a student is taught: by these `members`, on these `feature_groups`.

    `effort` scales the number of its rows.
    """

    members: Sequence[TeacherMember]
    feature_groups: tuple[str, ...]
    seed: int
    seconds: float = math.inf
    effort: float = 1.0


@dataclass(frozen=True)
class Student:
    """A fitted student. `members` are those of its teacher that were fitted in time."""

    encoding: Encoding
    trees: Trees
    members: list[TeacherMember]
    synthetic_rows: int


def teach(
    training: TrainingRows, blocks: Blocks, labels: Sequence[Any], config: DistillConfig
) -> Student:
    """Fit the teacher and then its student. Both see only the `training`, which `blocks` encode."""
    started = time.monotonic()
    asked = {name for member in config.members for name in member.trial.candidate.active_groups}
    feature_groups = [name for name in FEATURE_GROUPS if name in {*asked, *config.feature_groups}]
    encoding, X = blocks.encoded(feature_groups)
    real = Examples(X, training.y, None if training.weights is None else training.weight, labels)
    teacher = _Teacher(blocks, feature_groups, real, config, started + _FITTED_BY * config.seconds)

    real = real.counted()
    affordable = min(_MAX_ROWS, _MAX_CELLS // (X.shape[1] * (len(labels) - 1)))
    with collecting_warnings([]):
        made = synthetic_rows(real, encoding, int(affordable * config.effort), config.seed)
    shuffled = np.random.default_rng(config.seed).permutation(bare(real.X))
    rows = np.vstack([shuffled, made])
    proba = teacher.proba(rows, started + _ASKED_BY * config.seconds)

    # The student gets the rows that the teacher had time for, and only its own columns.
    examples = rows[: proba.shape[1], teacher.columns(config.feature_groups)]
    own_encoding = blocks.encoded(config.feature_groups)[0]
    monotone = config.members[0].trial.candidate.classifier.entry.monotone
    examples[:, would_break(own_encoding.origins, monotone)] = 0
    signs = np.array(directions_of(own_encoding.origins, monotone))
    trees = _imitate(examples, signs, proba, len(real.y), config.seed, started + config.seconds)
    return Student(own_encoding, trees, teacher.members, max(len(examples) - len(real.y), 0))


class _Teacher:
    """The fitted ensemble. Its rows have all the `feature_groups`; each member gets its own."""

    def __init__(
        self,
        blocks: Blocks,
        feature_groups: list[str],
        real: Examples,
        config: DistillConfig,
        deadline: float,
    ) -> None:
        widths = [len(blocks.block(name)[0].names) for name in (BASIC, *feature_groups)]
        self._block_of = np.repeat([BASIC, *feature_groups], widths)
        self.members: list[TeacherMember] = []
        self._estimators: list[Any] = []
        failure: Exception | None = None
        for member in config.members:
            if self.members and time.monotonic() > deadline:
                break
            X = blocks.encoded(member.trial.candidate.active_groups)[1]
            try:
                self._estimators.append(_fit(member.trial, replace(real, X=X), config.seed))
                self.members.append(member)
            except MemoryError:
                raise
            except Exception as error:
                failure = error
        if not self.members:
            raise InputError(f"no compact model could be fitted: {failure}") from failure

    def columns(self, feature_groups: Sequence[str]) -> np.ndarray:
        """Find the positions of the basic columns and of these groups in the teacher's rows."""
        names = BASIC, *feature_groups
        return np.concatenate([np.flatnonzero(self._block_of == name) for name in names])

    def proba(self, rows: np.ndarray, deadline: float) -> np.ndarray:
        """Predict as many of the first rows as the time allows, in the shape (classes, rows)."""
        found = []
        for start in range(0, len(rows), _CHUNK_ROWS):
            found.append(self._proba(rows[start : start + _CHUNK_ROWS]))
            if time.monotonic() > deadline:
                break
        return np.hstack(found)

    def _proba(self, rows: np.ndarray) -> np.ndarray:
        probas = []
        for member, estimator in zip(self.members, self._estimators, strict=True):
            with collecting_warnings([]):
                own = rows[:, self.columns(member.trial.candidate.active_groups)]
                scores = np.nan_to_num(raw_scores(estimator, own)).astype(float)
            probas.append(calibrated(scores, member.calibration))
        return np.average(probas, axis=0, weights=[member.share for member in self.members])


def _fit(trial: Trial, real: Examples, seed: int) -> Any:
    """Fit one member of a teacher."""
    with collecting_warnings([]):
        rows = resample(trial.candidate.sampler, real, seed)
        rounds = trial.outcome.metrics.get("rounds")
        return fit_classifier(trial.candidate, rows, seed, rounds=rounds)


def _imitate(
    X: np.ndarray, signs: np.ndarray, proba: np.ndarray, real_rows: int, seed: int, deadline: float
) -> Trees:
    """Fit a regression on the teacher's log odds for each class. Rows in doubt count most.

    It is monotone in the columns that have `signs`, so no sum may hold them or a blanked column.
    """
    floor = _FLOOR_OF_RATE * proba[:, :real_rows].mean(axis=1, keepdims=True).clip(1e-6)
    targets = np.log((proba + floor) / (1 - proba + floor))
    weights = np.sqrt((proba * (1 - proba)).clip(1e-6))
    weights /= weights.mean(axis=1, keepdims=True)
    sums = _slanted_directions(X, targets, weights, real_rows)
    sums[:, (signs != 0) | ~X.any(axis=0)] = 0
    settings = _SHAPE | _QUIET | {"learning_rate": _LEARNING_RATE, "seed": seed % 2**31}
    if signs.any():
        settings["monotone_constraints"] = [*signs.tolist(), *[0] * len(sums)]
    X = with_sums(X, sums)
    parts = []
    for done, (target, weight) in enumerate(zip(targets, weights, strict=True)):
        now = time.monotonic()
        own_deadline = now + (deadline - now) / (len(targets) - done)
        table = lightgbm.Dataset(X, target, weight=weight, params=settings)
        parts.append(_boost(table, settings, own_deadline))
    return replace(Trees.side_by_side(parts), sums=sums.tolist())


def _boost(table: lightgbm.Dataset, settings: dict[str, Any], deadline: float) -> Trees:
    """Add trees until there are enough, or until the deadline once there are a few."""
    booster = lightgbm.Booster(settings, table)
    for rounds in range(1, _ROUNDS + 1):
        booster.update()
        if rounds >= _MIN_ROUNDS and time.monotonic() > deadline:
            break
    return Trees.of(booster)


def _slanted_directions(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, real_rows: int
) -> np.ndarray:
    """Find weighted sums of the columns for the trees to split on: (directions, columns).

    In a wide table they use only the columns that follow the risk most closely.
    """
    centred = (targets - targets.mean(axis=1, keepdims=True)).astype(X.dtype)
    relation = np.abs(centred @ X).max(axis=0) / (X.std(axis=0) + 1e-3)
    used = np.argsort(-relation, kind="stable")[:_MAX_SUMMED_COLUMNS]
    narrow = X[:, used]
    found = [_slopes(narrow, *pair) for pair in zip(targets, weights, strict=True)]
    found += _local_slopes(narrow, targets)
    found += list(_principal_axes(narrow[:real_rows]))
    directions = np.zeros((len(found), X.shape[1]))
    directions[:, used] = found
    return directions


def _slopes(X: np.ndarray, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Fit a weighted ridge regression, and return its slopes."""
    share = weight / weight.sum()
    centred = (X - share @ X) * np.sqrt(share)[:, None]
    ridge = centred.T @ centred + 1e-4 * np.eye(X.shape[1])
    return np.linalg.solve(ridge, centred.T @ (target * np.sqrt(share)))


def _local_slopes(X: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Fit slopes among the rows nearest to each of a few places, sampled by their risk."""
    rng = np.random.default_rng(0)
    found = []
    size = min(math.ceil(_SHARE_AROUND_A_PLACE * len(X)), _MAX_ROWS_AROUND)
    for turn in range(_PLACES):
        target = targets[-1 - turn % len(targets)]
        place = X[rng.choice(len(X), p=expit(target) / expit(target).sum())]
        distances = np.square(X - place).sum(axis=1)
        near = np.argsort(distances, kind="stable")[:size]
        found.append(_slopes(X[near], target[near], np.ones(size)))
    return found


def _principal_axes(X: np.ndarray) -> np.ndarray:
    """Find the main principal axes of the columns that have more than two values."""
    is_number = ~two_valued(X)
    axes = np.zeros((min(is_number.sum(), _MAX_AXES), X.shape[1]))
    if len(axes) < 2 or len(X) < 2:
        return axes[:0]
    _, by_rising_variance = np.linalg.eigh(np.cov(X[:, is_number].T))
    axes[:, is_number] = by_rising_variance.T[::-1][: len(axes)]
    return axes
