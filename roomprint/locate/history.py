"""The last reads of a session, laid into a model's columns."""

import numpy as np

from roomprint.core.reads import Bools, to_power
from roomprint.core.records import Channels, Read
from roomprint.dataset.windows import Columns
from roomprint.models.auto.summary import Heard, Summary, add_reads
from roomprint.models.base import MIN_KNOWN_SHARE, loudness


class History:
    """Oldest first. A read's `age` is the number of reads since."""

    def __init__(self, columns: Columns, length: int) -> None:
        self._columns, self.length = columns, length
        self._covered: dict[Channels, Bools] = {}
        self.clear()

    def clear(self) -> None:
        self.summaries = np.zeros((3, self.length, len(self._columns)), np.float32)
        self.times = np.full(self.length, -np.inf)
        self._surplus = np.zeros(self.length)
        self._windows: dict[tuple[int, int], Heard] = {}
        self.count = 0

    def append(self, read: Read, time: float) -> None:
        for buffer in (self.summaries.swapaxes(0, 1), self.times, self._surplus):
            buffer[:-1] = buffer[1:]
        if read.channels not in self._covered:
            self._covered[read.channels] = self._columns.covered_by(read.channels)
        index, strangers = self._columns.index, len(self._columns)
        column = np.array([index.get(reading.transmitter.id, strangers) for reading in read.readings])
        dbm = np.array([reading.dbm for reading in read.readings])
        counts = np.bincount(column, minlength=strangers + 1)[:-1]
        heard = counts > 0
        self.summaries[0, -1] = np.bincount(column, to_power(dbm), strangers + 1)[:-1] / np.maximum(counts, 1)
        self.summaries[1, -1], self.summaries[2, -1] = heard, self._covered[read.channels] | heard
        self.times[-1], self._surplus[-1] = time, loudness(dbm) @ ((column < strangers) - MIN_KNOWN_SHARE)
        self._windows.clear()
        self.count += 1

    def window(self, size: int, age: int = 0) -> Heard:
        if (size, age) not in self._windows:
            sums = add_reads(self.summaries[:, -size - age : self.length - age])
            self._windows[size, age] = Heard.of(Summary(*sums))
        return self._windows[size, age]

    def reads_within(self, seconds: float, age: int = 0) -> int:
        return int((self.times[: self.length - age] >= self.times[-1 - age] - seconds).sum())

    def mostly_strangers(self, size: int) -> bool:
        return bool(self._surplus[-size:].sum() < 0)
