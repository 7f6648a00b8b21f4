"""Which transmitter a BLE advertisement comes from, if it is one that will be there tomorrow."""

import logging
import re
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from roomprint.core.beacons import APPLE, EDDYSTONE_SERVICE, eddystone_id, ibeacon_id
from roomprint.core.records import Transmitter

log = logging.getLogger(__name__)

ADDRESSES_REMEMBERED = 4096
UID_PATIENCE_S = 3.0
"""An Eddystone beacon takes turns between frames, and only one of them holds its identity."""
ADDRESS = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}")
WINDOWS_ADDRESS_TYPES = {0: "public", 1: "random"}


def _address_type(advertisement: Any) -> str | None:
    """From bleak's platform data: BlueZ's device properties, or Windows' event. macOS does not tell."""
    raw = advertisement.platform_data[1]
    if isinstance(raw, dict):
        return raw.get("AddressType")
    event = getattr(raw, "adv", None) or getattr(raw, "scan", None)
    return WINDOWS_ADDRESS_TYPES.get(getattr(event, "bluetooth_address_type", -1))


def _lasts(address: str, advertisement: Any) -> bool:
    """Public addresses last, and so do static random ones, whose top two bits are set.

    Apple's Find My tags and phones rotate addresses that have the static form.
    """
    if not ADDRESS.fullmatch(address):
        return False
    kind = _address_type(advertisement)
    is_static = kind == "random" and address[0] in "cdef" and APPLE not in advertisement.manufacturer_data
    return kind == "public" or is_static


def _bluez_properties(advertisement: Any) -> dict[str, Any]:
    raw = advertisement.platform_data[1]
    return dict(raw) if isinstance(raw, dict) and "Address" in raw else {}


def _is_echo(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """BlueZ also reports a new name or connection state, and bleak then repeats the old level.

    A payload that was received again is a new object, even where its bytes are the same.
    """
    received = any(before.get(key) is not now.get(key) for key in ("ManufacturerData", "ServiceData"))
    return not received and before != now and before.get("RSSI") == now.get("RSSI")


@dataclass
class _Sender:
    patient_until: float
    beacon: str | None = None
    properties: dict[str, Any] = field(default_factory=dict)


class Identities:
    def __init__(self) -> None:
        self._senders: OrderedDict[str, _Sender] = OrderedDict()
        self._last_address: dict[str, str] = {}
        self._shared: set[str] = set()

    def transmitter(self, address: str, advertisement: Any, now: float) -> Transmitter | None:
        """The sender of a `bleak.AdvertisementData`; None for a passer-by, or a report that is not news."""
        address = address.lower()
        sender = self._senders.setdefault(address, _Sender(now + UID_PATIENCE_S))
        self._senders.move_to_end(address)
        if len(self._senders) > ADDRESSES_REMEMBERED:
            self._senders.popitem(last=False)
        before, sender.properties = sender.properties, _bluez_properties(advertisement)
        if _is_echo(before, sender.properties):
            return None
        # Where a beacon sends both kinds of frame, iBeacon always wins, so that visits agree.
        known = sender.beacon
        sender.beacon = (
            ibeacon_id(advertisement.manufacturer_data)
            or (known if known and known.startswith("ibeacon") else None)
            or eddystone_id(advertisement.service_data)
            or known
        )
        may_yet_identify = EDDYSTONE_SERVICE in advertisement.service_data and now < sender.patient_until
        if sender.beacon:
            self._note_address(sender.beacon, address, known == sender.beacon)
        elif may_yet_identify or not _lasts(address, advertisement):
            return None
        return Transmitter(sender.beacon or address, "ble", None, advertisement.local_name or None)

    def _note_address(self, beacon: str, address: str, repeats: bool) -> None:
        """A rotated address never comes back, so one that does belongs to a second beacon."""
        if repeats and self._last_address.get(beacon, address) != address and beacon not in self._shared:
            self._shared.add(beacon)
            log.warning("Several beacons send %s and count as one. Give each its own number.", beacon)
        self._last_address[beacon] = address
