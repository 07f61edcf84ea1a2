"""The folder's note of where its search is in MLflow. It never holds a credential."""

from dataclasses import asdict, dataclass
from pathlib import Path

from autobalance.credentials import without_password
from autobalance.errors import REBUILD
from autobalance.store import folder as files
from autobalance.store.records import from_plain
from autobalance.store.summary import FORMAT
from autobalance.store.writing import write_json

OVERVIEW = "overview.md"
_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class TrackingLocation:
    """A search's place in MLflow. `uri` is None for the folder's own database."""

    uri: str | None = None
    experiment: str | None = None
    experiment_id: str | None = None
    register: str | None = None  # a name in the model registry
    run_id: str | None = None

    def page(self, server: str) -> str:
        """The search's page in the dashboard that `server` serves, or else its experiment's."""
        run = f"/{self.run_id}/artifacts/{OVERVIEW}" if self.run_id else ""
        path = f"experiments/{self.experiment_id or 1}/runs{run}?workflowType=machine_learning"
        return f"{server}/#/{path}" if server.startswith("http") else f"{server}: {self.experiment}"


def is_server(uri: str | None) -> bool:
    return uri is not None and uri.startswith(("http:", "https:", "databricks"))


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE) or ":memory:" in uri:
        return None
    return Path(uri.removeprefix(_SQLITE).partition("?")[0]).resolve()


def address(uri: str) -> str:
    """Name a store in a way that depends neither on the login nor on the working folder."""
    if path := sqlite_file(uri):
        return f"{_SQLITE}{path.as_posix()}"
    if ":" not in uri and "@" not in uri and not is_server(uri):
        return Path(uri).resolve().as_uri()
    return without_password(uri).rstrip("/?&")


def remember(folder: Path, found: TrackingLocation) -> None:
    write_json(folder / files.STUDY / files.TRACKING, {"format": FORMAT, **asdict(found)})


def recall(folder: Path | None) -> TrackingLocation | None:
    """Read the folder's note. A folder of format 1 has none."""
    if folder is None or not (path := folder / files.STUDY / files.TRACKING).is_file():
        return None
    return from_plain(TrackingLocation, files.read_json(path, REBUILD))
