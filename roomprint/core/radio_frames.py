"""The few fields of a radiotap-wrapped 802.11 frame that make a reading."""

from functools import lru_cache
from struct import Struct
from zlib import crc32

from roomprint.core.records import Transmitter

RADIOTAP_LINK_TYPE = 127

BEACON, PROBE_RESPONSE = 0x80, 0x50
HAS_FCS, BAD_FCS = 0x10, 0x40
HAS_HT_CONTROL = 0x80
CRC_OF_GOOD_FRAME = 0x2144DF1C
"""What CRC-32 gives over any frame followed by its own checksum."""
SSID_ELEMENT, DS_ELEMENT, HT_OPERATION_ELEMENT = 0, 3, 61
ELEMENTS_START = 36
FLAGS, CHANNEL, SIGNAL, TX_FLAGS, EXTENDED_CHANNEL = 1, 3, 5, 15, 18
RADIOTAP_NEXT, VENDOR_NEXT = 1 << 29, 1 << 30

# (size, alignment) of radiotap fields 0 to 27, from radiotap.org.
FIELDS = (
    *((8, 8), (1, 1), (1, 1), (4, 2), (2, 2), (1, 1), (1, 1), (2, 2), (2, 2), (2, 2)),
    *((1, 1), (1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (1, 1), (1, 1), (8, 4), (3, 1)),
    *((8, 4), (12, 2), (12, 8), (12, 2), (12, 2), (6, 2), (1, 1), (4, 2)),
)
_words = Struct("<I").iter_unpack


@lru_cache(maxsize=256)
def _layout(presence: bytes) -> tuple[int, int, int] | None:
    """Where the flags, frequency and signal lie (0 if absent), or None for frames that give no reading.

    Some drivers give the signal only per antenna, in later radiotap namespaces; the first is taken.
    """
    found: dict[int, int] = {}
    offset = 4 + len(presence)
    for (word,) in _words(presence):
        for bit, (size, alignment) in enumerate(FIELDS):
            if word >> bit & 1:
                offset += -offset % alignment
                found.setdefault(bit, offset)
                offset += size
        if word & (RADIOTAP_NEXT | VENDOR_NEXT) != RADIOTAP_NEXT:
            break
    if SIGNAL not in found or TX_FLAGS in found:
        return None
    extended_mhz = found[EXTENDED_CHANNEL] + 4 if EXTENDED_CHANNEL in found else 0
    return found.get(FLAGS, 0), found.get(CHANNEL, extended_mhz), found[SIGNAL]


def ssid_text(ssid: bytes) -> str | None:
    """Hidden networks send no bytes, or only NULs."""
    return ssid.decode("utf-8", "backslashreplace") if ssid.strip(b"\0") else None


@lru_cache(maxsize=4096)
def access_point(bssid: bytes, mhz: int, ssid: bytes) -> Transmitter:
    return Transmitter(bssid.hex(":"), "wifi", mhz or None, ssid_text(ssid))


def channel_mhz(number: int, band_ghz: int | None) -> int:
    """A channel's centre, or 0 if there is no such channel. Without a band, 2.4 or 5 GHz is assumed."""
    if band_ghz == 6:
        return 5935 if number == 2 else 5950 + 5 * number
    if band_ghz != 5 and 1 <= number <= 14:
        return 2484 if number == 14 else 2407 + 5 * number
    return 5000 + 5 * number if band_ghz != 2 and 32 <= number <= 177 else 0


def _home_mhz(frame: bytes, element: int, end: int, tuned_mhz: int) -> int:
    """2.4 GHz channels overlap, so a radio hears its neighbours too; the sender names its own channel."""
    while element + 2 < end:
        if frame[element] in (DS_ELEMENT, HT_OPERATION_ELEMENT) and frame[element + 1]:
            return channel_mhz(frame[element + 2], 2 if tuned_mhz else None) or tuned_mhz
        element += 2 + frame[element + 1]
    return tuned_mhz


def read_frame(frame: bytes, whole: bool = True) -> tuple[Transmitter, int, int] | None:
    """The sender, dBm and tuned MHz (0 if unknown) of an intact beacon or probe response; else None.

    Other frames are left out: clients are passers-by, and data frames vary in transmit power.
    A frame that is not `whole` was cut to a capture's snap length, and has lost its checksum.
    """
    end = len(frame)
    start = frame[2] | frame[3] << 8 if end > ELEMENTS_START and not frame[0] else 0
    if start < 8 or start + ELEMENTS_START > end or frame[start] not in (BEACON, PROBE_RESPONSE):
        return None
    presence_end = 8
    while frame[presence_end - 1] & 0x80 and presence_end < start:
        presence_end += 4
    if (layout := _layout(frame[4:presence_end])) is None:
        return None
    flags_at, mhz_at, signal_at = layout
    if signal_at >= start or flags_at >= start or mhz_at + 1 >= start:
        return None
    if flags_at:
        if frame[flags_at] & BAD_FCS:
            return None
        if whole and frame[flags_at] & HAS_FCS:
            if crc32(frame[start:]) != CRC_OF_GOOD_FRAME:
                return None
            end -= 4
    dbm = frame[signal_at] - 256
    if not -127 < dbm < 0:
        return None
    tuned_mhz = frame[mhz_at] | frame[mhz_at + 1] << 8 if mhz_at else 0
    element = start + ELEMENTS_START + (4 if frame[start + 1] & HAS_HT_CONTROL else 0)
    ssid = b""
    if element + 2 <= end and frame[element] == SSID_ELEMENT:
        ssid = frame[element + 2 : min(end, element + 2 + frame[element + 1])]
    mhz = tuned_mhz if tuned_mhz > 2500 else _home_mhz(frame, element, end, tuned_mhz)
    return access_point(frame[start + 16 : start + 22], mhz, ssid), dbm, tuned_mhz
