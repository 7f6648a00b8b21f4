"""Reads out of a monitor-mode WiFi capture: pcap or pcapng, gzipped or not."""

import gzip
import logging
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_UNIX_SECONDS, MAX_UNPACKED_BYTES
from roomprint.core.pcap import SIGNATURE_BYTES, DamagedCaptureError, Packet, has_signature, packets
from roomprint.core.radio_frames import RADIOTAP_LINK_TYPE, read_frame
from roomprint.core.records import DEFAULT_INTERVAL_S, Read, Reading

log = logging.getLogger(__name__)

REORDER_S = 5.0
"""Captures from several radios interleave them in bursts, so packets may come this much out of order."""
GZIP_ERRORS = (gzip.BadGzipFile, zlib.error, EOFError)


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def is_capture(path: str | os.PathLike[str]) -> bool:
    try:
        with _open(Path(path)) as file:
            return has_signature(file.read(SIGNATURE_BYTES))
    except (OSError, *GZIP_ERRORS):
        return False


def _read(readings: list[Reading], tuned: set[int]) -> Read:
    return Read(tuple(readings), None if 0 in tuned else tuple(sorted(tuned)))


def packet_reads(stream: Iterable[Packet], interval: float) -> Iterator[Read]:
    """One read for each tick in which an access point was heard, covering the channels tuned to in it."""
    pending: dict[int, tuple[list[Reading], set[int]]] = {}
    start, closed, lag = None, -math.inf, REORDER_S / interval + 1
    count = kept = radiotap = 0
    for link_type, time, frame, whole in stream:
        count += 1
        if link_type != RADIOTAP_LINK_TYPE:
            continue
        radiotap += 1
        if (heard := read_frame(frame, whole)) is None:
            continue
        if not 0 <= time < MAX_UNIX_SECONDS:
            raise DamagedCaptureError(f"packet {count} has an impossible time")
        if start is None:
            start = time
        tick = int((time - start) // interval)
        if tick not in pending:
            if tick < closed:
                raise DamagedCaptureError(
                    f"time runs backwards at packet {count} (`reordercap` sorts a capture)"
                )
            closed = max(closed, tick - lag)
            for done in sorted(each for each in pending if each < closed):
                yield _read(*pending.pop(done))
            pending[tick] = [], set()
        readings, tuned = pending[tick]
        readings.append(Reading(heard[0], heard[1], time))
        tuned.add(heard[2])
        kept += 1
    yield from (_read(*pending[tick]) for tick in sorted(pending))
    if not kept:
        lacking = "intact beacon with a signal level" if radiotap else "WiFi frame with a radiotap header"
        raise DamagedCaptureError(f"it holds no {lacking}")
    log.info("%d of %d packets were intact beacons or probe responses with a signal level.", kept, count)


def capture_reads(path: str | os.PathLike[str], interval: float = DEFAULT_INTERVAL_S) -> Iterator[Read]:
    """The capture's reads in time order, in constant memory. Frames with a bad checksum are dropped."""
    try:
        with _open(Path(path)) as file:
            packed = isinstance(file, gzip.GzipFile)

            def read_within_limit(size: int) -> bytes:
                if file.tell() > MAX_UNPACKED_BYTES:
                    raise DamagedCaptureError(f"it unpacks to more than {MAX_UNPACKED_BYTES} bytes")
                return file.read(size)

            yield from packet_reads(packets(read_within_limit if packed else file.read), interval)
    except (DamagedCaptureError, *GZIP_ERRORS) as error:
        raise RoomprintError(
            f"{path} is no usable capture: {error}. "
            "Capture on a WiFi interface in monitor mode, as in `tcpdump -I -i wlan0 -w FILE`."
        ) from error
