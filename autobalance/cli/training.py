"""From a file and the table options to a checked training table."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from autobalance.cli.output import note
from autobalance.data.dataset import Dataset, check_dataset
from autobalance.errors import InputError
from autobalance.reading import read_table

_MAX_NAMES = 8


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str
    positive: str | None
    group: str | None
    time: str | None
    drop: list[str]
    categorical: list[str]


def table_name(path: Path) -> str:
    packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
    return Path(path.stem).stem if packed else path.stem


def read_training(path: Path, roles: Roles, reading: dict[str, str | None]) -> Dataset:
    if roles.target in (roles.group, roles.time, *roles.drop):
        raise InputError(f"{roles.target!r} is the target, so it cannot have another role")
    table = read_table(
        path,
        target=roles.target,
        kinds=dict.fromkeys(roles.categorical, "category"),
        verbatim=[roles.group] if roles.group else [],
        ignore=[name for name in roles.drop if name not in (roles.group, roles.time)],
        **reading,
    )
    frame = table.frame
    for name in filter(None, (roles.group, roles.time, *roles.categorical)):
        if name not in frame.columns and name not in roles.drop:
            raise InputError(f"{path} has no column {name!r}. It has: {', '.join(frame.columns)}")
    for text in table.notes:
        note(text)
    if unlabelled := int(frame[roles.target].isna().sum()):
        note(f"dropped {unlabelled:,} row(s) that have no {roles.target!r}")
        frame = frame[frame[roles.target].notna()]
    X = frame.drop(columns=[roles.target, roles.group, *roles.drop], errors="ignore")
    for name in X.columns:  # the reader has decided the kinds, so text is not examined again
        if X[name].dtype == object or isinstance(X[name].dtype, pd.StringDtype):
            X[name] = X[name].astype("category")
    y = frame[roles.target]
    try:
        return check_dataset(
            X,
            y,
            groups=frame.get(roles.group),
            times=frame.get(roles.time),
            pos_label=_label(roles.positive, y),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _label(typed: str | None, y: pd.Series) -> Any:
    if typed is None:
        return None
    labels = {str(label).casefold(): label for label in y.unique().tolist()}
    return labels.get(typed.strip().casefold(), typed)


def describe(name: str, data: Dataset, roles: Roles) -> list[str]:
    """How the table was read."""
    kinds = data.schema.kinds
    lines = [f"Read {name}: {len(data.y):,} rows, {len(kinds):,} columns"]
    for kind, count in Counter(kinds.values()).items():
        names = [column for column in kinds if kinds[column] == kind]
        more = f" and {count - _MAX_NAMES:,} more" if count > _MAX_NAMES else ""
        lines.append(f"  {kind} ({count}): {', '.join(names[:_MAX_NAMES])}{more}")
    counts = ", ".join(f"{label} {n:,} ({n / len(data.y):.1%})" for label, n in data.counts.items())
    positive = "" if data.positive is None else f"; positive class: {data.labels[1]}"
    lines.append(f"  classes of {roles.target}: {counts}{positive}")
    dropped = dict.fromkeys(roles.drop, "--drop") | data.dropped
    dropped |= {roles.group: "the groups"} if roles.group else {}
    if dropped:
        lines.append("  dropped: " + ", ".join(f"{name} ({why})" for name, why in dropped.items()))
    return lines
