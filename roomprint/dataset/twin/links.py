"""A survey boiled down. A stop is a visit's stay at one spot, and a link is one transmitter at one stop."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roomprint.core.reads import Floats, Ints, Reads, factorize, to_power
from roomprint.dataset.twin.spots import visit_starts
from roomprint.dataset.windows import DEFAULT_READS, Columns


@dataclass(frozen=True, eq=False)
class Links:
    """Only links that were heard are listed, in order of transmitter and then stop."""

    spot: Ints
    """[stop]."""
    first_read: Ints
    """[stop]."""
    scans: Ints
    """[stop, channel], the reads that covered each channel."""
    channel: Ints
    """[transmitter], into `scans`."""

    stop: Ints
    transmitter: Ints
    heard: Ints
    """[link], in how many reads."""
    switches: Ints
    """[link], how often a scan heard it and the next did not, or the other way round."""
    mean: Floats
    """[link], of its levels in dB."""
    variance: Floats
    """[link], unbiased for independent levels; 0 for a single one."""
    third_moment: Floats
    lags: int
    variogram: Floats
    """[link], half the mean squared difference of levels 1 to `lags` readings apart."""
    scan_seconds: float
    reading_seconds: float
    """The mean time from one reading of a link to the next."""

    def __len__(self) -> int:
        return len(self.stop)

    @cached_property
    def scanned(self) -> Ints:
        return np.maximum(self.scans[self.stop, self.channel[self.transmitter]], self.heard)

    @cached_property
    def cell(self) -> Ints:
        """[link], its index in a flat [spot, transmitter] table."""
        return self.spot[self.stop].astype(np.int64) * len(self.channel) + self.transmitter

    @classmethod
    def of(cls, reads: Reads, spot_of_read: Ints) -> Links:
        begins = (visit_starts(reads) > 0) | (np.diff(spot_of_read, prepend=-1) != 0)
        stop_of_read, first_read = np.cumsum(begins, dtype=np.int32) - 1, np.flatnonzero(begins)
        channel, scans_before = _scans_before(reads)
        scans = np.diff(scans_before[np.append(first_read, len(reads))], axis=0)

        transmitter, read, dbm = _by_transmitter(reads)
        stop = stop_of_read[read]
        opens = (np.diff(transmitter, prepend=-1) != 0) | (np.diff(stop, prepend=-1) != 0)
        first = np.flatnonzero(opens)
        heard = np.diff(first, append=len(dbm))
        scan, own_channel = scans_before[read, channel[transmitter]], channel[transmitter[first]]
        scans_before_stop = scans_before[first_read[stop[first]], own_channel]
        last_scan = scans_before_stop + scans[stop[first], own_channel] - 1
        runs = np.add.reduceat(opens | (np.diff(scan, prepend=0) > 1), first, dtype=np.int32)

        mean = np.add.reduceat(dbm, first, dtype=np.float64) / heard
        dbm = dbm - np.repeat(mean.astype(np.float32), heard)
        lags = int(np.clip(np.median(heard) // 4, 1, DEFAULT_READS - 1))
        place = np.arange(len(dbm), dtype=np.int32) - np.repeat(first.astype(np.int32), heard)
        variogram = np.zeros(len(first))
        for lag in range(1, lags + 1):
            squares = (dbm - np.roll(dbm, lag)) ** 2 * (place >= lag)
            variogram += np.add.reduceat(squares, first) / np.maximum(heard - lag, 1) / (2 * lags)

        pauses = np.diff(reads.time)[~begins[1:]]
        scan_seconds = float(np.median(pauses)) if len(pauses) else reads.sessions[0].interval
        ticks = (read[first + heard - 1] - read[first]).sum() / max(int((heard - 1).sum()), 1)
        return cls(
            spot=spot_of_read[first_read],
            first_read=first_read,
            scans=scans,
            channel=channel,
            stop=stop[first],
            transmitter=transmitter[first],
            heard=heard,
            switches=2 * runs - (scan[first] <= scans_before_stop) - (scan[first + heard - 1] >= last_scan),
            mean=mean,
            variance=np.add.reduceat(dbm * dbm, first, dtype=np.float64) / np.maximum(heard - 1, 1),
            third_moment=np.add.reduceat(dbm * dbm * dbm, first, dtype=np.float64) / heard,
            lags=lags,
            variogram=variogram,
            scan_seconds=scan_seconds * len(reads) / max(float(scans_before[-1][channel].mean()), 1),
            reading_seconds=scan_seconds * max(float(ticks), 1),
        )


def _scans_before(reads: Reads) -> tuple[Ints, Ints]:
    """Each transmitter's channel, and [read + 1, channel]: how many earlier reads covered it."""
    channel, _ = factorize([each.mhz for each in reads.transmitters])
    examples = Columns([reads.transmitters[each] for each in np.unique(channel, return_index=True)[1]])
    covered = np.array([examples.covered_by(channels) for channels in reads.channel_sets])
    before = np.zeros((len(reads) + 1, len(examples)), np.int32)
    np.cumsum(covered[reads.coverage], axis=0, out=before[1:])
    return channel, before


def _by_transmitter(reads: Reads) -> tuple[Ints, Ints, Floats]:
    """The readings sorted by transmitter, one a read: as in windows, several are averaged as power."""
    narrow = reads.transmitter.astype(np.min_scalar_type(len(reads.transmitters)))
    order = np.argsort(narrow, kind="stable")
    transmitter, read, dbm = reads.transmitter[order], reads.read_of_reading[order], reads.dbm[order]
    distinct = (np.diff(transmitter, prepend=-1) != 0) | (np.diff(read, prepend=-1) != 0)
    if distinct.all():
        return transmitter, read, dbm
    first = np.flatnonzero(distinct)
    power = np.add.reduceat(to_power(dbm), first) / np.diff(first, append=len(dbm))
    return transmitter[first], read[first], (10 * np.log10(power)).astype(np.float32)
