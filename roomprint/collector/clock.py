"""The scan clock: it polls back ends on a drift-free tick, and passes on only what is fresh."""

import logging
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from roomprint.collector.backend import Backend, RadioUnavailableError, Reason, all_covered
from roomprint.collector.choose import Radios, candidates, first_working
from roomprint.core.errors import RoomprintError
from roomprint.core.records import DEFAULT_INTERVAL_S, Channels, Origin, Read, Reading, is_possible_level

log = logging.getLogger(__name__)

MIN_INTERVAL_S, MAX_INTERVAL_S = 0.05, 600.0
PATIENCE_S = 30.0
"""Longer than the slowest full scans that users report."""
LONG_SILENCE_S = 12.0
"""Longer than the 8 s that NetworkManager puts between scans."""
LONG_PAUSE_S = 10.0
CLOCK_STEP_S = 0.5
RADIO_NAMES = {"wifi": "WiFi", "ble": "Bluetooth"}


def uptime() -> float:
    """Seconds on a clock that nobody can set, and that runs on while the computer sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.monotonic()


def check_interval(interval: float) -> None:
    if not MIN_INTERVAL_S <= interval <= MAX_INTERVAL_S:
        raise RoomprintError(f"The interval is {MIN_INTERVAL_S} to {MAX_INTERVAL_S:.0f} s, not {interval:g}.")


class _Timeline:
    """Keeps reads in time order, and after the start, whatever is done to the wall clock."""

    def __init__(self) -> None:
        self._wall_ahead = time.time() - uptime()
        self._shift = 0.0
        self._began = self._newest = time.time()
        self._waiting: list[Reading] = []

    def clock_was_set(self) -> bool:
        step = time.time() - uptime() - self._wall_ahead
        self._wall_ahead += step
        if abs(step) < CLOCK_STEP_S:
            return False
        log.warning("The computer's clock was set by %+.0f s. Readings stay in the order heard.", step)
        self._shift = max(0.0, self._shift - step)
        self._began = time.time() + self._shift
        return True

    def admit(self, readings: Iterable[Reading]) -> tuple[Reading, ...]:
        latest = time.time() + CLOCK_STEP_S
        fresh = [
            reading._replace(time=reading.time + self._shift) if self._shift else reading
            for reading in readings
            if is_possible_level(round(reading.dbm, 2))  # as it will be stored
            and self._began - self._shift <= reading.time <= latest
        ]
        self._waiting += fresh
        newest = max((reading.time for reading in self._waiting), default=0.0)
        if newest < self._newest:
            return ()  # a slow radio was overtaken by a quick one: its readings join the next read
        admitted, self._waiting, self._newest = tuple(self._waiting), [], newest
        return admitted


class LiveReads:
    """Started back ends on one clock. Iterate for the fresh reads, or call `every_tick`."""

    def __init__(
        self, backends: Sequence[Backend], interval: float, patience: float | None, timeline: _Timeline
    ) -> None:
        self.backends = tuple(backends)
        self.interval = interval
        self.name = "+".join(backend.name for backend in backends)
        marks: list[Origin] = [backend.origin for backend in backends if backend.origin != "recorded"]
        self.origin: Origin = marks[0] if marks else "recorded"
        self.ticks = 0
        """Ticks gone by, with those missed while the caller was busy."""
        self.fresh = 0
        """Ticks that held a reading."""
        self.scans = 0
        """Ticks in which a WiFi scan came in."""
        self.paused_for = 0.0
        """How long the computer slept, or the process stood still, before the latest tick; mostly 0."""
        self._patience = patience
        self._timeline = timeline
        self._started = time.monotonic()
        self._ticked = uptime()
        self._heard = dict.fromkeys(self.backends, self._started)
        self._answered = dict(self._heard)
        self._warned: set[Backend] = set()
        self._covered: Channels = ()

    def __iter__(self) -> Iterator[Read]:
        return (read for read in self.every_tick() if read.readings)

    def every_tick(self) -> Iterator[Read]:
        """A read for each tick, without readings where nothing fresh arrived."""
        while True:
            self.ticks = max(self.ticks, int((time.monotonic() - self._started) / self.interval))
            begins = self._started + self.ticks * self.interval
            time.sleep(max(0.0, begins - time.monotonic()))
            polled = [backend.poll(begins + self.interval) for backend in self.backends]
            self.ticks += 1
            yield self._merge(polled)

    def unheard(self) -> list[Backend]:
        """The back ends that have given no reading yet."""
        return [backend for backend in self.backends if self._heard[backend] == self._started]

    def _merge(self, polled: Sequence[Read]) -> Read:
        self._note_pause()
        self._note_silence(polled)
        if self._timeline.clock_was_set() or self.paused_for:
            self._covered = ()
            return Read((), ())  # there is no telling on which side of the jump these were heard
        # A scan that heard nothing cannot be stored alone, so the next read says that it was made.
        self._covered = all_covered([self._covered, *(read.channels for read in polled)])
        readings = self._timeline.admit(reading for read in polled for reading in read.readings)
        read = Read(readings, self._covered)
        if readings:
            self.fresh += 1
            self._covered = ()
        return read

    def _note_pause(self) -> None:
        before, self._ticked = self._ticked, uptime()
        gap = self._ticked - before
        self.paused_for = gap if gap > LONG_PAUSE_S + 2 * self.interval else 0.0
        if self.paused_for:
            self._heard = dict.fromkeys(self.backends, time.monotonic())
            self._answered = dict(self._heard)

    def _note_silence(self, polled: Sequence[Read]) -> None:
        now = time.monotonic()
        for backend, read in zip(self.backends, polled, strict=True):
            scanned = backend.radio == "wifi" and (bool(read.readings) or read.channels != ())
            self.scans += scanned
            # Beacons may be out of range in one room, but a WiFi scan must at least finish.
            if scanned or backend.radio == "ble":
                self._answered[backend] = now
            if read.readings:
                self._heard[backend] = now
                self._warned.discard(backend)
            elif now - self._heard[backend] > LONG_SILENCE_S + self.interval and backend not in self._warned:
                self._warned.add(backend)
                log.warning(
                    "Nothing heard on %s for %.0f s.", RADIO_NAMES[backend.radio], now - self._heard[backend]
                )
        silence = now - min(max(self._heard.values()), *self._answered.values())
        if self._patience is not None and silence > self._patience + self.interval:
            raise silence_error(self.name, silence)


def silence_error(backend_name: str, seconds: float) -> RadioUnavailableError:
    return RadioUnavailableError(
        Reason.SILENT,
        f"The radio ({backend_name}) has been silent for {seconds:.0f} s.",
        "Check that it is on and that transmitters are in range; `roomprint doctor` tests it.",
    )


@contextmanager
def live_reads(
    radio: Radios | None = None,
    backend: str | Backend | Sequence[Backend] | None = None,
    *,
    interval: float = DEFAULT_INTERVAL_S,
    channels: Collection[int] = (),
    sweep: bool = False,
    interface: str | None = None,
    patience: float | None = PATIENCE_S,
) -> Iterator[LiveReads]:
    """Open the radios, and release them afterwards: `with live_reads() as reads: for read in reads: ...`

    `backend` is a name, or back ends not yet started; without it the best that works is chosen.
    `channels` (MHz) are scanned from the first tick; without any, or with `sweep`, a full sweep comes first.
    `interface` names the WiFi interface, or the Bluetooth adapter where that is the only radio.
    Silence for `patience` seconds raises `RadioUnavailableError`; None waits for ever.
    """
    check_interval(interval)
    timeline = _Timeline()
    with ExitStack() as running:

        def start(each: Backend) -> None:
            with ExitStack() as attempt:
                attempt.callback(each.stop)
                each.focus(channels, interval, sweep)
                each.start()
                running.push(attempt.pop_all())

        if backend is None or isinstance(backend, str):
            backends = [
                first_working(names, None if number else interface, start)
                for number, names in enumerate(candidates(radio, backend).values())
            ]
        else:
            backends = [backend] if isinstance(backend, Backend) else list(backend)
            for each in backends:
                start(each)
        yield LiveReads(backends, interval, patience, timeline)
