"""Advertisers for lab/guest/ble.py, with payloads laid out as the beacon specifications give them."""

import struct
from typing import Any

UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"
FLAGS = "020106"


def _field(kind: int, data: bytes) -> str:
    return (bytes([len(data) + 1, kind]) + data).hex()


def ibeacon(minor: int, dbm: int, address: str | None = None) -> dict[str, Any]:
    data = b"\x4c\x00\x02\x15" + bytes.fromhex(UUID.replace("-", "")) + struct.pack(">HHb", 1, minor, -59)
    return {
        "address": address or f"c0:00:00:00:01:{minor:02x}",
        "dbm": dbm,
        "payloads": [FLAGS + _field(0xFF, data)],
    }


def ibeacon_id(minor: int) -> str:
    return f"ibeacon:{UUID}:1:{minor}"


def eddystone(instance: int, dbm: int) -> dict[str, Any]:
    """It takes turns between telemetry and its identity."""
    frames = (b"\x20\x00" + bytes(12), b"\x00\xee" + b"\xab" * 10 + instance.to_bytes(6) + bytes(2))
    payloads = [FLAGS + _field(0x03, b"\xaa\xfe") + _field(0x16, b"\xaa\xfe" + frame) for frame in frames]
    return {"address": f"c0:00:00:00:02:{instance:02x}", "dbm": dbm, "payloads": [*payloads, payloads[1]]}


def eddystone_id(instance: int) -> str:
    return f"eddystone:{'ab' * 10}:{instance:012x}"


def gadget(address: str, dbm: int, maker: int = 0x0059, public: bool = False) -> dict[str, Any]:
    """A device that is known only by its address."""
    payload = FLAGS + _field(0xFF, struct.pack("<H", maker) + b"\x12\x02\x00\x00")
    return {"address": address, "dbm": dbm, "payloads": [payload], "public": public}
