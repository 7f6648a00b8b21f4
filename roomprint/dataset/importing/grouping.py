"""Cutting a stream of readings into reads."""

import numpy as np

from roomprint.core.reads import Bools, Ints


def read_starts(time_ms: Ints, cut: Bools, interval: float) -> Bools:
    """[reading], whether it begins a read. Only earlier readings decide that.

    A read ends at a `cut`, at a silence of half a tick, and at each whole tick of an unbroken burst.
    """
    tick_ms = max(1, round(interval * 1000))
    burst = cut | (2 * np.diff(time_ms, prepend=time_ms[:1]) >= tick_ms)
    starts = np.flatnonzero(burst)
    tick = (time_ms - np.repeat(time_ms[starts], np.diff(starts, append=len(burst)))) // tick_ms
    return burst | (np.diff(tick, prepend=0) != 0)
