"""The table of reads: any number of sessions in memory, with readings kept sparse."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.core.records import DB_PER_NEPER, Channels, Labels, Read, Reading, SessionHeader, Transmitter

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Bools = NDArray[np.bool_]
type Texts = NDArray[np.object_]

LABEL_COLUMNS = Labels._fields
READ_COLUMNS = ("session", "sequence", "time", "coverage", *LABEL_COLUMNS)
READING_COLUMNS = ("transmitter", "dbm", "heard_at")


def factorize[Key: Hashable](values: Sequence[Key] | Texts) -> tuple[Ints, list[Key]]:
    """Each value's code, and the distinct values in order of first appearance."""
    codes: dict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes)


def to_power(dbm: Floats) -> Floats:
    """Milliwatts, and 0 where unheard. Fades are deep but carry little power, so its mean resists them."""
    power: Floats = np.exp(dbm / DB_PER_NEPER)
    return np.fmax(power, np.float32(0))


def offsets_of(counts: Ints | Bools | Sequence[int]) -> Ints:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def gather(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The entries of some rows of a sparse table, and how many each row has."""
    counts = offsets[rows + 1] - offsets[rows]
    ends = np.cumsum(counts)
    return np.repeat(offsets[rows] - ends + counts, counts) + np.arange(counts.sum()), counts


def _in_use[Key](codes: Ints, table: Sequence[Key]) -> tuple[Ints, tuple[Key, ...]]:
    """The codes into the part of the table that they use, and that part."""
    lowest = codes.min(initial=len(table))  # counting from 0 would make `by_session` quadratic
    used = np.bincount(codes := codes - lowest) > 0
    part = tuple(map(table.__getitem__, (np.flatnonzero(used) + lowest).tolist()))
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], part


def label_columns(labels: Sequence[Labels], rows: Ints | slice = slice(None)) -> dict[str, Any]:
    """The label columns of a table whose read `i` has `labels[rows[i]]`."""
    names = np.array([(label.room or "", label.region or "") for label in labels], object).reshape(-1, 2)
    numbers = np.array([label[2:] for label in labels], np.float64).reshape(-1, 3)
    return dict(zip(LABEL_COLUMNS, (*names[rows].T, *numbers[rows].T), strict=True))


@dataclass(frozen=True, eq=False)
class Reads:
    """Reads grouped by session and in time order within each. Every read holds at least one reading.

    Read `i` owns the readings `offsets[i]:offsets[i + 1]`. A missing label is "" or NaN.
    """

    sessions: tuple[SessionHeader, ...]
    transmitters: tuple[Transmitter, ...]
    channel_sets: tuple[Channels, ...]

    session: Ints
    """[read], into `sessions`."""
    sequence: Ints
    """[read], its number in its session; a jump marks reads that were cut out."""
    time: Floats
    """[read], when its newest reading was heard."""
    coverage: Ints
    """[read], into `channel_sets`."""
    room: Texts
    region: Texts
    x: Floats
    y: Floats
    floor: Floats
    offsets: Ints

    transmitter: Ints
    """[reading], into `transmitters`."""
    dbm: Floats
    heard_at: Floats

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def from_records(cls, header: SessionHeader, reads: Iterable[Read]) -> Reads:
        """One session from its reads. A read without labels takes the header's."""
        kept = [read for read in reads if read.readings]
        readings = [reading for read in kept for reading in read.readings]
        transmitter, _ = factorize([reading.transmitter.id for reading in readings])
        coverage, channel_sets = factorize([read.channels for read in kept])
        return cls(
            sessions=(header,),
            transmitters=tuple({each.transmitter.id: each.transmitter for each in readings}.values()),
            channel_sets=tuple(channel_sets),
            session=np.zeros(len(kept), np.int32),
            sequence=np.arange(len(kept)),
            time=np.array([read.time for read in kept], np.float64),
            coverage=coverage,
            offsets=offsets_of([len(read.readings) for read in kept]),
            transmitter=transmitter,
            dbm=np.array([reading.dbm for reading in readings], np.float32),
            heard_at=np.array([reading.time for reading in readings], np.float64),
            **label_columns([read.labels if read.labels.given() else header.labels for read in kept]),
        )

    @classmethod
    def concat(cls, parts: Sequence[Reads]) -> Reads:
        """Join tables. Neighbouring parts that end and begin with one header continue one session."""
        if len(parts) == 1:
            return parts[0]
        transmitters: dict[str, Transmitter] = {}
        for part in parts:
            for each in part.transmitters:
                if each.id not in transmitters or each.radio or each.mhz:
                    transmitters[each.id] = each
        code = {name: index for index, name in enumerate(transmitters)}
        channel_sets = list(dict.fromkeys(channels for part in parts for channels in part.channel_sets))
        channel_code = {channels: index for index, channels in enumerate(channel_sets)}
        sessions: list[SessionHeader] = []
        recoded: dict[str, list[Any]] = {"session": [], "transmitter": [], "coverage": []}
        for part in parts:
            continues = int(bool(sessions and part.sessions) and sessions[-1] is part.sessions[0])
            recoded["session"].append(part.session + (len(sessions) - continues))
            sessions.extend(part.sessions[continues:])
            codes = np.array([code[each.id] for each in part.transmitters], np.int32)
            recoded["transmitter"].append(codes[part.transmitter])
            codes = np.array([channel_code[channels] for channels in part.channel_sets], np.int32)
            recoded["coverage"].append(codes[part.coverage])
        columns: dict[str, Any] = {
            name: np.concatenate(recoded.get(name) or [getattr(part, name) for part in parts])
            for name in READ_COLUMNS + READING_COLUMNS
        }
        offsets = offsets_of(np.concatenate([part.counts for part in parts]))
        return cls(
            tuple(sessions), tuple(transmitters.values()), tuple(channel_sets), offsets=offsets, **columns
        )

    @property
    def counts(self) -> Ints:
        """[read], how many readings it holds."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def session_bounds(self) -> Ints:
        """Session `i` owns the reads `session_bounds[i]:session_bounds[i + 1]`."""
        return np.searchsorted(self.session, np.arange(len(self.sessions) + 1))

    @cached_property
    def read_of_reading(self) -> Ints:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    @cached_property
    def position(self) -> Floats:
        """[read, 2] in metres, NaN where unlabelled."""
        return np.column_stack([self.x, self.y])

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(len(self))

    def take(self, rows: Ints | Bools | Sequence[int] | slice) -> Reads:
        """Some reads, in the table's order, with only the sessions and transmitters that they use."""
        chosen = np.sort(self._rows[rows])
        entries, counts = gather(self.offsets, chosen)
        columns = {name: getattr(self, name)[chosen] for name in READ_COLUMNS}
        columns |= {name: getattr(self, name)[entries] for name in READING_COLUMNS}
        columns["session"], columns["sessions"] = _in_use(columns["session"], self.sessions)
        columns["transmitter"], columns["transmitters"] = _in_use(columns["transmitter"], self.transmitters)
        return replace(self, offsets=offsets_of(counts), **columns)

    def keep_readings(self, keep: Bools) -> Reads:
        """Without the other readings, nor the reads that this empties."""
        counts = np.bincount(self.read_of_reading[keep], minlength=len(self))
        columns = {name: getattr(self, name)[keep] for name in READING_COLUMNS}
        thinned = replace(self, offsets=offsets_of(counts), **columns).take(counts > 0)
        if not len(thinned):
            return thinned
        # An emptied read is a silent tick, not a cut, so windows may still span it.
        emptied = offsets_of(counts == 0)
        sequence = (self.sequence - emptied[:-1] + emptied[self.session_bounds[self.session]])[counts > 0]
        newest = np.maximum.reduceat(thinned.heard_at, thinned.offsets[:-1])
        return replace(thinned, sequence=sequence, time=newest)

    def by_session(self) -> Iterator[Reads]:
        bounds = pairwise(self.session_bounds)
        return (self.take(np.arange(first, last)) for first, last in bounds if last > first)

    def label_changes(self) -> Bools:
        """[read], whether its labels differ from those of the read before."""
        changed = np.zeros(len(self), bool)
        for name in LABEL_COLUMNS:
            now, before = getattr(self, name)[1:], getattr(self, name)[:-1]
            changed[1:] |= (now != before) & ((now == now) | (before == before))
        return changed

    def labels(self, rows: Ints | slice = slice(None)) -> list[Labels]:
        columns = zip(*(getattr(self, name)[rows].tolist() for name in LABEL_COLUMNS), strict=True)
        return [
            Labels(
                room or None,
                region or None,
                x if x == x else None,
                y if y == y else None,
                int(floor) if floor == floor else None,
            )
            for room, region, x, y, floor in columns
        ]

    def records(self) -> Iterator[Read]:
        transmitters = map(self.transmitters.__getitem__, self.transmitter.tolist())
        levels = self.dbm.astype(np.float64).round(2).tolist()
        readings = tuple(map(Reading, transmitters, levels, self.heard_at.tolist(), strict=True))
        rows = zip(pairwise(self.offsets.tolist()), self.coverage.tolist(), self.labels(), strict=True)
        for (first, last), coverage, labels in rows:
            yield Read(readings[first:last], self.channel_sets[coverage], labels)
