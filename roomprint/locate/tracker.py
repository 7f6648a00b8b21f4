"""Estimates one read at a time, for any model."""

import math
from collections import deque
from functools import lru_cache

from roomprint.core.addresses import normal_id
from roomprint.core.errors import RoomprintError
from roomprint.core.files import AnyPath
from roomprint.core.reads import Reads
from roomprint.core.records import (
    DEFAULT_INTERVAL_S,
    Read,
    Reading,
    SessionHeader,
    Transmitter,
    is_possible_level,
)
from roomprint.dataset.windows import INTERVALS_REMEMBERED, MIN_GAP_S, Windows, make_windows, run_starts
from roomprint.locate.estimate import Estimate, estimate_of, estimates_of
from roomprint.locate.follower import Follower
from roomprint.models.auto.locator import Auto
from roomprint.models.base import Locator
from roomprint.models.files import as_model


@lru_cache(4096)
def _misspelt(transmitter: Transmitter) -> bool:
    return normal_id(transmitter.id) != transmitter.id


class Tracker:
    """Feed it one session's reads in time order. Each estimate uses that read and earlier ones only.

    `auto` follows the device's motion unless `tracking` is off; other models answer from their last window.
    """

    def __init__(self, model: Locator | AnyPath, tracking: bool = True) -> None:
        self._model = model = as_model(model)
        self._follower = Follower(model) if tracking and isinstance(model, Auto) else None
        self._recent: deque[Read] = deque(maxlen=model.reads + INTERVALS_REMEMBERED + 1)
        self.start("live")

    @property
    def follows(self) -> bool:
        return self._follower is not None

    def start(self, session: str, interval: float = DEFAULT_INTERVAL_S, device: str | None = None) -> None:
        """Forget everything, and name the estimates to come. `device` is named as in the survey."""
        self._header = SessionHeader(session, "recorded", device=device, interval=interval)
        self._time = -math.inf
        self._recent.clear()
        if self._follower:
            self._follower.reset(self._header.device)

    def update(self, read: Read) -> Estimate:
        read = self._checked(read)
        time, before = read.time, self._time
        if time < before:
            raise RoomprintError(f"Reads must come in time order, but {time} follows {before}.")
        self._time = time
        self._recent.append(read)
        if self._follower is None:
            window = self._windows().take(slice(-1, None))
            return next(estimates_of(self._model, window))
        if len(self._recent) > 1 and time - before > MIN_GAP_S and self._after_long_pause():
            self._follower.reset(self._header.device)
        answer, place = self._follower.step(read, time)
        confidence = answer.probabilities[place]
        return estimate_of(
            self._header.id,
            time,
            self._model.places.labels[place],
            confidence,
            answer.known,
            *answer.position,
            answer.floor,
        )

    def _checked(self, read: Read) -> Read:
        """With its addresses spelt as a survey's are."""
        if not read.readings:
            raise RoomprintError("A read needs at least one reading. Skip the ticks that heard nothing.")
        transmitters, levels, times = zip(*read.readings, strict=True)
        if not math.isfinite(sum(levels) + sum(times)):
            raise RoomprintError("A reading's level or time is not a number. Leave out what was not heard.")
        for dbm in min(levels), max(levels):
            if not is_possible_level(dbm):
                raise RoomprintError(f"A reading's level must lie between -127 and 0 dBm, but one is {dbm}.")
        if any(map(_misspelt, transmitters)):
            read = read._replace(readings=tuple(map(self._respelt, read.readings)))
        return read

    def _respelt(self, reading: Reading) -> Reading:
        transmitter = reading.transmitter
        if transmitter.id in self._model.columns.index:
            return reading
        return reading._replace(transmitter=transmitter._replace(id=normal_id(transmitter.id)))

    def _windows(self) -> Windows:
        return make_windows(Reads.from_records(self._header, self._recent), self._model.reads)

    def _after_long_pause(self) -> bool:
        return bool(run_starts(self._windows().reads)[-1] == len(self._recent) - 1)
