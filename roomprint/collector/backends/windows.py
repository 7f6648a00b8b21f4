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
            stamps = {(each.transmitter.id, each.time) for each in wlan.table(adapter)}
            while not self._stopping.is_set():
                while not ends.empty():
                    ends.get()
                began = time.time()
                scanning = self._trigger(wlan, adapter)
                self._ready.set()
                if scanning:
                    completed = False
                    with suppress(Empty):
                        completed = ends.get(timeout=SCAN_TIMEOUT_S)
                    table = wlan.table(adapter)
                    changed = {
                        each.transmitter.id: each
                        for each in table
                        if (each.transmitter.id, each.time) not in stamps
                    }
                    stamps = {(each.transmitter.id, each.time) for each in table}
                    _check_timestamps(table)
                    fresh = tuple(each for each in changed.values() if each.time >= began)
                    if fresh or completed:
                        self._heard.append(Read(fresh))
                self._stopping.wait(min(self._interval, began + self._interval - time.time()))


def _check_timestamps(table: list[Reading]) -> None:
    if table and all(each.time <= 0 for each in table):
        raise RadioUnavailableError(
            Reason.UNSUPPORTED,
            "This WiFi driver does not say when it heard an access point, so old levels would pass as new.",
            "Update the driver, or use another adapter.",
        )
