"""Just enough generic netlink to talk to one kernel family, with a time limit on every wait."""

import errno
import os
import select
import socket
import struct
import sys
from collections.abc import Iterator

MESSAGE_HEADER, FAMILY_HEADER, ATTRIBUTE_HEADER = map(struct.Struct, ("=IHHII", "=BBH", "=HH"))
PROTOCOL_GENERIC, SOL_NETLINK, ADD_MEMBERSHIP = 16, 270, 1
REQUEST, ACKNOWLEDGE, DUMP = 0x1, 0x4, 0x300
ERROR, DONE = 2, 3
CONTROLLER, GET_FAMILY = 16, 3
FAMILY_ID, FAMILY_NAME, FAMILY_GROUPS = 1, 2, 7
GROUP_NAME, GROUP_ID = 1, 2
TYPE_MASK = 0x3FFF
BUFFER_BYTES = 2**16
TIMEOUT_S = 10.0

type Attributes = dict[int, bytes]


def u32(value: int) -> bytes:
    return struct.pack("=I", value)


def number(value: bytes, signed: bool = False) -> int:
    return int.from_bytes(value, sys.byteorder, signed=signed)


def pack(attributes: Attributes) -> bytes:
    return b"".join(
        ATTRIBUTE_HEADER.pack(ATTRIBUTE_HEADER.size + len(value), kind) + value + bytes(-len(value) % 4)
        for kind, value in attributes.items()
    )


def unpack(data: bytes, offset: int = 0) -> Attributes:
    attributes = {}
    while offset + ATTRIBUTE_HEADER.size <= len(data):
        length, kind = ATTRIBUTE_HEADER.unpack_from(data, offset)
        if length < ATTRIBUTE_HEADER.size:
            break
        attributes[kind & TYPE_MASK] = data[offset + ATTRIBUTE_HEADER.size : offset + length]
        offset += length + -length % 4
    return attributes


def members(nested: bytes) -> list[Attributes]:
    """The items of a nested list whose items are nested too."""
    return list(map(unpack, unpack(nested).values()))


def _messages(datagram: bytes) -> Iterator[tuple[int, int, bytes]]:
    offset = 0
    while offset < len(datagram):
        length, kind, _, sequence, _ = MESSAGE_HEADER.unpack_from(datagram, offset)
        yield kind, sequence, datagram[offset + MESSAGE_HEADER.size : offset + length]
        offset += length + -length % 4


class Family:
    """A socket to a family. Raises FileNotFoundError if the kernel has none of that name."""

    def __init__(self, name: str) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, PROTOCOL_GENERIC)
        self._sequence, self._id = 0, CONTROLLER
        try:
            self._socket.settimeout(TIMEOUT_S)
            (family,) = self.request(GET_FAMILY, {FAMILY_NAME: name.encode() + b"\0"})
        except OSError:
            self.close()
            raise
        self._id = number(family[FAMILY_ID])
        self._groups = {each[GROUP_NAME]: number(each[GROUP_ID]) for each in members(family[FAMILY_GROUPS])}

    def close(self) -> None:
        self._socket.close()

    def request(self, command: int, attributes: Attributes, dump: bool = False) -> list[Attributes]:
        """The kernel's replies. Its refusal is raised as OSError."""
        self._sequence += 1
        body = FAMILY_HEADER.pack(command, 1, 0) + pack(attributes)
        flags = REQUEST | (DUMP if dump else ACKNOWLEDGE)
        header = MESSAGE_HEADER.pack(MESSAGE_HEADER.size + len(body), self._id, flags, self._sequence, 0)
        self._socket.send(header + body)
        replies: list[Attributes] = []
        while True:
            for kind, sequence, payload in _messages(self._socket.recv(BUFFER_BYTES)):
                if sequence != self._sequence:
                    continue
                if kind in (ERROR, DONE):
                    if code := -number(payload[:4], signed=True):
                        raise OSError(code, os.strerror(code))
                    return replies
                replies.append(unpack(payload, FAMILY_HEADER.size))

    def join(self, group: str) -> None:
        """Receive a group's events. Make requests on another socket from then on."""
        self._socket.setsockopt(SOL_NETLINK, ADD_MEMBERSHIP, self._groups[group.encode() + b"\0"])

    def events(self, timeout: float) -> list[tuple[int, Attributes]]:
        """The command and attributes of all waiting events, after waiting this long for the first."""
        events: list[tuple[int, Attributes]] = []
        while select.select([self._socket], [], [], 0 if events else max(0.0, timeout))[0]:
            try:
                datagram = self._socket.recv(BUFFER_BYTES)
            except OSError as error:
                if error.errno != errno.ENOBUFS:  # events were dropped while this process stood still
                    raise
                continue
            events += [(body[0], unpack(body, FAMILY_HEADER.size)) for _, _, body in _messages(datagram)]
        return events
