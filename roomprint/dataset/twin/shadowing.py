"""What path loss leaves unexplained: a fixed random field for each transmitter, with the covariance

    db^2 exp(-d / metres) + multipath_db^2 exp(-d / 0.04 m)

The field is one draw, not the mean of a Gaussian process. A mean is smooth between surveyed points, and
would make a point that nobody surveyed look far easier than it is.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats, Ints

MULTIPATH_M = 0.04
"""A third of the wavelength at 2.4 GHz: so far apart, standing waves have little left in common."""
WAVES = 256
SECTORS = 64


@dataclass(frozen=True)
class Roughness:
    db: float = 3.5
    metres: float = 4.0
    multipath_db: float = 2.0
    """The standing waves, which are the same on every visit but differ a hand's width away."""
    bearing_db: float = 0.0
    """Shared by all points in one direction from a transmitter."""
    radians: float = 1.0
    room_db: float = 0.0
    """Shared by all points of a room. This and `bearing_db` are the size of a twin's `Shadows`."""

    @property
    def total_db(self) -> float:
        return math.hypot(self.db, self.multipath_db, self.bearing_db, self.room_db)

    def between_sectors(self) -> Floats:
        """[sector], the covariance of two directions that many sectors apart."""
        return self.bearing_db**2 * np.exp(-2 * np.sin(np.pi * np.arange(SECTORS) / SECTORS) / self.radians)

    def covariance(self, distance: Floats) -> Floats:
        slow, fast = np.exp(-distance / self.metres), np.exp(-distance / MULTIPATH_M)
        return self.db**2 * slow + self.multipath_db**2 * fast


@dataclass(frozen=True, eq=False)
class Shadowing:
    """A sum of random plane waves, plus a correction that ties it to the levels measured at some points."""

    roughness: Roughness
    waves: Floats
    """[coordinate, wave], in radians a metre."""
    amplitudes: Floats
    """[transmitter, 2 * wave], of the cosines and then the sines."""
    measured: Floats
    """[point, coordinate]."""
    correction: Floats
    """[transmitter, point], the weight of each measured point's covariance."""

    @classmethod
    def draw(
        cls, roughness: Roughness, transmitters: int, rng: np.random.Generator, coordinates: int = 3
    ) -> Shadowing:
        # The spectrum of an exponential covariance is a multivariate Cauchy distribution.
        lengths = np.repeat([roughness.metres, MULTIPATH_M], WAVES // 2)
        waves = rng.standard_normal((coordinates, WAVES)) / np.abs(rng.standard_normal(WAVES)) / lengths
        amplitudes = cls.fresh_amplitudes(roughness, transmitters, rng)
        return cls(roughness, waves, amplitudes, np.zeros((0, coordinates)), np.zeros((transmitters, 0)))

    @staticmethod
    def fresh_amplitudes(roughness: Roughness, transmitters: int, rng: np.random.Generator) -> Floats:
        sizes = np.tile(np.repeat([roughness.db, roughness.multipath_db], WAVES // 2), 2) / np.sqrt(WAVES / 2)
        return rng.standard_normal((transmitters, 2 * WAVES), np.float32) * sizes.astype(np.float32)

    def db(self, points: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """[point, transmitter]."""
        phases = (points @ self.waves % (2 * np.pi)).astype(np.float32)
        field = np.hstack([np.cos(phases), np.sin(phases)]) @ self.amplitudes[columns].T
        near = self.roughness.covariance(cdist(points, self.measured)).astype(np.float32)
        return field + near @ self.correction[columns].T
