"""Cutting a stream of readings into sessions and reads, where the source did not."""

import numpy as np
import pandas as pd

from roomprint.core.reads import Bools, Floats, Ints, Reads, Texts
from roomprint.dataset.windows import MIN_GAP_S

VISIT_GAP_S = 600
"""A silence this long ends a visit."""
ABSENCE_S = 30
"""So does this long spent in another room. A shorter excursion is a step across the doorway."""
STRIDE_M, WALKING_M_PER_S = 3.0, 3.0
FEWEST_LEAPS_TO_JUDGE = 10


def changes(values: Ints | Floats | Texts) -> Bools:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def combined(size: int, *keys: Ints | Floats | None) -> Ints:
    """One code for each combination of the keys, in order of first appearance."""
    code = np.zeros(size, np.int64)
    for key in keys:
        if key is not None and (key != key[:1]).any():
            part, distinct = pd.factorize(key, use_na_sentinel=False)
            code = pd.factorize(code * len(distinct) + part)[0] if code.any() else part
    return code


def sort_order(*keys: Ints) -> Ints | slice:
    """A stable order by the first key, then the next. Most files have it already."""
    tied = np.ones(max(0, len(keys[0]) - 1), bool)
    for key in keys:
        if (tied & (key[1:] < key[:-1])).any():
            return np.lexsort(keys[::-1])
        tied &= key[1:] == key[:-1]
    return slice(None)


def comes_back(codes: Ints) -> bool:
    """For codes in order of first appearance: whether one returns after another."""
    return bool((codes[1:] < codes[:-1]).any())


def distinct_reads(read: Ints, scanner: Ints, transmitter: Ints, time_ms: Ints | None) -> Ints:
    """[reading], `read` with a code of its own for each time that a scanner used the number.

    Rows may be in any order, so only a number that comes back for one transmitter shows a new count.
    """
    order = np.lexsort((scanner,) if time_ms is None else (time_ms, scanner))
    streams = order[np.argsort(transmitter[order], kind="stable")]
    if not comes_back(combined(len(read), read[streams], transmitter[streams])):
        return read
    uses = np.empty_like(read)
    uses[order] = np.cumsum(changes(read[order]))
    return combined(len(read), uses)


def clock_restarts(time_ms: Ints, spot: Ints) -> Ints | None:
    """[reading], a code for each run of rows at one spot, if most runs cover the time of the one before."""
    begins = changes(spot)
    first, last = (each.reduceat(time_ms, np.flatnonzero(begins)) for each in (np.minimum, np.maximum))
    shared = np.minimum(last[1:], last[:-1]) - np.maximum(first[1:], first[:-1])
    overlaps = 2 * shared > np.minimum((last - first)[1:], (last - first)[:-1])
    return np.cumsum(begins) if 2 * overlaps.sum() > len(overlaps) else None


def infer_visits(time_ms: Ints, device: Ints, place: Ints, position: Floats | None) -> Ints:
    """[reading], a code for each stay of one device in one place (a room on a floor).

    A stay also ends where the position changes after a pause or by a jump, as between surveyed points.
    """
    stay = np.empty(len(time_ms), np.int64)
    in_time = sort_order(device, time_ms)
    stay[in_time] = np.cumsum(changes(place[in_time]))
    key = combined(len(stay), device, place)
    order = sort_order(key, time_ms)
    pause = np.diff(time_ms[order], prepend=0) / 1000
    begins = changes(key[order]) | (pause > VISIT_GAP_S) | (changes(stay[order]) & (pause > ABSENCE_S))
    if position is not None:
        moved = np.hypot(*np.diff(position[order], axis=0, prepend=0).T)
        begins |= ((moved > 0) & (pause > MIN_GAP_S)) | (moved > STRIDE_M + WALKING_M_PER_S * pause)
    stay[order] = np.cumsum(begins)
    return combined(len(stay), stay)


def read_starts(time_ms: Ints, cut: Bools, interval: float) -> Bools:
    """[reading], whether it begins a read. Only earlier readings decide that.

    A read ends at a `cut`, at a silence of half a tick, and at each whole tick of an unbroken burst.
    """
    tick_ms = max(1, round(interval * 1000))
    burst = cut | (np.diff(time_ms, prepend=time_ms[:1]) >= (tick_ms + 1) // 2)
    starts = np.flatnonzero(burst)
    tick = (time_ms - np.repeat(time_ms[starts], np.diff(starts, append=len(burst)))) // tick_ms
    return burst | changes(tick)


def mixed_sessions(reads: Reads) -> list[str]:
    """The ids of those in which most reads are in another room than the one before, or too far to walk."""
    reach = STRIDE_M + WALKING_M_PER_S * np.diff(reads.time)
    leaps = changes(reads.room)[1:] | (np.hypot(np.diff(reads.x), np.diff(reads.y)) > reach)
    counts = np.bincount(reads.session[1:], leaps, len(reads.sessions))
    mixed = (counts >= FEWEST_LEAPS_TO_JUDGE) & (2 * counts > np.diff(reads.session_bounds))
    return [reads.sessions[each].id for each in np.flatnonzero(mixed)]
