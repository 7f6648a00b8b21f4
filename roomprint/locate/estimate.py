"""One answer to "where am I?"."""

from typing import NamedTuple

import orjson

UNKNOWN = "unknown"


class Estimate(NamedTuple):
    session: str
    time: float
    """When the newest reading used was heard, in Unix seconds."""
    room: str | None
    """The best guess, also where `known` is false."""
    region: str | None
    confidence: float
    """The probability that the room (or the region, for a model of regions) is right."""
    known: bool
    """False where the signals put the device outside the surveyed area."""
    x: float | None
    y: float | None
    floor: int | None

    @property
    def word(self) -> str:
        """The plain answer: the room, else the region, else the position."""
        if not self.known:
            return UNKNOWN
        return " / ".join(filter(None, (self.room, self.region))) or f"{self.x},{self.y}"

    def to_json(self) -> bytes:
        return orjson.dumps(self._asdict())
