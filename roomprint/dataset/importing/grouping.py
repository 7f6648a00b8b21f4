"""Cutting a stream of readings into sessions and reads, where the source did not."""

import numpy as np
import pandas as pd

from roomprint.core.reads import Bools, Floats, Ints, Texts
from roomprint.dataset.windows import MIN_GAP_S

VISIT_GAP_S = 600
"""A silence this long ends a visit."""
ABSENCE_S = 30
"""So does this long spent in another room. A shorter excursion is a step across the doorway."""
STRIDE_M, WALKING_M_PER_S = 3.0, 3.0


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
