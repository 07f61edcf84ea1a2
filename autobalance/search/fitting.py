"""Fit one candidate on encoded rows. Trials and the final refit both come through here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Fold
from autobalance.encoding.layout import layout_of, named
from autobalance.encoding.table import Blocks
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.resampler import NotApplicable, Resampler, takes_sparse
from autobalance.spaces.boosting import Stopping, booster_of, is_booster
from autobalance.spaces.build import build_sampler, classifier_steps, weights_for_rows
from autobalance.spaces.constraints import constrain
from autobalance.spaces.estimators import prepared
from autobalance.spaces.labels import Classes, OnLabels, targets_for
from autobalance.spaces.own_pipeline import own_encoder
from autobalance.spaces.space import Candidate, Choice, Entry
from autobalance.spaces.training import fit_steps, row_weights


@dataclass(frozen=True)
class Examples:
    """Encoded rows, with their class codes `y` and any weights.

    `labels` has the user's label for each code, and `sampler` is the one that made the rows.
    """

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    labels: Sequence[Any]
    sampler: Resampler | None = None

    @property
    def classes(self) -> Classes:
        return Classes(count_classes(self.y), self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        """Select rows by position."""
        X = named(self.X[rows], layout_of(self.X))
        weights = None if self.weights is None else self.weights[rows]
        return Examples(X, self.y[rows], weights, self.labels)

    def counted(self) -> "Examples":
        """Drop the rows of no weight, so that no sampler or classifier learns from them."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))


def encoded(candidate: Candidate, data: Dataset, blocks: Blocks, seed: int = 0) -> tuple[Any, Any]:
    """Return the candidate's encoder, fitted on `data`, and the encoded matrix.

    `blocks` are those of `data`. `seed` goes to the unseeded transformers of a user's Pipeline.
    """
    entry = candidate.classifier.entry
    own = own_encoder(entry)
    if own is None:
        return blocks.encoded(candidate.active_groups)
    encoder = prepared(own, seed)
    targets = targets_for(entry, data.labels)
    y = data.y if targets is None else np.array(targets)[data.y]
    return encoder, encoder.learn(data.frame, y, data.weights)


def fold_matrices(candidate: Candidate, fold: Fold, seed: int = 0) -> tuple[Any, Any]:
    """Return the fold's training and validation rows, as the candidate encodes them.

    Trials share the result, so `seed` must be the search's, and not a trial's own.
    """
    entry = candidate.classifier.entry
    if own_encoder(entry) is None:
        return fold.matrices(candidate.active_groups)
    if entry.name not in fold.own_matrices:
        encoder, X = encoded(candidate, fold.train, fold.blocks, seed)
        fold.own_matrices[entry.name] = X, encoder.encode(fold.held.frame)
    return fold.own_matrices[entry.name]


def check_size(entry: Entry, X: Any) -> None:
    """Raise `NotApplicable` if the matrix is beyond the entry's `max_rows` or `max_columns`."""
    if reason := entry.too_large(X.shape):
        raise NotApplicable(reason)


def resample(choice: Choice, real: Examples, seed: int) -> Examples:
    """Apply the chosen sampler to the rows. A synthetic row gets its parent's weight."""
    real = real.counted()
    sampler = build_sampler(choice, real.classes, seed)
    if sampler is None:
        return real
    if sparse.issparse(real.X) and not takes_sparse(sampler.sampler_class):
        raise NotApplicable(f"{choice.name} would make the sparse matrix dense")
    if not layout_of(real.X) and not np.isfinite(real.X.sum()):
        raise NotApplicable(f"{choice.name} takes no missing values. Give the Pipeline an imputer")
    X, y, lineage = sampler.traced(real.X, real.y, real.weights is not None, real.weights)
    weights = None if real.weights is None or not lineage else real.weights[lineage.parents]
    return Examples(named(X, layout_of(real.X)), y, weights, real.labels, sampler)


def fit_classifier(
    candidate: Candidate,
    rows: Examples,
    seed: int,
    *,
    watched: Examples | None = None,
    deadline: float = math.inf,
    rounds: float | None = None,
    threads: int = 1,
) -> Any:
    """Fit the candidate's classifier, and return it, in a Pipeline if it has steps before it.

    A booster of the space stops when it no longer gains on the real rows `watched`, at the
    `deadline` (of `time.perf_counter`), or after `rounds` trees.
    """
    entry = candidate.classifier.entry
    classes = rows.classes
    targets = targets_for(entry, rows.labels)
    weights = row_weights(rows.y, rows.weights, weights_for_rows(candidate, classes))
    sparse_width = rows.X.shape[1] if sparse.issparse(rows.X) else 0
    steps = classifier_steps(candidate, classes.fitted_as(targets), seed, sparse_width)
    _, classifier = steps[-1]
    if sparse_width and not _takes_sparse(classifier):
        raise NotApplicable(f"{entry.name} takes no sparse matrix")
    if rounds:
        classifier.set_params(n_estimators=int(rounds))
    X = constrain(classifier, rows.X, entry.monotone, entry.interactions, targets)

    if not is_booster(entry):
        stop = Stopping()
    elif watched is None:
        stop = Stopping(deadline)
    else:
        stop = Stopping(deadline, watched.X, watched.y, watched.weights)

    can_use_threads = hasattr(classifier, "n_jobs") and hasattr(classifier, "n_estimators")
    if threads == 1 or not can_use_threads:
        return fit_steps(steps, X, rows.y, weights, stop, targets)
    own_jobs = classifier.n_jobs
    classifier.set_params(n_jobs=threads)
    fitted = fit_steps(steps, X, rows.y, weights, stop, targets)
    classifier.set_params(n_jobs=own_jobs)  # a saved model predicts as its trial did
    return fitted


def _takes_sparse(classifier: Any) -> bool:
    if booster_of(classifier) or not hasattr(classifier, "__sklearn_tags__"):
        return True
    return bool(get_tags(classifier).input_tags.sparse)


def rounds_kept(fitted: Any) -> int | None:
    """Return the number of trees of a fitted booster, and None for any other classifier."""
    classifier = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    if isinstance(classifier, OnLabels):
        classifier = classifier.estimator
    booster = booster_of(classifier)
    return booster.rounds(classifier) if booster else None
