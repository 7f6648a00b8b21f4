"""Bluetooth LE advertisements through bleak, on Linux, Windows and macOS."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from bleak import BleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.ble_identity import Identities
from roomprint.collector.backends.threaded import ThreadedBackend
from roomprint.core.records import Read, Reading, is_possible_level

log = logging.getLogger(__name__)

CALL_TIMEOUT_S = 20.0
CHECK_AFTER_S = 2.0
"""A radio that is switched off just falls silent. Restarting the scan after this long makes it say so."""
SHORTEST_SCAN_S = 0.2
RENEW_S = 600.0
"""bleak remembers every address until its scan is restarted."""
MONITOR_SETUP_S = 1.0
"""BlueZ sets a monitor up in the background, and it counts only for scans started after that."""
ADAPTERS = Path("/sys/class/bluetooth")
# The level filter lifts BlueZ's threshold of 8 dB, and DuplicateData reports unchanged payloads.
BLUEZ_FILTERS = {"RSSI": -127, "DuplicateData": True}
# The monitor is there for its side effect, so it asks for a name that nothing sends.
MONITOR_PATTERNS = [(0, 0x09, b"\xffroomprint")]

SWITCH_ON = {
    "linux": "Switch it on: `rfkill unblock bluetooth`, then `bluetoothctl power on`.",
    "win32": "Switch it on in Settings > Bluetooth & devices.",
    "darwin": "Switch it on in System Settings > Bluetooth.",
}
ALLOW = {
    "linux": "Add yourself to the bluetooth group and log in again.",
    "win32": "Allow it in Settings > Privacy & security > Radios.",
    "darwin": "Allow your terminal in System Settings > Privacy & Security > Bluetooth.",
}


def _unavailable(error: Exception) -> RadioUnavailableError:
    if isinstance(error, BleakBluetoothNotAvailableError):
        code = error.reason.name
    else:
        code = error.dbus_error.rpartition(".")[2] if isinstance(error, BleakDBusError) else ""
    if code in ("POWERED_OFF", "NotReady"):
        return RadioUnavailableError(Reason.OFF, "Bluetooth is switched off.", SWITCH_ON[sys.platform])
    if code.startswith("DENIED") or code in ("AccessDenied", "NotAuthorized"):
        return RadioUnavailableError(Reason.DENIED, "Bluetooth may not be used.", ALLOW[sys.platform])
    if code.startswith("NO_BL") or code == "UnknownObject":
        return RadioUnavailableError(
            Reason.NO_RADIO, "There is no Bluetooth LE adapter.", "Plug one in, or use --radio wifi."
        )
    if code in ("ServiceUnknown", "NameHasNoOwner") or isinstance(error, FileNotFoundError | ConnectionError):
        return RadioUnavailableError(
            Reason.NOT_INSTALLED,
            "The Bluetooth service is not running.",
            "Install bluez and start it: `systemctl start bluetooth`.",
        )
    return RadioUnavailableError(
        Reason.NO_RADIO,
        f"The Bluetooth scan failed: {str(error) or 'no answer'}.",
        "Check that the adapter is plugged in, and switch Bluetooth off and on.",
    )


@asynccontextmanager
async def _running(scanner: BleakScanner) -> AsyncIterator[None]:
    await asyncio.wait_for(scanner.start(), CALL_TIMEOUT_S)
    try:
        yield
    finally:
        with suppress(BleakError, OSError, EOFError):  # the next start says what is wrong
            await asyncio.wait_for(scanner.stop(), CALL_TIMEOUT_S)


class Ble(ThreadedBackend):
    """Stamps each advertisement as it arrives.

    Linux has the controller report each device once per 10 s scan, unless an advertisement monitor is
    registered. Where BlueZ offers no monitors, and on macOS, the scan is restarted twice a tick instead.
    """

    name = "ble"
    radio = "ble"

    def __init__(self, interface: str | None = None) -> None:
        super().__init__(interface)
        self._identities = Identities()
        self._restarts_scan = sys.platform == "darwin"
        self._last_report = 0.0

    def _listen(self) -> None:
        adapters = list(ADAPTERS.glob(self.interface or "hci*"))
        if adapters and all(each.resolve().is_relative_to("/sys/devices/virtual") for each in adapters):
            self.origin = "emulated"
        try:
            asyncio.run(self._scan())
        except (BleakError, OSError, EOFError) as error:
            raise _unavailable(error) from error

    async def _scan(self) -> None:
        adapter: Any = {"adapter": self.interface} if self.interface else {}
        async with AsyncExitStack() as held:
            if sys.platform == "linux":
                monitor = BleakScanner(
                    scanning_mode="passive", bluez=adapter | {"or_patterns": MONITOR_PATTERNS}
                )
                try:
                    await held.enter_async_context(_running(monitor))
                except BleakError as error:
                    log.debug("No advertisement monitor: %s", error)
                    self._restarts_scan = True
            scanner = BleakScanner(self._on_advertisement, bluez=adapter | {"filters": BLUEZ_FILTERS})
            settled = time.monotonic() + MONITOR_SETUP_S
            while not self._stopping.is_set():
                restarts = self._restarts_scan or time.monotonic() < settled
                async with _running(scanner):
                    self._ready.set()
                    await self._wait(max(SHORTEST_SCAN_S, self._interval / 2) if restarts else RENEW_S)

    async def _wait(self, seconds: float) -> None:
        began = self._last_report = time.monotonic()
        while not self._stopping.is_set():
            if (left := min(began + seconds, self._last_report + CHECK_AFTER_S) - time.monotonic()) <= 0:
                return
            await asyncio.sleep(min(left, 0.1))

    def _on_advertisement(self, device: Any, advertisement: Any) -> None:
        if is_possible_level(advertisement.rssi):
            self._last_report = time.monotonic()
            if transmitter := self._identities.transmitter(device.address, advertisement, self._last_report):
                self._heard.append(
                    Read((Reading(transmitter, advertisement.rssi, time.time()),), channels=())
                )
