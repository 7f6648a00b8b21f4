"""Single readings and reads, as back ends yield them. Free of numpy, so that `collect` starts fast."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Origin = Literal["recorded", "emulated", "imported", "simulated"]
type Radio = Literal["wifi", "ble"]
type Channels = tuple[int, ...] | None

DEFAULT_INTERVAL_S = 0.4
DB_PER_NEPER = 10 / math.log(10)


def is_possible_level(dbm: Any) -> Any:
    """Whether a level (or each of an array) can be real: drivers write 0, 127 and -127 for "none"."""
    return (dbm < 0) & (dbm > -127)


class Transmitter(NamedTuple):
    id: str
    radio: Radio | None = None
    mhz: int | None = None
    """WiFi channel. Without one, the transmitter counts as scanned in every read."""
    name: str | None = None
    """SSID or advertised name."""


class Reading(NamedTuple):
    transmitter: Transmitter
    dbm: float
    time: float
    """When it was heard, in Unix seconds."""


class Labels(NamedTuple):
    room: str | None = None
    region: str | None = None
    x: float | None = None
    y: float | None = None
    floor: int | None = None

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in zip(self._fields, self, strict=True) if value is not None}


NO_LABELS = Labels()


class Read(NamedTuple):
    """The fresh readings of one tick."""

    readings: tuple[Reading, ...]
    channels: Channels = None
    """The WiFi channels covered, in MHz. None means all of them; empty means that WiFi was not scanned."""
    labels: Labels = NO_LABELS

    @property
    def time(self) -> float:
        return max([reading.time for reading in self.readings])


@dataclass(frozen=True)
class SessionHeader:
    id: str
    origin: Origin
    labels: Labels = NO_LABELS
    """Hold until a read carries others."""
    device: str | None = None
    backend: str | None = None
    interval: float = DEFAULT_INTERVAL_S
    real_times: bool = True
    """False where the source had no clock and an import made the times up."""
    real_visit: bool = True
    """False where the source did not tell visits apart and an import made the session up."""
