"""Where the results of a search or a comparison go."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Destination:
    """With all of these left out, nothing is written or shown."""

    output_dir: Path | None = None
    tracking_uri: str | None = None
    experiment: str | None = None
    storage: str | None = None
    register: str | None = None
    verbose: bool = False

    @property
    def is_tracked(self) -> bool:
        return bool(self.output_dir or self.tracking_uri)
