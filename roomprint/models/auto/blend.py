"""From the experts' beliefs to one answer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roomprint.core.reads import Floats, Ints

USUAL_GATE = (0.0, 3.0, 0.0)
UNCHECKED_GATE = (3.0, 3.0, 0.0)
USUAL_CALIBRATION = (0.0, 0.8, 0.0)
USUAL_MISFIT_LIMIT = 4.0
UNCHECKED_DOUBT_LIMITS = (0.7, 10.0)
MEDIAN_STEPS = 4
MEDIAN_SOFTENING_M = 0.05


def gate_clues(misfits: Any, size: Any) -> Floats:
    """[..., clue]. A window that fits a fingerprint far better than the map was taken on that very spot."""
    return np.array([0 * size + 1, np.log(misfits[1] / misfits[0]), 1 / size]).T


def confidence_clues(chance: Any, size: Any) -> Floats:
    return np.array([0 * size + 1, np.log((chance + 1e-3) / (1 - chance + 1e-3)), 1 / size]).T


def logistic(odds: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def leave_to_fingerprints(unplaced: Ints, chances: Floats, doubts: Floats) -> Floats:
    """The map cannot speak of places without a position, so it shares out only what the fingerprints leave.

    Both arrays are [expert, ..., entry]. It changes the chances in place, and gives the doubts that count.
    """
    left = chances[0][..., unplaced]
    total = left.sum(axis=-1, keepdims=True)
    chances[-1] *= 1 - total
    chances[-1][..., unplaced] += left
    return np.where(total > 0.5, doubts[0], doubts[-1])


def mean_and_median(mass: Floats, position: Floats) -> tuple[Any, Any]:
    """As complex numbers. The median, of least expected distance, is found by Weiszfeld's steps."""
    points = position[..., 0] + 1j * position[..., 1]
    mean = median = np.vecdot(mass, points) / mass.sum(axis=-1)
    for _ in range(MEDIAN_STEPS):
        pull = mass / (np.abs(points - median[..., None]) + MEDIAN_SOFTENING_M)
        median = np.vecdot(pull, points) / pull.sum(axis=-1)
    return mean, median


@dataclass(eq=False)
class Blend:
    gates: Floats = field(default_factory=lambda: np.array([UNCHECKED_GATE, UNCHECKED_GATE]))
    """Logistic weights for the fingerprints' share in the place, and in the position."""
    calibration: Floats = field(default_factory=lambda: np.array(USUAL_CALIBRATION))
    decisiveness: Floats = field(default_factory=lambda: np.array(1.0))
    """How far the position goes from the mean of the belief towards its median."""
    misfit_limit: Floats = field(default_factory=lambda: np.array(USUAL_MISFIT_LIMIT))
    """A window that fits every expert worse than this was taken outside the surveyed area."""
    doubt_limits: Floats = field(default_factory=lambda: np.array(UNCHECKED_DOUBT_LIMITS))
    """So was one whose evidence passes either of these."""

    def shares(self, misfits: Any, size: Any, most: float = 1.0) -> Floats:
        """[2, expert, ...], each expert's share in the place and in the position."""
        if len(misfits) == 1:
            return np.ones((2, 1, *np.shape(size)))
        share = np.minimum(logistic(self.gates @ gate_clues(misfits, size).T), most)
        return np.array([share, 1 - share]).swapaxes(0, 1)

    def inside(self, misfit: float, doubts: Floats) -> bool:
        return bool(misfit <= self.misfit_limit and (doubts <= self.doubt_limits).all())

    def position(self, mass: Floats, points: Floats) -> tuple[float, float]:
        mean, median = mean_and_median(mass, points)
        centre = complex(mean + self.decisiveness * (median - mean))
        return centre.real, centre.imag

    def calibrated(self, chances: Floats, size: int) -> Floats:
        """The same ranking of places, with the first one's chance as high as it proved on held-out visits."""
        if len(chances) == 1:
            return np.ones(1)
        best = chances.argmax()
        rest = chances + 1e-9
        rest[best] = 0
        rest /= rest.sum()
        tie = rest.max() / (1 + rest.max())
        confidence = max(logistic(confidence_clues(chances[best], size) @ self.calibration), tie + 1e-6)
        rest *= 1 - confidence
        rest[best] = confidence
        return rest
