"""Comparing every row of levels with every other, over what both of them hold."""

from typing import NamedTuple

import numpy as np

from roomprint.core.reads import Floats

USUAL_DBM = -70
"""Levels are taken from here, near zero, to keep their squares exact."""


class Pairs(NamedTuple):
    """Each [row, row]."""

    shared: Floats
    """The weight of the columns that both hold."""
    squares: Floats
    """The weighted sum of their squared differences there."""
    overlap: Floats
    """From 0 where they hold no column in common, to 1 where they hold the same."""


def centred(level: Floats, rate: Floats) -> Floats:
    return np.where(rate > 0, level - USUAL_DBM, 0).astype(np.float32)


def compare_rows(level: Floats, rate: Floats, least_shared: float) -> Pairs:
    """`level` is centred, and `rate` is its weight."""
    shared, own = rate @ rate.T + np.float32(least_shared), (rate * level**2) @ rate.T
    squares = own + own.T - 2 * (rate * level) @ (rate * level).T
    return Pairs(shared, squares, shared / np.sqrt(np.outer(np.diag(shared), np.diag(shared))))


def compare_shapes(level: Floats, rate: Floats) -> tuple[Floats, Floats, Floats]:
    """Each [row, other]: the dB by which the row reads higher, the variance about that, and their overlap."""
    level = centred(level, rate)
    shared, squares, overlap = compare_rows(level, rate, least_shared=1e-3)
    sums = (rate * level) @ rate.T
    offset = (sums - sums.T) / shared
    return offset, squares / shared - offset**2, overlap
