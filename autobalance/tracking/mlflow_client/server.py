"""MLflow's own dashboard, as a process that ends when this one does."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from autobalance.store.folder import ARTIFACTS
from autobalance.tracking.mlflow_client.client import open_store
from autobalance.tracking.settings import PRIVATE


def store_uri(folder: Path, uri: str | None) -> str:
    """The URI of the store at `uri` or in `folder`, once that is known to open."""
    with open_store(folder, uri) as client:
        return client.tracking_uri


def serve(uri: str, folder: Path, host: str, port: int) -> int:
    """Run until Ctrl-C or a signal to end, and give the exit code."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", host, "--port", str(port)]
    command += ["--workers", "1", "--artifacts-destination", str(folder / ARTIFACTS)]
    # The job runner is for MLflow's GenAI features, and would start several more processes.
    defaults = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "UVICORN_LOG_LEVEL": "warning"}
    # The URI may hold a password, which other users could read from a command line.
    environment = {**defaults, **PRIVATE, **os.environ, "MLFLOW_BACKEND_STORE_URI": uri}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, env=environment) as server:
        try:
            return server.wait()
        except KeyboardInterrupt:
            with suppress(psutil.NoSuchProcess):
                for process in psutil.Process(server.pid).children(recursive=True):
                    process.terminate()
            server.terminate()
            return 0
