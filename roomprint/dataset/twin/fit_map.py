"""Fitting the map: each transmitter's path loss, then its shadowing. Not hearing one is evidence too."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dtrtrs
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import ndtr, softmax

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.shadowing import Roughness, Shadowing

MAX_TRANSMITTERS_FOR_ROUGHNESS = 30
MAX_SPOTS_FOR_ROUGHNESS = 100
WELL_HEARD_DB = 8.0
PROPAGATION_ROUNDS = 4
MIN_SILENT_SPOTS = 60
NO_EVIDENCE = 1e-4
NODES = np.linspace(-5, 5, 41)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the visits say of the map. Tables are [spot, transmitter]."""

    points: Floats
    dbm: Floats
    """The mean over the visits that heard it; NaN where none did."""
    variance: Floats
    """Of that mean."""
    silent: Floats
    """How many visits scanned its channel and did not hear it."""
    threshold_dbm: float
    threshold_db: float
    """A visit misses a transmitter with the chance Phi((threshold_dbm - map) / threshold_db) + absent."""
    absent: float

    def heard_at(self, transmitter: int) -> Ints:
        return np.flatnonzero(~np.isnan(self.dbm[:, transmitter]))


def spacing_of(points: Floats) -> float:
    """The usual distance from a spot to the nearest other."""
    return float(np.median(KDTree(points).query(points, k=2)[0][:, 1])) if len(points) > 1 else 1.0


def fit_roughness(evidence: Evidence, trend: Floats) -> Roughness:
    """Restricted maximum likelihood, pooled over transmitters, away from where the floor hides the dips."""
    heard = ~np.isnan(evidence.dbm)
    clear = heard & (trend > evidence.threshold_dbm + WELL_HEARD_DB)
    clear = clear if (clear.sum(axis=0) >= 8).any() else heard
    samples = []
    for column in np.argsort(-clear.sum(axis=0), kind="stable")[:MAX_TRANSMITTERS_FOR_ROUGHNESS]:
        rows = np.flatnonzero(clear[:, column])
        rows = np.random.default_rng(column).permutation(rows)[:MAX_SPOTS_FOR_ROUGHNESS]
        if len(rows) > 4:
            level = trend[rows, column].astype(np.float64)
            slope = (level - level.mean()) / (level.std() + 1e-6)
            # The path loss was fitted to these same levels, so its height and slope are left free.
            fixed = np.diag(evidence.variance[rows, column]) + 100 * (1 + np.outer(slope, slope))
            distance = cdist(evidence.points[rows], evidence.points[rows])
            samples.append((distance, fixed, evidence.dbm[rows, column] - level))
    usual, shortest = Roughness(), max(spacing_of(evidence.points), 0.5)
    start = np.log([usual.db, max(usual.metres, shortest), usual.multipath_db])

    def cost(x: Floats) -> float:
        roughness, total = Roughness(*np.exp(x)), float(np.sum((x - start) ** 2) / 2)
        for distance, fixed, residual in samples:
            factor, _ = dpotrf(roughness.covariance(distance) + fixed, lower=True)
            total += (
                np.log(factor.diagonal()).sum() + np.sum(dtrtrs(factor, residual, lower=True)[0] ** 2) / 2
            )
        return total

    # Shadowing shorter than the spots' spacing cannot be told from multipath, and is counted as that.
    # A far-reaching field can be as strong as it likes without showing, so the scatter seen bounds it.
    strongest = max(1.2 * float(np.sqrt(np.mean((evidence.dbm[heard] - trend[heard]) ** 2))), 0.1)
    strongest = strongest if samples else usual.db
    bounds = np.log([(0.05, strongest), (shortest, 30 * shortest), (0.05, strongest)])
    found = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5})
    return Roughness(*np.exp(found.x).tolist())


def _inverse(covariance: Floats, noise: Floats) -> Floats:
    lower = dpotri(dpotrf(covariance + np.diag(noise), lower=True)[0], lower=True)[0]
    return lower + np.tril(lower, -1).T


def surprises(evidence: Evidence, trend: Floats, roughness: Roughness) -> Floats:
    """[spot, transmitter], each heard level minus what the other spots predict for it."""
    surprise = np.zeros_like(trend)
    for column in range(trend.shape[1]):
        if len(rows := evidence.heard_at(column)):
            points = evidence.points[rows]
            inverse = _inverse(roughness.covariance(cdist(points, points)), evidence.variance[rows, column])
            surprise[rows, column] = inverse @ (evidence.dbm[rows, column] - trend[rows, column])
            surprise[rows, column] /= inverse.diagonal()
    return surprise


def tie_to_evidence(
    free: Shadowing, evidence: Evidence, trend: Floats, radio: Ints, rng: np.random.Generator
) -> Shadowing:
    """Turn a draw from the prior into one from the posterior, by Matheron's rule."""
    drawn = free.db(evidence.points)
    wobble = rng.standard_normal(trend.shape, np.float32)[:, radio]
    correction = np.zeros(trend.shape[::-1], np.float32)
    in_doubt = evidence.threshold_dbm - 2 * np.hypot(free.roughness.total_db, evidence.threshold_db)
    for column in range(trend.shape[1]):
        heard, level = evidence.heard_at(column), trend[:, column]
        silent = np.flatnonzero(np.isnan(evidence.dbm[:, column]) & (evidence.silent[:, column] > 0))
        silent = silent[np.argsort(-level[silent])[: max(MIN_SILENT_SPOTS, len(heard))]]
        rows = np.append(heard, silent[level[silent] > in_doubt])
        if len(rows):
            covariance = free.roughness.covariance(cdist(evidence.points[rows], evidence.points[rows]))
            inverse, residual, noise = _as_gaussian(evidence, rows, column, level[rows], covariance)
            mismatch = residual - drawn[rows, column] - np.sqrt(noise) * wobble[rows, column]
            correction[column, rows] = inverse @ mismatch
    return replace(free, measured=evidence.points, correction=correction)


def _as_gaussian(
    evidence: Evidence, rows: Ints, column: int, trend: Floats, covariance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Gaussian observations that say as much as the levels and the silences, by expectation propagation.

    Returns the inverse of their covariance, their residuals from the trend, and their variances.
    """
    measured = evidence.dbm[rows, column].astype(np.float64) - trend
    own_precision = np.where(np.isnan(measured), NO_EVIDENCE, 1 / evidence.variance[rows, column])
    own_pull = own_precision * np.nan_to_num(measured)
    precision, pull = own_precision.copy(), own_pull.copy()
    quiet = np.flatnonzero(evidence.silent[rows, column] > 0)
    silences, headroom = evidence.silent[rows[quiet], column], evidence.threshold_dbm - trend[quiet]
    for _ in range(PROPAGATION_ROUNDS if len(quiet) else 0):
        inverse = _inverse(covariance, 1 / precision)
        others_mean = pull / precision - inverse @ (pull / precision) / inverse.diagonal()
        others_variance = np.maximum(1 / inverse.diagonal() - 1 / precision, 1e-3)
        variance = (1 / (1 / others_variance + own_precision))[quiet]
        mean = variance * (others_mean / others_variance + own_pull)[quiet]
        nodes = mean[:, None] + np.sqrt(variance)[:, None] * NODES
        missed = ndtr((headroom[:, None] - nodes) / evidence.threshold_db) + evidence.absent + 1e-4
        weights = softmax(silences[:, None] * np.log(missed) - NODES**2 / 2, axis=1)
        new_mean = (weights * nodes).sum(axis=1)
        new_variance = (weights * (nodes - new_mean[:, None]) ** 2).sum(axis=1) + 1e-6
        gain = np.clip(1 / new_variance - 1 / variance, 0.05 * np.abs(new_mean - mean) / variance**1.5, None)
        gain = np.minimum(gain, silences / evidence.threshold_db**2)
        tug = new_mean * (gain + 1 / variance) - mean / variance
        precision[quiet] += 0.6 * (own_precision[quiet] + gain - precision[quiet])
        pull[quiet] += 0.6 * (own_pull[quiet] + tug - pull[quiet])
    return _inverse(covariance, 1 / precision), pull / precision, 1 / precision
