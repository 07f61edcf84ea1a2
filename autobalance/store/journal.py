"""Keep a study on disk: an Optuna journal of finished trials, their scores, and their terms.

A trial is written in one journal line after its scores are on disk, so a crash leaves it either
whole or absent, and never running.
"""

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
from autobalance.store.terms import Terms, as_stored, check_same, differences, unconfirmed
from autobalance.store.writing import naming, write_arrays, write_json

LOG = "journal.log"
_TRIAL_FILE = re.compile(r"\d+\.(npz|attempts)")
# These terms follow from how a release reads and splits a table, and not only from the user.
_RELEASE_TERMS = {"data", "folds", "scores"}


def new_id() -> str:
    """Return a random id for a study or a comparison."""
    return uuid.uuid4().hex[:12]


def stored_identity(folder: Path | None) -> dict[str, Any]:
    """Return what the study in `folder` was started with; empty if there is none."""
    if folder is None or not (folder / STUDY / IDENTITY).is_file():
        return {}
    return files.read_json(folder / STUDY / IDENTITY)


class Journal:
    """The stored study of one folder.

    Parameters
    ----------
    folder : Path
        The output folder, which the caller has locked.
    terms : mapping
        All that the scores depend on. Trials that were stored under other terms are refused.
    space_name : str
        Stored beside the terms.
    table : TableFacts, optional
        Tells a table that this version reads differently from another table.

    Attributes
    ----------
    id : str
        The study's id, which stays the same when it is resumed.
    found : list of FrozenTrial
        The trials that were already stored.
    to_rerun : list of dict
        If an earlier version's scores cannot be trusted or reproduced, its study is set aside,
        and these are the parameters of its trials.
    """

    def __init__(
        self, folder: Path, terms: Terms, space_name: str, table: TableFacts | None = None
    ) -> None:
        self._folder = folder / STUDY
        stored = _read_identity(self._folder)
        self.found = _read_trials(self._folder)
        if self.found and _is_outdated(stored, terms) and _is_same_table(folder, table):
            _set_aside(folder)
            stored = {}
            self.found = []
        if self.found:  # without a trial there is nothing to protect
            check_same(stored, terms, folder)

        is_new = not stored or bool(differences(stored, terms))
        self.id: str = new_id() if is_new else stored["id"]
        if is_new or stored["format"] != FORMAT:
            # Written first, as it is what shows that the folder is ours.
            self._folder.mkdir(exist_ok=True)
            identity = {"format": FORMAT, "id": self.id, "space_name": space_name}
            identity |= as_stored(terms)
            if not is_new:
                identity["first_format"] = stored.get("first_format", stored["format"])
            write_json(self._folder / IDENTITY, identity)
        with naming(self._folder / LOG):
            self._log = _open_log(self._folder / LOG)
        self.to_rerun = _earlier_params(folder / EARLIER_STUDY, terms)

    def scores(self, number: int) -> Scored:
        """Read the validation scores of a complete trial."""
        path = self._folder / f"{number}.npz"
        with reading(path, START_OVER):
            return Scored(**files.read_arrays(path))

    def append(self, number: int, frozen: FrozenTrial, scored: Scored | None) -> None:
        """Store a finished trial, after its scores if it has any."""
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
    """Open the journal of a finished search, under its own terms."""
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
    """Read the finished trials. This only reads, so a search may be running in the folder."""
    trials = []
    with reading(study / LOG, START_OVER):
        if (study / LOG).exists():
            storage = _storage(study / LOG)
            for found in storage.get_all_studies():
                trials += storage.get_all_trials(found._study_id, deepcopy=False)
    return trials


def _read_trials(study: Path) -> list[FrozenTrial]:
    """Read the finished trials, and refuse a journal that has lost some."""
    trials = read_log(study)
    with reading(study / LOG, START_OVER):
        # A crash leaves at most the scores of the next trial; more mean that lines are gone.
        if (last := max(_scored_numbers(study), default=0)) > len(trials):
            raise ValueError(f"it ends after {len(trials)} of at least {last + 1} trials")
    return trials


def _is_outdated(stored: Terms, terms: Terms) -> bool:
    """Say whether the terms differ, and only because an earlier version stored them."""
    changed = differences(stored, terms).keys()
    explained = unconfirmed(stored, terms)
    if stored.get("format", FORMAT) < FORMAT:
        explained |= _RELEASE_TERMS
    return bool(changed) and changed <= explained


def _set_aside(folder: Path) -> None:
    """Move the study out of the way. One that was set aside before goes inside it."""
    if (folder / EARLIER_STUDY).exists():
        (folder / EARLIER_STUDY).rename(folder / STUDY / EARLIER_STUDY)
    (folder / STUDY).rename(folder / EARLIER_STUDY)


def _is_same_table(folder: Path, table: TableFacts | None) -> bool:
    """Compare a table with the earlier summary's. An unfinished search has none to go by."""
    if table is None or not (folder / files.SUMMARY).exists():
        return True
    earlier = files.read_search_summary(folder).about.table
    wanted = {name: getattr(table, name) for name in ("rows", "labels", "counts")}
    return not differences(vars(earlier), wanted)


def _earlier_params(study: Path, terms: Terms) -> list[dict[str, Any]]:
    """Return the parameters of the trials that were set aside, if they are of this search."""
    stored = _read_identity(study)
    if not stored:
        return []
    if not differences(stored, terms).keys() <= _RELEASE_TERMS | unconfirmed(stored, terms):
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
