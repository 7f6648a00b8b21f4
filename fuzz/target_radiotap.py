"""The radiotap and 802.11 field reader. Whatever it accepts must be fit to store."""

import struct

from roomprint.core.fields import checked_transmitter
from roomprint.core.radio_frames import read_frame
from roomprint.core.records import is_possible_level
from tests.captures import beacon, management, radiotap


def seeds() -> list[bytes]:
    per_antenna = struct.pack("<BBHIIHHbB", 0, 0, 18, 0xA0000008, 0x820, 2437, 0, -55, 0)
    return [
        beacon(channel=6, padding=1),
        radiotap(mhz=5180, others=["TSFT", "Rate", "MCS"]) + management(probe_response=True),
        per_antenna + management(channel=14),
    ]


def run(data: bytes) -> None:
    for whole in (True, False):
        if heard := read_frame(data, whole):
            transmitter = checked_transmitter(heard[0])
            assert is_possible_level(heard[1]) and len(transmitter.id) == 17
            (transmitter.name or "").encode()
