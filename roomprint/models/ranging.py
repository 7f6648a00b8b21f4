"""Log-distance path loss, level = P - 10 n log10(d / 1 m), and positions from the ranges that it implies."""

from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Floats

USUAL_EXPONENT = 3.0
EXPONENT_BOUNDS = (1.5, 6.0)
PRIOR_WORTH = 10.0
HEIGHT_M = 0.5
"""Added at right angles to every distance, so that none is 0."""
STRONGEST = 12
ITERATIONS = 12


def decades(points: Floats, anchors: Floats) -> Floats:
    """[point, anchor]: 10 log10 of the distance."""
    return 5 * np.log10(((points[:, None] - anchors) ** 2).sum(axis=2) + HEIGHT_M**2)


def _exponent(further: Floats, dbm: Floats, axis: int | None = None) -> Floats:
    """How fast levels fall with `further`, the centred decades; the usual exponent where they cannot tell."""
    fall = PRIOR_WORTH * USUAL_EXPONENT - np.nansum(further * dbm, axis=axis)
    return np.asarray(fall / (PRIOR_WORTH + np.nansum(further**2, axis=axis))).clip(*EXPONENT_BOUNDS)


def find_anchor(points: Floats, dbm: Floats) -> Floats:
    """Where one transmitter must be to give these levels at these points, by ever finer grids."""
    centre = points[np.argsort(dbm)[-3:]].mean(axis=0)
    reach = max(np.ptp(points, axis=0).max() / 2, 1.0)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), axis=-1).reshape(-1, 2)
    for _ in range(4):
        candidates = centre + reach * grid
        distance = decades(points, candidates)
        exponent = _exponent(distance - distance.mean(axis=0), dbm[:, None], axis=0)
        centre = candidates[(dbm[:, None] + exponent * distance).var(axis=0).argmin()]
        reach /= 3
    return centre


def _solve(matrix: Floats, target: Floats, weights: Floats, damping: Floats | float) -> Floats:
    """Weighted least squares of each [equation, unknown] system."""
    weighted = (matrix * weights[:, :, None]).transpose(0, 2, 1)
    normal = weighted @ matrix + np.reshape(damping, (-1, 1, 1)) * np.eye(matrix.shape[2])
    return np.linalg.solve(normal, weighted @ target[:, :, None])[:, :, 0]


@dataclass(frozen=True, eq=False)
class PathLoss:
    anchors: Floats
    """[transmitter, 2] in metres."""
    dbm_at_1m: Floats
    exponent: Floats
    """One number, shared by all."""
    noise_db: Floats

    @classmethod
    def fit(cls, anchors: Floats, points: Floats, dbm: Floats) -> PathLoss:
        """Least squares on levels [point, transmitter]. Each transmitter is heard at one point at least."""
        distance = np.where(np.isnan(dbm), np.nan, decades(points, anchors))
        exponent = _exponent(distance - np.nanmean(distance, axis=0), dbm)
        at_1m = dbm + exponent * distance
        heard = (~np.isnan(dbm)).sum(axis=0)
        variance = (np.nanvar(at_1m, axis=0) * heard + 5.0**2) / heard
        return cls(anchors, np.nanmean(at_1m, axis=0), np.asarray(exponent), np.sqrt(variance))

    def _ranges(self, dbm: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row's strongest transmitters: where they are, their ranges, and weights (0 if unheard)."""
        best = np.argsort(-dbm, axis=1, kind="stable")[:, :STRONGEST]
        loss = self.dbm_at_1m[best] - np.take_along_axis(dbm, best, axis=1)
        weights = np.where(np.isnan(loss), 0, self.noise_db[best] ** -2.0)
        return self.anchors[best], 10 ** (np.nan_to_num(loss) / (10 * self.exponent)), weights

    def _centroid(self, anchors: Floats, ranges: Floats, weights: Floats) -> Floats:
        pull = (weights / ranges**2)[:, :, None]
        return ((pull * anchors).sum(axis=1) + 1e-12 * self.anchors.mean(axis=0)) / (pull.sum(axis=1) + 1e-12)

    def linear(self, dbm: Floats) -> Floats:
        """[row, 2]. The circles' equations less their mean are linear in x and y, and are solved unweighted.

        In a direction that fewer than three transmitters leave open, the answer is their weighted centroid.
        """
        anchors, ranges, weights = self._ranges(dbm)
        origin = self._centroid(anchors, ranges, weights)
        anchors, heard = anchors - origin[:, None], (weights > 0).astype(np.float64)
        share = heard / np.maximum(heard.sum(axis=1, keepdims=True), 1)
        matrix = 2 * (anchors - (share[:, :, None] * anchors).sum(axis=1, keepdims=True))
        return origin + _solve(matrix, (anchors**2).sum(axis=2) - ranges**2, heard, 1e-3)

    def nonlinear(self, dbm: Floats) -> Floats:
        """[row, 2]. Least squares in decibels, where the noise is even, by Levenberg-Marquardt.

        It starts from the weighted centroid and from the linear answer, and keeps the better end.
        """
        anchors, ranges, weights = self._ranges(dbm)
        at = np.concatenate([self._centroid(anchors, ranges, weights), self.linear(dbm)])
        anchors, wanted, weights = (
            np.concatenate([each, each]) for each in (anchors, np.log(ranges), weights)
        )
        weights = weights / np.maximum(weights.max(axis=1, keepdims=True), 1e-12)

        def misfit(points: Floats) -> tuple[Floats, Floats, Floats]:
            away = points[:, None] - anchors
            squared = (away**2).sum(axis=2) + HEIGHT_M**2
            residual = wanted - np.log(squared) / 2
            return away / squared[:, :, None], residual, (weights * residual**2).sum(axis=1)

        damping = np.full(len(at), 1e-3)
        for _ in range(ITERATIONS):
            slopes, residual, cost = misfit(at)
            trial = at + _solve(slopes, residual, weights, damping)
            better = misfit(trial)[2] < cost
            at, damping = np.where(better[:, None], trial, at), damping * np.where(better, 0.3, 10)
        first, second = np.split(misfit(at)[2], 2)
        return np.where((first <= second + 1e-9)[:, None], at[: len(dbm)], at[len(dbm) :])
