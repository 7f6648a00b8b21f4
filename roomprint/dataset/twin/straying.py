"""A second visit never stands quite where the first did, so it sounds a little like a place nearby.

Change in those directions costs far more accuracy than as much that each transmitter draws by itself,
which averages out over many transmitters.
"""

import numpy as np
from scipy.spatial import KDTree

from roomprint.core.reads import Floats, Ints

NEARBY = 4
LONGEST_STEP = 3.0
SAME_LEVEL_DB = 0.1
"""Spots that differ by less give no direction."""


def nearest_others(points: Floats, count: int = NEARBY) -> Ints:
    """[point, neighbour], the nearest first. A lone point is its own neighbour."""
    if len(points) < 2:
        return np.zeros((len(points), 1), np.int64)
    return KDTree(points).query(points, k=[*range(2, min(count + 1, len(points)) + 1)])[1]


def directions(here: Floats, nearby: Floats, weight: Floats) -> Floats:
    """[..., neighbour, transmitter], from the levels `here` towards those `nearby`.

    With these positive weights on the transmitters, each has a mean of 0 and a mean square of 1.
    """
    weight = (weight / weight.sum(axis=-1, keepdims=True)).astype(np.float32)[..., None, :]
    step = nearby - here[..., None, :]
    step -= (step * weight).sum(axis=-1, keepdims=True)
    step /= np.sqrt((step**2 * weight).sum(axis=-1, keepdims=True)) + SAME_LEVEL_DB
    return np.clip(step, -LONGEST_STEP, LONGEST_STEP)
