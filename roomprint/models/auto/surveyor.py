"""Whether the device that asks is the one that made the survey, as far as their names tell."""

import zlib
from collections import Counter

import numpy as np

from roomprint.core.reads import Reads
from roomprint.models.auto.field import Device

UNNAMED, SEVERAL = -1, -2
MAIN_SHARE = 0.8


def _checksum(name: str) -> int:
    """Models get passed around, and a device is often named after its owner."""
    return zlib.crc32(name.encode())


def find_surveyor(reads: Reads) -> int:
    """The checksum of the name of the device that made nearly all visits, or why there is none."""
    visits = Counter(reads.sessions[session].device for session in np.unique(reads.session))
    name, most = visits.most_common(1)[0]
    if not name:
        return UNNAMED
    return _checksum(name) if most >= MAIN_SHARE * (visits.total() - visits[None]) else SEVERAL


def asking_device(surveyor: int, name: str | None) -> Device:
    if name and surveyor != UNNAMED:
        return Device(foreign=_checksum(name) != surveyor)
    return Device(foreign=surveyor == SEVERAL)
