"""A copy of the study in the user's Optuna database, for optuna-dashboard."""

import optuna
from optuna.trial import FrozenTrial
from sqlalchemy.exc import SQLAlchemyError

from autobalance.errors import InputError
from autobalance.store.tracking_location import without_credentials

_CONNECT_SECONDS = 5


class Mirror:
    def __init__(self, url: str, name: str) -> None:
        is_postgres = url.startswith("postgresql")
        if url.startswith("postgresql://"):  # older SQLAlchemy would look for psycopg2
            url = url.replace("postgresql://", "postgresql+psycopg://", 1)
        connect = {"connect_timeout": _CONNECT_SECONDS} if is_postgres else {}
        engine = {"connect_args": connect, "pool_pre_ping": True}
        try:
            self._storage = optuna.storages.RDBStorage(url, engine_kwargs=engine)
            self._study = optuna.create_study(
                storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
            )
        except ImportError as error:
            fix = 'the postgres extra: pip install ".[postgres]"' if is_postgres else "its driver"
            raise InputError(f"this storage needs {fix} ({error.__cause__ or error})") from None
        except (SQLAlchemyError, ValueError, RuntimeError) as error:
            cause = without_credentials(str(error).splitlines()[0])
            raise InputError(
                f"cannot open the storage: {cause}. Check its URL and server"
            ) from None
        self._copied: int | None = None

    def update(self, trials: list[FrozenTrial]) -> None:
        """Copy the trials that the database lacks."""
        # Until a copy succeeds the count is unknown, and the next call asks the database.
        copied, self._copied = self._copied, None
        if copied is None:
            copied = len(self._study.get_trials(deepcopy=False))
        self._study.add_trials(trials[copied:])
        self._copied = max(copied, len(trials))

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()
