"""Frames a second out of a capture: `capture_reads` beside scapy's full dissection of the same file.

Run from the repository's root: python -m benchmarks.frames
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scapy.utils import PcapReader

from roomprint.core.capture import capture_reads
from tests.captures import beacon, write_capture

FRAMES, ACCESS_POINTS, REPEATS = 2_000, 100, 3

Heard = list[tuple[str, float]]


def with_scapy(path: Path) -> Heard:
    with PcapReader(str(path)) as packets:
        return [(packet.addr3, packet.dBm_AntSignal) for packet in packets]


def with_roomprint(path: Path) -> Heard:
    return [(each.transmitter.id, each.dbm) for read in capture_reads(path) for each in read.readings]


def frames_a_second(reader: Callable[[Path], Heard], path: Path) -> tuple[float, Heard]:
    seconds = []
    for _ in range(REPEATS):
        began = time.process_time()
        heard = reader(path)
        seconds.append(time.process_time() - began)
    return len(heard) / min(seconds), heard


def main() -> None:
    beacons = [
        beacon(-30 - number % 60, bssid=f"02:00:00:00:00:{number:02x}", channel=1, padding=12)
        for number in range(ACCESS_POINTS)
    ]
    print(f"Beacons of {len(beacons[0])} bytes with 15 elements and a checksum; frames a CPU second")
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("pcap", "pcapng"):
            small, large = (
                write_capture(
                    Path(folder, f"{count}.{kind}"),
                    ((number / 1000, beacons[number % ACCESS_POINTS]) for number in range(count)),
                    kind,
                )
                for count in (FRAMES, 100 * FRAMES)
            )
            theirs, expected = frames_a_second(with_scapy, small)
            ours, heard = frames_a_second(with_roomprint, small)
            assert heard == expected
            at_scale, _ = frames_a_second(with_roomprint, large)
            print(
                f"{kind}: scapy {theirs:,.0f}, roomprint {ours:,.0f} ({ours / theirs:.0f} times); "
                f"{at_scale:,.0f} on {100 * FRAMES:,} frames"
            )


if __name__ == "__main__":
    main()
