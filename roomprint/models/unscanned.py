"""Stand-ins for the readings on channels that a read did not scan.

Which channels were scanned is a fact about the scanner, yet it often goes with the room, and a model would
learn it from any constant fill. So each gap gets a draw of what a scan might have found, and the completed
window is distributed like one that was scanned in full (Rubin's proper imputation). No label is used.
"""

from dataclasses import dataclass

import numpy as np

from roomprint.core.fields import require
from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.windows import Batch, Columns, Windows

UNHEARD_DBM = -105.0
DONORS = 256
DONORS_PER_CHANNEL = 32
DONOR_LIKENESS_DB = 4.0
USUAL_NOISE_DB = 3.0


def _tally(batch: Batch) -> Floats:
    """[3, window, transmitter]: reads that scanned it, reads that heard it, and their mean level or 0."""
    heard = batch.heard.sum(axis=1)
    level = np.nansum(batch.dbm, axis=1) / np.maximum(heard, 1)
    return np.stack([batch.scanned.sum(axis=1), heard, level]).astype(np.float32)


def _uniform(keys: Ints, *shape: int, stream: int) -> Floats:
    """[key, *shape] in (0, 1), by SplitMix64, so a window gets the same draws in whatever batch it comes."""
    counter = np.arange(np.prod(shape), dtype=np.uint64) + np.uint64(stream << 48)
    bits = keys.astype(np.uint64)[:, None] * np.uint64(0xD1342543DE82EF95) + counter
    bits *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (((bits >> np.uint64(40)) + 0.5) / 2**24).reshape(len(keys), *shape)


def _normal(keys: Ints, *shape: int, stream: int) -> Floats:
    radius, turn = np.moveaxis(_uniform(keys, 2, *shape, stream=stream).astype(np.float32), 1, 0)
    return np.sqrt(-2 * np.log(radius)) * np.cos(np.float32(2 * np.pi) * turn)


def _mean(values: Floats, weights: Floats | Bools, default: float = 0.0) -> Floats:
    total = weights.sum(axis=0)
    return np.where(total > 0, (values * weights).sum(axis=0) / np.maximum(total, 1e-9), default)


def _donor_windows(windows: Windows, columns: Columns, rng: np.random.Generator) -> Windows:
    order = rng.permutation(len(windows))
    coverage = windows.reads.coverage[windows.ends[order]]
    chosen = [order[:DONORS]]
    for mhz in {each.mhz for each in columns.transmitters if each.mhz}:
        covers = np.array([channels is None or mhz in channels for channels in windows.reads.channel_sets])
        chosen.append(order[covers[coverage]][:DONORS_PER_CHANNEL])
    return windows.take(np.unique(np.concatenate(chosen)))


@dataclass(frozen=True, eq=False)
class ChannelFill:
    donors: Floats
    """[3, donor, transmitter]: tallies of training windows, for a window that never scanned a channel."""
    priors: Floats
    """[5, transmitter]: mean level, its variance between windows and between reads, the share of scans
    that hear it, and how many scans that share is worth against a window's own."""

    @classmethod
    def fit(cls, windows: Windows, columns: Columns, rng: np.random.Generator) -> ChannelFill:
        if not any(each.mhz for each in columns.transmitters):
            return cls(np.zeros((3, 0, len(columns)), np.float16), np.zeros((5, len(columns)), np.float32))
        tallies, scatter = [], np.zeros(len(columns))
        for part in _donor_windows(windows, columns, rng).chunks(columns):
            batch = part.batch(columns)
            tallies.append(_tally(batch))
            scatter += np.nansum((batch.dbm - tallies[-1][2][:, None]) ** 2, axis=(0, 1))
        donors = np.concatenate(tallies, axis=1)
        scans, heard, level = donors

        within = (scatter + USUAL_NOISE_DB**2) / (np.maximum(heard - 1, 0).sum(axis=0) + 1)
        mean = _mean(level, heard > 0, UNHEARD_DBM)
        between = _mean((level - mean) ** 2 - within / np.maximum(heard, 1), heard > 0)
        # A transmitter heard in few windows may have any level elsewhere.
        between = np.maximum(between, 0.01) + 100 / np.maximum((heard > 0).sum(axis=0), 1) ** 2
        share = _mean(heard / np.maximum(scans, 1), scans)
        pairs = scans * (scans - 1)
        both_heard = _mean(heard * (heard - 1) / np.maximum(pairs, 1), pairs, default=1.0)
        correlation = np.clip((both_heard - share**2) / np.maximum(share * (1 - share), 1e-9), 0.001, 0.99)
        priors = np.stack([mean, between, within, share, 1 / correlation - 1]).astype(np.float32)

        for column in np.flatnonzero((scans == 0).any(axis=0) & scans.any(axis=0)):
            lacking, having = np.flatnonzero(scans[:, column] == 0), np.flatnonzero(scans[:, column])
            donors[:, lacking, column] = donors[:, rng.choice(having, len(lacking)), column]
        return cls(donors.astype(np.float16), priors)

    def check(self, columns: Columns) -> None:
        """For arrays from a model file: ValueError unless they can fill these columns."""
        sizes = self.donors.shape[::2], self.priors.shape
        require(sizes == ((3, len(columns)), (5, len(columns))), "its donors do not fit its transmitters")
        require(self.donors.size or not any(each.mhz for each in columns.transmitters), "it has no donors")

    def levels(self, windows: Windows, columns: Columns) -> Floats:
        """[window, read, transmitter] in dBm, NaN where unheard and in padding."""
        batch = windows.batch(columns)
        gaps = ~batch.scanned & batch.present[:, :, None]
        rows = np.flatnonzero(gaps.any(axis=(1, 2)))
        if len(rows):
            keys = np.round(windows.reads.time[windows.ends[rows]] * 1000).astype(np.int64)
            drawn = self._draw(_tally(batch)[:, rows], keys, windows.length)
            batch.dbm[rows] = np.where(gaps[rows], drawn, batch.dbm[rows])
        return batch.dbm

    def _draw(self, own: Floats, keys: Ints, reads: int) -> Floats:
        scans, heard, level = np.where(own[0] > 0, own, self._like(own, keys))
        mean, between, within, share, worth = self.priors
        variance = 1 / (1 / between + heard / within)
        centre = variance * (mean / between + heard * level / within)
        centre += np.sqrt(variance) * _normal(keys, len(mean), stream=1)
        dbm = centre[:, None] + np.sqrt(within) * _normal(keys, reads, len(mean), stream=2)
        chance = (heard + worth * share) / (scans + worth)
        return np.where(_uniform(keys, reads, len(mean), stream=3) < chance[:, None], dbm.round(), np.nan)

    def _like(self, own: Floats, keys: Ints) -> Floats:
        """For each window a donor's tally, drawn by how alike they are on the channels it did scan."""
        theirs = np.where(self.donors[1] > 0, self.donors[2] - UNHEARD_DBM, 0).astype(np.float64)
        ours = np.where(own[1] > 0, own[2] - UNHEARD_DBM, 0)
        likeness = (2 * ours @ theirs.T - (own[0] > 0) @ (theirs**2).T) / (2 * DONOR_LIKENESS_DB**2)
        gumbel = -np.log(-np.log(_uniform(keys, len(theirs), stream=4)))
        return self.donors[:, (likeness + gumbel).argmax(axis=1)]
