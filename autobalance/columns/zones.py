"""Time zones. A model reads times as the clock showed them where its training rows were made."""

import re
from datetime import timezone
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from autobalance.columns.cells import Unreadable

UTC = "UTC"
_NO_OFFSET = np.timedelta64("NaT", "us")
_NO_END = np.datetime64("9999-01-01", "us")  # such a date would overflow on its way to a zone
_OFFSET = re.compile(
    r"[T:]\d+(?:[.,]\d+)?\s*(?:[AP]M\s*)?(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
)


class Times(NamedTuple):
    """A time with a zone is in UTC, beside its offset. One without has the offset NaT."""

    values: np.ndarray
    offsets: np.ndarray
    zone: str | None = None  # its name, if the column's type has one

    @classmethod
    def stored(cls, column: Any) -> Self:
        if isinstance(column.dtype, np.dtype):
            return cls(np.asarray(column, "datetime64[us]"), np.full(len(column), _NO_OFFSET))
        index = pd.DatetimeIndex(column).as_unit("us")
        clock = index.tz_localize(None).to_numpy()
        if index.tz is None:
            return cls.stored(clock)
        values = index.tz_convert(None).to_numpy()
        # zoneinfo calls the name `key`, and pytz `zone`.
        name = getattr(index.tz, "key", getattr(index.tz, "zone", None))
        return cls(values, clock - values, name)

    @classmethod
    def written(cls, values: np.ndarray, texts: list[str]) -> Self:
        endings = [found[1] if (found := _OFFSET.search(text)) else "" for text in texts]
        offsets = {ending: _offset(ending) for ending in set(endings) - {""}} | {"": _NO_OFFSET}
        return cls(values, np.array([offsets[ending] for ending in endings], _NO_OFFSET.dtype))

    def zones(self) -> tuple[str, ...]:
        """The zone to remember, or a place's two offsets, or none for the times of many places."""
        zones = (self.zone,) if self.zone else self._offset_names()
        return zones if len(zones) <= 2 else ()

    def clock(self, zones: tuple[str, ...]) -> np.ndarray:
        """Each time in the one zone given, and otherwise as it was written."""
        has_zone = ~np.isnat(self.offsets) & (self.values < _NO_END)
        if not has_zone.any():
            return self.values
        if len(zones) == 2 and (others := set(self._offset_names()) - set(zones)):
            raise Unreadable(
                f"has times in {min(others)}, and training had local times in "
                f"{' and '.join(zones)}; convert them to that local time"
            )
        clock = self.values.copy()
        if len(zones) == 1:
            moments = pd.DatetimeIndex(clock[has_zone], tz=UTC)
            clock[has_zone] = moments.tz_convert(zones[0]).tz_localize(None)
        else:
            clock[has_zone] += self.offsets[has_zone]
        return clock

    def _offset_names(self) -> tuple[str, ...]:
        offsets = np.unique(self.offsets[~np.isnat(self.offsets) & (self.values < _NO_END)])
        return tuple(str(timezone(offset)) for offset in offsets.tolist())


def _offset(ending: str) -> np.timedelta64:
    try:
        return np.timedelta64(pd.Timestamp(f"2000-01-01 00:00 {ending}").utcoffset(), "us")
    except ValueError:
        return _NO_OFFSET
