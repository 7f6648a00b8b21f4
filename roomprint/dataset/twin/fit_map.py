"""Fitting the map: each transmitter's path loss, then its shadowing. Not hearing one is evidence too."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import circulant
from scipy.linalg.lapack import dposv, dpotrf, dpotri
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import ndtr, softmax

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.twin.pathloss import PathLoss
from roomprint.dataset.twin.shadowing import SECTORS, Roughness, Shadowing
from roomprint.dataset.twin.shadows import Shadows, sectors
from roomprint.dataset.twin.spots import Spots

WELL_HEARD_DB = 8.0
PROPAGATION_ROUNDS = 4
MIN_SILENT_SPOTS = 60
PATCH_SPOTS = 128
NO_EVIDENCE = 1e-4
NODES = np.linspace(-5, 5, 41)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the visits say of the map. Tables are [spot, transmitter]."""

    points: Floats
    room: Ints
    """[spot]."""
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


@dataclass(frozen=True, eq=False)
class Trend:
    """Path loss at the spots. Tables are [spot, transmitter]."""

    dbm: Floats
    sector: Ints
    in_metres: bool

    @classmethod
    def of(cls, path_loss: PathLoss, spots: Spots) -> Trend:
        return cls(path_loss.dbm(spots.points), sectors(spots.points, path_loss.sources), spots.in_metres)


@dataclass(frozen=True, eq=False)
class Pairs:
    """How some spots lie to each other, as one transmitter sees them. Tables are [spot, spot]."""

    distance: Floats
    sectors_apart: Ints
    same_room: Bools

    @classmethod
    def of(cls, evidence: Evidence, trend: Trend, rows: Ints, column: int) -> Pairs:
        points, sector, room = evidence.points[rows], trend.sector[rows, column], evidence.room[rows]
        return cls(cdist(points, points), (sector[:, None] - sector) % SECTORS, room[:, None] == room)

    def covariance(self, roughness: Roughness) -> Floats:
        shadows = roughness.between_sectors()[self.sectors_apart] + roughness.room_db**2 * self.same_room
        return roughness.covariance(self.distance) + shadows


def _inverse(covariance: Floats, noise: Floats) -> Floats:
    lower = dpotri(dpotrf(covariance + np.diag(noise), lower=True)[0], lower=True)[0]
    return lower + np.tril(lower, -1).T


def surprises(evidence: Evidence, trend: Trend, roughness: Roughness) -> Floats:
    """[spot, transmitter], each heard level minus what the other spots predict for it."""
    surprise = np.zeros_like(trend.dbm)
    for column in range(surprise.shape[1]):
        if len(rows := evidence.heard_at(column)):
            covariance = Pairs.of(evidence, trend, rows, column).covariance(roughness)
            inverse = _inverse(covariance, evidence.variance[rows, column])
            surprise[rows, column] = inverse @ (evidence.dbm[rows, column] - trend.dbm[rows, column])
            surprise[rows, column] /= inverse.diagonal()
    return surprise


def draw_map(
    roughness: Roughness, evidence: Evidence, trend: Trend, radio: Ints, rng: np.random.Generator
) -> tuple[Shadowing, Shadows]:
    """A draw from the prior, turned into one from the posterior by Matheron's rule."""
    free = Shadowing.draw(roughness, len(radio), rng, evidence.points.shape[1])
    free = replace(free, amplitudes=free.amplitudes[radio])
    shadows = Shadows.draw(roughness, len(radio), int(evidence.room.max()) + 1, rng).of_columns(radio)
    drawn = free.db(evidence.points) + shadows.db(trend.sector, evidence.room)
    wobble = rng.standard_normal(drawn.shape, np.float32)[:, radio]
    correction, around = np.zeros(drawn.shape[::-1], np.float32), circulant(roughness.between_sectors())
    in_doubt = evidence.threshold_dbm - 2 * np.hypot(roughness.total_db, evidence.threshold_db)
    for column in range(len(radio)):
        heard, level = evidence.heard_at(column), trend.dbm[:, column]
        silent = np.flatnonzero(np.isnan(evidence.dbm[:, column]) & (evidence.silent[:, column] > 0))
        silent = silent[np.argsort(-level[silent])[: max(MIN_SILENT_SPOTS, len(heard))]]
        rows = np.append(heard, silent[level[silent] > in_doubt])
        if len(rows):
            covariance = Pairs.of(evidence, trend, rows, column).covariance(roughness)
            residual, noise = np.zeros((2, len(rows)))
            for patch in _patches(evidence.points[rows]):
                among = covariance[np.ix_(patch, patch)]
                residual[patch], noise[patch] = _as_gaussian(evidence, rows[patch], column, level, among)
            mismatch = residual - drawn[rows, column] - np.sqrt(noise) * wobble[rows, column]
            correction[column, rows] = weights = dposv(covariance + np.diag(noise), mismatch, lower=True)[1]
            shadows.by_sector[column] += around[:, trend.sector[rows, column]] @ weights
            np.add.at(shadows.by_room[column], evidence.room[rows], roughness.room_db**2 * weights)
    return replace(free, measured=evidence.points, correction=correction), shadows


def _patches(points: Floats) -> list[Ints]:
    """Groups of nearby points. Far spots say little of a silence, and cost the cube of their number."""
    if len(points) <= PATCH_SPOTS:
        return [np.arange(len(points))]
    return np.array_split(KDTree(points).indices, 2 ** int(np.ceil(np.log2(len(points) / PATCH_SPOTS))))


def _as_gaussian(
    evidence: Evidence, rows: Ints, column: int, level: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    """Gaussian observations that say as much as the levels and the silences, by expectation propagation.

    Returns their residuals from the trend's `level` at each spot, and their variances.
    """
    trend = level[rows]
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
    return pull / precision, 1 / precision
