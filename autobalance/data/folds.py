"""Folds, split once, and encoded once for each block of columns that a trial asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autobalance.data.copies import find_copies
from autobalance.data.dataset import Dataset
from autobalance.data.portions import Portions
from autobalance.data.splits import digest_of, make_splits
from autobalance.data.truth import Truth, truth_of
from autobalance.encoding.rows import TrainingRows
from autobalance.encoding.table import BASIC, Blocks

# From here on a fold can spare rows for early stopping, and gets the portfolio of large tables.
_LARGE_ROWS, _LARGE_RARE_ROWS = 6_000, 200


class Fold:
    """`slots` are the validation rows' positions in the `Truth`."""

    def __init__(self, train: Dataset, valid: Dataset, slots: np.ndarray, is_large: bool) -> None:
        self.training: TrainingRows = (
            train.training().with_watched_rows() if is_large else train.training()
        )
        self.y, self.y_valid, self.slots = train.y, valid.y, slots
        self.blocks = Blocks(self.training, train.schema)
        self.neighbours: dict[Any, Any] = {}
        self._train, self._held = train, valid
        encoding, self.X = self.blocks.block(BASIC)
        self.X_valid = encoding.encode(valid.frame)
        self._valid = {BASIC: self.X_valid}

    def matrices(self, switches: Sequence[str]) -> tuple[Any, Any]:
        """The training and the validation rows, with the derived columns of `switches`."""
        if not switches:
            return self.X, self.X_valid
        for name in switches:
            if name not in self._valid:
                encoding, matrix = self.blocks.block(name)
                nothing = np.zeros((len(self.slots), 0), dtype=matrix.dtype)
                self._valid[name] = encoding.encode(self._held.frame) if encoding.names else nothing
        valid = np.hstack([self._valid[name] for name in (BASIC, *switches)])
        return self.blocks.encoded(switches)[1], valid

    def halved(self) -> "Fold":
        """With half of the training rows: whole groups, or the later half."""
        *_, (_, half) = self.training.inner_folds(2)
        fold = Fold(
            self._train.take(half), self._held, self.slots, self.training.watched is not None
        )
        fold.blocks.survey = self.blocks.survey  # fewer rows must not turn a code into a number
        return fold


@dataclass(frozen=True)
class Folds:
    """All that a worker needs, sent to it once."""

    folds: list[Fold]
    truth: Truth
    scheme: str
    fingerprint: str

    @property
    def is_large(self) -> bool:
        return _is_large(self.folds[-1].y)

    @property
    def switches(self) -> list[str]:
        """The derived columns that this table allows."""
        return self.folds[-1].blocks.survey.switches()

    def halved(self) -> "Folds":
        return replace(self, folds=[fold.halved() for fold in self.folds])


def _is_large(y: np.ndarray) -> bool:
    return len(y) >= _LARGE_ROWS and len(y) - np.bincount(y).max() >= _LARGE_RARE_ROWS


def make_folds(data: Dataset, portions: Portions, cv: Any, seed: int) -> Folds:
    """A row that several folds validate gets a score from each: their mean would not ship."""
    rows = portions.rows(0)
    splits, scheme = make_splits(data, rows, cv, seed)
    sample = data.take(rows)
    validated = np.concatenate([valid for _, valid in splits])
    order = np.argsort(validated, kind="stable")
    slots = np.split(np.argsort(order), np.cumsum([len(valid) for _, valid in splits]))
    is_large = _is_large(sample.y[splits[-1][0]])
    folds = [
        Fold(sample.take(train), sample.take(valid), own, is_large)
        for (train, valid), own in zip(splits, slots, strict=False)
    ]
    truth = truth_of(data, rows[validated[order]], portions.class_weights)
    if data.groups is None and data.times is None and (copies := find_copies(sample)) is not None:
        truth = replace(truth, unit=np.unique(copies[validated[order]], return_inverse=True)[1])
    return Folds(folds, truth, scheme, digest_of([(rows[a], rows[b]) for a, b in splits]))
