"""Fitting how much of the fading is a hop between three fixed levels. See `hopping.py`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roomprint.core.reads import Floats, Ints, Reads, to_power
from roomprint.dataset.twin.hopping import CHANNELS, may_hop
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.parameters import Fading, Receiver

MAX_LINKS, MIN_LINKS = 200, 6
MAX_READS, MIN_READINGS = 200, 30
MIN_SWING_STEPS = 2.0
"""Rounding alone leaves a calmer link on three levels."""
MIN_SHARE = 0.88
"""Three levels explain 81% of plain normal noise."""
MAX_READS_A_HOP = 8
"""Slower steps are a door that opened, or a chair that moved."""


def fit_hopping(fading: Fading, reads: Reads, links: Links, step_db: float) -> Fading:
    deep = [each for each in _series(reads, links, MIN_SWING_STEPS * step_db) if len(each[0]) >= MIN_READINGS]
    if len(deep) < MIN_LINKS:
        return fading
    variance = sum(dbm.var() for dbm, _ in deep)
    share = 1 - sum(_unexplained(dbm) for dbm, _ in deep) / variance
    # A hop lands on one of the two other levels, so half its mean square is 3/2 of their variance.
    jumps = sum(np.mean(np.diff(dbm) ** 2) / 2 for dbm, _ in deep) / variance - (1 - share)
    hops_a_reading = jumps / share * (CHANNELS - 1) / CHANNELS
    if share < MIN_SHARE or hops_a_reading < 1 / MAX_READS_A_HOP:
        return fading
    pause = np.mean([np.diff(times).mean() for _, times in deep])
    if pause <= 0:
        return fading
    return replace(fading, hopping=float(share), hop_seconds=float(pause / min(hops_a_reading, 1)))


def fit_nulls(receiver: Receiver, reads: Reads, links: Links, power: Floats, duty: Floats) -> Receiver:
    """A lost channel takes a third of a link's readings, so links' rates scatter by more than luck."""
    long = may_hop(reads.transmitters)[links.transmitter] & (links.scanned >= MIN_READINGS)
    chance = np.minimum(receiver.chance(power) * duty[links.transmitter], 1)[long]
    if chance.min() == 1:
        return receiver
    by_luck = chance * (1 - chance) / links.scanned[long]
    rate = (links.heard / links.scanned)[long]
    excess = np.mean((rate - chance) ** 2 - by_luck)
    # If a share q of the links lose one, the excess is q (1 - q) times the square of that loss.
    spread = np.clip(excess / np.mean((chance / CHANNELS) ** 2), 0, 1 / 4)
    lost = (1 - np.sqrt(1 - 4 * spread)) / 2
    in_nulls = float(min(lost / CHANNELS / np.mean(1 - chance), 1))
    whole = np.flatnonzero(long)[rate > chance * (1 - 0.5 / CHANNELS)]
    return replace(receiver, in_nulls=in_nulls, seconds=_burst_seconds(links, whole))


def _burst_seconds(links: Links, whole: Ints) -> float:
    """From links that lost no channel: a lost one comes in bursts too, which must not count twice."""
    rate = links.heard[whole] / links.scanned[whole]
    by_luck = 2 * links.scanned[whole] @ (rate * (1 - rate))
    kept = 1 - (links.switches[whole].sum() + 1) / (by_luck + 1)
    return float(-links.scan_seconds / np.log(kept)) if kept > 0 else 0.0


def _series(reads: Reads, links: Links, least_db: float) -> Iterator[tuple[Floats, Floats]]:
    """The levels and times of some long links that swing by that much."""
    hops = may_hop(reads.transmitters)[links.transmitter]
    telling = np.flatnonzero(hops & (links.heard >= MIN_READINGS) & (links.variance >= least_db**2))
    ends = np.minimum(np.append(links.first_read[1:], len(reads)), links.first_read + MAX_READS)
    for link in telling[:: len(telling) // MAX_LINKS + 1]:
        stop = links.stop[link]
        readings = slice(reads.offsets[links.first_read[stop]], reads.offsets[ends[stop]])
        own = reads.transmitter[readings] == links.transmitter[link]
        # One level a read, as the twin makes them and as windows hold them.
        rows, read, count = np.unique(
            reads.read_of_reading[readings][own], return_inverse=True, return_counts=True
        )
        yield (
            10 * np.log10(np.bincount(read, to_power(reads.dbm[readings][own])) / count),
            reads.time[rows],
        )


def _unexplained(dbm: Floats) -> float:
    """The mean square that is left when each half of the levels is told by the best three of the other."""
    halves = np.array_split(dbm, 2)
    misses = [np.abs(told[:, None] - _levels(other)).min(axis=1) for told, other in (halves, halves[::-1])]
    return float(np.mean(np.concatenate(misses) ** 2))


def _levels(dbm: Floats) -> Floats:
    """The means of the best split of the sorted levels in three, by trying every pair of cuts."""
    sums = np.append(0, np.cumsum(np.sort(dbm)))
    low, high = np.add(np.triu_indices(len(dbm) - 1, 1), 1)
    cuts = np.array([0 * low, low, high, 0 * low + len(dbm)])
    totals, counts = np.diff(sums[cuts], axis=0), np.diff(cuts, axis=0)
    return (totals / counts)[:, (totals**2 / counts).sum(axis=0).argmax()]
