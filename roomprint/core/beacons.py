"""The identity that a BLE beacon puts in its payload, which outlasts its address."""

from collections.abc import Mapping
from uuid import UUID

APPLE = 0x004C
IBEACON_PREFIX, IBEACON_BYTES = b"\x02\x15", 23
EDDYSTONE_SERVICE = "0000feaa-0000-1000-8000-00805f9b34fb"
EDDYSTONE_UID_FRAME, EDDYSTONE_UID_BYTES = 0x00, (18, 20)


def ibeacon_id(manufacturer_data: Mapping[int, bytes]) -> str | None:
    """`ibeacon:UUID:MAJOR:MINOR`."""
    data = manufacturer_data.get(APPLE, b"")
    if len(data) < IBEACON_BYTES or not data.startswith(IBEACON_PREFIX):
        return None
    return f"ibeacon:{UUID(bytes=data[2:18])}:{int.from_bytes(data[18:20])}:{int.from_bytes(data[20:22])}"


def eddystone_id(service_data: Mapping[str, bytes]) -> str | None:
    """`eddystone:NAMESPACE:INSTANCE`, from a UID frame."""
    data = service_data.get(EDDYSTONE_SERVICE, b"")
    if len(data) not in EDDYSTONE_UID_BYTES or data[0] != EDDYSTONE_UID_FRAME:
        return None
    return f"eddystone:{data[2:12].hex()}:{data[12:18].hex()}"
