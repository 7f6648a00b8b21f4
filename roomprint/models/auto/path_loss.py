"""The trend of the radio map: level = a - 10 n log10(distance), for all transmitters at once."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats
from roomprint.core.records import DB_PER_NEPER
from roomprint.models.auto.summary import sum_by

USUAL_DBM_AT_1M, USUAL_EXPONENT, USUAL_HEIGHT_M = -38.0, 2.5, 1.5
PRIOR_SPREADS = (30.0, 30.0, 4.0, 20.0, 0.6, 0.7)
"""Of x, y, z, a, n and log height, about a first guess."""
KNOWN_SPREAD_M = 0.01
CANDIDATES = 800
STEPS = 12


@dataclass(frozen=True, eq=False)
class PathLoss:
    parameters: Floats
    """[transmitter, 6], in the order of `PRIOR_SPREADS`. The height keeps the level finite beneath it."""

    def _squared_distance(self, points: Floats) -> Floats:
        return cdist(points, self.parameters[:, :3], "sqeuclidean") + np.exp(2 * self.parameters[:, 5])

    def at(self, points: Floats) -> Floats:
        """[point, transmitter] in dBm."""
        return self.parameters[:, 3] - 5 * self.parameters[:, 4] * np.log10(self._squared_distance(points))

    def bearing(self, points: Floats, transmitter: int) -> Floats:
        """[point], as a complex number of size 1, which shrinks to 0 right above or beneath it."""
        away = points - self.parameters[transmitter, :3]
        squared = np.einsum("ij,ij->i", away, away) + np.exp(2 * self.parameters[transmitter, 5])
        return (away[:, 0] + 1j * away[:, 1]) / np.sqrt(squared)

    def squared_slope(self, points: Floats) -> Floats:
        """[point, transmitter] in (dB/m)²."""
        return (DB_PER_NEPER * self.parameters[:, 4]) ** 2 / self._squared_distance(points)


def _first_guess(points: Floats, level: Floats, weight: Floats, known: Floats) -> Floats:
    """Put each transmitter at the surveyed point from which its levels fall off best."""
    candidates = points[:: max(1, len(points) // CANDIDATES)]
    loss = -5 * USUAL_EXPONENT * np.log10(cdist(candidates, points, "sqeuclidean") + 4 * USUAL_HEIGHT_M**2)
    total, heard, levels = weight.sum(axis=0) + 1e-9, csc_array(weight), csc_array(weight * level)
    at_1m = (levels.sum(axis=0) - loss @ heard) / total
    squares = loss**2 @ heard - 2 * loss @ levels - total * at_1m**2
    best = (squares + 0.1 * (at_1m - USUAL_DBM_AT_1M) ** 2).argmin(axis=0)
    guess = np.tile([0, 0, 0, USUAL_DBM_AT_1M, USUAL_EXPONENT, np.log(USUAL_HEIGHT_M)], (len(best), 1))
    guess[:, :3] = np.where(np.isnan(known), candidates[best], known)
    return guess


def fit_path_loss(points: Floats, level: Floats, weight: Floats, known: Floats) -> PathLoss:
    """Levenberg-Marquardt with priors. `level` and `weight` are [point, transmitter]; `known` is
    [transmitter, 3], NaN where a coordinate has to be estimated."""
    count = level.shape[1]
    transmitter, point = np.nonzero(weight.T)
    observed, weights, where = level[point, transmitter], weight[point, transmitter], points[point]
    prior = _first_guess(points, level, weight, known)
    stiffness = np.tile(np.array(PRIOR_SPREADS) ** -2.0, (count, 1))
    stiffness[:, :3][~np.isnan(known)] = KNOWN_SPREAD_M**-2

    def total(values: Floats) -> Floats:
        return sum_by(transmitter, weights * values, count)

    def linearise(parameters: Floats) -> tuple[Floats, list[Floats]]:
        own = parameters[transmitter]
        away, height = where - own[:, :3], np.exp(2 * own[:, 5])
        squared = np.einsum("ij,ij->i", away, away) + height
        loss, pull = -5 * np.log10(squared), DB_PER_NEPER * own[:, 4] / squared
        return observed - own[:, 3] - own[:, 4] * loss, [
            *(pull * away.T),
            np.ones(len(own)),
            loss,
            -pull * height,
        ]

    parameters, damping, variance = prior.copy(), np.full(count, 0.01), 25.0
    for _ in range(STEPS):
        residual, slopes = linearise(parameters)
        curvature = np.zeros((count, 6, 6))
        for row, column in zip(*np.triu_indices(6), strict=True):
            curvature[:, row, column] = curvature[:, column, row] = (
                total(slopes[row] * slopes[column]) / variance
            )
        curvature[:, range(6), range(6)] += stiffness
        curvature[:, range(6), range(6)] *= 1 + damping[:, None]
        gradient = np.column_stack([total(slope * residual) for slope in slopes]) / variance
        trial = (
            parameters
            + np.linalg.solve(curvature, (gradient - stiffness * (parameters - prior))[..., None])[..., 0]
        )
        trial[:, 4:] = trial[:, 4:].clip((0.3, -4), (7, 4))
        squares = [total(residual**2), total(linearise(trial)[0] ** 2)]
        before, after = (
            each / variance + (stiffness * (tried - prior) ** 2).sum(axis=1)
            for each, tried in zip(squares, (parameters, trial), strict=True)
        )
        better = after < before
        parameters[better] = trial[better]
        damping *= np.where(better, 0.2, 8)
        variance = max(float(np.minimum(*squares).sum() / weights.sum()), 0.05)
        prior[:, 4] = np.average(parameters[:, 4], weights=total(np.ones(len(weights))) ** 2 + 1e-9)
    return PathLoss(parameters)
