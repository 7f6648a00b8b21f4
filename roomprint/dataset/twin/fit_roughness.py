"""Fitting how rough the map is: restricted maximum likelihood, pooled over transmitters."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.optimize import minimize

from roomprint.core.reads import Floats
from roomprint.dataset.twin.fit_map import WELL_HEARD_DB, Evidence, Pairs, Trend, spacing_of
from roomprint.dataset.twin.parameters import Change
from roomprint.dataset.twin.shadowing import Roughness

MAX_TRANSMITTERS = 30
MAX_SPOTS = 100
MIN_SPOTS_FOR_ROUGHNESS = 5
FAINTEST_DB = 0.05
RADIANS = (0.1, 4.0)

type Sample = tuple[Pairs, Floats, Floats]
"""One transmitter's spots, the covariance that roughness does not explain, and the residuals."""


def _samples(evidence: Evidence, trend: Trend) -> list[Sample]:
    """Away from where the floor hides the dips."""
    heard = ~np.isnan(evidence.dbm)
    clear = heard & (trend.dbm > evidence.threshold_dbm + WELL_HEARD_DB)
    clear = clear if (clear.sum(axis=0) >= 8).any() else heard
    samples = []
    for column in np.argsort(-clear.sum(axis=0), kind="stable")[:MAX_TRANSMITTERS]:
        rows = np.random.default_rng(column).permutation(np.flatnonzero(clear[:, column]))[:MAX_SPOTS]
        if len(rows) >= MIN_SPOTS_FOR_ROUGHNESS:
            level = trend.dbm[rows, column].astype(np.float64)
            slope = (level - level.mean()) / (level.std() + 1e-6)
            # The path loss was fitted to these same levels, so its height and slope are left free.
            fixed = np.diag(evidence.variance[rows, column]) + 100 * (1 + np.outer(slope, slope))
            pairs = Pairs.of(evidence, trend, rows, column)
            samples.append((pairs, fixed, evidence.dbm[rows, column] - level))
    return samples


def _misfit(roughness: Roughness, samples: list[Sample]) -> float:
    total = 0.0
    for pairs, fixed, residual in samples:
        factor, _ = dpotrf(pairs.covariance(roughness) + fixed, lower=True)
        total += np.log(factor.diagonal()).sum() + np.sum(dtrtrs(factor, residual, lower=True)[0] ** 2) / 2
    return total


def _traits(roughness: Roughness, noise: float) -> Floats:
    """What is expected to be usual, as logarithms: the whole scatter, each part's share of it, the lengths.

    Noise and multipath count as one part: however they are divided, the usual amount is expected once.
    """
    own = np.sqrt(roughness.multipath_db**2 + noise)
    parts = np.array([each for each in (roughness.db, own, roughness.bearing_db, roughness.room_db) if each])
    whole = np.linalg.norm(parts)
    return np.log(np.hstack([whole, parts / whole, roughness.metres, roughness.radians]))


def fit_roughness(evidence: Evidence, trend: Trend) -> Roughness:
    samples, heard = _samples(evidence, trend), ~np.isnan(evidence.dbm)
    # Shadowing shorter than the spots' spacing cannot be told from multipath, and is counted as that.
    shortest = max(spacing_of(evidence.points), 0.5)
    usual = Roughness(metres=max(Roughness().metres, shortest))
    if not samples:
        return usual
    # A far-reaching field can be as strong as it likes without showing, so the scatter seen bounds it.
    scatter = float(np.sqrt(np.mean((evidence.dbm[heard] - trend.dbm[heard]) ** 2)))
    size = (FAINTEST_DB, max(1.2 * scatter, 2 * FAINTEST_DB))
    bounds = {"db": size, "metres": (shortest, 30 * shortest), "multipath_db": size}
    if trend.in_metres:
        usual = replace(usual, bearing_db=usual.db)
        bounds |= {"bearing_db": size, "radians": RADIANS}
        if 0 < evidence.room.max() < len(evidence.room) / 2:  # else a room's part is each spot's own
            usual = replace(usual, room_db=usual.db)
            bounds |= {"room_db": size}
    expected, noise = _traits(usual, Change().visit_db ** 2), float(np.median(evidence.variance[heard]))

    def roughness_of(x: Floats) -> Roughness:
        return Roughness(**dict(zip(bounds, np.exp(x).tolist(), strict=True)))

    def cost(x: Floats) -> float:
        roughness = roughness_of(x)
        return _misfit(roughness, samples) + float(np.sum((_traits(roughness, noise) - expected) ** 2) / 2)

    start, limits = np.log([getattr(usual, name) for name in bounds]), np.log(list(bounds.values()))
    return roughness_of(minimize(cost, start, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-5}).x)
