"""Where and when a simulated device listens: a table of reads that holds no levels yet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roomprint.core.reads import READ_COLUMNS, Floats, Ints, Reads, label_columns, offsets_of
from roomprint.core.records import DEFAULT_INTERVAL_S, Labels, SessionHeader, Transmitter

DAY_S = 86_400
FIRST_VISIT = 1_704_096_000.0
"""08:00 UTC on 1 January 2024: a fixed date, so that a seed repeats a survey byte for byte."""
BETWEEN_VISITS_S = 60.0


@dataclass(frozen=True, eq=False)
class Itinerary:
    """The ticks of some sessions. A simulator is given only this, so it cannot copy real levels."""

    ticks: Reads
    """Has no readings."""

    def __len__(self) -> int:
        return len(self.ticks)

    @classmethod
    def of(cls, reads: Reads) -> Itinerary:
        """The same sessions, times, channels and labels again."""
        sessions = tuple(replace(each, origin="simulated", backend=None) for each in reads.sessions)
        return cls._from(sessions, reads.channel_sets, {name: getattr(reads, name) for name in READ_COLUMNS})

    @classmethod
    def plan(
        cls,
        names: Sequence[str],
        lengths: Ints,
        labels: Sequence[Labels],
        interval: float = DEFAULT_INTERVAL_S,
        days: Ints | None = None,
    ) -> Itinerary:
        """Sessions one after another, with `labels` for each session or else for each tick.

        Each new value of `days`, which ascend, begins on a later morning.
        """
        session = np.repeat(np.arange(len(names), dtype=np.int32), lengths)
        firsts = offsets_of(lengths)[:-1]
        ticks = np.arange(len(session))
        days = np.zeros(len(names), np.int64) if days is None else days
        busy = lengths * interval + BETWEEN_VISITS_S
        before = np.cumsum(busy) - busy
        into_day = before - before[np.searchsorted(days, days)]
        begins = FIRST_VISIT + days * DAY_S * np.ceil((into_day + busy).max() / DAY_S) + into_day
        label = session if len(labels) == len(names) else ticks
        sessions = tuple(
            SessionHeader(name, "simulated", labels[first], interval=interval)
            for name, first in zip(names, label[firsts].tolist(), strict=True)
        )
        columns = {
            "session": session,
            "sequence": ticks - firsts[session],
            "time": (begins[session] + (ticks - firsts[session]) * interval).round(3),
            "coverage": np.zeros(len(session), np.int32),
        }
        return cls._from(sessions, (None,), columns | label_columns(labels, label))

    @classmethod
    def _from(cls, sessions: Any, channel_sets: Any, columns: dict[str, Any]) -> Itinerary:
        nothing = {"transmitter": np.zeros(0, np.int32), "dbm": np.zeros(0), "heard_at": np.zeros(0)}
        offsets = np.zeros(len(columns["time"]) + 1, np.int64)
        return cls(Reads(sessions, (), channel_sets, offsets=offsets, **columns, **nothing))

    def filled(
        self, transmitters: Sequence[Transmitter], counts: Ints, transmitter: Ints, dbm: Floats
    ) -> Reads:
        """The reads, given how many readings each tick holds. A tick with none is left out."""
        reads = replace(
            self.ticks,
            transmitters=tuple(transmitters),
            offsets=offsets_of(counts),
            transmitter=transmitter.astype(np.int32, copy=False),
            dbm=dbm.astype(np.float32, copy=False),
            heard_at=np.repeat(self.ticks.time, counts),
        )
        if counts.all() and np.bincount(transmitter, minlength=len(transmitters)).all():
            return reads
        return reads.keep_readings(np.ones(len(dbm), bool))
