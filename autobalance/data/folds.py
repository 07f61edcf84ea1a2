"""Folds, split once, and encoded once for each block of columns that a trial asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.splits import Split, digest_of, resolve_cv, split_sample
from autobalance.data.subsamples import Subsamples
from autobalance.data.validation_labels import ValidationLabels, validation_labels
from autobalance.encoding.table import BASIC, Blocks

# From here on a fold can spare rows for early stopping, and gets the portfolio of large tables.
_LARGE_ROWS = 6_000
_LARGE_RARE_ROWS = 200


class Fold:
    """One split's rows, encoded by what its training rows alone teach.

    Attributes
    ----------
    train, held : Dataset
        The training and the validation rows.
    X, y, X_valid, y_valid : ndarray
        Their basic columns and their labels.
    slots : ndarray
        The validation rows' positions in the `ValidationLabels`.
    neighbours : dict
        What samplers have learned about these rows, for later trials to reuse.
    own_matrices : dict
        The two matrices of each Pipeline that encodes the table itself, by its name.
    """

    def __init__(self, train: Dataset, valid: Dataset, slots: np.ndarray, is_large: bool) -> None:
        self.train = train
        self.held = valid
        self.slots = slots
        self.y = train.y
        self.y_valid = valid.y
        self.neighbours: dict[Any, Any] = {}
        self.own_matrices: dict[str, tuple[Any, Any]] = {}

        self.training = train.training()
        if is_large:
            self.training = self.training.with_watched_rows()
        self.blocks = Blocks(self.training, train.schema)
        encoding, self.X = self.blocks.block(BASIC)
        self.X_valid = encoding.encode(valid.frame)
        self._valid_blocks = {BASIC: self.X_valid}

    def matrices(self, feature_groups: Sequence[str]) -> tuple[Any, Any]:
        """Give the training and the validation rows, with the columns of `feature_groups` added."""
        if not feature_groups:
            return self.X, self.X_valid
        _, X = self.blocks.encoded(feature_groups)
        return X, np.hstack([self._valid_block(name) for name in (BASIC, *feature_groups)])

    def _valid_block(self, name: str) -> np.ndarray:
        if name not in self._valid_blocks:
            encoding, matrix = self.blocks.block(name)
            if encoding.names:
                self._valid_blocks[name] = encoding.encode(self.held.frame)
            else:
                self._valid_blocks[name] = np.zeros((len(self.slots), 0), dtype=matrix.dtype)
        return self._valid_blocks[name]

    def halved(self) -> "Fold":
        """Give this fold with half of its training rows: whole groups, or the later half."""
        _, half = list(self.training.inner_folds(2))[-1]
        is_large = self.training.watched is not None
        fold = Fold(self.train.take(half), self.held, self.slots, is_large)
        fold.blocks.survey = self.blocks.survey  # fewer rows must not turn a code into a number
        return fold


@dataclass(frozen=True)
class Folds:
    """The folds of a search. They are all that a worker needs, and are sent to it once.

    Attributes
    ----------
    folds : list of Fold
    observed : ValidationLabels
        The labels of all the validated rows.
    scheme : str
        How the rows were split, in words.
    fingerprint : str
        A digest of the splits.
    sample : Dataset
        The rows that were split: the whole table, unless it is very large.
    is_in_row_order : bool
        Whether every fold validates only rows that come after all of its training rows.
    """

    folds: list[Fold]
    observed: ValidationLabels
    scheme: str
    fingerprint: str
    sample: Dataset
    is_in_row_order: bool

    @property
    def is_large(self) -> bool:
        return _is_large(self.folds[-1].y)

    @property
    def feature_groups(self) -> list[str]:
        """The derived columns that this table allows."""
        return self.folds[-1].blocks.survey.feature_groups()

    def halved(self) -> "Folds":
        """Give the same folds with half of their training rows."""
        return replace(self, folds=[fold.halved() for fold in self.folds])


def _is_large(y: np.ndarray) -> bool:
    rare_rows = len(y) - np.bincount(y).max()
    return len(y) >= _LARGE_ROWS and rare_rows >= _LARGE_RARE_ROWS


def make_folds(data: Dataset, subsamples: Subsamples, cv: Any, seed: int) -> Folds:
    """Split the rows that a search sees, and encode each fold's basic columns.

    A row that several folds validate gets a score from each. Their mean would be the score of an
    ensemble that is never built.
    """
    rows = subsamples.rows(0)
    sample = data.take(rows)
    splits, scheme = split_sample(sample, resolve_cv(data, rows, cv), seed)
    validated = np.sort(np.concatenate([valid for _, valid in splits]))
    observed = validation_labels(data, rows[validated], subsamples.class_weights)
    observed = _with_copies_as_units(observed, sample, validated)
    fingerprint = digest_of([(rows[train], rows[valid]) for train, valid in splits])
    is_in_row_order = all(train.max() < valid.min() for train, valid in splits)
    return Folds(_folds_of(sample, splits), observed, scheme, fingerprint, sample, is_in_row_order)


def _with_copies_as_units(
    observed: ValidationLabels, sample: Dataset, validated: np.ndarray
) -> ValidationLabels:
    """Let bootstrap samples keep the copies of a row together, unless groups or times decide.

    `validated` has the position in `sample` of each entry of `observed`.
    """
    if sample.groups is not None or sample.times is not None or sample.copies is None:
        return observed
    return replace(observed, unit=np.unique(sample.copies[validated], return_inverse=True)[1])


def _folds_of(sample: Dataset, splits: list[Split]) -> list[Fold]:
    validated = [valid for _, valid in splits]
    # The labels are in the order of the rows, whichever fold validates them.
    slots = np.argsort(np.argsort(np.concatenate(validated), kind="stable"))
    ends = np.cumsum([len(valid) for valid in validated])
    slots_by_fold = np.split(slots, ends[:-1])
    last_train, _ = splits[-1]
    is_large = _is_large(sample.y[last_train])
    return [
        Fold(sample.take(train), sample.take(valid), own_slots, is_large)
        for (train, valid), own_slots in zip(splits, slots_by_fold, strict=True)
    ]
