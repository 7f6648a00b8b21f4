"""Reading session files, a block of lines at a time so that long sessions stream."""

import logging
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, get_args

import numpy as np
import orjson

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.fields import (
    MALFORMED,
    MAX_MHZ,
    TEXT,
    cause_of,
    checked_labels,
    checked_transmitter,
    require,
    typed,
)
from roomprint.core.json_lines import whole_lines, without_mark
from roomprint.core.limits import MAX_LINE_BYTES, MAX_UNIX_SECONDS
from roomprint.core.reads import Reads, factorize, label_columns, offsets_of
from roomprint.core.records import Labels, Origin, SessionHeader, Transmitter, is_possible_level
from roomprint.core.session_writer import FORMAT_NAME, FORMAT_VERSION

log = logging.getLogger(__name__)

BLOCK_BYTES = 2**18
ORIGINS = get_args(Origin)
DESCRIPTION = b'{"transmitter":'
TOO_LONG = f"longer than the limit of {MAX_LINE_BYTES} bytes"


def _header(path: Path, line: bytes) -> SessionHeader:
    try:
        require(len(line) <= MAX_LINE_BYTES, TOO_LONG)
        fields = orjson.loads(without_mark(line))
        require(fields.pop("format") == FORMAT_NAME, "not a roomprint session")
        if (version := fields.pop("version")) > FORMAT_VERSION:
            raise RoomprintError(f"{path} has session format {version!r}. Upgrade roomprint to read it.")
        require(version == FORMAT_VERSION, "unknown version")
        fields["labels"] = checked_labels(Labels(**fields.get("labels", {})))
        header = SessionHeader(**fields)
        values = (header.id, header.device, header.backend, header.real_times, header.real_visit)
        require(typed(values, (str,), TEXT, TEXT, (bool,), (bool,)), "a header field has the wrong type")
        require(header.origin in ORIGINS, "unknown origin")
        require(0 < header.interval < MAX_UNIX_SECONDS, "an impossible interval")
    except MALFORMED as error:
        raise DamagedSessionError(path, 1, cause_of(error)) from error
    return header


@lru_cache(2**14)
def _transmitter(line: bytes) -> Transmitter:
    """Cached, since every session of a survey repeats these lines."""
    return checked_transmitter(Transmitter(**orjson.loads(line)["transmitter"]))


class _Block:
    """Parsed lines of one or more sessions, on their way to a table."""

    def __init__(self, described: dict[str, Transmitter]) -> None:
        self.described = described
        self.headers: list[SessionHeader] = []
        self.session_starts: list[int] = []
        self.labels: list[Labels] = []
        self.label_starts: list[int] = []
        self.rows: list[dict[str, Any]] = []

    def add(self, header: SessionHeader, labels: Labels, lines: list[bytes]) -> None:
        require(max(map(len, lines), default=0) <= MAX_LINE_BYTES, TOO_LONG)
        rows = self.rows
        self.headers.append(header)
        self.session_starts.append(len(rows))
        self._relabel(labels)
        for line in filter(bytes.strip, lines):
            if line.startswith(DESCRIPTION) or "transmitter" in (fields := orjson.loads(line)):
                transmitter = _transmitter(line)
                self.described[transmitter.id] = transmitter
                continue
            if "labels" in fields:
                self._relabel(checked_labels(Labels(**fields["labels"])))
            rows.append(fields)

    def _relabel(self, labels: Labels) -> None:
        self.labels.append(labels)
        self.label_starts.append(len(self.rows))

    def _owners(self, starts: list[int]) -> Any:
        return np.repeat(np.arange(len(starts), dtype=np.int32), np.diff([*starts, len(self.rows)]))

    def table(self, reads_before: int = 0, time_before: float = -np.inf) -> Reads:
        rows = self.rows
        ids, levels = [row["id"] for row in rows], [row["dbm"] for row in rows]
        counts = list(map(list.__len__, ids))
        require(all(counts), "a read holds no reading")
        require(counts == list(map(list.__len__, levels)), "its lists differ in length")
        offsets = offsets_of(counts)
        transmitter, names = factorize(list(chain.from_iterable(ids)))
        coverage, channel_sets = factorize([tuple(row["mhz"]) if "mhz" in row else None for row in rows])
        dbm = np.fromiter(chain.from_iterable(levels), np.float64, offsets[-1])
        time = np.array([row["t"] for row in rows], np.float64)
        session = self._owners(self.session_starts)
        require(set(map(type, names)) <= {str}, "a transmitter's id is not text")
        channels = set(chain.from_iterable(filter(None, channel_sets)))
        require(all(type(mhz) is int and 0 <= mhz <= MAX_MHZ for mhz in channels), "a channel is not in MHz")
        require(is_possible_level(dbm.clip(-200, 0).round(2)).all(), "a level is not between -127 and 0 dBm")
        require(time.ndim == 1 and (abs(time) < MAX_UNIX_SECONDS).all(), "the time is not in Unix seconds")
        forwards = (time[1:] >= time[:-1]) | (session[1:] != session[:-1])
        require(forwards.all() and (time[:1] >= time_before).all(), "time runs backwards")
        heard_ms = np.repeat((time * 1000).round(), counts)
        if any("age_ms" in row for row in rows):
            ages = [row.get("age_ms") or [0] * count for row, count in zip(rows, counts, strict=True)]
            require(counts == list(map(list.__len__, ages)), "its lists differ in length")
            heard_ms -= np.fromiter(chain.from_iterable(ages), np.uint32, offsets[-1])
        return Reads(
            sessions=tuple(self.headers),
            transmitters=tuple(self.described.get(name) or Transmitter(name) for name in names),
            channel_sets=tuple(channel_sets),
            session=session,
            sequence=np.arange(len(rows)) - np.array(self.session_starts)[session] + reads_before,
            time=time,
            coverage=coverage,
            offsets=offsets,
            transmitter=transmitter,
            dbm=dbm.astype(np.float32),
            heard_at=heard_ms / 1000,
            **label_columns(self.labels, self._owners(self.label_starts)),
        )


class _Decoder:
    """Decodes one session's blocks. A block that fails leaves the labels, clock and count as they were."""

    def __init__(self, header: SessionHeader) -> None:
        self._header = header
        self._labels = header.labels
        self._described: dict[str, Transmitter] = {}
        self._count = 0
        self._time = -np.inf

    def decode(self, lines: list[bytes]) -> Reads:
        block = _Block(self._described)
        block.add(self._header, self._labels, lines)
        reads = block.table(self._count, self._time)
        if len(reads):
            self._labels, self._count, self._time = block.labels[-1], self._count + len(reads), reads.time[-1]
        return reads


def _read_header(path: Path, file: BinaryIO) -> SessionHeader:
    return _header(path, file.readline(MAX_LINE_BYTES + 1))


def read_header(path: Path) -> SessionHeader:
    with path.open("rb") as file:
        return _read_header(path, file)


def stream_session(path: Path, block_bytes: int | None = None) -> Iterator[Reads]:
    """The session in consecutive blocks: at least one, any of which may be empty."""
    with path.open("rb") as file:
        decoder = _Decoder(_read_header(path, file))
        lines_before = 1
        while text := file.read(block_bytes or BLOCK_BYTES):
            lines = whole_lines(text + file.readline(MAX_LINE_BYTES + 1))
            try:
                yield decoder.decode(lines)
            except MALFORMED:
                for number, line in enumerate(lines, lines_before + 1):
                    try:
                        yield decoder.decode([line])
                    except MALFORMED as error:
                        raise DamagedSessionError(path, number, cause_of(error)) from error
            lines_before += len(lines)
        if lines_before == 1:
            yield decoder.decode([])


def load_session(path: Path) -> Reads:
    return Reads.concat(list(stream_session(path)))


def _one_by_one(paths: Iterable[Path]) -> Iterator[Reads]:
    for path in paths:
        try:
            session = load_session(path)
        except DamagedSessionError as error:
            log.warning("Skipping a damaged session: %s", error)
        else:
            if len(session):
                yield session


def _together(texts: list[tuple[Path, bytes]]) -> Iterator[Reads]:
    try:
        block = _Block({})
        for path, text in texts:
            first, *lines = whole_lines(text)
            header = _header(path, first)
            block.add(header, header.labels, lines)
        reads = block.table()
    except (DamagedSessionError, *MALFORMED):
        yield from _one_by_one(path for path, _ in texts)
    else:
        if len(reads):
            sizes = np.bincount(reads.session, minlength=len(reads.sessions))
            yield reads if sizes.all() else reads.take(np.arange(len(reads)))


def load_sessions(paths: Iterable[Path]) -> Iterator[Reads]:
    """Tables of whole sessions, in order. Damaged sessions are reported and, like empty ones, left out.

    Short sessions share a table, which for thousands of single scans is several times faster than one each.
    """
    texts: list[tuple[Path, bytes]] = []
    size = 0
    for path in paths:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            text = file.readall() if os.fstat(file.fileno()).st_size < BLOCK_BYTES else None
        if texts and (text is None or size + len(text) >= BLOCK_BYTES):
            yield from _together(texts)
            texts, size = [], 0
        if text is None:
            yield from _one_by_one([path])
        else:
            texts.append((path, text))
            size += len(text)
    if texts:
        yield from _together(texts)
