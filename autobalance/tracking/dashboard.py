"""optuna-dashboard on a folder's study.

It gets a copy in memory, since it lets a visitor rename and delete what it shows.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import optuna

from autobalance.errors import InputError
from autobalance.store.folder import STUDY
from autobalance.store.journal import LOG, read_log

_REFRESH_SECONDS = 5


def dashboard(folder: Path) -> Callable[[str, int], None]:
    """Give a function that serves the study on a host and port, and follows a running search."""
    try:
        import optuna_dashboard
    except ImportError:
        raise InputError('--optuna needs the dashboard extra: pip install ".[dashboard]"') from None
    if not (folder / STUDY / LOG).is_file():
        raise InputError(f"{folder} holds no study. Give a search's output folder")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage, study_name=folder.name, direction="maximize")
    study.add_trials(read_log(folder / STUDY))

    def serve(host: str, port: int) -> None:
        threading.Thread(target=_follow, args=(folder / STUDY, study), daemon=True).start()
        optuna_dashboard.run_server(storage, host, port)

    return serve


def _follow(stored: Path, study: optuna.Study) -> None:
    """Add the trials that a running search stores to the copy, for as long as the process runs."""
    size_read = None
    while True:
        time.sleep(_REFRESH_SECONDS)
        with suppress(InputError, OSError, KeyError):  # the folder or the copy may be gone
            size = (stored / LOG).stat().st_size
            if size != size_read:
                size_read = size
                shown = len(study.get_trials(deepcopy=False))
                study.add_trials(read_log(stored)[shown:])
