"""MLflow takes its settings from the environment. Ours hold for a block, and the user's win."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from autobalance.process_state import Shared

# MLflow also reads these when it is imported.
PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_DISABLE_AGENT_HINT": "1"}
_POOL = "MLFLOW_SQLALCHEMYSTORE_POOLCLASS"
_REQUESTS = {
    # These wait 0, 2 and 4 seconds. MLflow's own hold one call to a dead server for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0.2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def _defaults(values: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    yield
    for name in added:
        os.environ.pop(name, None)


@Shared
@contextmanager
def settings_for_mlflow() -> Iterator[None]:
    """No telemetry, quiet logs, and retries that give up within seconds."""
    levels = {log: log.level for log in map(logging.getLogger, ("mlflow", "alembic", "urllib3"))}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    with _defaults(PRIVATE | _REQUESTS):
        yield
    for log, level in levels.items():
        log.setLevel(level)


no_telemetry = Shared(lambda: _defaults(PRIVATE))
no_retries = Shared(lambda: _defaults({"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}))
short_timeout = Shared(lambda: _defaults({"MLFLOW_HTTP_REQUEST_TIMEOUT": "5"}))
# A pooled connection would go on writing to a SQLite file that has been deleted or replaced.
no_pool = Shared(lambda: _defaults({_POOL: "NullPool"}))


@Shared
@contextmanager
def closing_connections() -> Iterator[None]:
    """Like `no_pool`, whatever was set before: Windows cannot rename or delete an open file."""
    before = os.environ.get(_POOL)
    os.environ[_POOL] = "NullPool"
    yield
    if before is None:
        os.environ.pop(_POOL, None)
    else:
        os.environ[_POOL] = before
