"""One answer to "where am I?"."""

import json
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from roomprint.core.errors import RoomprintError

if TYPE_CHECKING:
    from roomprint.core.records import Labels
    from roomprint.dataset.windows import Windows
    from roomprint.models.base import Locator

UNKNOWN = "unknown"
NO_ANSWER = re.compile(rf"\s*({UNKNOWN}|unavailable|none)( \(room\))*\s*", re.IGNORECASE)
"""Names that a script or Home Assistant would take for no room at all, and what `word` makes of them."""
BATCH_WINDOWS = 256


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
        name = " / ".join(filter(None, (self.room, self.region))) or f"{self.x},{self.y}"
        return f"{name} (room)" if NO_ANSWER.fullmatch(name) else name

    def to_json(self) -> bytes:
        """In ASCII, so that any terminal and pipe can carry any room name."""
        return json.dumps(self._asdict()).encode()


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if value == value else None


def estimate_of(
    session: str, time: float, place: Labels, confidence: float, known: bool, x: float, y: float, floor: float
) -> Estimate:
    """From a model's numbers, in which NaN stands for what the survey had no labels for."""
    if not 0 <= confidence <= 1.001 or math.inf in (abs(x), abs(y), abs(floor)):
        raise RoomprintError(
            "The model gives no probabilities or no position for this read, so it is damaged. Train it again."
        )
    return Estimate(
        session,
        round(time, 3),
        place.room,
        place.region,
        round(float(confidence), 4),
        known,
        _rounded(x, 2),
        _rounded(y, 2),
        int(floor) if floor == floor else None,
    )


def estimates_of(model: Locator, windows: Windows) -> Iterator[Estimate]:
    """One for each window, untracked."""
    reads = windows.reads
    for first in range(0, len(windows), BATCH_WINDOWS):
        part = windows.take(slice(first, first + BATCH_WINDOWS))
        answer = model.predict(part)
        yield from map(
            estimate_of,
            [reads.sessions[session].id for session in reads.session[part.ends]],
            reads.time[part.ends].tolist(),
            [model.places.labels[place] for place in answer.place],
            answer.probabilities.max(axis=1).tolist(),
            answer.known.tolist(),
            *answer.position.T.tolist(),
            answer.floor.tolist(),
            strict=True,
        )
