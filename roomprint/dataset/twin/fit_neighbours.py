"""Two checks of the drawn map against the survey, where one Gaussian process for a whole site falls short."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from roomprint.core.reads import Bools, Floats
from roomprint.dataset.twin.fit_map import Evidence
from roomprint.dataset.twin.shadowing import Shadowing

NEIGHBOURS = 4
SWEEPS = 3
TRANSMITTERS_OF_DOUBT = 8
"""A pair of spots that share this many transmitters is believed by half."""
JITTER_DB = 0.2


def match_survey(
    shadowing: Shadowing, evidence: Evidence, trend: Floats, rng: np.random.Generator
) -> Shadowing:
    drawn = (trend + shadowing.db(evidence.points)).astype(np.float32)
    wanted = _hushed(drawn, evidence, shadowing.correction.T == 0, rng)
    _match_neighbours(wanted, evidence)
    covariance = shadowing.roughness.covariance(cdist(evidence.points, evidence.points))
    covariance[np.diag_indices_from(covariance)] += JITTER_DB**2
    extra = solve(covariance, wanted - drawn, assume_a="pos", overwrite_a=True, check_finite=False)
    return replace(shadowing, correction=shadowing.correction + extra.T.astype(np.float32))


def _hushed(dbm: Floats, evidence: Evidence, untied: Bools, rng: np.random.Generator) -> Floats:
    """Only the silent spots nearest a transmitter tie its map down. At the others it must be faint too."""
    suspect = untied & (evidence.silent > 0) & (dbm > evidence.threshold_dbm - 3 * evidence.threshold_db)
    missed = ndtr((evidence.threshold_dbm - dbm[suspect]) / evidence.threshold_db) ** evidence.silent[suspect]
    hushed = dbm.copy()
    faint = evidence.threshold_dbm - 3 * evidence.threshold_db
    hushed[suspect] = np.where(rng.random(len(missed)) < missed, dbm[suspect], faint)
    return hushed


def _match_neighbours(dbm: Floats, evidence: Evidence) -> None:
    """Make neighbouring spots differ as much as they were measured to, less what noise accounts for.

    Spots along a corridor sound far more alike than those either side of a wall, and errors happen there.
    """
    count = len(evidence.points)
    near = KDTree(evidence.points).query(evidence.points, k=[*range(1, min(NEIGHBOURS + 1, count) + 1)])[1]
    pairs = np.unique(
        np.sort(np.column_stack([np.arange(count).repeat(near.shape[1]), near.ravel()])), axis=0
    )
    heard, lowest = ~np.isnan(evidence.dbm), evidence.threshold_dbm - evidence.threshold_db
    targets = []
    for one, other in pairs[pairs[:, 0] != pairs[:, 1]]:
        both = np.flatnonzero(heard[one] & heard[other])
        both = both[dbm[one, both] + dbm[other, both] > 2 * (evidence.threshold_dbm + evidence.threshold_db)]
        if len(both):
            noise = evidence.variance[one, both] + evidence.variance[other, both]
            measured = max(np.mean((evidence.dbm[one, both] - evidence.dbm[other, both]) ** 2 - noise), 0)
            drawn = np.mean((dbm[one, both] - dbm[other, both]) ** 2)
            belief = len(both) / (len(both) + TRANSMITTERS_OF_DOUBT)
            targets.append((one, other, both, belief * measured + (1 - belief) * drawn))
    for one, other, both, target in targets * SWEEPS:
        apart = np.maximum(dbm[other], lowest) - np.maximum(dbm[one], lowest)
        closer = apart * max(1 - np.sqrt(target / (np.mean(apart[both] ** 2) + 1e-6)), -0.2) / 2
        dbm[one] += closer
        dbm[other] -= closer
