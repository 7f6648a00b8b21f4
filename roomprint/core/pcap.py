"""Packets out of pcap and pcapng files. Written here because scapy's readers would bring in the GPL."""

import logging
from collections.abc import Callable, Iterator
from struct import Struct, unpack_from
from struct import error as StructError

from roomprint.core.limits import MAX_LINE_BYTES

log = logging.getLogger(__name__)

type Packet = tuple[int, float, bytes, bool]
"""Link type, Unix time, the bytes captured, and whether those are the whole packet."""
type ReadBytes = Callable[[int], bytes]

PCAP_FORMATS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
SECTION_BLOCK = b"\n\r\r\n"
SECTION_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
INTERFACE_BLOCK, PACKET_BLOCK = 1, 6
RESOLUTION_OPTION, OFFSET_OPTION = 9, 14
MAX_PACKET_BYTES = MAX_LINE_BYTES
SIGNATURE_BYTES = 12


class DamagedCaptureError(ValueError):
    pass


def has_signature(start: bytes) -> bool:
    return start[:4] in PCAP_FORMATS or (start[:4] == SECTION_BLOCK and start[8:12] in SECTION_ORDERS)


def _note_cut() -> None:
    log.warning("The capture ends in the middle of a packet. The packets before it are used.")


def _pcap(start: bytes, read: ReadBytes) -> Iterator[Packet]:
    order, unit = PCAP_FORMATS[start[:4]]
    link_type = unpack_from(order + "I", start + read(24 - len(start)), 20)[0] & 0xFFFF
    unpack = Struct(order + "IIII").unpack
    while head := read(16):
        if len(head) < 16:
            return _note_cut()
        seconds, fraction, size, original_size = unpack(head)
        if size > MAX_PACKET_BYTES:
            raise DamagedCaptureError(f"a packet claims {size} bytes")
        if len(data := read(size)) < size:
            return _note_cut()
        yield link_type, seconds + fraction * unit, data, size >= original_size
    return None


def _clock(block: bytes, order: str) -> tuple[int, int]:
    """An interface's clock ticks a second, and the seconds to add."""
    per_second, offset, at = 10**6, 0, 4
    while at + 8 <= len(block):
        code, size = unpack_from(order + "HH", block, at)
        if code == RESOLUTION_OPTION:
            per_second = (2 if block[at + 4] & 0x80 else 10) ** (block[at + 4] & 0x7F)
        elif code == OFFSET_OPTION:
            (offset,) = unpack_from(order + "q", block, at + 4)
        at += 4 + size + -size % 4
    return per_second, offset


def _pcapng(head: bytes, read: ReadBytes) -> Iterator[Packet]:
    """`head` is a block's first 12 bytes: its type, its length and the first word of its body."""
    order = "<"
    interfaces: list[tuple[int, int, int]] = []
    while head:
        if len(head) < SIGNATURE_BYTES:
            return _note_cut()
        if head[:4] == SECTION_BLOCK:
            order, interfaces = SECTION_ORDERS[head[8:]], []
        kind, length, first_word = unpack_from(order + "III", head)
        if not SIGNATURE_BYTES <= length <= MAX_PACKET_BYTES:
            raise DamagedCaptureError(f"a block claims {length} bytes")
        if len(rest := read(length - SIGNATURE_BYTES)) < length - SIGNATURE_BYTES:
            return _note_cut()
        if kind == PACKET_BLOCK:
            link_type, per_second, offset = interfaces[first_word]
            high, low, size, original_size = unpack_from(order + "IIII", rest)
            if size > len(rest) - 20:
                raise DamagedCaptureError("a packet is longer than its block")
            yield (
                link_type,
                offset + (high << 32 | low) / per_second,
                rest[16 : 16 + size],
                size >= original_size,
            )
        elif kind == INTERFACE_BLOCK:
            interfaces.append((unpack_from(order + "H", head, 8)[0], *_clock(rest, order)))
        head = read(SIGNATURE_BYTES)
    return None


def packets(read: ReadBytes) -> Iterator[Packet]:
    """The timed packets of a capture, given its file's `read`. Raises `DamagedCaptureError`."""
    start = read(SIGNATURE_BYTES)
    if not has_signature(start):
        raise DamagedCaptureError("it is neither pcap nor pcapng")
    try:
        yield from (_pcapng if start[:4] == SECTION_BLOCK else _pcap)(start, read)
    except (StructError, LookupError) as error:
        raise DamagedCaptureError("a header is malformed") from error
