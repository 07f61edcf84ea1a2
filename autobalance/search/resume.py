"""What a search takes over from an earlier one: its space and seed, or its best trials."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from autobalance.data.dataset import Dataset
from autobalance.errors import InputError
from autobalance.search.rebuild import space_of_names
from autobalance.search.settings import Settings, Task
from autobalance.search.trial import COMPLETE
from autobalance.spaces.parse import load_space, parse_space
from autobalance.spaces.presets import preset_names
from autobalance.spaces.space import Space
from autobalance.spaces.suggest import stored_candidate
from autobalance.store import folder as files
from autobalance.store.journal import stored_identity
from autobalance.store.summary import Summary, TableFacts

_MOST_STARTS = 8


def resumed_task(task: Task, folder: Path | None) -> Task:
    """Give the task its folder's seed, if it has none, and that folder's version of its preset."""
    stored = stored_identity(folder)
    seed = task.seed if task.seed is not None else stored.get("seed", secrets.randbits(31))
    return replace(task, seed=seed, space=resumed_space(task.space, stored))


def resumed_space(space: Space, stored: Mapping[str, Any]) -> Space:
    """Use a preset as it was when the study began, since a newer one is no change of the user's."""
    preset = space.name.removeprefix("part of ")
    if (
        not stored
        or preset not in preset_names()
        or stored.get("space_name", space.name) != space.name
    ):
        return space
    source = dict(space.source)
    today = load_space(preset).source
    # Before format 3, the presets had other samplers and classifiers.
    is_older = stored.get("first_format", stored["format"]) < 3
    for section in ("samplers", "classifiers"):
        wanted = source[section]
        earlier = stored["space"][section]
        is_whole_preset = wanted == today[section] and (space.name == preset or is_older)
        has_objects = any("estimator" in table for table in (*wanted.values(), *earlier.values()))
        if not has_objects and (is_whole_preset or earlier.keys() == wanted.keys()):
            source[section] = earlier
    return parse_space(source, space.name)


def started_from(settings: Settings, folder: Any, data: Dataset) -> Settings:
    """Make the best trials of the finished search in `folder`, if one is given, the starts."""
    if folder is None:
        return settings
    folder = Path(folder).expanduser().resolve()
    if folder == settings.destination.output_dir:
        raise InputError(f"start_from never changes {folder}. Give another output folder")
    summary = files.read_search_summary(folder)
    _check_same_task(summary.about.table, data)
    starts = _best_trials(summary, files.read_trials(folder))
    return replace(settings, task=replace(settings.task, starts=starts))


def _check_same_task(earlier: TableFacts, data: Dataset) -> None:
    """Classes are compared as text, since a file and a frame may type them differently."""
    names = {
        "columns": ([*earlier.columns, *earlier.dropped], [*data.schema.kinds, *data.dropped]),
        "classes": (earlier.labels, data.labels),
    }
    for what, both in names.items():
        before, now = ({str(name) for name in own} for own in both)
        if before != now:
            raise InputError(
                f"start_from is a search with other {what}: these rows lack {sorted(before - now)} "
                f"and add {sorted(now - before)}. Give the same {what}, or search without it"
            )


def _best_trials(summary: Summary, board: pd.DataFrame) -> list[dict[str, Any]]:
    """Optuna's parameters of the best trial, the members and the other leaders."""
    search, findings = summary.about.search, summary.findings
    space = space_of_names(search)
    rows = {row["number"]: row for row in board[board["state"] == COMPLETE].to_dict("records")}
    members = [member["number"] for member in findings.ensemble]
    starts: list[dict[str, Any]] = []
    for number in dict.fromkeys([findings.best_trial.number, *members, *rows]):
        row = {str(name): value for name, value in rows[number].items()}
        params = stored_candidate(row, space, search.balance).keyed
        if params not in starts:
            starts.append(params)
    return starts[:_MOST_STARTS]
