"""Windows' Native Wifi API through ctypes. Fixed-width types give the same layout on any system."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, Structure, c_int32, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p, pointer
from typing import Any, NamedTuple

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.core.radio_frames import access_point
from roomprint.core.records import Reading

CLIENT_VERSION = 2
ANY_BSS_TYPE = 3
AUTO_CONFIGURATION_SOURCE = 8
SCAN_COMPLETE, SCAN_FAILED = 7, 8
ACCESS_DENIED = 5
BUSY_ERRORS = (170, 0x80342001)
"""ERROR_BUSY and ERROR_NDIS_DOT11_MEDIA_IN_USE."""
UNIX_EPOCH_IN_FILETIME = 116_444_736_000_000_000
FILETIME_PER_S = 10**7

NO_ADAPTER = (Reason.NO_RADIO, "There is no WiFi adapter.", "Plug one in, or enable it in Device Manager.")
NO_SERVICE = (
    Reason.NOT_INSTALLED,
    "The WLAN AutoConfig service is not running.",
    "Start it: `net start wlansvc`.",
)
ERRORS = {
    ACCESS_DENIED: (
        Reason.DENIED,
        "Windows withholds WiFi scans without location consent.",
        "In Settings > Privacy & security > Location (`start ms-settings:privacy-location`), "
        "switch on Location services and Let desktop apps access your location.",
    ),
    1062: NO_SERVICE,
    1168: NO_ADAPTER,
    0x80342002: (Reason.OFF, "WiFi is switched off.", "Switch it on in Settings > Network & internet."),
}

Guid = c_uint32 * 4


class InterfaceInfo(Structure):
    _fields_ = (("guid", Guid), ("description", c_uint16 * 256), ("state", c_uint32))


class BssEntry(Structure):
    _fields_ = (
        ("ssid_length", c_uint32),
        ("ssid", c_uint8 * 32),
        ("phy_id", c_uint32),
        ("bssid", c_uint8 * 6),
        ("bss_type", c_uint32),
        ("phy_type", c_uint32),
        ("dbm", c_int32),
        ("link_quality", c_uint32),
        ("in_regulatory_domain", c_uint8),
        ("beacon_period", c_uint16),
        ("beacon_timestamp", c_uint64),
        ("host_timestamp", c_uint64),
        ("capabilities", c_uint16),
        ("khz", c_uint32),
        ("rate_count", c_uint32),
        ("rates", c_uint16 * 126),
        ("elements_offset", c_uint32),
        ("elements_size", c_uint32),
    )


class Notification(Structure):
    _fields_ = (
        ("source", c_uint32),
        ("code", c_uint32),
        ("guid", Guid),
        ("size", c_uint32),
        ("data", c_void_p),
    )


Callback = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(None, POINTER(Notification), c_void_p)


class Adapter(NamedTuple):
    guid: bytes
    description: str


def load_library() -> Any:
    try:
        return ctypes.WinDLL("wlanapi")  # type: ignore[attr-defined, unused-ignore]
    except OSError as error:
        raise RadioUnavailableError(*NO_SERVICE) from error


def _check(status: int) -> None:
    if code := status & 0xFFFFFFFF:  # ctypes takes the result for a signed number
        unknown = (
            Reason.NO_RADIO,
            f"The WLAN service gave error {code:#x}.",
            "Switch WiFi off and on again.",
        )
        raise RadioUnavailableError(*ERRORS.get(code, unknown))


def _guid(adapter: Adapter) -> Any:
    return pointer(Guid.from_buffer_copy(adapter.guid))


class Wlan:
    """An open handle to the WLAN service."""

    def __init__(self) -> None:
        self._library = load_library()
        self._handle = c_void_p()
        self._callback: Any = None
        _check(self._library.WlanOpenHandle(CLIENT_VERSION, None, pointer(c_uint32()), pointer(self._handle)))

    def close(self) -> None:
        """Also ends the notifications."""
        self._library.WlanCloseHandle(self._handle, None)

    @contextmanager
    def _list(self, function: Any, *arguments: Any, count_at: int, item: Any) -> Iterator[Any]:
        """Both lists that the service allocates are two 32-bit words and then the items."""
        memory = c_void_p()
        _check(function(self._handle, *arguments, None, pointer(memory)))
        try:
            address = memory.value or 0
            yield (item * c_uint32.from_address(address + count_at).value).from_address(address + 8)
        finally:
            self._library.WlanFreeMemory(memory)

    def adapter(self, wanted: str | None) -> Adapter:
        """The first adapter whose description contains `wanted`."""
        with self._list(self._library.WlanEnumInterfaces, count_at=0, item=InterfaceInfo) as infos:
            adapters = [
                Adapter(
                    bytes(each.guid), bytes(each.description).decode("utf-16-le", "replace").split("\0")[0]
                )
                for each in infos
            ]
        for adapter in adapters:
            if (wanted or "").casefold() in adapter.description.casefold():
                return adapter
        if adapters:
            choices = ", ".join(each.description for each in adapters)
            raise RadioUnavailableError(
                Reason.NO_RADIO, f"No WiFi adapter is called {wanted}.", f"Choose from: {choices}."
            )
        raise RadioUnavailableError(*NO_ADAPTER)

    def on_scan_end(self, adapter: Adapter, report: Callable[[bool], None]) -> None:
        """Have `report` told, from another thread, whether each scan completed."""

        def notified(notification: Any, _context: Any) -> None:
            event = notification.contents
            ours = event.source == AUTO_CONFIGURATION_SOURCE and bytes(event.guid) == adapter.guid
            if ours and event.code in (SCAN_COMPLETE, SCAN_FAILED):
                report(event.code == SCAN_COMPLETE)

        self._callback = Callback(notified)
        register = self._library.WlanRegisterNotification
        _check(register(self._handle, AUTO_CONFIGURATION_SOURCE, 0, self._callback, None, None, None))

    def scan(self, adapter: Adapter) -> bool:
        """Ask for a scan. False if the adapter is busy."""
        status = self._library.WlanScan(self._handle, _guid(adapter), None, None, None)
        if status & 0xFFFFFFFF in BUSY_ERRORS:
            return False
        _check(status)
        return True

    def table(self, adapter: Adapter) -> list[Reading]:
        """Every access point that Windows remembers, with the time it was last heard."""
        query = self._library.WlanGetNetworkBssList, _guid(adapter), None, ANY_BSS_TYPE, 0
        with self._list(*query, count_at=4, item=BssEntry) as entries:
            readings = [
                Reading(
                    access_point(bytes(each.bssid), each.khz // 1000, bytes(each.ssid)[: each.ssid_length]),
                    each.dbm,
                    (each.host_timestamp - UNIX_EPOCH_IN_FILETIME) / FILETIME_PER_S,
                )
                for each in entries
                if any(each.bssid)
            ]
            if len(entries) and not readings:
                raise RadioUnavailableError(*ERRORS[ACCESS_DENIED])
        return readings
