"""WiFi on Windows: one full scan after another, keeping what the host timestamps show to be new."""

import time
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.threaded import ThreadedBackend
from roomprint.collector.backends.wlanapi import Adapter, Wlan
from roomprint.core.records import Read, Reading

SCAN_TIMEOUT_S = 4.5
"""Certified drivers finish within 4 s, but not all of them say so."""


class Windows(ThreadedBackend):
    name = "windows"
    radio = "wifi"

    def _trigger(self, wlan: Wlan, adapter: Adapter) -> bool:
        return wlan.scan(adapter)

    def _listen(self) -> None:
        with closing(Wlan()) as wlan:
            adapter = wlan.adapter(self.interface)
            ends: SimpleQueue[bool] = SimpleQueue()
            wlan.on_scan_end(adapter, ends.put)
            table = wlan.table(adapter)
            while not self._stopping.is_set():
                while not ends.empty():
                    ends.get()
                began = time.time()
                scanning = self._trigger(wlan, adapter)
                self._ready.set()
                if scanning:
                    completed = self._await_end(ends)
                    before, table = table, wlan.table(adapter)
                    if (fresh := _fresh(table, before, began)) or completed:
                        self._heard.append(Read(fresh))
                self._rest(began)

    def _await_end(self, ends: SimpleQueue[bool]) -> bool:
        """Whether the scan completed. Stopping must not wait for it, or its callback could outlive Python."""
        give_up = time.monotonic() + SCAN_TIMEOUT_S
        while time.monotonic() < give_up and not self._stopping.is_set():
            with suppress(Empty):
                return ends.get(timeout=0.1)
        return False


def _fresh(table: list[Reading], before: list[Reading], began: float) -> tuple[Reading, ...]:
    """For each access point its newest entry, if that changed and is from after the scan began."""
    if table and all(each.time <= 0 for each in table):
        raise RadioUnavailableError(
            Reason.UNSUPPORTED,
            "This WiFi driver does not say when it heard an access point, so old levels would pass as new.",
            "Update the driver, or use another adapter.",
        )
    given = {(each.transmitter.id, each.time) for each in before}
    newest = {each.transmitter.id: each for each in sorted(table, key=lambda each: each.time)}
    return tuple(
        each for name, each in newest.items() if each.time >= began and (name, each.time) not in given
    )
