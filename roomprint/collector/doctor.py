"""Trying each back end: whether it works, how fresh its readings are, and what would mend it."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.choose import BACKENDS, Radios, backend_names, candidates
from roomprint.collector.clock import LiveReads, live_reads
from roomprint.core.records import DEFAULT_INTERVAL_S, Origin, Radio, Read

log = logging.getLogger(__name__)

DEFAULT_SECONDS = 4.0
PATIENCE_S = 12.0
"""For the first read, and for a slow radio's next two: NetworkManager's scans come 8 s apart."""
FRESH_READS_WANTED = 2
SLOW_S = 2.0
FEW_TRANSMITTERS = 3

FULL_SCANS = (
    "Each scan covers every channel. With sudo, or in wpa_supplicant's group, only busy ones are scanned."
)
WHY_SLOW = {
    "networkmanager": FULL_SCANS,
    "iwd": FULL_SCANS,
    "pywifi": "pywifi scans every channel each time. Leave out --backend for fresher readings.",
    "ble": "Set your beacons to advertise every 100 to 300 ms.",
}
WHY_SILENT = {
    "wifi": "Move within range of an access point, or switch WiFi off and on again.",
    "ble": "Place iBeacon or Eddystone beacons. Phones and watches change address, so they are left out.",
}


@dataclass(frozen=True)
class Diagnosis:
    radio: Radio
    backend: str
    works: bool
    chosen: bool = False
    """Whether `collect` would pick this back end for its radio."""
    reason: str | None = None
    cause: str | None = None
    remedy: str | None = None
    """For one that works, what would make it better, if anything."""
    origin: Origin | None = None
    transmitters: int = 0
    fresh_per_second: float = 0.0
    fresh_share: float = 0.0
    """Of the ticks."""
    seconds_between_readings: float | None = None
    """Of the median transmitter, counting at most one reading a tick."""


def _listen(live: LiveReads, seconds: float) -> tuple[Read | None, list[Read], int]:
    """The first read, which waits for the opening sweep; then the fresh reads after it, and their ticks."""
    ticks = live.every_tick()
    give_up = time.monotonic() + PATIENCE_S
    while not (first := next(ticks)).readings:
        if time.monotonic() > give_up:
            return None, [], 0
    reads, began = [], live.ticks
    for read in ticks:
        reads += [read] if read.readings else []
        elapsed = (live.ticks - began) * live.interval
        enough = elapsed >= seconds and read.readings and len(reads) >= FRESH_READS_WANTED
        if enough or elapsed >= seconds + PATIENCE_S:
            break
    return first, reads, live.ticks - began


def _remedy(name: str, transmitters: int, gap: float | None) -> str | None:
    if transmitters < FEW_TRANSMITTERS:
        return f"Locating takes {FEW_TRANSMITTERS} or more transmitters. Add some, or use --radio both."
    if gap is None or gap > SLOW_S:
        return WHY_SLOW.get(name, "This radio scans slowly. Stay longer in each room.")
    return None


def _measure(name: str, interface: str | None, seconds: float, interval: float) -> Diagnosis:
    radio = BACKENDS[name].radio
    try:
        with live_reads(backend=name, interface=interface, interval=interval, patience=None) as live:
            log.info("Listening through %s...", name)
            first, reads, ticks = _listen(live, seconds)
    except RadioUnavailableError as error:
        return Diagnosis(
            radio, name, False, reason=error.reason.value, cause=error.cause, remedy=error.remedy
        )
    opened = Diagnosis(radio, name, works=first is not None, chosen=True, origin=live.origin)
    if first is None:
        cause = f"It started, but heard nothing in {PATIENCE_S:.0f} s."
        return replace(opened, reason=Reason.SILENT.value, cause=cause, remedy=WHY_SILENT[radio])
    heard = Counter(each for read in reads for each in {reading.transmitter.id for reading in read.readings})
    transmitters = len(heard.keys() | {reading.transmitter.id for reading in first.readings})
    gap = round(ticks * interval / median(heard.values()), 2) if heard else None
    return replace(
        opened,
        remedy=_remedy(name, transmitters, gap),
        transmitters=transmitters,
        fresh_per_second=round(len(reads) / (ticks * interval), 2),
        fresh_share=round(len(reads) / ticks, 3),
        seconds_between_readings=gap,
    )


def diagnose(
    radio: Radios | None = None,
    backend: str | None = None,
    *,
    interface: str | None = None,
    seconds: float = DEFAULT_SECONDS,
    interval: float = DEFAULT_INTERVAL_S,
) -> Iterator[Diagnosis]:
    """Try this system's back ends in order of preference, or the one named, measuring each that starts."""
    for number, (each, automatic) in enumerate(
        candidates(radio or (None if backend else "both"), backend).items()
    ):
        settled = False
        for name in automatic if backend else backend_names(each):
            found = _measure(name, None if number else interface, seconds, interval)
            chosen = found.chosen and not settled and name in automatic
            settled |= chosen
            yield replace(found, chosen=chosen)
