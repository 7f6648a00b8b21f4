"""Windows of consecutive reads: sparse until a batch is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_WINDOW_READS
from roomprint.core.reads import Bools, Floats, Ints, Reads, gather, to_power
from roomprint.core.records import Transmitter

DEFAULT_READS = 10
GAP_INTERVALS = 10
MIN_GAP_S = 5.0
INTERVALS_REMEMBERED = 9
BATCH_CELLS = 2**22

_run_starts: WeakKeyDictionary[Reads, Ints] = WeakKeyDictionary()


def longest_pause(usual_interval: Floats | float) -> Floats:
    """The longest silence, in seconds, that a window may span."""
    return np.maximum(MIN_GAP_S, GAP_INTERVALS * usual_interval)


def run_starts(reads: Reads) -> Ints:
    """[read], the earliest read that may share a window with it.

    A run ends with its session, at a cut, and at a long pause. The usual interval is the median of the
    few before the pause, never later ones, so a live stream and its recording break at the same reads.
    """
    if reads not in _run_starts:
        rows = np.arange(len(reads))
        cut = (np.diff(reads.session, prepend=-1) != 0) | (np.diff(reads.sequence, prepend=-2) != 1)
        pause = np.diff(reads.time, prepend=0.0)
        suspects = np.flatnonzero(~cut & (pause > MIN_GAP_S))
        since_cut = suspects - np.maximum.accumulate(rows * cut)[suspects] - 1
        back = np.arange(1, INTERVALS_REMEMBERED + 1)
        earlier = np.where(back <= since_cut[:, None], pause[np.maximum(suspects[:, None] - back, 0)], np.inf)
        middle = (np.clip(since_cut, 1, INTERVALS_REMEMBERED) - 1) // 2
        median = np.sort(earlier, axis=1)[np.arange(len(suspects)), middle]
        nominal = np.array([header.interval for header in reads.sessions])[reads.session[suspects]]
        cut[suspects] = pause[suspects] > longest_pause(np.where(since_cut > 0, median, nominal))
        _run_starts[reads] = np.maximum.accumulate(rows * cut)
    return _run_starts[reads]


class Columns:
    """A fixed order of transmitters, into which any table's readings can be laid."""

    def __init__(self, transmitters: Sequence[Transmitter]) -> None:
        self.transmitters = tuple(transmitters)
        self.index = {each.id: column for column, each in enumerate(self.transmitters)}
        self._mhz = np.array([each.mhz or 0 for each in self.transmitters])

    def __len__(self) -> int:
        return len(self.transmitters)

    def of(self, reads: Reads) -> Ints:
        """The column of each of the table's transmitters, or -1."""
        return np.array([self.index.get(each.id, -1) for each in reads.transmitters], np.int64)

    def covered_by(self, channels: tuple[int, ...] | None) -> Bools:
        return np.ones(len(self), bool) if channels is None else np.isin(self._mhz, (0, *channels))

    def dense(self, reads: Reads, rows: Ints) -> tuple[Floats, Bools]:
        """Levels (NaN where unheard) and the scanned mask, both [row, column].

        Several readings of one transmitter in a read are averaged as power.
        """
        entries, counts = gather(reads.offsets, rows)
        column = self.of(reads)[reads.transmitter[entries]]
        cell = (np.repeat(np.arange(len(rows)) * len(self), counts) + column)[column >= 0]
        levels = reads.dbm[entries][column >= 0]
        dbm = np.full((len(rows), len(self)), np.nan, np.float32)
        flat = dbm.reshape(-1)
        flat[cell] = levels
        if (flat[cell] != levels).any():
            cells, which, repeats = np.unique(cell, return_inverse=True, return_counts=True)
            flat[cells] = 10 * np.log10(np.bincount(which, to_power(levels.astype(np.float64))) / repeats)
        used, coverage = np.unique(reads.coverage[rows], return_inverse=True)
        covered = np.array([self.covered_by(reads.channel_sets[each]) for each in used], bool)
        return dbm, covered.reshape(len(used), len(self))[coverage] | ~np.isnan(dbm)


@dataclass(frozen=True, eq=False)
class Batch:
    """Dense windows, oldest read first. A short window is padded at its start."""

    dbm: Floats
    """[window, read, transmitter], NaN where unheard."""
    scanned: Bools
    """[window, read, transmitter], False where the read skipped the transmitter's channel, and in padding."""
    present: Bools
    """[window, read], False in padding."""

    @property
    def heard(self) -> Bools:
        return ~np.isnan(self.dbm)


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of up to `length` reads. Each has the labels, time and session of its last read."""

    reads: Reads
    ends: Ints
    """[window], its last read."""
    length: int = DEFAULT_READS

    def __post_init__(self) -> None:
        if not 1 <= self.length <= MAX_WINDOW_READS:
            raise RoomprintError(f"A window holds 1 to {MAX_WINDOW_READS} reads, not {self.length}.")

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def sizes(self) -> Ints:
        """[window], how many reads it really holds."""
        return np.minimum(self.ends - run_starts(self.reads)[self.ends] + 1, self.length)

    def resized(self, length: int) -> Windows:
        return replace(self, length=length)

    def take(self, which: Ints | Bools | slice) -> Windows:
        return replace(self, ends=self.ends[which])

    def covered(self) -> Bools:
        """[read], whether any of these windows holds it."""
        count = len(self.reads) + 1
        opened = np.bincount(self.ends + 1 - self.sizes, minlength=count)
        return np.cumsum(opened - np.bincount(self.ends + 1, minlength=count))[:-1] > 0

    def batch(self, columns: Columns) -> Batch:
        back = np.arange(self.length - 1, -1, -1)
        present = back < self.sizes[:, None]
        rows, slots = np.unique((self.ends[:, None] - back)[present], return_inverse=True)
        dbm, scanned = columns.dense(self.reads, rows)
        source = np.full(present.shape, len(rows))
        source[present] = slots
        dbm = np.vstack([dbm, np.full((1, len(columns)), np.nan, np.float32)])
        scanned = np.vstack([scanned, np.zeros((1, len(columns)), bool)])
        return Batch(dbm[source], scanned[source], present)

    def chunks(self, columns: Columns) -> Iterator[Windows]:
        """Consecutive parts, each small enough to make dense."""
        size = max(1, BATCH_CELLS // (self.length * max(1, len(columns))))
        return (self.take(slice(first, first + size)) for first in range(0, len(self), size))


def make_windows(reads: Reads, length: int = DEFAULT_READS, stride: int = 1) -> Windows:
    """A window ending at every `stride`-th read of each run, counted back from the run's last read."""
    if stride < 1:
        raise RoomprintError(f"The stride is at least 1 read, not {stride}.")
    starts = run_starts(reads)
    reads_after = np.searchsorted(starts, starts, side="right") - 1 - np.arange(len(reads))
    return Windows(reads, np.flatnonzero(reads_after % stride == 0), length)
