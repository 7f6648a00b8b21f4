"""A base for back ends whose library blocks or calls back, and so needs a thread of its own."""

import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Collection

from roomprint.collector.backend import Backend, RadioUnavailableError, Reason, all_covered
from roomprint.core.records import DEFAULT_INTERVAL_S, Read

START_TIMEOUT_S = 45.0
STOP_TIMEOUT_S = 2.0
READS_BUFFERED = 100_000
"""Bounds the memory used while nobody polls, as between the rooms of a walk."""


class ThreadedBackend(Backend):
    def __init__(self, interface: str | None = None) -> None:
        self.interface = interface
        self.focus((), DEFAULT_INTERVAL_S, sweep=True)
        self._heard: deque[Read] = deque(maxlen=READS_BUFFERED)
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._ready, self._stopping = threading.Event(), threading.Event()
        self._fault: Exception | None = None

    @abstractmethod
    def _listen(self) -> None:
        """Open the radio, set `_ready`, and append to `_heard` until `_stopping` is set."""

    def _run(self) -> None:
        try:
            self._listen()
        except Exception as error:
            self._fault = error
        finally:
            self._ready.set()

    def _rest(self, scan_began: float) -> None:
        """Wait out the tick, so that a scan which returns at once is not asked for without pause."""
        self._stopping.wait(min(self._interval, scan_began + self._interval - time.time()))

    def focus(self, channels: Collection[int], interval: float, sweep: bool) -> None:
        self._known, self._interval, self._sweep = set(channels), interval, sweep

    def start(self) -> None:
        self._thread.start()
        if not self._ready.wait(START_TIMEOUT_S):
            raise RadioUnavailableError(
                Reason.SILENT, f"The radio ({self.name}) does not answer.", "Switch it off and on again."
            )
        if self._fault and not self._heard:
            raise self._fault

    def poll(self, deadline: float) -> Read:
        time.sleep(max(0.0, deadline - time.monotonic()))
        if self._fault and not self._heard:
            raise self._fault
        parts = [self._heard.popleft() for _ in range(len(self._heard))]
        readings = tuple(reading for part in parts for reading in part.readings)
        return Read(readings, all_covered(part.channels for part in parts))

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(STOP_TIMEOUT_S)
