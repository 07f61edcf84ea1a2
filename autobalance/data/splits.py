"""Which rows train and which validate. Every split is checked before any trial runs."""

import hashlib
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold, check_cv

from autobalance.data.dataset import Dataset
from autobalance.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
CV = list[Split] | int | None

HOLDOUT_FROM_RARE = 3_000
_HOLDOUT_PARTS = 4
_FOLDS = 5
_REPEAT_BELOW_RARE = 30
_THREE_FOLDS_FROM_ROWS = 10_000
_THREE_FOLDS_FROM_RARE = 150
_MAX_GROUPS = 1_000


def make_splits(data: Dataset, rows: np.ndarray, cv: Any, seed: int) -> tuple[list[Split], str]:
    """Split `data.take(rows)` as the user's `cv` says, and give the scheme in words too."""
    return split_sample(data.take(rows), resolve_cv(data, rows, cv), seed)


def resolve_cv(data: Dataset, rows: np.ndarray, cv: Any) -> CV:
    """Turn the user's `cv` into a number of folds, or into splits of `data.take(rows)`."""
    if cv is None:
        return None
    if isinstance(cv, Integral):
        return int(cv)
    try:
        given = list(check_cv(cv).split(data.frame, data.y, data.groups))
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split this table: {error}") from None
    if not given:
        raise InputError("cv gave no splits; pass a splitter or a list, not a used-up generator")

    def among_rows(side: Any) -> np.ndarray:
        is_named = np.zeros(len(data.y), dtype=bool)
        try:
            is_named[side] = True
        except IndexError as error:
            raise InputError(
                f"cv names rows that this table of {len(data.y):,} rows does not have ({error}). "
                "A split is two arrays of row positions, from 0"
            ) from None
        return np.flatnonzero(is_named[rows])

    return [(among_rows(train), among_rows(valid)) for train, valid in given]


def split_sample(sample: Dataset, cv: CV, seed: int) -> tuple[list[Split], str]:
    """Give checked splits, and the scheme in words."""
    if isinstance(cv, list):
        splits = cv
        scheme = f"the {len(cv)} split(s) given as cv"
    else:
        splits, scheme = _default_splits(sample, cv, seed)
        for role, columns in sample.found.items():
            scheme += f", with {role} from {columns}"
    _check(splits, sample)

    copies = sample.copies
    if copies is None:
        return splits, scheme
    splits = [(train[~np.isin(copies[train], copies[valid])], valid) for train, valid in splits]
    if any(_absent_class(sample, train) for train, _ in splits):
        raise InputError(
            "a class consists of copies of so few rows that no fold can both learn and validate "
            "it. It needs more distinct rows"
        )
    return splits, f"{scheme}, with copies of a row kept on one side"


def digest_of(splits: list[Split]) -> str:
    """Give a short text that differs for any other splits."""
    digest = hashlib.sha256()
    for train, valid in splits:
        digest.update(np.concatenate([train, [-1], valid], dtype="i8").tobytes())
    return digest.hexdigest()[:16]


def _default_splits(data: Dataset, asked: int | None, seed: int) -> tuple[list[Split], str]:
    """Make `asked` folds, or as many as suit the table, in the way that its structure needs."""
    rarest = int(np.bincount(data.y).min())
    is_holdout = asked is None and rarest >= HOLDOUT_FROM_RARE
    folds = _usual_folds(len(data.y), rarest) if asked is None else asked
    if not 2 <= folds <= rarest:
        raise InputError(f"cv must be from 2 to the rarest class's {rarest} rows, got {folds}")
    # The user's number of folds is kept, unless it meets groups or times that were only guessed.
    may_lower = asked is None or bool(data.found)

    repeats = 1
    kind = "stratified"
    if data.times is not None:
        kind = "forward" if data.groups is None else "forward, grouped"
        # The first period only trains, so three folds already cut the rows into quarters.
        splits = _forward_splits(data, folds - 1 if is_holdout else folds, may_lower, seed)
    elif data.groups is not None:
        kind = "grouped"
        splits = _grouped_splits(data, folds, may_lower, seed)
    elif data.copies is not None:
        splits = _splits_of_distinct_rows(data.y, data.copies, folds, seed)
    else:
        if asked is None and rarest < _REPEAT_BELOW_RARE:
            repeats = 2
        splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        splits = list(splitter.split(data.y, data.y))

    if is_holdout:
        return splits[-1:], f"a {kind} holdout of a quarter of the rows"
    scheme = f"{kind} {len(splits) // repeats}-fold cross-validation"
    if repeats > 1:
        scheme += ", repeated twice"
    return splits, scheme


def _usual_folds(n_rows: int, rarest: int) -> int:
    if rarest >= HOLDOUT_FROM_RARE:
        return _HOLDOUT_PARTS
    if n_rows >= _THREE_FOLDS_FROM_ROWS and rarest >= _THREE_FOLDS_FROM_RARE:
        return 3
    return min(_FOLDS, rarest)


def _splits_of_distinct_rows(
    y: np.ndarray, copies: np.ndarray, folds: int, seed: int
) -> list[Split]:
    """Deal the distinct rows of each class to the folds in turn, each with its copies."""
    rarity_of_class = np.argsort(np.argsort(-np.bincount(y)))
    # Where copies differ in their label, they count for the rarest.
    rarity = pd.Series(rarity_of_class[y]).groupby(copies).max().to_numpy()
    distinct_rarest_rows = np.bincount(rarity)[-1]
    folds = int(np.clip(distinct_rarest_rows, 2, folds))
    shuffled = np.random.default_rng(seed).permutation(len(rarity))
    in_turn = shuffled[np.argsort(rarity[shuffled], kind="stable")]
    fold = np.argsort(in_turn)[copies] % folds
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(folds)]


def _grouped_splits(data: Dataset, folds: int, may_lower: bool, seed: int) -> list[Split]:
    groups = data.groups
    assert groups is not None
    groups_by_class = [len(np.unique(groups[data.y == code])) for code in range(len(data.classes))]
    fewest = min(groups_by_class)
    if may_lower:
        folds = max(2, min(folds, fewest))
    if fewest < folds:
        label = data.labels[groups_by_class.index(fewest)]
        raise InputError(
            f"class {label!r} occurs in {fewest} group(s), so some of {folds} folds would lack "
            "it. Use finer groups or fewer folds"
        )
    # The splitter's time grows with the groups, so very many are first merged at random.
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    merged = np.unique(shuffled, return_inverse=True)[1] % _MAX_GROUPS
    return list(StratifiedGroupKFold(folds).split(data.y, data.y, merged))


def _forward_splits(data: Dataset, folds: int, may_lower: bool, seed: int) -> list[Split]:
    """Split in time order; with `may_lower`, into as many folds as can each hold every class."""
    while True:
        splits = _split_into_periods(data, folds, seed)
        lacks_a_class = any(_absent_class(data, side) for split in splits for side in split)
        if not (lacks_a_class and may_lower and folds > 1):
            return splits
        folds -= 1


def _split_into_periods(data: Dataset, folds: int, seed: int) -> list[Split]:
    """Train on the past and validate on the next period. Periods share the rare rows evenly.

    Rows of one moment stay together. A group that spans the boundary validates in one fold,
    which then does not train on it, and trains in the others.
    """
    times = data.times
    groups = data.groups
    assert times is not None
    rare_times = np.sort(times[data.y == np.bincount(data.y).argmin()])
    edges = np.unique(rare_times[len(rare_times) * np.arange(1, folds + 1) // (folds + 1)])
    edges = edges[edges > rare_times[0]]
    if not len(edges):
        raise InputError("the rarest class lies almost all at one time, so no later period has it")
    period = np.searchsorted(edges, times, side="right")
    splits = []
    for fold in range(len(edges)):
        train = period <= fold
        valid = period == fold + 1
        if groups is not None:
            turn = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % max(folds, 2)
            valid &= (turn == fold) | ~np.isin(groups, groups[train])
            train &= ~np.isin(groups, groups[valid])
        splits.append((np.flatnonzero(train), np.flatnonzero(valid)))
    return splits


def _absent_class(data: Dataset, rows: np.ndarray) -> str | None:
    """Name a class that these rows lack, if there is one."""
    counts = np.bincount(data.y[rows], minlength=len(data.classes))
    return None if counts.min() else repr(data.labels[counts.argmin()])


def _check(splits: list[Split], data: Dataset) -> None:
    for number, (train, valid) in enumerate(splits, start=1):
        where = f"fold {number} of {len(splits)}"
        if np.isin(valid, train).any():
            raise InputError(f"{where} validates on rows that it trains on. Correct cv")
        for side, rows in (("training", train), ("validation", valid)):
            if absent := _absent_class(data, rows):
                raise InputError(
                    f"{where} has no {side} row of class {absent}. Use "
                    "fewer folds, or check that the class is spread over the groups and times"
                )
        if data.groups is not None and np.isin(data.groups[valid], data.groups[train]).any():
            raise InputError(f"{where} has a group on both sides. Use a group splitter, or no cv")
        if data.times is not None and data.times[train].max() >= data.times[valid].min():
            raise InputError(f"{where} trains on rows from its future. Leave cv out, or a number")
