"""What several reads say about each transmitter: its mean power, and how often it was heard."""

from typing import Any, NamedTuple

import numpy as np

from roomprint.core.reads import Floats, Ints, Reads, to_power
from roomprint.core.records import DB_PER_NEPER
from roomprint.dataset.spikes import LOUD_MW, tame_window
from roomprint.dataset.windows import Batch, Columns, Windows

SILENCE_DBM = -102.0


def strength_of(level: Floats, rate: Floats) -> Floats:
    """dB above silence, and less for what is seldom heard. The angle between two says how alike they are."""
    return np.maximum(level - np.float32(SILENCE_DBM), 0) * np.sqrt(rate)


class Summary(NamedTuple):
    """Sums over reads, each [..., transmitter]. Summaries add."""

    power: Floats
    heard: Floats
    scanned: Floats

    @property
    def level(self) -> Floats:
        """Mean power in dBm; meaningless where unheard."""
        return DB_PER_NEPER * np.log(self.power / np.maximum(self.heard, 1) + 1e-14)

    @property
    def rate(self) -> Floats:
        return self.heard / np.maximum(self.scanned, 1)

    @property
    def strength(self) -> Floats:
        return strength_of(self.level, self.rate)

    def take(self, rows: Any) -> Summary:
        return Summary(self.power[rows], self.heard[rows], self.scanned[rows])


class Heard(NamedTuple):
    """The summary of one window, cut to the transmitters that it heard."""

    columns: Ints
    level: Floats
    rate: Floats
    reads: Floats
    unscanned: Ints
    """The columns that none of its reads listened for."""

    @classmethod
    def of(cls, window: Summary) -> Heard:
        columns = window.heard.nonzero()[0]
        part = window.take(columns)
        return cls(columns, part.level, part.rate, part.heard, (window.scanned == 0).nonzero()[0])

    def lowered(self, db: Any) -> Heard:
        return Heard(self.columns, self.level - db, self.rate, self.reads, self.unscanned)


def read_summaries(batch: Batch) -> Floats:
    """[3, window, read, transmitter]: each read's own summary."""
    return np.array([to_power(batch.dbm), batch.heard, batch.scanned], np.float32)


def add_reads(summaries: Floats) -> Floats:
    """[3, ..., transmitter], from those of a window's reads."""
    sums: Floats = summaries.sum(axis=-2)
    if sums[0].max(initial=0) > LOUD_MW:
        sums[0] = tame_window(summaries[0]).sum(axis=-2)
    return sums


def summarise_windows(windows: Windows, columns: Columns) -> Summary:
    parts = [add_reads(read_summaries(part.batch(columns))) for part in windows.chunks(columns)]
    return Summary(*np.concatenate(parts, axis=1))


def sum_by(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def sum_rows(values: Floats, group: Ints) -> Floats:
    """[group, ...], for groups numbered from 0 with none left out."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(group), values.dtype), (group, np.arange(len(group))))) @ values


def summarise_groups(reads: Reads, group: Ints, columns: Columns) -> Summary:
    """One row for each group of reads."""
    sums = np.zeros((3, group.max() + 1, len(columns)), np.float32)
    for part in Windows(reads, np.arange(len(reads)), 1).chunks(columns):
        dbm, scanned = columns.dense(reads, part.ends)
        rows, local = np.unique(group[part.ends], return_inverse=True)
        for total, values in zip(sums, (to_power(dbm), ~np.isnan(dbm), scanned), strict=True):
            total[rows] += sum_rows(values.astype(np.float32, copy=False), local)
    return Summary(*sums)
