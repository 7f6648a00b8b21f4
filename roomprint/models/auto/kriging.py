"""What path loss leaves over, as a Gaussian process for each transmitter.

The residual is shadowing that varies smoothly in space, a pattern in the bearing from the transmitter (its
antenna, and the shadows that obstacles cast away from it), and each spot's own fading.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.path_loss import PathLoss
from roomprint.models.auto.stays import group_rows

LENGTHS_IN_SPACINGS = (0.6, 1.3, 3.0)
SHADOWINGS = (3.0, 1.0, 0.3, 0.03)
PATTERNS = (0.0, 2.0)
HARMONIC_SHARES = np.array([0.4, 0.44, 0.17, 0.05])
ABOUT_AS_GOOD = 1.01
TUNING_TRANSMITTERS = 16
TUNING_BLOCK_M = 1.0
MAX_POINTS_A_TRANSMITTER = 500


class Roughness(NamedTuple):
    """Variances are relative to that of a spot's own fading."""

    length: float
    shadowing: float
    pattern: float

    def covariance(self, distance: Floats) -> Floats:
        """Matérn 3/2. It is smooth, so a spot's own fading does not spread around it."""
        lengths = np.minimum(distance / self.length, 40)
        return self.shadowing * (1 + lengths) * np.exp(-lengths)

    def harmonics(self, bearing: Floats) -> Floats:
        """[point, harmonic], complex, such that products of rows give the pattern's covariance."""
        return np.vander(bearing, len(HARMONIC_SHARES), increasing=True) * np.sqrt(
            self.pattern * HARMONIC_SHARES
        )


@dataclass(frozen=True, eq=False)
class Residuals:
    points: Floats
    trend: PathLoss
    residual: Floats
    """[point, transmitter] in dB."""
    weight: Floats

    def _solve(
        self, each: int, roughness: Roughness, covariance: Floats
    ) -> tuple[Ints, Floats, Floats, Floats]:
        """The points that heard a transmitter, their harmonics, coefficients and inverse covariance."""
        heard = np.flatnonzero(self.weight[:, each])
        heard = heard[:: 1 + len(heard) // MAX_POINTS_A_TRANSMITTER]
        harmonics = roughness.harmonics(self.trend.bearing(self.points[heard], each))
        whole = covariance[np.ix_(heard, heard)] + (harmonics @ harmonics.conj().T).real
        inverse = np.linalg.inv(whole + np.diag(1 / self.weight[heard, each]))
        return heard, harmonics, inverse @ self.residual[heard, each], inverse

    def tune(self, spacing: float) -> tuple[float, Roughness]:
        """The smoothest process that predicts held-out blocks about as well as any, and its squared error."""
        by_reach = np.argsort(-self.weight.sum(axis=0), kind="stable")
        sample = np.unique(by_reach[np.linspace(0, len(by_reach) // 2, TUNING_TRANSMITTERS).astype(int)])
        block, _ = group_rows(*(self.points // TUNING_BLOCK_M).T)
        distance, trials = cdist(self.points, self.points), []
        lengths = [each * max(spacing, TUNING_BLOCK_M) for each in LENGTHS_IN_SPACINGS]
        for roughness in map(Roughness._make, product(lengths, SHADOWINGS, PATTERNS)):
            covariance, errors = roughness.covariance(distance), []
            for each in sample:
                heard, _, coefficients, inverse = self._solve(each, roughness, covariance)
                errors.append(np.linalg.solve(inverse * (block[heard, None] == block[heard]), coefficients))
            trials.append((float(np.mean(np.concatenate(errors) ** 2)), roughness))
        good = [trial for trial in trials if trial[0] <= ABOUT_AS_GOOD * min(trials)[0]]
        return min(good, key=lambda trial: (trial[1].shadowing, trial[0]))

    def levels(self, nodes: Floats, distance: Floats, roughness: Roughness) -> tuple[Floats, Floats, Floats]:
        """dBm [transmitter, node], and each transmitter's sum and count of squared leave-one-out errors."""
        covariance = roughness.covariance(cdist(self.points, self.points))
        level = self.trend.at(nodes).T.astype(np.float32, order="C")
        coefficients = np.zeros(self.residual.shape[::-1], np.float32)
        squares, counts = np.zeros((2, len(level)))
        for each in np.flatnonzero(self.weight.any(axis=0)).tolist():
            heard, harmonics, own, inverse = self._solve(each, roughness, covariance)
            coefficients[each, heard] = own
            weight = self.weight[heard, each]
            squares[each], counts[each] = weight @ (own / np.diag(inverse)) ** 2, weight.sum()
            if roughness.pattern:
                level[each] += (
                    roughness.harmonics(self.trend.bearing(nodes, each)) @ (own @ harmonics.conj())
                ).real
        return level + coefficients @ roughness.covariance(distance), squares, counts
