"""Writing the session file, whose format docs/formats.md describes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_LINE_BYTES
from roomprint.core.records import NO_LABELS, Labels, Read, SessionHeader, Transmitter

if TYPE_CHECKING:
    from roomprint.core.reads import Reads

FORMAT_NAME = "roomprint-session"
FORMAT_VERSION = 1
READS_AT_ONCE = 2048


def _line(fields: dict[str, Any]) -> bytes:
    line = orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) > MAX_LINE_BYTES:
        raise RoomprintError(
            f"A read or its labels would take more than the limit of {MAX_LINE_BYTES // 2**20} MiB in a "
            "session. Check that times or read numbers tell the scans apart, and that all quotes are closed."
        )
    return line


@lru_cache(2**14)
def _description(transmitter: Transmitter) -> bytes:
    return _line({"transmitter": transmitter._asdict()}) if any(transmitter[1:]) else b""


class SessionEncoder:
    """Turns a session into lines, repeating labels and transmitter details only when they change."""

    def __init__(self, header: SessionHeader, labels: Labels | None = None) -> None:
        """`labels` take the place of the header's."""
        self._header = header
        self._first_labels = self._labels = header.labels if labels is None else labels
        self._described: dict[str, Transmitter] = {}

    def header(self) -> bytes:
        fields = vars(self._header) | {"labels": self._first_labels.given()}
        return _line({"format": FORMAT_NAME, "version": FORMAT_VERSION} | fields)

    def read(self, read: Read) -> bytes:
        """A read without labels takes the header's."""
        newest_ms = round(read.time * 1000)
        return self.describe([reading.transmitter for reading in read.readings]) + self.columns(
            newest_ms / 1000,
            [reading.transmitter.id for reading in read.readings],
            [int(dbm) if dbm == int(dbm) else round(float(dbm), 2) for _, dbm, _ in read.readings],
            [newest_ms - round(reading.time * 1000) for reading in read.readings],
            read.channels,
            read.labels if read.labels.given() else self._first_labels,
        )

    def describe(self, transmitters: Sequence[Transmitter]) -> bytes:
        lines = []
        for each in transmitters:
            if self._described.get(each.id) != each and (line := _description(each)):
                self._described[each.id] = each
                lines.append(line)
        return b"".join(lines)

    def columns(
        self,
        time: float,
        ids: list[str],
        dbm: list[float],
        age_ms: list[int],
        channels: tuple[int, ...] | None,
        labels: Labels,
    ) -> bytes:
        fields: dict[str, Any] = {"t": time, "id": ids, "dbm": dbm}
        if any(age_ms):
            fields["age_ms"] = age_ms
        if channels is not None:
            fields["mhz"] = channels
        if labels != self._labels:
            self._labels = labels
            fields["labels"] = labels.given()
        return _line(fields)


def session_texts(reads: Reads) -> Iterator[tuple[str, bytes]]:
    """Each session's id with a piece of its file; the pieces of a session follow each other.

    Works on blocks of reads, whatever sessions they belong to, and makes no object for a reading.
    """
    import numpy as np

    names = np.array([each.id for each in reads.transmitters], object)
    detailed = any(any(each[1:]) for each in reads.transmitters)
    begins, relabelled = np.diff(reads.session, prepend=-1) != 0, reads.label_changes()
    labels = NO_LABELS
    for start in range(0, len(reads), READS_AT_ONCE):
        rows = slice(start, start + READS_AT_ONCE)
        offsets = reads.offsets[start : rows.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        codes = reads.transmitter[entries]
        levels = reads.dbm[entries].astype(np.float64).round(2)
        newest_ms = (reads.time[rows] * 1000).round()
        age_ms = np.repeat(newest_ms, np.diff(offsets)) - (reads.heard_at[entries] * 1000).round()
        ids, ages = names[codes].tolist(), age_ms.astype(np.int64).tolist() if age_ms.any() else []
        dbm = (levels.astype(np.int64) if (levels == levels.round()).all() else levels).tolist()
        bounds = (offsets - offsets[0]).tolist()
        times = (newest_ms / 1000).tolist()
        channels = [reads.channel_sets[each] for each in reads.coverage[rows].tolist()]
        changes = np.flatnonzero(begins[rows] | relabelled[rows])
        new_labels = dict(zip(changes.tolist(), reads.labels(changes + start), strict=True))
        for first, last in pairwise([0, *(np.flatnonzero(begins[rows][1:]) + 1).tolist(), len(times)]):
            header, lines = reads.sessions[reads.session[start + first]], []
            if begins[start + first]:
                labels = new_labels[first]
                encoder = SessionEncoder(header, labels)
                lines.append(encoder.header())
            if detailed:
                heard = dict.fromkeys(codes[bounds[first] : bounds[last]].tolist())
                lines.append(encoder.describe([reads.transmitters[each] for each in heard]))
            for row in range(first, last):
                own, labels = slice(bounds[row], bounds[row + 1]), new_labels.get(row, labels)
                lines.append(
                    encoder.columns(times[row], ids[own], dbm[own], ages[own], channels[row], labels)
                )
            yield header.id, b"".join(lines)
