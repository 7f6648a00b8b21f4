"""Writing the session file, whose format docs/formats.md describes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import orjson

from roomprint.core.records import Labels, Read, SessionHeader, Transmitter

if TYPE_CHECKING:
    from roomprint.core.reads import Reads

FORMAT_NAME = "roomprint-session"
FORMAT_VERSION = 1


def _line(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)


class SessionEncoder:
    """Turns a session into lines, repeating labels and transmitter details only when they change."""

    def __init__(self, header: SessionHeader) -> None:
        self._header = header
        self._labels = header.labels
        self._described: dict[str, Transmitter] = {}

    def header(self) -> bytes:
        fields = vars(self._header) | {"labels": self._header.labels.given()}
        return _line({"format": FORMAT_NAME, "version": FORMAT_VERSION} | fields)

    def read(self, read: Read) -> bytes:
        """A read without labels takes the header's."""
        newest_ms = round(read.time * 1000)
        return self.describe([reading.transmitter for reading in read.readings]) + self.columns(
            newest_ms / 1000,
            [reading.transmitter.id for reading in read.readings],
            [int(dbm) if dbm == int(dbm) else round(dbm, 2) for _, dbm, _ in read.readings],
            [newest_ms - round(reading.time * 1000) for reading in read.readings],
            read.channels,
            read.labels if read.labels.given() else self._header.labels,
        )

    def describe(self, transmitters: Sequence[Transmitter]) -> bytes:
        lines = []
        for each in transmitters:
            if any(each[1:]) and self._described.get(each.id) != each:
                self._described[each.id] = each
                lines.append(_line({"transmitter": each._asdict()}))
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


def session_lines(session: Reads) -> Iterator[bytes]:
    """The whole file of a one-session table, without making an object of each reading."""
    import numpy as np

    labels = session.labels()
    encoder = SessionEncoder(replace(session.sessions[0], labels=labels[0]))
    yield encoder.header()
    yield encoder.describe(session.transmitters)
    ids = np.array([each.id for each in session.transmitters], object)[session.transmitter].tolist()
    levels = session.dbm.astype(np.float64).round(2)
    dbm = (levels.astype(np.int64) if (levels == levels.round()).all() else levels).tolist()
    newest_ms = (session.time * 1000).round()
    ages = (
        (np.repeat(newest_ms, session.counts) - (session.heard_at * 1000).round()).astype(np.int64).tolist()
    )
    times, bounds = (newest_ms / 1000).tolist(), pairwise(session.offsets.tolist())
    for time, (first, last), coverage, label in zip(
        times, bounds, session.coverage.tolist(), labels, strict=True
    ):
        channels = session.channel_sets[coverage]
        yield encoder.columns(time, ids[first:last], dbm[first:last], ages[first:last], channels, label)
