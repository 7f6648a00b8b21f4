"""WiFi on Linux. Anyone may read the kernel's scan results; the back ends differ in who starts the scan."""

import errno
import time
from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import ClassVar, NamedTuple

from roomprint.collector.backend import NOTHING_YET, Backend, RadioUnavailableError, Reason
from roomprint.collector.backends import nl80211
from roomprint.collector.backends.netlink import number, u32
from roomprint.collector.clock import uptime
from roomprint.collector.rotation import Rotation
from roomprint.core.records import DEFAULT_INTERVAL_S, Read, Reading

ASK_AGAIN_S = 10.0
"""A daemon may accept a request and then drop it."""
OFF_FOR_S = 2.0
"""NetworkManager takes an idle interface down for a moment to change its address."""


class _Request(NamedTuple):
    channels: tuple[int, ...] | None
    made_at: float


class LinuxWifi(Backend):
    radio = "wifi"
    retry_s: ClassVar[float] = 0.02
    """The pause before asking a busy radio again."""

    def __init__(self, interface: str | None = None) -> None:
        self._wanted = interface
        self._opened = ExitStack()
        self.focus((), DEFAULT_INTERVAL_S, sweep=True)

    def _connect(self) -> None:
        """Reach whoever starts the scans, or raise `RadioUnavailableError`."""

    @abstractmethod
    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        """Ask for a scan, of these channels if that can be said. False if the radio is busy."""

    def focus(self, channels: Collection[int], interval: float, sweep: bool) -> None:
        self._known, self._interval, self._sweep = set(channels), interval, sweep

    def start(self) -> None:
        self._kernel = self._opened.enter_context(closing(nl80211.open_nl80211()))
        self._events = self._opened.enter_context(closing(nl80211.open_nl80211()))
        self.interface = nl80211.find_station(self._kernel, self._wanted)
        self.origin = nl80211.origin_of(self.interface.name)
        if error := nl80211.why_off(self.interface.name):
            raise error
        self._request: _Request | None = None
        self._saw_start = False
        self._last_on, self._fetched = time.monotonic(), uptime()
        with self._explained():
            self._usable = nl80211.usable_channels(self._kernel, self.interface)
            # The plan may come from a laptop with more bands, and the kernel refuses a channel it lacks.
            channels = self._known & self._usable
            self._rotation = Rotation(channels, self._interval, self._sweep, time.monotonic())
            self._events.join("scan")
            self._connect()
            self._ask()

    def stop(self) -> None:
        self._opened.close()

    def poll(self, deadline: float) -> Read:
        if not self._is_on():
            return NOTHING_YET
        with self._explained():
            carried_over = self._request is not None
            covered = self._finished_scans(0.0, timed=False)
            while covered is None and time.monotonic() < deadline:
                self._ask()
                left = deadline - time.monotonic()
                covered = self._finished_scans(left if self._request else min(left, self.retry_s), timed=True)
            if covered is None:
                return NOTHING_YET
            readings = self._fetch()
            heard = {reading.transmitter.mhz for reading in readings if reading.transmitter.mhz}
            self._rotation.finished(covered, heard, time.monotonic())
            if carried_over and self._slower_than_tick:
                self._ask()
            return Read(readings, tuple(sorted(covered)))

    def _is_on(self) -> bool:
        if (error := nl80211.why_off(self.interface.name)) is None:
            self._last_on = time.monotonic()
        elif time.monotonic() - self._last_on > OFF_FOR_S + self._interval:
            raise error
        else:
            self._request = None
        return error is None

    def _ask(self) -> None:
        now = time.monotonic()
        if self._request is None or now - self._request.made_at > ASK_AGAIN_S:
            channels = self._rotation.next_scan(now)
            if self._start_scan(channels):
                self._request = _Request(channels, now)

    def _finished_scans(self, timeout: float, timed: bool) -> set[int] | None:
        """The channels of the scans that have ended, whoever started them, or None if none has."""
        covered: set[int] | None = None
        for command, event in self._events.events(timeout):
            if number(event.get(nl80211.IFINDEX, b"")) != self.interface.number:
                continue
            if command == nl80211.TRIGGER_SCAN:
                self._saw_start = True
            elif command in (nl80211.NEW_SCAN_RESULTS, nl80211.SCAN_ABORTED):
                # A scan cut short vouches for no channel. One whose start we missed is passed over.
                whole = command == nl80211.NEW_SCAN_RESULTS and self._saw_start
                channels = nl80211.scanned_channels(event) if whole else set()
                if self._saw_start:
                    covered = channels | (covered or set())
                self._settle(channels, timed)
        return covered

    def _settle(self, scanned: set[int], timed: bool) -> None:
        request, self._request, self._saw_start = self._request, None, False
        now = time.monotonic()
        self._slower_than_tick = bool(request and scanned and now - request.made_at > self._interval)
        if scanned >= self._usable or (scanned and request and request.channels is None):
            self._rotation.swept(now)
        elif timed and request and request.channels == tuple(sorted(scanned)):
            self._rotation.timed(len(scanned), now - request.made_at)

    def _fetch(self) -> tuple[Reading, ...]:
        now = uptime()
        dump = self._kernel.request(
            nl80211.GET_SCAN, {nl80211.IFINDEX: u32(self.interface.number)}, dump=True
        )
        after, self._fetched = self._fetched, uptime()
        return nl80211.fresh_readings(dump, after, now, time.time() - self._fetched)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise nl80211.why_off(self.interface.name) or RadioUnavailableError(
                Reason.SILENT,
                f"Scanning on {self.interface.name} through {self.name} failed: {error.strerror or error}.",
                "Switch WiFi off and on again; `roomprint doctor` shows which back ends work.",
            ) from error


class Nl80211(LinuxWifi):
    """Asks the kernel itself, which takes root or CAP_NET_ADMIN."""

    name = "nl80211"

    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        try:
            nl80211.trigger_scan(self._kernel, self.interface, channels)
        except PermissionError as error:
            raise RadioUnavailableError(
                Reason.DENIED,
                f"You may not start WiFi scans on {self.interface.name}.",
                "Run this with sudo (the files will still be yours). Without sudo, join the group that owns "
                "/run/wpa_supplicant (netdev on Debian), or log in at a computer that runs "
                "NetworkManager or iwd.",
            ) from error
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.EAGAIN, errno.ENETDOWN):
                raise
            return False
        return True
