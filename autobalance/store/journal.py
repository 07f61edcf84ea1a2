"""A study on disk: an Optuna journal of finished trials, each one's scores, and their terms.

A trial is written in one journal line after its scores are on disk, so a crash leaves it either
whole or absent, and never running.
"""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial

from autobalance.errors import InputError
from autobalance.selection.scoring import Scored
from autobalance.store.folder import STUDY, read_arrays, read_json, write_arrays, write_json
from autobalance.store.summary import FORMAT

_IDENTITY = "identity.json"


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def stored_identity(folder: Path | None) -> dict[str, Any]:
    """What the study in `folder` was started with; empty if there is none."""
    if folder is None or not (folder / STUDY / _IDENTITY).exists():
        return {}
    return read_json(folder / STUDY / _IDENTITY)


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    wanted = json.loads(json.dumps(wanted, default=str))
    return [
        name if isinstance(value, dict) else f"{name} (was {stored.get(name)}, now {value})"
        for name, value in wanted.items()
        if json.dumps(stored.get(name)) != json.dumps(value)
    ]


def check_same(stored: dict[str, Any], wanted: dict[str, Any], folder: Path) -> None:
    """Refuse to mix work that was done under other terms, naming those that differ."""
    if changed := _differences(stored, wanted):
        raise InputError(
            f"{folder} holds a search that differs in: {', '.join(changed)}. Give the earlier "
            "values to continue it, or use another folder"
        )


class Journal:
    """`terms` must be those of the trials that are already there."""

    def __init__(self, folder: Path, terms: dict[str, Any], space_name: str) -> None:
        identity = stored_identity(folder)
        self._folder = folder / STUDY
        self._folder.mkdir(exist_ok=True)
        self._log = _open_log(self._folder / "journal.log")
        self.found: list[FrozenTrial] = self._log.get_trials(deepcopy=False)
        if self.found:  # without a trial there is nothing to protect
            check_same(identity, terms, folder)
        if _differences(identity, terms):
            identity = {"format": FORMAT, "id": new_id(), "space_name": space_name, **terms}
            write_json(self._folder / _IDENTITY, identity)
        self.id: str = identity["id"]

    def scores(self, number: int) -> Scored:
        return Scored(**read_arrays(self._folder / f"{number}.npz"))

    def append(self, number: int, frozen: FrozenTrial, scored: Scored | None) -> None:
        if scored is not None:
            write_arrays(self._folder / f"{number}.npz", vars(scored))
        self._log.add_trial(frozen)
        self.forget_attempts(number)

    def count_attempt(self, number: int) -> int:
        """Note that a trial starts, and say how often it has, this time included."""
        with (self._folder / f"{number}.attempts").open("ab") as file:
            file.write(b".")
            return file.tell()

    def forget_attempts(self, number: int) -> None:
        (self._folder / f"{number}.attempts").unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder)


class _NoLock(JournalFileOpenLock):
    """The folder's lock already keeps other writers out, and cannot outlive its process."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _open_log(path: Path) -> optuna.Study:
    if path.exists():  # after a half-written last line, the next write would corrupt the file
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    storage = JournalStorage(JournalFileBackend(str(path), _NoLock(str(path))))
    return optuna.create_study(
        storage=storage, study_name="autobalance", direction="maximize", load_if_exists=True
    )
