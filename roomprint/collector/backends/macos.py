"""WiFi on macOS through CoreWLAN, which tells neither when it heard a network nor whether it scanned."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.threaded import ThreadedBackend
from roomprint.core.radio_frames import access_point, channel_mhz
from roomprint.core.records import Read, Reading, Transmitter

log = logging.getLogger(__name__)

NOT_DETERMINED, RESTRICTED, DENIED = 0, 1, 2
CONSENT_WAIT_S = 20.0
RETRY_S = 1.0
BANDS_GHZ = {1: 2, 2: 5, 3: 6}
NOT_PERMITTED_ERROR = -3930
BLANK_BSSIDS = (bytes(6), b"\x02" + bytes(5))


def _no_consent() -> RadioUnavailableError:
    return RadioUnavailableError(
        Reason.DENIED,
        "macOS hides the addresses of access points without location consent.",
        "In System Settings > Privacy & Security > Location Services, switch on Python or your terminal.",
    )


def _transmitter(network: Any) -> Transmitter | None:
    # Some releases leave out the leading zero of each byte.
    bssid = bytes(int(part, 16) for part in (network.bssid() or "").split(":") if part)
    if len(bssid) != 6 or bssid in BLANK_BSSIDS:
        return None
    channel = network.wlanChannel()
    mhz = channel_mhz(channel.channelNumber(), BANDS_GHZ.get(channel.channelBand())) if channel else 0
    return access_point(bssid, mhz, bytes(network.ssidData() or b""))


def _levels(networks: Iterable[Any] | None) -> dict[Transmitter | None, int]:
    return {_transmitter(network): int(network.rssiValue()) for network in networks or ()}


class MacOS(ThreadedBackend):
    """A result identical to the one before is taken to come from the cache, and dropped.

    Readings carry the time their scan began, so that a scan begun in one room never counts for the next.
    """

    name = "macos"
    radio = "wifi"

    def start(self) -> None:
        try:
            import CoreLocation
            import CoreWLAN
            import Foundation
            import objc
        except ImportError as error:
            raise RadioUnavailableError(
                Reason.NOT_INSTALLED,
                "PyObjC is missing.",
                "Run `pip install pyobjc-framework-CoreWLAN pyobjc-framework-CoreLocation`.",
            ) from error
        self._autorelease_pool = objc.autorelease_pool
        client = CoreWLAN.CWWiFiClient.sharedWiFiClient()
        self._radio = client.interfaceWithName_(self.interface) if self.interface else client.interface()
        if self._radio is None:
            raise RadioUnavailableError(
                Reason.NO_RADIO, "There is no such WiFi interface.", "System Settings > Network lists them."
            )
        self._require_power()
        self._ask_consent(CoreLocation.CLLocationManager, Foundation)
        super().start()

    def _ask_consent(self, managers: Any, foundation: Any) -> None:
        """The answer arrives through the calling thread's run loop. The manager must outlive the scans."""
        self._location = managers.alloc().init()
        if managers.authorizationStatus() == NOT_DETERMINED:
            log.info("macOS may ask whether to share your location. WiFi addresses are hidden without it.")
            self._location.requestWhenInUseAuthorization()
            self._location.startUpdatingLocation()
            give_up = time.monotonic() + CONSENT_WAIT_S
            while managers.authorizationStatus() == NOT_DETERMINED and time.monotonic() < give_up:
                soon = foundation.NSDate.dateWithTimeIntervalSinceNow_(0.1)
                foundation.NSRunLoop.currentRunLoop().runUntilDate_(soon)
            self._location.stopUpdatingLocation()
        if managers.authorizationStatus() in (RESTRICTED, DENIED):
            raise _no_consent()

    def _require_power(self) -> None:
        if not self._radio.powerOn():
            raise RadioUnavailableError(
                Reason.OFF, "WiFi is switched off.", "Switch it on in System Settings > Wi-Fi."
            )

    def _scan(self) -> dict[Transmitter | None, int] | None:
        """None if the interface was busy."""
        with self._autorelease_pool():
            networks, error = self._radio.scanForNetworksWithName_includeHidden_error_(None, True, None)
            levels = _levels(networks)
            if levels.keys() == {None} or (
                networks is None and error and error.code() == NOT_PERMITTED_ERROR
            ):
                self._require_power()
                raise _no_consent()
        if not levels:
            self._require_power()
        return None if networks is None else levels

    def _listen(self) -> None:
        previous = _levels(self._radio.cachedScanResults())
        while not self._stopping.is_set():
            began = time.time()
            levels = self._scan()
            self._ready.set()  # only a scan shows whether addresses are withheld
            if levels is None or (levels and levels == previous):
                self._stopping.wait(RETRY_S)
                continue
            previous = levels or previous
            self._heard.append(Read(tuple(Reading(ap, dbm, began) for ap, dbm in levels.items() if ap)))
            self._rest(began)
