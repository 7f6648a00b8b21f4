"""Where and when a simulated device listens: a table of reads that holds no levels yet."""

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
        reads: int,
        labels: Sequence[Labels],
        label: Ints,
        interval: float = DEFAULT_INTERVAL_S,
        days: Ints | None = None,
    ) -> Itinerary:
        """Sessions of `reads` ticks, one after another. Tick `i` has `labels[label[i]]`.

        Each new value of the sessions' `days`, which ascend, begins on a later morning.
        """
        session, sequence = np.divmod(np.arange(len(names) * reads, dtype=np.int32), reads)
        days = np.zeros(len(names), np.int64) if days is None else days
        busy = reads * interval + BETWEEN_VISITS_S
        into_day = (np.arange(len(names)) - np.searchsorted(days, days)) * busy
        begins = FIRST_VISIT + days * DAY_S * np.ceil((into_day.max() + busy) / DAY_S) + into_day
        sessions = tuple(
            SessionHeader(name, "simulated", labels[first], interval=interval)
            for name, first in zip(names, label[::reads].tolist(), strict=True)
        )
        columns = {
            "session": session,
            "sequence": sequence,
            "time": (begins[session] + sequence * interval).round(3),
            "coverage": np.zeros(len(session), np.int32),
        }
        return cls._from(sessions, (None,), columns | label_columns(labels, label))

    @classmethod
    def _from(cls, sessions: Any, channel_sets: Any, columns: dict[str, Any]) -> Itinerary:
        nothing: dict[str, Any] = {
            "transmitter": np.zeros(0, np.int32),
            "dbm": np.zeros(0),
            "heard_at": np.zeros(0),
        }
        offsets = np.zeros(len(columns["time"]) + 1, np.int64)
        return cls(Reads(sessions, (), channel_sets, offsets=offsets, **columns, **nothing))

    def repeated(self, times: int) -> Itinerary:
        """The same again on later days, as if it had been gone through so many times before."""
        days = times * (np.ptp(self.ticks.time) // DAY_S + 2)
        return Itinerary(replace(self.ticks, time=self.ticks.time + days * DAY_S))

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
