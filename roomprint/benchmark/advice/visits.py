"""One fingerprint for each visit to each room: what advice compares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints, Reads, gather
from roomprint.core.records import SessionHeader
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import place_of_reads
from roomprint.dataset.windows import Columns

BLOCK = 1_000
READS_SAMPLED = 60
MAX_CELLS = 20_000_000
FLOOR_DBM = -95.0
STEADY_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Visits:
    """Visits in time order. A walk makes one visit to each room that it passes."""

    place_names: list[str]
    sessions: tuple[SessionHeader, ...]
    columns: Columns

    place: Ints
    session: Ints
    start: Floats
    reads: Ints
    position: Floats
    """[visit, 2], where it began."""
    dbm: Floats
    """[visit, transmitter], the mean of the readings; NaN where there was none."""
    share: Floats
    """[visit, transmitter], readings a read."""
    listened: Bools
    """[visit, transmitter], whether the visit used that radio and channel."""

    def __len__(self) -> int:
        return len(self.place)

    @cached_property
    def strength(self) -> Floats:
        """[visit, transmitter], dB above the floor, faded out for transmitters that come and go."""
        above = np.fmax(self.dbm - np.float32(FLOOR_DBM), 0)
        return above * np.minimum(1, self.share / np.float32(STEADY_SHARE))

    @cached_property
    def fingerprint(self) -> Floats:
        """`strength`, with what a visit did not listen for taken from its room's other visits."""
        rooms = len(self.place_names)
        listeners = np.maximum(1, sum_by(self.place, self.listened, rooms))
        usual = sum_by(self.place, self.strength, rooms) / listeners
        return np.where(self.listened, self.strength, usual[self.place])

    def take(self, which: Bools) -> Visits:
        if which.all():
            return self
        names = ("place", "session", "start", "reads", "position", "dbm", "share", "listened")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def without(self, transmitters: list[int]) -> Visits:
        if not transmitters:  # keeps what has been worked out
            return self
        share = self.share.copy()
        share[:, transmitters] = 0
        return replace(self, share=share)


def sum_by(group: Ints, values: Floats | Bools, groups: int) -> Floats:
    """[group, column], the sum of each group's rows."""
    sums = np.zeros((groups, values.shape[1]), np.float32)
    order = np.argsort(group, kind="stable")
    present, firsts = np.unique(group[order], return_index=True)
    for each, rows in zip(present, np.split(order, firsts[1:]), strict=False):
        sums[each] = values[rows].sum(axis=0)
    return sums


def squared_distances(left: Floats, right: Floats) -> Floats:
    return np.maximum((left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T, 0)


def blocks(count: int) -> list[Ints]:
    return np.array_split(np.arange(count), 1 + count // BLOCK)


def find_visits(reads: Reads, scheme: Scheme) -> Visits:
    place = place_of_reads(reads, scheme)
    names = [" / ".join(filter(None, key)) for key in scheme.keys(reads)[1]]
    rows = np.flatnonzero(place >= 0)
    key = reads.session[rows].astype(np.int64) * len(names) + place[rows]
    _, first, visit, sizes = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    in_time = np.argsort(reads.time[rows[first]], kind="stable")
    first, sizes, visit = rows[first[in_time]], sizes[in_time], np.argsort(in_time)[visit]
    # At random, since a fixed step could fall in with a back end's cycle of channels.
    sampled = np.random.default_rng(0).random(len(rows)) * sizes[visit] < READS_SAMPLED
    rows, visit = rows[sampled], visit[sampled]

    entries, counts = gather(reads.offsets, rows)
    totals = np.bincount(reads.transmitter[entries], minlength=len(reads.transmitters))
    commonest = np.argsort(-totals, kind="stable")[: MAX_CELLS // max(1, len(first))]
    columns = Columns([reads.transmitters[each] for each in commonest])
    column = columns.of(reads)[reads.transmitter[entries]]
    cell = (np.repeat(visit, counts) * len(columns) + column)[column >= 0]
    shape = len(first), len(columns)
    heard = np.bincount(cell, minlength=np.prod(shape)).reshape(shape).astype(np.float32)
    total = np.bincount(cell, reads.dbm[entries][column >= 0], np.prod(shape)).reshape(shape)

    listened = np.zeros(shape, bool)
    for coverage in np.unique(reads.coverage[rows]):
        listened[np.unique(visit[reads.coverage[rows] == coverage])] |= columns.covered_by(
            reads.channel_sets[coverage]
        )
    radio = np.array([each.radio or "" for each in columns.transmitters])
    for each in set(radio):
        listened[:, radio == each] &= heard[:, radio == each].any(axis=1, keepdims=True)
    return Visits(
        names,
        reads.sessions,
        columns,
        place=place[first],
        session=reads.session[first],
        start=reads.time[first],
        reads=sizes,
        position=reads.position[first],
        dbm=total.astype(np.float32) / np.where(heard > 0, heard, np.nan),
        share=heard / np.bincount(visit, minlength=len(first)).astype(np.float32)[:, None],
        listened=listened,
    )
