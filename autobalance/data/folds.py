"""Folds, split once, and encoded once for each block of columns that a trial asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.portions import Portions
from autobalance.data.splits import CV, Split, digest_of, resolve_cv, split_sample
from autobalance.data.truth import Truth, truth_of
from autobalance.encoding.table import BASIC, Blocks
from autobalance.errors import InputError

# From here on a fold can spare rows for early stopping, and gets the portfolio of large tables.
_LARGE_ROWS = 6_000
_LARGE_RARE_ROWS = 200


class Fold:
    """One split's rows, encoded. `slots` are the validation rows' positions in the `Truth`."""

    def __init__(self, train: Dataset, valid: Dataset, slots: np.ndarray, is_large: bool) -> None:
        self.training = train.training().with_watched_rows() if is_large else train.training()
        self.y, self.y_valid, self.slots = train.y, valid.y, slots
        self.blocks = Blocks(self.training, train.schema)
        self.neighbours: dict[Any, Any] = {}
        self.own_matrices: dict[str, tuple[Any, Any]] = {}  # by the name of a user's Pipeline
        self.train, self.held = train, valid
        encoding, self.X = self.blocks.block(BASIC)
        self.X_valid = encoding.encode(valid.frame)
        self._valid = {BASIC: self.X_valid}

    def matrices(self, feature_groups: Sequence[str]) -> tuple[Any, Any]:
        """The training and the validation rows, with the derived columns of `feature_groups`."""
        if not feature_groups:
            return self.X, self.X_valid
        for name in feature_groups:
            if name not in self._valid:
                encoding, matrix = self.blocks.block(name)
                nothing = np.zeros((len(self.slots), 0), dtype=matrix.dtype)
                self._valid[name] = encoding.encode(self.held.frame) if encoding.names else nothing
        valid = np.hstack([self._valid[name] for name in (BASIC, *feature_groups)])
        return self.blocks.encoded(feature_groups)[1], valid

    def halved(self) -> "Fold":
        """With half of the training rows: whole groups, or the later half."""
        *_, (_, half) = self.training.inner_folds(2)
        fold = Fold(self.train.take(half), self.held, self.slots, self.training.watched is not None)
        fold.blocks.survey = self.blocks.survey  # fewer rows must not turn a code into a number
        return fold


@dataclass(frozen=True)
class Folds:
    """All that a worker needs, sent to it once. `sample`, `cv` and `seed` made the splits."""

    folds: list[Fold]
    truth: Truth
    scheme: str
    fingerprint: str
    sample: Dataset
    cv: CV
    seed: int

    @property
    def is_large(self) -> bool:
        return _is_large(self.folds[-1].y)

    @property
    def feature_groups(self) -> list[str]:
        """The derived columns that this table allows."""
        return self.folds[-1].blocks.survey.feature_groups()

    def halved(self) -> "Folds":
        return replace(self, folds=[fold.halved() for fold in self.folds])

    def repeated(self, repeat: int) -> "Folds | None":
        """Draw number `repeat` of this scheme, with the same `truth`. Draw 0 is this one.

        None for given splits, time order or a holdout, of which no other draw has the same rows.
        """
        if isinstance(self.cv, list) or self.sample.times is not None or len(self.folds) == 1:
            return None
        try:
            splits, _ = split_sample(self.sample, self.cv, (self.seed + repeat) % 2**32)
        except InputError:  # with few groups, a draw may leave a fold without a class
            return None
        return replace(self, folds=_folds_of(self.sample, splits))


def _is_large(y: np.ndarray) -> bool:
    return len(y) >= _LARGE_ROWS and len(y) - np.bincount(y).max() >= _LARGE_RARE_ROWS


def make_folds(data: Dataset, portions: Portions, cv: Any, seed: int) -> Folds:
    """A row that several folds validate gets a score from each: their mean would not ship."""
    rows = portions.rows(0)
    sample, cv = data.take(rows), resolve_cv(data, rows, cv)
    splits, scheme = split_sample(sample, cv, seed)
    validated = np.sort(np.concatenate([valid for _, valid in splits]))
    truth = truth_of(data, rows[validated], portions.class_weights)
    truth = with_copies_as_units(truth, sample, validated)
    fingerprint = digest_of([(rows[train], rows[valid]) for train, valid in splits])
    return Folds(_folds_of(sample, splits), truth, scheme, fingerprint, sample, cv, seed)


def with_copies_as_units(truth: Truth, sample: Dataset, validated: np.ndarray) -> Truth:
    """Without groups or times, copies of a row are drawn together. `validated` indexes `sample`."""
    if sample.groups is not None or sample.times is not None or sample.copies is None:
        return truth
    return replace(truth, unit=np.unique(sample.copies[validated], return_inverse=True)[1])


def _folds_of(sample: Dataset, splits: list[Split]) -> list[Fold]:
    """Slots follow the order of the rows, whichever fold validates them."""
    order = np.argsort(np.concatenate([valid for _, valid in splits]), kind="stable")
    slots = np.split(np.argsort(order), np.cumsum([len(valid) for _, valid in splits]))
    is_large = _is_large(sample.y[splits[-1][0]])
    return [
        Fold(sample.take(train), sample.take(valid), own, is_large)
        for (train, valid), own in zip(splits, slots, strict=False)
    ]
