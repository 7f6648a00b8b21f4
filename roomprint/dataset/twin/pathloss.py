"""Mean levels from geometry:  power - exponent * (10 log10 distance + 4 floors) - the walls in between.

Points have two or more horizontal coordinates and then the height of their floor, all in metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats, Ints
from roomprint.labeling.site import Anchor, Wall

STOREY_M = 3.5
FLOOR_LOSS_PER_EXPONENT_DB = 4.0
DEVICE_HEIGHT_M = 1.2
DEFAULT_CLEARANCE_M = 1.0
SMALLEST_CLEARANCE_M = 0.3
DEFAULT_DBM_AT_1M = -40.0
DEFAULT_EXPONENT = 2.5
CROSSING_TESTS_AT_ONCE = 2**22


def source_of(anchor: Anchor, usual_floor: float = 0.0) -> tuple[Floats, float]:
    """A transmitter's point, and its clearance: how far above or below a carried device it hangs."""
    floor = usual_floor if anchor.floor is None else anchor.floor
    clearance = DEFAULT_CLEARANCE_M if anchor.z is None else abs(anchor.z - DEVICE_HEIGHT_M)
    return np.array([anchor.x, anchor.y, floor * STOREY_M]), max(clearance, SMALLEST_CLEARANCE_M)


def loss_per_exponent(squared_distance: Floats, rise: Floats, clearance: Floats | float) -> Floats:
    floors = np.abs(rise) / STOREY_M
    return 5 * np.log10(squared_distance + clearance**2) + FLOOR_LOSS_PER_EXPONENT_DB * floors


def spreading(points: Floats, sources: Floats, clearance: Floats | float) -> Floats:
    """[point, source], the loss in dB for an exponent of 1."""
    return loss_per_exponent(
        cdist(points, sources, "sqeuclidean"), points[:, -1:] - sources[:, -1], clearance
    )


class Walls:
    def __init__(self, walls: Sequence[Wall] = ()) -> None:
        self._ends = np.array([(wall.start, wall.end) for wall in walls], np.float64).reshape(-1, 2, 2)
        self._loss = np.array([wall.loss_db for wall in walls], np.float64)
        self._height = np.array([wall.floor for wall in walls], np.float64) * STOREY_M

    def loss(self, points: Floats, sources: Floats) -> Floats:
        """[point, source] in dB. A path meets the walls of the point's floor, and those that name none."""
        loss = np.zeros((len(points), len(sources)))
        if not self._loss.size or not loss.size:
            return loss
        both = np.vstack([points[:, :2], sources[:, :2]])
        overlaps = (self._ends.max(axis=1) >= both.min(axis=0)) & (self._ends.min(axis=1) <= both.max(axis=0))
        near = np.flatnonzero(overlaps.all(axis=1))
        at_once = max(1, CROSSING_TESTS_AT_ONCE // max(len(near) * len(sources), 1))
        for first in range(0, len(points), at_once):
            loss[first : first + at_once] = self._loss_in(near, points[first : first + at_once], sources)
        return loss

    def _loss_in(self, walls: Ints, points: Floats, sources: Floats) -> Floats:
        # As complex numbers in each wall's own frame, the wall runs from 0 to 1 on the real axis. Whatever
        # touches a wall is nudged to one side, so a path through a joint meets one wall, not two or none.
        start, end = (self._ends[walls] @ (1, 1j)).T
        with np.errstate(divide="ignore", invalid="ignore"):
            here = ((points[:, :2] @ (1, 1j) + 1.1e-6 + 0.7e-6j)[:, None, None] - start) / (end - start)
            there = ((sources[:, :2] @ (1, 1j) + 1.3e-6 + 0.4e-6j)[None, :, None] - start) / (end - start)
            # A path between the two sides meets the axis at a mean of its ends, weighted by their nearness.
            crosses = (here.imag > 0) != (there.imag > 0)
            crosses &= here.real / np.abs(here.imag) >= -there.real / np.abs(there.imag)
            crosses &= (here.real - 1) / np.abs(here.imag) < (1 - there.real) / np.abs(there.imag)
        other_floor = np.abs(points[:, -1:] - self._height[walls]) > STOREY_M / 2
        loss = (self._loss[walls] * ~other_floor).astype(np.float32)
        return (crosses.astype(np.float32) @ loss[:, :, None])[:, :, 0]


@dataclass(frozen=True, eq=False)
class PathLoss:
    sources: Floats
    """[transmitter, coordinate]."""
    clearance: Floats
    dbm_at_1m: Floats
    exponent: Floats
    walls: Walls
    reach_m: float = np.inf
    """Transmitters further away are left out, which keeps a campus quick. A point keeps its nearest."""

    @cached_property
    def _all(self) -> Ints:
        return np.arange(len(self.sources))

    def within_reach(self, points: Floats) -> Ints:
        if self.reach_m == np.inf:
            return self._all
        distance = cdist(points, self.sources)
        nearest = distance.min(axis=1, keepdims=True)
        return np.flatnonzero((distance < np.maximum(self.reach_m, 2 * nearest)).any(axis=0))

    def dbm(self, points: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """[point, transmitter]."""
        sources = self.sources[columns]
        loss = self.exponent[columns] * spreading(points, sources, self.clearance[columns])
        return self.dbm_at_1m[columns] - loss - self.walls.loss(points, sources)
