"""iBeacon and Eddystone payloads. An identity always has its documented form."""

import re

from roomprint.core.beacons import APPLE, EDDYSTONE_SERVICE, eddystone_id, ibeacon_id

IDENTITY = re.compile(r"ibeacon:[0-9a-f-]{36}:\d{1,5}:\d{1,5}|eddystone:[0-9a-f]{20}:[0-9a-f]{12}")


def seeds() -> list[bytes]:
    return [b"\x02\x15" + bytes(range(21)), bytes(range(18)), bytes(range(20))]


def run(data: bytes) -> None:
    for identity in (ibeacon_id({APPLE: data}), eddystone_id({EDDYSTONE_SERVICE: data})):
        assert identity is None or IDENTITY.fullmatch(identity)
