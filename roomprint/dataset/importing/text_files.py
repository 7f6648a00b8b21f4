"""Opening text that may be compressed, once it is known to be within the limits."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_LINE_BYTES, MAX_UNPACKED_BYTES

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CHUNK_BYTES = 2**16
"""Small enough for memory to be reused, since fresh pages cost more than the pass itself."""


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        raise RoomprintError(f"{path} cannot be read: {error}. Check that it was copied whole.") from error


def check_unpacked_size(source: object, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise RoomprintError(
            f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB. Split it."
        )


class Glance(NamedTuple):
    tail: bytes = b""
    """What follows the last line end."""
    padded: bool = True
    """False if no cell can begin with a space, in which case pandas has a much faster way to parse."""


def _may_be_padded(before: bytes, chunk: bytes) -> bool:
    """`before` is the start of the line that the chunk continues."""
    if b" " not in chunk:
        return False
    codes = np.frombuffer((before[-1:] or b"\n") + chunk, np.uint8)
    return not codes.take(np.flatnonzero(codes[1:] == ord(" "))).tobytes().isalnum()


def check_limits(path: Path) -> Glance:
    """A pass that keeps nothing, so that a bomb or a cut-off archive is refused before it fills memory."""
    check_unpacked_size(path, path.stat().st_size)
    size, tail, padded = 0, b"", False
    with _opened(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            size += len(chunk)
            check_unpacked_size(path, size)
            end = b"\n" if b"\n" in chunk else b"\r"
            if len(tail) + (chunk.index(end) if end in chunk else len(chunk)) > MAX_LINE_BYTES:
                raise RoomprintError(
                    f"{path} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MiB. "
                    "It should hold a reading or a scan on each line."
                )
            padded = padded or _may_be_padded(tail, chunk)
            tail = chunk[chunk.rfind(end) + 1 :] if end in chunk else tail + chunk
    return Glance(tail, padded)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """UTF-8, unless a byte-order mark or the caller says otherwise."""
    with _opened(path) as file:
        encoding = encoding or json.detect_encoding(file.read(4))
        file.seek(0)
        try:
            yield io.TextIOWrapper(file, encoding, newline="")
        except UnicodeError as error:
            raise RoomprintError(
                f"{path} is not {encoding} text. Save it as CSV UTF-8, or name its encoding: "
                "Excel's plain CSV is --encoding cp1252 in western Europe and the Americas."
            ) from error


def json_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. A line that is not JSON has the value None."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield number, orjson.loads(line)
                except orjson.JSONDecodeError:
                    yield number, None
