"""Which rows train and which validate. Every split is checked before any trial runs."""

import hashlib
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold, check_cv

from autobalance.data.dataset import Dataset
from autobalance.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
CV = list[Split] | int | None

_FOLDS = 5
_REPEAT_BELOW = 30
_THREE_FOLDS_FROM_ROWS = 10_000
_THREE_FOLDS_FROM_RARE = 150
HOLDOUT_FROM_RARE = 3_000


def make_splits(data: Dataset, rows: np.ndarray, cv: Any, seed: int) -> tuple[list[Split], str]:
    """Splits of `data.take(rows)`, and the scheme in words."""
    return split_sample(data.take(rows), resolve_cv(data, rows, cv), seed)


def split_sample(sample: Dataset, cv: CV, seed: int) -> tuple[list[Split], str]:
    """Checked splits, and the scheme in words."""
    copies = sample.copies
    if isinstance(cv, list):
        splits, scheme = cv, f"the {len(cv)} split(s) given as cv"
        not_binding: dict[str, Any] = dict.fromkeys(sample.found)
        _check(splits, replace(sample, **not_binding))
    else:
        splits, scheme = _built_in(sample, cv, seed)
        scheme += "".join(f", with {role} from {name}" for role, name in sample.found.items())
        _check(splits, sample)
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
    digest = hashlib.sha256()
    for train, valid in splits:
        digest.update(np.concatenate([train, [-1], valid], dtype="i8").tobytes())
    return digest.hexdigest()[:16]


def _built_in(data: Dataset, asked: int | None, seed: int) -> tuple[list[Split], str]:
    rarest = int(np.bincount(data.y).min())
    plenty = len(data.y) >= _THREE_FOLDS_FROM_ROWS and rarest >= _THREE_FOLDS_FROM_RARE
    folds = asked if asked is not None else 3 if plenty else min(_FOLDS, rarest)
    if not 2 <= folds <= rarest:
        raise InputError(f"cv must be from 2 to the rarest class's {rarest} rows, got {folds}")
    holdout = asked is None and rarest >= HOLDOUT_FROM_RARE
    folds = 4 if holdout else folds
    repeats = 1
    if data.times is not None:
        # The user's count is kept; ours gives way until every period holds every class.
        for count in [folds] if asked and not data.found else range(3 if holdout else folds, 0, -1):
            splits = _forward(data, count, seed)
            if not any(_absent_class(data, rows) for split in splits for rows in split):
                break
        kind = "forward" if data.groups is None else "forward, grouped"
    elif data.groups is not None:
        splits, kind = _grouped(data, folds, not asked or bool(data.found), seed), "grouped"
    elif data.copies is not None:
        splits, kind = _by_original(data.y, data.copies, folds, seed), "stratified"
    else:
        repeats = 2 if asked is None and rarest < _REPEAT_BELOW else 1
        splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        splits, kind = list(splitter.split(data.y, data.y)), "stratified"
    if holdout:
        return splits[-1:], f"a {kind} holdout of a quarter of the rows"
    scheme = f"{kind} {len(splits) // repeats}-fold cross-validation"
    return splits, scheme + (", repeated twice" if repeats > 1 else "")


def _by_original(y: np.ndarray, copies: np.ndarray, folds: int, seed: int) -> list[Split]:
    """Deal the distinct rows of each class to the folds in turn, with their copies."""
    rarity = np.argsort(np.argsort(-np.bincount(y)))
    rarest_class = pd.Series(rarity[y]).groupby(copies).max().to_numpy()
    folds = int(np.clip(np.bincount(rarest_class)[-1], 2, folds))
    shuffled = np.random.default_rng(seed).permutation(len(rarest_class))
    dealt = shuffled[np.argsort(rarest_class[shuffled], kind="stable")]
    fold = np.argsort(dealt)[copies] % folds
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(folds)]


def _grouped(data: Dataset, folds: int, may_lower: bool, seed: int) -> list[Split]:
    assert data.groups is not None
    spread = [len(np.unique(data.groups[data.y == code])) for code in range(len(data.classes))]
    folds = max(2, min(folds, *spread)) if may_lower else folds
    if min(spread) < folds:
        raise InputError(
            f"class {data.labels[int(np.argmin(spread))]!r} occurs in {min(spread)} group(s), so "
            f"some of {folds} folds would lack it. Use finer groups or fewer folds"
        )
    # The splitter's time grows with the groups, so very many are first merged at random.
    merged = np.random.default_rng(seed).permutation(data.groups.max() + 1)[data.groups]
    merged = np.unique(merged, return_inverse=True)[1] % 1_000
    return list(StratifiedGroupKFold(folds).split(data.y, data.y, merged))


def _forward(data: Dataset, folds: int, seed: int) -> list[Split]:
    """Train on the past and validate on the next period; periods share the rare rows evenly.

    Rows of one moment stay together. A group that spans the boundary validates in one fold,
    which then does not train on it, and trains in the others.
    """
    times, groups = data.times, data.groups
    assert times is not None
    rare = np.sort(times[data.y == np.bincount(data.y).argmin()])
    edges = np.unique(rare[len(rare) * np.arange(1, folds + 1) // (folds + 1)])
    edges = edges[edges > rare[0]]
    if not len(edges):
        raise InputError("the rarest class lies almost all at one time, so no later period has it")
    period = np.searchsorted(edges, times, side="right")
    splits = []
    for fold in range(len(edges)):
        train, valid = period <= fold, period == fold + 1
        if groups is not None:
            turn = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % max(folds, 2)
            valid &= (turn == fold) | ~np.isin(groups, groups[train])
            train &= ~np.isin(groups, groups[valid])
        splits.append((np.flatnonzero(train), np.flatnonzero(valid)))
    return splits


def resolve_cv(data: Dataset, rows: np.ndarray, cv: Any) -> CV:
    """The user's `cv` as a number of folds, or as splits of `data.take(rows)`."""
    if cv is None or isinstance(cv, Integral):
        return None if cv is None else int(cv)
    try:
        given = list(check_cv(cv).split(data.frame, data.y, data.groups))
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split this table: {error}") from None
    everything = np.arange(len(data.y))
    splits = [
        (np.flatnonzero(np.isin(rows, everything[a])), np.flatnonzero(np.isin(rows, everything[b])))
        for a, b in given
    ]
    if not splits:
        raise InputError("cv gave no splits; pass a splitter or a list, not a used-up generator")
    return splits


def _absent_class(data: Dataset, rows: np.ndarray) -> str | None:
    counts = np.bincount(data.y[rows], minlength=len(data.classes))
    return None if counts.min() else repr(data.labels[counts.argmin()])


def _check(splits: list[Split], data: Dataset) -> None:
    for number, (train, valid) in enumerate(splits, start=1):
        where = f"fold {number} of {len(splits)}"
        if np.intersect1d(train, valid).size:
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
