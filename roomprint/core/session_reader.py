"""Reading the session file, a block of lines at a time so that long sessions stream."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, BinaryIO, get_args

import numpy as np
import orjson

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.limits import MAX_LINE_BYTES
from roomprint.core.reads import Reads, factorize, label_columns, offsets_of
from roomprint.core.records import Labels, Origin, SessionHeader, Transmitter, is_possible_level
from roomprint.core.session_writer import FORMAT_NAME, FORMAT_VERSION

BLOCK_BYTES = 2**18
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, OverflowError)
TEXT, NUMBER, WHOLE = (str, NoneType), (int, float, NoneType), (int, NoneType)


def _require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _typed(values: tuple[Any, ...], *kinds: Any) -> bool:
    return all(map(isinstance, values, kinds))


def _labels(fields: dict[str, Any]) -> Labels:
    labels = Labels(**fields)
    _require(_typed(labels, TEXT, TEXT, NUMBER, NUMBER, WHOLE), "a label has the wrong type")
    return labels


def _cause(error: Exception) -> str:
    if isinstance(error, orjson.JSONDecodeError):
        return "not valid JSON"
    return f"the field {error} is missing" if isinstance(error, KeyError) else str(error)


def _header(path: Path, line: bytes) -> SessionHeader:
    try:
        fields = orjson.loads(line)
        _require(fields.pop("format") == FORMAT_NAME, "not a roomprint session")
        if (version := fields.pop("version")) != FORMAT_VERSION:
            raise RoomprintError(f"{path} has session format {version!r}. Upgrade roomprint to read it.")
        header = SessionHeader(**fields | {"labels": _labels(fields.get("labels", {}))})
        values = (header.id, header.device, header.backend, header.real_times, header.real_visit)
        _require(_typed(values, str, TEXT, TEXT, bool, bool), "a header field has the wrong type")
        _require(header.origin in get_args(Origin) and header.interval > 0, "unknown origin or interval")
    except MALFORMED as error:
        raise DamagedSessionError(path, 1, _cause(error)) from error
    return header


class _Decoder:
    """Decodes blocks of lines. A block that fails leaves the labels, clock and count as they were."""

    def __init__(self, header: SessionHeader) -> None:
        self._header = header
        self._labels = header.labels
        self._described: dict[str, Transmitter] = {}
        self._count = 0
        self._time = -np.inf

    def decode(self, lines: list[bytes]) -> Reads:
        _require(max(map(len, lines), default=0) <= MAX_LINE_BYTES, f"longer than {MAX_LINE_BYTES} bytes")
        rows, labels, label_of_read = [], [self._labels], []
        for fields in map(orjson.loads, filter(bytes.strip, lines)):
            if "transmitter" in fields:
                transmitter = Transmitter(**fields["transmitter"])
                _require(
                    _typed(transmitter, str, TEXT, WHOLE, TEXT), "a transmitter field has the wrong type"
                )
                self._described[transmitter.id] = transmitter
                continue
            if "labels" in fields:
                labels.append(_labels(fields["labels"]))
            rows.append(fields)
            label_of_read.append(len(labels) - 1)
        block = self._table(rows, label_columns(labels, np.array(label_of_read, np.int64)))
        if rows:
            self._labels, self._count, self._time = labels[-1], self._count + len(rows), block.time[-1]
        return block

    def _table(self, rows: list[dict[str, Any]], labels: dict[str, Any]) -> Reads:
        ids, levels = [row["id"] for row in rows], [row["dbm"] for row in rows]
        counts = list(map(list.__len__, ids))
        ages = [row.get("age_ms") or [0] * count for row, count in zip(rows, counts, strict=True)]
        _require(all(counts), "a read holds no reading")
        _require(counts == list(map(len, levels)) == list(map(len, ages)), "its lists differ in length")
        offsets = offsets_of(counts)
        transmitter, names = factorize(list(chain.from_iterable(ids)))
        coverage, channel_sets = factorize([tuple(row["mhz"]) if "mhz" in row else None for row in rows])
        dbm = np.fromiter(chain.from_iterable(levels), np.float64, offsets[-1])
        age_ms = np.fromiter(chain.from_iterable(ages), np.uint32, offsets[-1])
        time = np.fromiter((row["t"] for row in rows), np.float64, len(rows))
        _require(set(map(type, names)) <= {str}, "a transmitter's id is not text")
        _require(
            {type(mhz) for each in channel_sets for mhz in each or ()} <= {int}, "a channel is not in MHz"
        )
        _require(is_possible_level(dbm).all(), "a level is not between -127 and 0 dBm")
        _require((np.abs(time) < 1e11).all(), "the time is not in Unix seconds")
        _require((time[:1] >= self._time).all() and (time[1:] >= time[:-1]).all(), "time runs backwards")
        return Reads(
            sessions=(self._header,),
            transmitters=tuple(self._described.get(name) or Transmitter(name) for name in names),
            channel_sets=tuple(channel_sets),
            session=np.zeros(len(rows), np.int32),
            sequence=np.arange(self._count, self._count + len(rows)),
            time=time,
            coverage=coverage,
            offsets=offsets,
            transmitter=transmitter,
            dbm=dbm.astype(np.float32),
            heard_at=(np.repeat((time * 1000).round(), counts) - age_ms) / 1000,
            **labels,
        )


def _line_blocks(file: BinaryIO) -> Iterator[list[bytes]]:
    while block := file.read(BLOCK_BYTES):
        *lines, last = (block + file.readline(MAX_LINE_BYTES + 1)).split(b"\n")
        # A crash tears the last line. An editor may only have dropped its newline.
        yield [*lines, last] if len(last) > MAX_LINE_BYTES or _is_json(last) else lines


def _is_json(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return True


def read_header(path: Path) -> SessionHeader:
    with path.open("rb") as file:
        return _header(path, file.readline(MAX_LINE_BYTES))


def stream_session(path: Path) -> Iterator[Reads]:
    """The session in consecutive blocks: at least one, any of which may be empty."""
    with path.open("rb") as file:
        decoder = _Decoder(_header(path, file.readline(MAX_LINE_BYTES)))
        lines_before = 1
        for lines in _line_blocks(file):
            try:
                yield decoder.decode(lines)
            except MALFORMED:
                for number, line in enumerate(lines, lines_before + 1):
                    try:
                        yield decoder.decode([line])
                    except MALFORMED as error:
                        raise DamagedSessionError(path, number, _cause(error)) from error
            lines_before += len(lines)
        if lines_before == 1:
            yield decoder.decode([])


def load_session(path: Path) -> Reads:
    return Reads.concat(list(stream_session(path)))
