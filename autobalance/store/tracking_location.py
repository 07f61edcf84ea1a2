"""The folder's note of where its search is in MLflow. It never holds a credential."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from autobalance.store import folder as files
from autobalance.store.records import from_plain
from autobalance.store.summary import FORMAT

_SQLITE = "sqlite:///"
# A server's user name may itself be a token. A database needs its user name to find the password.
_SERVER_LOGIN = re.compile(r"(https?://)[^/\s]*@")
_DATABASE_PASSWORD = re.compile(r"(://[^:/@\s]*):[^\s]*@")
_SECRET_OPTION = re.compile(r"\w*(password|pwd|token|secret)=[^&;\s]*[&;]?", re.IGNORECASE)


@dataclass(frozen=True)
class TrackingLocation:
    """`uri` is None for the folder's own database. `register` is a name in the model registry."""

    uri: str | None = None
    experiment: str | None = None
    experiment_id: str | None = None
    register: str | None = None

    def page(self, server: str) -> str:
        """The experiment's runs in the dashboard that `server` serves."""
        path = f"experiments/{self.experiment_id or 1}/runs?workflowType=machine_learning"
        return f"{server}/#/{path}" if server.startswith("http") else f"{server}: {self.experiment}"


def is_server(uri: str | None) -> bool:
    return uri is not None and uri.startswith(("http:", "https:", "databricks"))


def without_credentials(text: str) -> str:
    """A URI, or a message that quotes one."""
    text = _DATABASE_PASSWORD.sub(r"\1@", text)
    return _SECRET_OPTION.sub("", _SERVER_LOGIN.sub(r"\1", text))


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE) or ":memory:" in uri:
        return None
    return Path(uri.removeprefix(_SQLITE).partition("?")[0]).resolve()


def address(uri: str) -> str:
    """What names a store, whoever logs in to it and from whichever working folder."""
    if path := sqlite_file(uri):
        return f"{_SQLITE}{path.as_posix()}"
    if ":" not in uri and not is_server(uri):
        return Path(uri).resolve().as_uri()
    return without_credentials(uri).rstrip("/?&")


def remember(folder: Path, found: TrackingLocation) -> None:
    files.write_json(folder / files.STUDY / files.TRACKING, {"format": FORMAT, **asdict(found)})


def recall(folder: Path | None) -> TrackingLocation | None:
    """None for a folder of format 1, which has no such note."""
    if folder is None or not (path := folder / files.STUDY / files.TRACKING).is_file():
        return None
    return from_plain(TrackingLocation, files.read_json(path, files.REBUILD))


def uri_to_use(given: str | None, found: TrackingLocation) -> str | None:
    """The remembered store, with the credentials of `given` if that names the same one."""
    return given if given and address(given) == found.uri else found.uri
