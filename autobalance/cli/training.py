"""Read a training table from a file, and say how it was read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from autobalance.cli.tables import about, labelled_rows, read_cells
from autobalance.columns.tables import Table
from autobalance.errors import InputError

if TYPE_CHECKING:
    from autobalance.data.dataset import Dataset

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
    weight: str | None = None
    shuffle: bool = False


def table_name(path: Path) -> str:
    """Return a file's name without its extensions: `shop` for `shop.csv.gz`."""
    is_compressed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
    return Path(path.stem).stem if is_compressed else path.stem


def read_training(path: Path, roles: Roles, reading: Mapping[str, Any]) -> "Dataset":
    """Read a file with the `reading` options, give its columns their roles, and check it."""
    others = [*filter(None, (roles.group, roles.time, roles.weight)), *roles.drop]
    if roles.target in others:
        raise InputError(f"{roles.target!r} is the target, so it cannot have another role")
    if roles.shuffle and roles.time:
        raise InputError("--shuffle mixes all times and --time keeps their order. Give only one")
    cells = read_cells(path, [roles.target, *others, *roles.categorical], (), **reading)

    # This imports scikit-learn, for which a mistake in a name should not have to wait.
    from autobalance.data.dataset import check_dataset

    with about(path):
        table, y = labelled_rows(cells, roles.target, roles.target in roles.categorical)
        frame = table.frame
        aside = [roles.target, roles.group, roles.weight, *roles.drop]
        X = frame.drop(columns=aside, errors="ignore")
        X = X.astype({name: "category" for name in roles.categorical if name in X.columns})
        data = check_dataset(
            Table(X, table.source),
            y,
            groups=frame.get(roles.group),
            times=role_values(table, roles.time),
            pos_label=_label(roles.positive, y),
            sample_weight=role_values(table, roles.weight),
            may_guess=not roles.shuffle,
        )
    if reading.get("no_header") and frame.columns.str.isdigit().all():
        numbered = tuple(frame.columns.drop(roles.target))
        data = replace(data, schema=replace(data.schema, numbered=numbered))
    return data


def role_values(table: Table, name: str | None) -> pd.Series | None:
    """Read a column of times or weights by the rules for any other column."""
    from autobalance.data.table import column_values

    return None if name is None else column_values(table.frame, name, table.source)


def _label(typed: str | None, y: pd.Series) -> Any:
    """Find the label that the user typed, whatever its type and case."""
    if typed is None:
        return None
    labels = {str(label).casefold(): label for label in y.unique().tolist()}
    return labels.get(typed.strip().casefold(), typed)


def describe(name: str, data: "Dataset", roles: Roles) -> list[str]:
    """Return the lines that tell how the table was read: its columns, and its classes."""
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
    if roles.group:
        dropped[roles.group] = "the groups"
    if roles.weight:
        dropped[roles.weight] = "the weights"
    if dropped:
        lines.append("  dropped: " + ", ".join(f"{name} ({why})" for name, why in dropped.items()))
    return lines
