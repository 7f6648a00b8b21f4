"""Writing the long table. Each distinct cell is rendered once, which is several times faster than by rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from roomprint.core.moments import PLAUSIBLE_UNIX_SECONDS
from roomprint.core.reads import LABEL_COLUMNS, Floats, Ints, Reads, Texts, factorize
from roomprint.core.records import Channels, SessionHeader
from roomprint.dataset.cell_text import to_cell
from roomprint.labeling.site import Anchor

READINGS_AT_ONCE = 2**17
SESSION_COLUMNS = {
    "device": "device",
    "origin": "origin",
    "backend": "backend",
    "session_interval": "interval",
    "real_times": "real_times",
    "real_visit": "real_visit",
}
TRANSMITTER_COLUMNS = {"radio": "radio", "mhz": "mhz", "ssid": "name"}
PLAIN_SESSION = SessionHeader("", "imported")


def _cell(value: Any) -> bytes:
    if value is None or value != value:
        return b""
    if not isinstance(value, str):
        return orjson.dumps(value).removesuffix(b".0")
    text = to_cell(value)
    # A spreadsheet set to another separator must not find a formula after it either.
    quoted = any(mark in text for mark in '",;\t\r\n')
    return ('"' + text.replace('"', '""') + '"' if quoted else text).encode()


def _cells(values: Sequence[Any], before: bytes = b",") -> Texts:
    codes, distinct = factorize(values)
    return np.array([before + _cell(value) for value in distinct], object)[codes]


def _numbers(values: Floats | Ints) -> list[bytes]:
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return (text[1:-1] + b",").replace(b".0,", b",").replace(b"null", b"").split(b",")[:-1]


def _channels(channels: Channels) -> str:
    return "" if channels is None else " ".join(map(str, channels)) or "none"


def _joined(columns: Mapping[str, Texts], rows: int) -> Texts:
    return sum(columns.values(), np.full(rows, b"", object))


def _read_columns(reads: Reads) -> dict[str, Texts]:
    """[read], the cells that a read's readings share. Columns that would say nothing are left out."""
    columns = {}
    for name in LABEL_COLUMNS:
        values = getattr(reads, name)
        if values.dtype == object and (values != "").any():
            columns[name] = _cells(values.tolist())
        elif values.dtype != object and not np.isnan(values).all():
            columns[name] = np.array([b"," + each for each in _numbers(values)], object)
    columns["read"] = np.array([b"," + each for each in _numbers(reads.sequence)], object)
    if any(channels is not None for channels in reads.channel_sets):
        columns["scanned_mhz"] = _cells(list(map(_channels, reads.channel_sets)))[reads.coverage]
    for column, name in SESSION_COLUMNS.items():
        values = [getattr(header, name) for header in reads.sessions]
        if set(values) != {getattr(PLAIN_SESSION, name)}:
            columns[column] = _cells(values)[reads.session]
    earliest, latest = PLAUSIBLE_UNIX_SECONDS
    if not ((reads.heard_at >= earliest) & (reads.heard_at < latest)).all():
        columns["time_unit"] = np.full(len(reads), b",s", object)  # or they could pass for milliseconds
    return columns


def long_table(reads: Reads) -> Iterator[bytes]:
    """The CSV file, in pieces."""
    by_read = _read_columns(reads)
    details = {
        column: [getattr(each, name) for each in reads.transmitters]
        for column, name in TRANSMITTER_COLUMNS.items()
    }
    by_transmitter = {column: _cells(values) for column, values in details.items() if any(values)}
    yield ",".join(["session", "time", "transmitter", "rssi", *by_read, *by_transmitter]).encode() + b"\n"
    comma, newline = np.array([b",", b"\n"], object)[:, None]
    sessions = (_cells([header.id for header in reads.sessions], b"") + comma)[reads.session]
    ids = _cells([each.id for each in reads.transmitters]) + comma
    shared = np.array(list(map(b"".join, zip(*by_read.values(), strict=True))), object)
    ends = _joined(by_transmitter, len(ids)) + newline
    levels = np.array(_numbers(np.arange(127 * 100) / -100), object)
    for first in range(0, len(reads.dbm), READINGS_AT_ONCE):
        part = slice(first, first + READINGS_AT_ONCE)
        read, transmitter = reads.read_of_reading[part], reads.transmitter[part]
        pieces: list[bytes] = [b""] * (6 * len(read))
        pieces[0::6] = sessions[read].tolist()
        pieces[1::6] = _numbers(reads.heard_at[part].round(3))
        pieces[2::6] = ids[transmitter].tolist()
        pieces[3::6] = levels[(reads.dbm[part] * -100).round().astype(np.int64)].tolist()
        pieces[4::6] = shared[read].tolist()
        pieces[5::6] = ends[transmitter].tolist()
        yield b"".join(pieces)


def anchor_table(anchors: Mapping[str, Anchor]) -> bytes:
    """What `import --transmitters` reads."""
    rows = [("transmitter", "x", "y", "z", "floor")]
    cells = [*rows, *((name, each.x, each.y, each.z, each.floor) for name, each in sorted(anchors.items()))]
    return b"".join(b",".join(map(_cell, row)) + b"\n" for row in cells)
