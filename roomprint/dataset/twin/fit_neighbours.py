"""Two checks of the drawn map against the survey, where one Gaussian process for a whole site falls short."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist
from scipy.special import erfcx, ndtr

from roomprint.core.reads import Bools, Floats
from roomprint.dataset.twin.fit_map import Evidence
from roomprint.dataset.twin.shadowing import Shadowing
from roomprint.dataset.twin.straying import nearest_others

NEIGHBOURS = 8
SWEEPS = 3
JITTER_DB = 0.2
LEAST_TRUE_SHARE = 0.2
"""Of the squared difference between two rooms that sound alike. The rest may be the luck of their visits."""


def match_survey(
    shadowing: Shadowing, evidence: Evidence, trend: Floats, in_metres: bool, rng: np.random.Generator
) -> Shadowing:
    drawn = (trend + shadowing.db(evidence.points)).astype(np.float32)
    wanted = _hushed(drawn, evidence, shadowing.correction.T == 0, rng)
    if in_metres:
        _match_neighbours(wanted, evidence, in_metres)
    else:
        wanted = _match_rooms(_as_measured(wanted, evidence), evidence)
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


def _as_measured(dbm: Floats, evidence: Evidence) -> Floats:
    """Without positions, the points come from these same levels, so a process over them adds only noise.

    It keeps a say where some visits to a room heard a transmitter and others did not, or none scanned for it.
    """
    heard, missed = ~np.isnan(evidence.dbm), evidence.silent > 0
    faint = np.minimum(dbm, evidence.threshold_dbm - evidence.threshold_db)
    return np.select([heard & ~missed, missed & ~heard], [evidence.dbm, faint], dbm).astype(np.float32)


def _match_rooms(measured: Floats, evidence: Evidence) -> Floats:
    """Drawing many rooms together flattens each transmitter's peak, so the site gets its loudness back."""
    matched, lowest = measured.copy(), evidence.threshold_dbm - evidence.threshold_db
    _match_neighbours(matched, evidence, in_metres=False)
    before, after = (np.maximum(each - lowest, 0) for each in (measured, matched))
    noise = np.where(np.isnan(evidence.dbm), 0, evidence.variance)
    gain = np.sqrt(np.maximum(before**2 - noise, 0).sum() / (np.sum(after**2) + 1e-6))
    return matched + after * max(float(gain) - 1, 0)


def _match_neighbours(dbm: Floats, evidence: Evidence, in_metres: bool) -> None:
    """Make neighbouring spots differ as much as they were measured to, less what noise accounts for.

    Spots along a corridor sound far more alike than those either side of a wall, and errors happen there.
    """
    near = nearest_others(evidence.points, NEIGHBOURS)
    pairs = np.column_stack([np.arange(len(near)).repeat(near.shape[1]), near.ravel()])
    heard, lowest = ~np.isnan(evidence.dbm), evidence.threshold_dbm - evidence.threshold_db
    compared, squares = [], []
    for one, other in np.unique(np.sort(pairs), axis=0):
        both = np.flatnonzero(heard[one] & heard[other])
        both = both[dbm[one, both] + dbm[other, both] > 2 * (evidence.threshold_dbm + evidence.threshold_db)]
        if len(both) and one != other:
            noise = evidence.variance[one, both] + evidence.variance[other, both]
            drawn, measured = ((each[one, both] - each[other, both]) ** 2 for each in (dbm, evidence.dbm))
            compared.append((one, other, both))
            squares.append(
                np.mean([drawn, measured, noise, 2 * noise * (noise + 2 * drawn) / len(both)], axis=1)
            )
    if not compared:
        return
    drawn, measured, noise, doubt = np.transpose(squares)
    if in_metres:
        targets = _believed(drawn, measured, noise, doubt)
    else:
        # These pairs were picked for sounding alike, so they hold less noise than pairs picked by position.
        targets = np.maximum(measured - noise, LEAST_TRUE_SHARE * measured)
    for (one, other, both), target in list(zip(compared, targets, strict=True)) * SWEEPS:
        apart = np.maximum(dbm[other], lowest) - np.maximum(dbm[one], lowest)
        closer = apart * max(1 - np.sqrt(target / (np.mean(apart[both] ** 2) + 1e-6)), -0.2) / 2
        dbm[one] += closer
        dbm[other] -= closer


def _believed(drawn: Floats, measured: Floats, noise: Floats, doubt: Floats) -> Floats:
    """[pair], its mean squared difference. `doubt` is the variance that noise gives the measured one.

    Measurements count only as far as they depart from the map by more than noise would, over all pairs. In
    an open hall, where one process does fit, following them would only add their noise to the map.
    """
    expected = drawn + noise
    excess = np.log(
        (measured + noise / 10) / (expected + noise / 10)
    )  # finite where both spots read the same
    doubt = doubt / expected**2
    misfit = max(float(np.mean(excess**2 - doubt)), 0)
    belief = misfit / (misfit + doubt)
    total = expected * np.exp(belief * excess)
    # Less the noise it may come out below zero, where it cannot be, so this is the mean of what lies above.
    mean, deviation = total - noise, total * np.sqrt(belief * doubt) + 1e-3
    return mean + deviation * np.sqrt(2 / np.pi) / erfcx(-mean / deviation / np.sqrt(2))
