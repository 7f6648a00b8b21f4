"""Which channels to scan next: a full sweep, then the busy ones in turn, as many at once as fit a tick."""

from collections import deque
from collections.abc import Collection

TICK_SHARE = 0.95
"""The rest of a tick is for fetching and storing the results."""
FIRST_GUESS_S = 0.11
"""For one channel, until scans have been timed."""
SCANS_JUDGED, LATE_SCANS_ALLOWED = 5, 1
SCANS_BEFORE_RETRY = 150
SWEEP_EVERY_S = 300.0
"""Routers change channel, and people walk on."""
SWEEP_AFTER_SILENCE_S = 5.0


class Rotation:
    def __init__(self, channels: Collection[int], interval: float, sweep: bool, now: float) -> None:

        self._budget = TICK_SHARE * interval
        self._size = max(1, int(self._budget / FIRST_GUESS_S))
        self._too_many, self._retry_in = 0, 0
        self._seconds: deque[float] = deque(maxlen=SCANS_JUDGED)
        self._queue: list[int] = sorted(set(channels))
        self._sweep_due = now if sweep else now + SWEEP_EVERY_S
        self._heard_at = now

    def next_scan(self, now: float) -> tuple[int, ...] | None:
        """The channels that have waited longest, or None for all that the radio has."""
        if not self._queue or now >= min(self._sweep_due, self._heard_at + SWEEP_AFTER_SILENCE_S):
            return None
        # Where not even one channel fits a tick, splitting the scan only adds to its overhead.
        return tuple(sorted(self._queue[: self._size or None]))

    def finished(self, scanned: Collection[int], heard: Collection[int], now: float) -> None:
        """Note any scan, ours or another program's."""
        self._queue += sorted(set(heard).difference(self._queue))
        self._queue.sort(key=scanned.__contains__)
        if heard:
            self._heard_at = now

    def swept(self, now: float) -> None:
        self._sweep_due, self._heard_at = now + SWEEP_EVERY_S, now

    def timed(self, count: int, seconds: float) -> None:
        """Fit the size of a scan to how long our own scans of `count` channels take."""
        self._retry_in -= 1
        if not self._size:
            self._size = int(self._retry_in <= 0)
            return
        self._seconds.append(seconds)
        if sum(each > self._budget for each in self._seconds) > LATE_SCANS_ALLOWED:
            self._too_many, self._retry_in = count, SCANS_BEFORE_RETRY
            self._resize(count - 1)
        elif len(self._seconds) == SCANS_JUDGED and count < len(self._queue):
            fitting = int(self._budget / max(self._seconds) * count)
            if self._retry_in > 0:
                fitting = min(fitting, self._too_many - 1)
            if fitting > count:
                self._resize(fitting)

    def _resize(self, size: int) -> None:
        self._size = size
        self._seconds.clear()
