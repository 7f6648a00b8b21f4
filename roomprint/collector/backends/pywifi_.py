"""WiFi scans started by pywifi, on Linux and Windows.

Its `scan_results()` mixes old readings with new ones and gives no age; on Linux it stops at 4096 bytes, and
on Windows it leaks memory and gives kHz and garbled names. Nor can its levels be paired with ages from
elsewhere, since the two lists change at different moments. So results are read from the system's table.
"""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.linux import LinuxWifi
from roomprint.collector.backends.linux_daemons import ANSWER_TIMEOUT_S, SUPPLICANT_SOCKETS
from roomprint.collector.backends.windows import Windows
from roomprint.collector.backends.wlanapi import Adapter, Wlan


def _import_pywifi() -> Any:
    """Importing it adds a handler to the root logger, through which it would print every network's name."""
    if sys.platform == "win32":
        sys.coinit_flags = 0  # else comtypes makes the thread single-threaded COM, where bleak cannot run
    root = logging.getLogger()
    handlers = list(root.handlers)
    try:
        import pywifi
    except ImportError as error:
        raise RadioUnavailableError(
            Reason.NOT_INSTALLED, "pywifi is not installed.", "Run `pip install 'roomprint[pywifi]'`."
        ) from error
    finally:
        root.handlers[:] = handlers
    logging.getLogger("pywifi").setLevel(logging.CRITICAL)
    return pywifi


def _interface_named(pywifi: Any, name: str) -> Any:
    """By name, because its first interface on Linux is the P2P device."""
    for interface in pywifi.PyWiFi().interfaces():
        if interface.name() == name:
            return interface
    raise RadioUnavailableError(Reason.NO_RADIO, f"pywifi does not list {name}.", "Leave out --backend.")


@contextmanager
def _sockets_time_out() -> Iterator[None]:
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(ANSWER_TIMEOUT_S)
    try:
        yield
    finally:
        socket.setdefaulttimeout(before)


def _close_sockets(pywifi: Any) -> None:
    """pywifi leaves its socket files in /tmp, where one of root's would lock other users out."""
    connections = pywifi.wifi.wifiutil.WifiUtil._connections
    while connections:
        _, connection = connections.popitem()
        connection["sock"].close()
        Path(connection["sock_file"]).unlink(missing_ok=True)


class LinuxPywifi(LinuxWifi):
    """pywifi takes no channels, so every scan is a full one. The next is asked for only once it has ended."""

    name = "pywifi"

    def _connect(self) -> None:
        pywifi = _import_pywifi()
        self._opened.callback(_close_sockets, pywifi)
        try:
            with _sockets_time_out():
                self._scanner = _interface_named(pywifi, self.interface.name)
        except OSError as error:
            raise RadioUnavailableError(
                Reason.DENIED if isinstance(error, PermissionError) else Reason.NOT_INSTALLED,
                f"pywifi cannot reach wpa_supplicant in {SUPPLICANT_SOCKETS}: {error.strerror or error}.",
                "It needs wpa_supplicant running, and you in that folder's group. Or leave out --backend.",
            ) from error

    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        self._scanner.scan()
        return True


class WindowsPywifi(Windows):
    name = "pywifi"
    _scanner: Any = None

    def _trigger(self, wlan: Wlan, adapter: Adapter) -> bool:
        self._scanner = self._scanner or _interface_named(_import_pywifi(), adapter.description)
        self._scanner.scan()
        return True


Pywifi = WindowsPywifi if sys.platform == "win32" else LinuxPywifi
