"""A copy of the study in the user's Optuna database, for optuna-dashboard."""

import optuna
from optuna.trial import FrozenTrial

from autobalance.credentials import connecting, revealed

_CONNECT_SECONDS = 5


class Mirror:
    """A study in the user's database, which gets each finished trial once."""

    def __init__(self, url: str, name: str) -> None:
        is_postgres = url.startswith("postgresql")
        # Given no driver, an older SQLAlchemy would look for psycopg2.
        whole = revealed(url).replace("postgresql://", "postgresql+psycopg://", 1)
        connect = {"connect_timeout": _CONNECT_SECONDS} if is_postgres else {}
        engine = {"connect_args": connect, "pool_pre_ping": True}
        fix = 'Check its URL, server and driver; PostgreSQL needs pip install ".[postgres]"'
        with connecting(url, lambda cause: f"cannot open the storage: {cause}. {fix}"):
            self._storage = optuna.storages.RDBStorage(whole, engine_kwargs=engine)
            self._study = optuna.create_study(
                storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
            )
        self._copied: int | None = None

    def update(self, trials: list[FrozenTrial]) -> None:
        """Copy the trials that the database lacks."""
        # Until a copy succeeds the count is unknown, and the next call asks the database.
        copied = self._copied
        self._copied = None
        if copied is None:
            copied = len(self._study.get_trials(deepcopy=False))
        self._study.add_trials(trials[copied:])
        self._copied = max(copied, len(trials))

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()
