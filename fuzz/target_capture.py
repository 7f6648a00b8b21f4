"""pcap and pcapng files. Whatever is accepted must make a session that opens again."""

import tempfile
from pathlib import Path

from roomprint.core.capture import capture_reads, is_capture
from roomprint.core.records import SessionHeader
from roomprint.core.session_reader import load_session
from roomprint.core.session_writer import SessionEncoder
from tests.captures import management, radiotap, write_capture

_folder = tempfile.TemporaryDirectory()
CAPTURE, SESSION = Path(_folder.name, "capture"), Path(_folder.name, "session")


def seeds() -> list[bytes]:
    frames = [(seconds, radiotap() + management(channel=1)) for seconds in (0, 0.9, 0.1, 7)]
    kinds = ({}, {"endianness": ">", "nano": True}, {"kind": "pcapng"})
    return [write_capture(CAPTURE, frames, **kind).read_bytes() for kind in kinds]


def run(data: bytes) -> None:
    CAPTURE.write_bytes(data)
    is_capture(CAPTURE)
    reads = list(capture_reads(CAPTURE))
    encoder = SessionEncoder(SessionHeader("fuzz", "imported"))
    SESSION.write_bytes(encoder.header() + b"".join(map(encoder.read, reads)))
    try:
        load_session(SESSION)
    except Exception as error:
        raise AssertionError("the session does not open") from error
