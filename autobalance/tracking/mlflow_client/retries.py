"""MLflow does not repeat a request that creates something, since the first may have succeeded."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from mlflow.environment_variables import (
    MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR,
    MLFLOW_HTTP_REQUEST_MAX_RETRIES,
)
from mlflow.exceptions import MlflowException

Made = TypeVar("Made")


def retried(create: Callable[..., Made], *arguments: Any) -> Made:
    """Call it under MLflow's retry settings. The caller must look for twins, or not mind them."""
    for attempt in range(MLFLOW_HTTP_REQUEST_MAX_RETRIES.get()):
        try:
            return create(*arguments)
        except MlflowException as error:
            if error.get_http_status_code() < 500 or "Max retries exceeded" in str(error):
                raise
        time.sleep(MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR.get() * 2**attempt if attempt else 0)
    return create(*arguments)
