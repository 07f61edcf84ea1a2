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
from ._mixing import BATCH_CELLS, NUMBERS, Mixer
from ._neighbors import remembered
from ._teachers import NAMED, Teacher, fit_teacher
from .amounts import percent_of

_DEFAULT_PERCENT = 400
_DEFAULT_MAX_ROWS = 50_000
# The cuts for F1 are set on this many rows, mixed with near neighbours so as to resemble real ones.
_PROBE_ROWS = 1_000
_PROBE_NEIGHBORS = 20
# With these arguments it makes the rows that versions up to 1.1.0 made by default.
RELEASED_DEFAULTS = {"k": 20, "rare_bias": 0.6, "spread": 0.0, "rare_share": 0.45}


class TeacherSMOTE(Sampler):
    """New rows around the real rows of every class, each labelled by a quick teacher model.

    SMOTE assumes that a point between two minority rows is a minority row. Here a teacher, fitted
    on the given rows alone, decides. The classifier that follows then learns the teacher's smooth
    boundary as well as the real rows. The teacher is not kept.

    The defaults suit F1 and other metrics of `predict`. For ROC AUC and other metrics of the
    ranking, use `rare_bias=0.9, spread=0.35`.

    Parameters
    ----------
    k : int, default=100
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
    rare_bias : "f1" or float in [0, 1], default="f1"
        Where the labels cut the teacher's probabilities. "f1" cuts where the teacher expects the
        best F1. With a number, a new row gets the class with the highest probability / share **
        rare_bias: at 0 the most probable class, and at 1 as if all were equally common.
    spread : float in [0, 1], default=0
        Each new row is labelled with its own bias, drawn from `rare_bias` plus or minus `spread`.
        One cut teaches one boundary. With many, the share of rare labels rises with the teacher's
        probability, so the classifier learns the teacher's whole ranking.
    rare_share : float in [0, 1], default=1
        Among the rows that new ones start from, the rare classes together count as at least this
        share of the table. At 1, two classes give equally many; at 0, every row has equal chances.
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
    _batch_cells: float = BATCH_CELLS
    _parameter_constraints: ClassVar[dict] = {
        **Sampler._parameter_constraints,
        "teacher": [StrOptions(set(NAMED)), HasMethods(["fit", "predict"])],
        "rare_bias": [StrOptions({"f1"}), Interval(Real, 0, 1, closed="both")],
        "spread": [Interval(Real, 0, 1, closed="both")],
        "rare_share": [Interval(Real, 0, 1, closed="both")],
    }

    def __init__(
        self,
        *,
        k: int = 100,
        N: float | None = None,
        r: float = 2,
        teacher: Any = "blend",
        rare_bias: float | str = "f1",
        spread: float = 0.0,
        rare_share: float = 1.0,
        random_state: Any = None,
    ) -> None:
        super().__init__(k=k, N=N, r=r, random_state=random_state)
        self.teacher = teacher
        self.rare_bias = rare_bias
        self.spread = spread
        self.rare_share = rare_share

    def _from_released_state(self, state: dict[str, Any]) -> dict[str, Any]:
        return {**RELEASED_DEFAULTS, **state, "_batch_cells": np.inf}

    def fit_resample(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Return the given rows, followed by the new ones.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_columns)
            As for the other samplers, but it may hold NaN unless it is sparse. A new row has the
            missing values of the row that it starts from.
        y : array-like of shape (n_rows,)
            The classes.
        sample_weight : array-like of shape (n_rows,), optional
            Weights for the teacher.

        Returns
        -------
        X_resampled, y_resampled
            In the containers of `X` and `y`.

        Examples
        --------
        >>> import numpy as np
        >>> from autobalance.samplers import TeacherSMOTE
        >>> X, y = np.arange(40.0).reshape(-1, 1), np.arange(40) >= 32
        >>> weights = np.where(y, 2.0, 1.0)
        >>> sampler = TeacherSMOTE(N=100, teacher="linear", random_state=0)
        >>> X_new, y_new = sampler.fit_resample(X, y, sample_weight=weights)
        >>> len(y_new), len(weights[sampler.parents_])
        (80, 80)
        """
        matrix, labels = self._check_input(X, y, allow_nan=not sparse.issparse(X))
        classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._require(classes.tolist()[sizes.argmin()], sizes.min(), 2)
        self.k_ = dict.fromkeys(classes.tolist(), min(self.k, len(codes) - 1))
        weights = _checked_weights(sample_weight, codes)
        rng = self._generator()

        filled = _with_gaps_filled(matrix)
        seed = int(rng.integers(2**31))
        # Trials on one fold share what depends only on these settings and rows.
        settings = joblib.hash(self.teacher), seed
        real = [filled, codes] if weights is None else [filled, codes, weights]
        teacher = remembered(
            ("teacher", settings),
            real,
            lambda: fit_teacher(self.teacher, filled, codes, weights, seed),
        )

        frozen = two_valued(filled)
        groups = np.where(frozen, 0, NUMBERS)
        if isinstance(X, np.ndarray):  # a frame's categories are restored from a single row
            _number_one_hot_groups(groups, filled)
        mixer = Mixer(filled, codes, groups, self.k, self.r, self.rare_share, rng)

        class_weights = np.bincount(codes, weights)
        if isinstance(self.rare_bias, str):
            mixing = min(self.k, _PROBE_NEIGHBORS), self.r, self.rare_share
            cuts = remembered(
                ("cuts", settings, mixing),
                [*real, groups],
                lambda: _cuts_for_f1(teacher, mixer, codes, class_weights, seed),
            )
        else:
            cuts = class_weights**self.rare_bias

        n_new = self.rows_wanted(len(codes))
        seeds = [np.arange(len(codes))]
        parents = [np.arange(len(codes))]

        def batches() -> Iterator[Any]:
            for rows, near in mixer.batches(n_new, rng, max_cells=self._batch_cells):
                scores = teacher(rows) / cuts
                if self.spread:
                    extra_bias = rng.uniform(-self.spread, self.spread, (len(near), 1))
                    scores /= class_weights**extra_bias
                seeds.append(near[:, 0])
                parents.append(_first_of_class(near, scores.argmax(axis=1), codes, rng))
                yield _with_gaps_of(matrix[near[:, 0]], rows)

        result = stacked(matrix, batches(), n_new)
        self.parents_ = np.concatenate(parents)
        added = np.bincount(codes[self.parents_]) - sizes
        self.sampling_strategy_ = dict(zip(classes.tolist(), added.tolist(), strict=True))
        rows = restore_rows(X, result, np.concatenate(seeds), frozen)
        return rows, restore_labels(y, self.parents_)

    def rows_wanted(self, n_rows: int) -> int:
        """Count the rows that it would add to a table.

        Parameters
        ----------
        n_rows : int
            The rows of the table, of all classes.

        Returns
        -------
        int

        Examples
        --------
        >>> from autobalance.samplers import TeacherSMOTE
        >>> TeacherSMOTE().rows_wanted(600), TeacherSMOTE().rows_wanted(600_000)
        (2400, 50000)
        """
        self._validate_params()
        if self.N is None:
            return min(percent_of(n_rows, _DEFAULT_PERCENT), _DEFAULT_MAX_ROWS)
        return max(1, percent_of(n_rows, self.N))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _cuts_for_f1(
    teacher: Teacher, mixer: Mixer, y: np.ndarray, class_weights: np.ndarray, seed: int
) -> np.ndarray:
    """For each class, the probability from which labelling a row as that class is best for F1.

    That is half of the best F1 (Lipton, Elkan and Narayanaswamy, 2014). It is estimated on mixed
    rows, since the teacher is too sure of the rows that it learned from.
    """
    answers = []
    seeds = []
    for rows, near in mixer.batches(_PROBE_ROWS, np.random.default_rng(seed), k=_PROBE_NEIGHBORS):
        answers.append(teacher(rows))
        seeds.append(near[:, 0])
    # The seeds favour the rare classes. These weights restore the table's own shares.
    seed_classes = y[np.concatenate(seeds)]
    weights = class_weights[seed_classes] / np.bincount(seed_classes)[seed_classes]
    cuts = np.array([_best_expected_f1(each, weights) / 2 for each in np.vstack(answers).T])
    largest = class_weights.argmax()
    cuts[largest] = 1 - np.delete(cuts, largest).max()
    return cuts


def _best_expected_f1(probabilities: np.ndarray, weights: np.ndarray) -> float:
    """The F1 of flagging the likeliest rows, if the probabilities are true, at its best cut."""
    order = np.argsort(-probabilities)
    flagged = np.cumsum(weights[order])
    caught = np.cumsum((weights * probabilities)[order])
    best = (2 * caught / (flagged + caught[-1])).max()
    return max(float(best), 1e-9)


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
