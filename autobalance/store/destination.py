"""Where the results of a search or a comparison go."""

from dataclasses import dataclass
from pathlib import Path

from autobalance.credentials import hidden
from autobalance.errors import InputError


@dataclass(frozen=True)
class Destination:
    """The places for results. With all of them left out, nothing is written or shown."""

    output_dir: Path | None = None
    tracking_uri: str | None = None
    experiment: str | None = None
    storage: str | None = None
    register: str | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        for name in ("tracking_uri", "storage"):
            object.__setattr__(self, name, hidden(getattr(self, name)))
        if self.register is not None and not self.is_tracked:
            raise InputError("register needs a registry: give an output_dir or a tracking_uri too")

    @property
    def is_tracked(self) -> bool:
        return bool(self.output_dir or self.tracking_uri)
