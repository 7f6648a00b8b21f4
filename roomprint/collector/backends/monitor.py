"""Every beacon on the air, from a WiFi interface in monitor mode. scapy opens it but dissects nothing."""

import logging
import sys
import time
from contextlib import ExitStack, closing
from typing import Any

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends import nl80211
from roomprint.collector.backends.monitor_radio import MonitorRadio
from roomprint.collector.backends.threaded import ThreadedBackend
from roomprint.collector.rotation import Rotation
from roomprint.core.radio_frames import read_frame
from roomprint.core.records import Read, Reading

log = logging.getLogger(__name__)

DWELL_S = 0.11
"""Just over the usual beacon interval of 102.4 ms."""


def _open_socket(interface: str | None) -> tuple[Any, type]:
    """scapy's socket, and the class by which it marks frames that have a radiotap header."""
    try:
        from scapy.config import conf
        from scapy.error import Scapy_Exception
        from scapy.layers.dot11 import RadioTap
    except ImportError as error:
        raise RadioUnavailableError(
            Reason.NOT_INSTALLED, "scapy is not installed.", "Run `pip install 'roomprint[monitor]'`."
        ) from error
    try:
        listener = conf.L2listen(iface=interface, monitor=True, promisc=False)
    except PermissionError as error:
        raise RadioUnavailableError(
            Reason.DENIED,
            f"You may not capture on {interface}.",
            "Run this with sudo (the files will be yours).",
        ) from error
    except (OSError, ValueError, RuntimeError, Scapy_Exception) as error:
        raise RadioUnavailableError(
            Reason.NO_RADIO,
            f"scapy cannot capture on {interface}: {error}.",
            "It needs an administrator's rights, a card in monitor mode, and on Windows Npcap.",
        ) from error
    return listener, RadioTap


class Monitor(ThreadedBackend):
    """On Linux it hops as the scanning back ends do: a sweep, then the busy channels in turn."""

    name = "scapy"
    radio = "wifi"

    def _listen(self) -> None:
        with ExitStack() as opened:
            radio = None
            if sys.platform == "linux":
                kernel = opened.enter_context(closing(nl80211.open_nl80211()))
                radio = opened.enter_context(closing(MonitorRadio(kernel, self.interface)))
                self.interface, self.origin = radio.name, nl80211.origin_of(radio.name)
            elif self.interface is None:
                raise RadioUnavailableError(
                    Reason.NO_RADIO, "No monitor interface was named.", "Name one with --interface."
                )
            self._socket, self._radiotap = _open_socket(self.interface)
            opened.callback(self._socket.close)
            self._ready.set()
            try:
                if radio and radio.can_hop():
                    self._hop(radio)
                else:
                    self._stay()
            except OSError as error:
                raise RadioUnavailableError(
                    Reason.OFF, f"{self.interface} stopped: {error.strerror}.", "Bring it up again."
                ) from error

    def _dwell(self) -> tuple[list[Reading], set[int]]:
        """The readings, and the channels that their frames say the radio was on."""
        readings, tuned = [], set()
        ends = time.monotonic() + DWELL_S
        while (left := ends - time.monotonic()) > 0:
            if not self._socket.select([self._socket], left):
                continue
            layer, frame, heard_at = self._socket.recv_raw()
            if frame and layer is not self._radiotap:
                raise RadioUnavailableError(
                    Reason.UNSUPPORTED, f"{self.interface} gives no signal levels.", "Put it in monitor mode."
                )
            if frame and (heard := read_frame(frame)):
                readings.append(Reading(heard[0], heard[1], heard_at or time.time()))
                tuned.add(heard[2])
        return readings, tuned

    def _stay(self) -> None:
        log.warning("%s cannot be tuned from here, so only its present channel is heard.", self.interface)
        while not self._stopping.is_set():
            readings, tuned = self._dwell()
            self._heard.append(Read(tuple(readings), None if 0 in tuned else tuple(tuned)))

    def _hop(self, radio: MonitorRadio) -> None:
        rotation = Rotation(self._known & radio.channels, self._interval, self._sweep, time.monotonic())
        while not self._stopping.is_set():
            began = time.monotonic()
            planned = rotation.next_scan(began)
            readings, covered = [], []
            for mhz in planned or sorted(radio.channels):
                if not self._stopping.is_set() and radio.tune(mhz):
                    readings += self._dwell()[0]
                    covered.append(mhz)
            if not covered:
                readings = self._dwell()[0]  # fails if the interface is down
            self._heard.append(Read(tuple(readings), tuple(covered)))
            now = time.monotonic()
            rotation.finished(
                planned or covered, radio.channels & {each.transmitter.mhz for each in readings}, now
            )
            if planned:
                rotation.timed(len(planned), now - began)
            else:
                rotation.swept(now)
