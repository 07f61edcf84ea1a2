"""`autobalance ui`"""

import socket
from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError

_HOST = "127.0.0.1"


def ui(
    folder: options.Folder,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")] = 5000,
    optuna: Annotated[bool, typer.Option("--optuna", help="Open optuna-dashboard.")] = False,
) -> None:
    """Open MLflow's or Optuna's dashboard on a folder, for this machine only."""
    if optuna:
        _optuna(folder.resolve(), port)
    else:
        _mlflow(folder.resolve(), port)


def _optuna(folder: Path, port: int) -> None:
    from autobalance.tracking.dashboard import dashboard

    serve = dashboard(folder)
    _check_port(port)
    print(f"http://{_HOST}:{port}/dashboard/studies/0", flush=True)
    serve(_HOST, port)


def _mlflow(folder: Path, port: int) -> None:
    from autobalance.store.folder import DATABASE
    from autobalance.store.tracking_location import TrackingLocation, is_server, recall

    where = recall(folder) or TrackingLocation()
    if where.uri and is_server(where.uri):
        print(where.page(where.uri))
        return
    if where.uri is None and not (folder / DATABASE).is_file():
        raise InputError(
            f"{folder} holds no {DATABASE}. Give a search's output folder; runs that went to a "
            "tracking server are on that server's dashboard"
        )
    _check_port(port)
    from autobalance.tracking.mlflow_client.server import serve, store_uri

    uri = store_uri(folder, where.uri)
    where = recall(folder) or where  # opening a folder that has moved gives its runs new ids
    print(where.page(f"http://{_HOST}:{port}"), flush=True)
    raise typer.Exit(serve(uri, folder, _HOST, port))


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"cannot use port {port} ({error.strerror}). Choose one with --port"
        ) from None
