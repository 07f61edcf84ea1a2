"""TeacherSMOTE: distillation on synthetic rows, behind a sampler's interface."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar

import joblib
import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from ._base import Sampler
from ._columns import flag_groups, restore_labels, restore_rows, two_valued
from ._matrices import stacked
from ._mixing import NUMBERS, mixed_rows
from ._neighbors import remembered
from ._teachers import NAMED, Teacher, fit_teacher

_DEFAULT_PERCENT = 400
_DEFAULT_MAX_ROWS = 50_000


class TeacherSMOTE(Sampler):
    """New rows around the real rows of every class, each labelled by a quick teacher model.

    SMOTE assumes that a point between two minority rows is a minority row. Here a teacher, fitted
    on the given rows alone, decides. The classifier that follows so learns the teacher's smooth
    boundary as well as the real rows. The teacher is not kept.

    Parameters
    ----------
    k : int, default=20
        Neighbours, of any class, with which a row is mixed.
    N : float, default=None
        New rows of all classes together, as a percentage of all the given rows. None is 400, but
        at most 50,000 rows.
    r : float, default=2
        Minkowski order of the distance, from 1 to infinity.
    teacher : {"blend", "kernel", "trees", "linear"} or classifier, default="blend"
        "kernel" is a logistic regression on RBF features, "trees" a small forest and a booster,
        and "blend" the mean probability of these three. Beyond 500 columns every name means
        "linear", a logistic regression. A classifier is cloned.
    rare_bias : float in [0, 1], default=0.6
        The labelling rule. A new row gets the class with the highest probability / share **
        rare_bias: at 0 the most probable class, and at 1 as if all were equally common.
    random_state : int or RandomState, default=None
        Seed of the draws and of the teacher.

    Attributes
    ----------
    sampling_strategy_ : dict
        By class, the number of new rows that the teacher gave it.
    parents_ : ndarray of shape (n_rows_resampled,)
        For each output row, the position of a nearby given row of its class; for a real row, its
        own. `sample_weight[parents_]` are weights for the output.

    References
    ----------
    Fakoor et al., 2020 (FAST-DAD), also distil a teacher on synthetic rows.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import TeacherSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = TeacherSMOTE(N=300, random_state=0).fit_resample(X, y)
    >>> X_new.shape
    (800, 20)
    """

    _keeps_sparse = True
    _parameter_constraints: ClassVar[dict] = {
        **Sampler._parameter_constraints,
        "teacher": [StrOptions(set(NAMED)), HasMethods(["fit", "predict"])],
        "rare_bias": [Interval(Real, 0, 1, closed="both")],
    }

    def __init__(
        self,
        *,
        k: int = 20,
        N: float | None = None,
        r: float = 2,
        teacher: Any = "blend",
        rare_bias: float = 0.6,
        random_state: Any = None,
    ) -> None:
        super().__init__(k=k, N=N, r=r, random_state=random_state)
        self.teacher = teacher
        self.rare_bias = rare_bias

    def fit_resample(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Return the given rows, followed by the new ones.

        `X` is as for the other samplers, but may hold NaN unless it is sparse: a new row has the
        gaps of the row that gives it its categories. `sample_weight` goes to the teacher.
        """
        matrix, labels = self._check_input(X, y, allow_nan=not sparse.issparse(X))
        classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._require(classes.tolist()[sizes.argmin()], sizes.min(), 2)
        weights = _checked_weights(sample_weight, codes)
        filled, rng = _with_gaps_filled(matrix), self._generator()
        teacher, frozen = self._teacher(filled, codes, weights, rng), two_valued(filled)
        n_new, groups = self.rows_wanted(len(codes)), np.where(frozen, 0, NUMBERS)
        if isinstance(X, np.ndarray):  # a frame's categories are restored from a single row
            _number_one_hot_groups(groups, filled)
        self.k_ = dict.fromkeys(classes.tolist(), min(self.k, len(codes) - 1))
        donors, parents = [np.arange(len(codes))], [np.arange(len(codes))]
        handicap = np.bincount(codes, weights) ** self.rare_bias

        def batches() -> Iterator[Any]:
            for rows, near in mixed_rows(filled, codes, groups, n_new, self.k, self.r, rng):
                taught = (teacher(rows) / handicap).argmax(axis=1)
                donors.append(near[:, 0])
                parents.append(_first_of_class(near, taught, codes, rng))
                yield _with_gaps_of(matrix[near[:, 0]], rows)

        result = stacked(matrix, batches(), n_new)
        self.parents_ = np.concatenate(parents)
        added = np.bincount(codes[self.parents_]) - sizes
        self.sampling_strategy_ = dict(zip(classes.tolist(), added.tolist(), strict=True))
        rows = restore_rows(X, result, np.concatenate(donors), frozen)
        return rows, restore_labels(y, self.parents_)

    def rows_wanted(self, n_rows: int) -> int:
        """How many rows it adds to a table of `n_rows`."""
        self._validate_params()
        if self.N is None:
            return min(self._rows_for_percentage(_DEFAULT_PERCENT, n_rows), _DEFAULT_MAX_ROWS)
        return max(1, self._rows_for_percentage(self.N, n_rows))

    def _teacher(self, X: Any, y: np.ndarray, weights: Any, rng: np.random.Generator) -> Teacher:
        seed = int(rng.integers(2**31))
        return remembered(
            ("teacher", joblib.hash(self.teacher), seed),
            [X, y] if weights is None else [X, y, weights],
            lambda: fit_teacher(self.teacher, X, y, weights, seed),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _checked_weights(given: Any, y: np.ndarray) -> np.ndarray | None:
    """Scaled to a mean of 1, so that their unit does not change the teacher's penalty."""
    if given is None:
        return None
    weights = np.asarray(given, dtype=float)
    is_valid = weights.shape == y.shape and np.isfinite(weights).all() and weights.min() >= 0
    if not is_valid or not np.bincount(y, weights).all():
        raise ValueError(
            f"sample_weight needs one finite number of at least 0 for each of the {len(y)} rows, "
            "and some weight in every class."
        )
    return weights / weights.mean()


def _number_one_hot_groups(groups: np.ndarray, X: np.ndarray) -> None:
    """Whole one-hot groups can be swapped. Lone flags may belong together, so stay the seed's."""
    for number, columns in enumerate(flag_groups(X), start=1):
        if columns.stop - columns.start > 1:
            groups[columns] = number


def _with_gaps_filled(X: Any) -> Any:
    """Medians in the gaps, and at the end a flag for each column that has some."""
    if sparse.issparse(X) or not (gaps := np.isnan(X)).any():
        return X
    known = np.where(gaps.all(axis=0), 0, X)
    medians = np.nanquantile(known, 0.5, axis=0, method="lower")
    return np.hstack([np.where(gaps, medians, X), gaps[:, gaps.any(axis=0)]])


def _with_gaps_of(donors: Any, rows: Any) -> Any:
    if rows.shape == donors.shape:
        return rows
    return np.where(np.isnan(donors), np.nan, rows[:, : donors.shape[1]])


def _first_of_class(
    near: np.ndarray, wanted: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """In each row of `near`, the first position of the wanted class; failing that, a random one."""
    sizes = np.bincount(y)
    anyone = np.argsort(y, kind="stable")[
        (sizes.cumsum() - 1)[wanted] - rng.integers(sizes[wanted])
    ]
    near = np.column_stack([near, anyone])
    return near[np.arange(len(near)), (y[near] == wanted[:, None]).argmax(axis=1)]
