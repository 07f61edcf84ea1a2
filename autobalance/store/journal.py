"""A study on disk: an Optuna journal of finished trials, each one's scores, and their terms.

A trial is written in one journal line after its scores are on disk, so a crash leaves it either
whole or absent, and never running.
"""

import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial

from autobalance.decision.scoring import Scored
from autobalance.errors import START_OVER, InputError, reading
from autobalance.store import folder as files
from autobalance.store.folder import EARLIER_STUDY, IDENTITY, STUDY
from autobalance.store.summary import FORMAT, TableFacts
from autobalance.store.writing import naming, write_arrays, write_json

LOG = "journal.log"
_TRIAL_FILE = re.compile(r"\d+\.(npz|attempts)")
# These terms follow from how a release reads and splits a table, and not only from the user.
_RELEASE_TERMS = {"data", "folds", "scores"}


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def stored_identity(folder: Path | None) -> dict[str, Any]:
    """What the study in `folder` was started with; empty if there is none."""
    if folder is None or not (folder / STUDY / IDENTITY).is_file():
        return {}
    return files.read_json(folder / STUDY / IDENTITY)


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> dict[str, str]:
    """Each term that differs, with its description. One that `stored` lacks counts as None."""
    wanted = json.loads(json.dumps(wanted, default=str))
    return {
        name: name if isinstance(value, dict) else f"{name} (was {stored.get(name)}, now {value})"
        for name, value in wanted.items()
        if json.dumps(stored.get(name)) != json.dumps(value)
    }


def check_same(stored: dict[str, Any], wanted: dict[str, Any], folder: Path) -> None:
    """Refuse to mix work that was done under other terms, naming those that differ."""
    if changed := _differences(stored, wanted):
        raise files.FolderTaken(
            f"{folder} holds a search that differs in: {', '.join(changed.values())}. Give the "
            "earlier values to continue it, or use another folder"
        )


class Journal:
    """The stored study of one folder. `terms` must be those of the trials that are already there.

    A study of an earlier format whose scores this release would not reproduce is set aside, and
    `to_rerun` holds its trials' parameters. `table` tells that case from a search of another table.
    """

    def __init__(
        self, folder: Path, terms: dict[str, Any], space_name: str, table: TableFacts | None = None
    ) -> None:
        self._folder = folder / STUDY
        stored = _read_identity(self._folder)
        self.found = _read_trials(self._folder)
        if self.found and _is_outdated(stored, terms) and _is_same_table(folder, table):
            if (folder / EARLIER_STUDY).exists():  # it was itself the successor of one
                (folder / EARLIER_STUDY).rename(self._folder / EARLIER_STUDY)
            self._folder.rename(folder / EARLIER_STUDY)
            stored, self.found = {}, []
        if self.found:  # without a trial there is nothing to protect
            check_same(stored, terms, folder)
        is_new = not stored or bool(_differences(stored, terms))
        self.id: str = new_id() if is_new else stored["id"]
        if is_new or stored["format"] != FORMAT:
            # Written first, as it is what shows that the folder is ours.
            self._folder.mkdir(exist_ok=True)
            identity = {"format": FORMAT, "id": self.id, "space_name": space_name, **terms}
            if not is_new:
                identity["first_format"] = stored["format"]
            write_json(self._folder / IDENTITY, identity)
        with naming(self._folder / LOG):
            self._log = _open_log(self._folder / LOG)
        self.to_rerun = _earlier_params(folder / EARLIER_STUDY, terms)

    def scores(self, number: int) -> Scored:
        path = self._folder / f"{number}.npz"
        with reading(path, START_OVER):
            return Scored(**files.read_arrays(path))

    def append(self, number: int, frozen: FrozenTrial, scored: Scored | None) -> None:
        if scored is not None:
            write_arrays(self._folder / f"{number}.npz", vars(scored))
        with naming(self._folder / LOG):
            self._log.add_trial(frozen)
        (self._folder / f"{number}.attempts").unlink(missing_ok=True)

    def count_attempt(self, number: int) -> int:
        """Note that a trial starts, and say how often it has, this time included."""
        path = self._folder / f"{number}.attempts"
        with naming(path), path.open("ab") as file:
            file.write(b".")
            return file.tell()

    def discard(self) -> None:
        """Delete the study, and leave whatever else was put beside it."""
        trials = [path for path in self._folder.iterdir() if _TRIAL_FILE.fullmatch(path.name)]
        for path in (*trials, self._folder / LOG, self._folder / files.TRACKING):
            path.unlink(missing_ok=True)
        if [path.name for path in self._folder.iterdir()] == [IDENTITY]:
            (self._folder / IDENTITY).unlink()
            self._folder.rmdir()


def reopen(folder: Path, study_id: str) -> Journal:
    """The journal of a finished search, under its own terms."""
    terms = _read_identity(folder / STUDY)
    if terms.pop("id", None) != study_id:
        raise InputError(f"{folder} holds an unfinished search. Run it again to finish it")
    del terms["format"]
    name = terms.pop("space_name")
    return Journal(folder, terms, name)


def _read_identity(study: Path) -> dict[str, Any]:
    if not (study / IDENTITY).is_file():
        return {}
    identity = files.read_json(study / IDENTITY)
    if identity["format"] == 1 and (numbers := _scored_numbers(study)):  # it lacks this term
        identity["scores"] = len(files.read_arrays(study / f"{numbers[0]}.npz")["decisions"])
    return identity


def _scored_numbers(study: Path) -> list[int]:
    return sorted(int(path.stem) for path in study.glob("*.npz") if path.stem.isdecimal())


def read_log(study: Path) -> list[FrozenTrial]:
    """The finished trials. This only reads, so a search may be running in the folder."""
    trials = []
    with reading(study / LOG, START_OVER):
        if (study / LOG).exists():
            storage = _storage(study / LOG)
            for found in storage.get_all_studies():
                trials += storage.get_all_trials(found._study_id, deepcopy=False)
    return trials


def _read_trials(study: Path) -> list[FrozenTrial]:
    trials = read_log(study)
    with reading(study / LOG, START_OVER):
        # A crash leaves at most the scores of the next trial; more mean that lines are gone.
        if (last := max(_scored_numbers(study), default=0)) > len(trials):
            raise ValueError(f"it ends after {len(trials)} of at least {last + 1} trials")
    return trials


def _is_outdated(stored: dict[str, Any], terms: dict[str, Any]) -> bool:
    changed = _differences(stored, terms).keys()
    return stored.get("format", FORMAT) < FORMAT and bool(changed) and changed <= _RELEASE_TERMS


def _is_same_table(folder: Path, table: TableFacts | None) -> bool:
    """As far as the earlier summary shows; an unfinished search has none."""
    if table is None or not (folder / files.SUMMARY).exists():
        return True
    earlier = files.read_search_summary(folder).about.table
    wanted = {name: getattr(table, name) for name in ("rows", "labels", "counts")}
    return not _differences(vars(earlier), wanted)


def _earlier_params(study: Path, terms: dict[str, Any]) -> list[dict[str, Any]]:
    stored = _read_identity(study)
    if not stored or not _differences(stored, terms).keys() <= _RELEASE_TERMS:
        return []
    return [trial.params for trial in _read_trials(study)]


class _NoLock(JournalFileOpenLock):
    """The folder's lock already keeps other writers out, and cannot outlive its process."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _storage(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path), _NoLock(str(path))))


def _open_log(path: Path) -> optuna.Study:
    if path.exists():  # after a half-written last line, the next write would corrupt the file
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    return optuna.create_study(
        storage=_storage(path), study_name="autobalance", direction="maximize", load_if_exists=True
    )
