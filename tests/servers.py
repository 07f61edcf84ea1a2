"""A real PostgreSQL and MLflow server on loopback, and a proxy that makes requests fail."""

import http.client
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from tests.support import ENVIRONMENT, answers, free_port, need, running, wait_until


@contextmanager
def postgres_server():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    programs = Path(need(next(filter(None, found), None), "PostgreSQL")).resolve().parent
    port = free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        initdb = [programs / "initdb", "-D", folder, "-U", "me", "-A", "trust", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **user)
        server = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", folder]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running([*server, "-F"], cwd=folder, **user) as process:
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            # An older MLflow or Optuna works only with the older driver.
            driver = "psycopg2" if find_spec("psycopg2") else "psycopg"
            yield f"postgresql+{driver}://me:secret@127.0.0.1:{port}/postgres"
            process.send_signal(signal.SIGINT)
            process.wait(60)


@contextmanager
def serving(arguments, url, **options):
    """A process that answers at `url`. If it ends instead, the test fails with what it said."""
    with tempfile.TemporaryFile("w+") as log, running(arguments, stderr=log, **options) as process:

        def has_started_or_ended():
            time.sleep(0.2)  # asking more often would take CPU time from the server
            return process.poll() is not None or answers(url)

        wait_until(has_started_or_ended, 300)
        log.seek(0)
        assert process.poll() is None, log.read()
        yield process


@contextmanager
def mlflow_server(folder, store, python=sys.executable):
    port = free_port()
    server = [python, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    server += ["--workers", 1, "--backend-store-uri", store]
    environment = ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving(server, f"http://127.0.0.1:{port}/health", cwd=folder, env=environment):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def proxy(server, fault):
    """`fault(number, path)` gives None, or a status and whether to pass the request on."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            paths.append(self.path)
            status, is_passed_on = fault(len(paths), self.path) or (None, True)
            content = b""
            if is_passed_on:
                connection = http.client.HTTPConnection(server.removeprefix("http://"))
                connection.request(self.command, self.path, body, dict(self.headers))
                with connection.getresponse() as answer:
                    status, content = (status, b"") if status else (answer.status, answer.read())
                connection.close()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
