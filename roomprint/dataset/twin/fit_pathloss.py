"""Fitting each transmitter's power and exponent, and its position where the site does not give one.

This is censored regression: a spot that did not hear a transmitter says that its level there is low. Each
round turns those spots into weighted stand-in levels, as Newton's method does, and solves least squares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.core.records import Transmitter
from roomprint.dataset.twin.fit_map import Evidence, spacing_of
from roomprint.dataset.twin.pathloss import (
    DEFAULT_CLEARANCE_M,
    DEFAULT_DBM_AT_1M,
    DEFAULT_EXPONENT,
    PathLoss,
    Walls,
    loss_per_exponent,
    source_of,
    spreading,
)
from roomprint.dataset.twin.spots import Spots
from roomprint.labeling.site import Site

ROUNDS = 6
POWER_SPREAD_DB = 10.0
EXPONENT_SPREAD = 0.7
MIN_EXPONENT = 0.5
MAX_CANDIDATE_SPOTS = 500
RING_CANDIDATES = 48
BEYOND_HEARD = 1.3
MIN_SOURCES_FOR_REACH = 300
REFINING_STEPS = (1.0, 1.0, 0.5, 0.25, 0.12, 0.06)
DIRECTIONS = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


@dataclass(frozen=True)
class _Usual:
    """What transmitters are like at this site. It steadies those that few spots heard."""

    dbm_at_1m: float = DEFAULT_DBM_AT_1M
    exponent: float = DEFAULT_EXPONENT
    scatter_db: float = 6.0

    def solve(self, n: Floats, g: Floats, gg: Floats, y: Floats, gy: Floats) -> tuple[Floats, Floats, Floats]:
        """Ridge regression of y = power - exponent * g from weighted sums: power, exponent and cost."""
        on_power = (self.scatter_db / POWER_SPREAD_DB) ** 2
        on_exponent = (self.scatter_db / EXPONENT_SPREAD) ** 2
        n, gg = n + on_power, gg + on_exponent
        y, gy = y + on_power * self.dbm_at_1m, gy - on_exponent * self.exponent
        exponent = np.maximum((g * y - n * gy) / (n * gg - g * g), MIN_EXPONENT)
        power = (y + exponent * g) / n
        return power, exponent, exponent**2 * gg + 2 * exponent * gy - n * power**2


@dataclass(frozen=True, eq=False)
class _Levels:
    """Weighted levels as they would be without walls, one entry for each telling spot and transmitter."""

    spot: Ints
    column: Ints
    weight: Floats
    dbm: Floats

    def fit(self, points: Floats, loss: PathLoss, sources: Floats, usual: _Usual) -> tuple[Floats, ...]:
        apart = points[self.spot] - sources[self.column]
        g = loss_per_exponent(np.einsum("ij,ij->i", apart, apart), apart[:, -1], loss.clearance[self.column])
        terms = (1, g, g * g, self.dbm, g * self.dbm)
        sums = np.array([np.bincount(self.column, self.weight * each, len(sources)) for each in terms], float)
        return usual.solve(*sums)

    def best_candidates(self, g: Floats, transmitters: int, usual: _Usual) -> Ints:
        """[transmitter], given `g` as [spot, candidate]."""
        at, shape = (self.column, self.spot), (transmitters, len(g))
        w, wy = (sparse.csr_array((each, at), shape) for each in (self.weight, self.weight * self.dbm))
        sums = (w.sum(axis=1)[:, None], w @ g, w @ g**2, wy.sum(axis=1)[:, None], wy @ g)
        return usual.solve(*sums)[2].argmin(axis=1)


def _candidates(points: Floats, in_metres: bool) -> Floats:
    """Where a transmitter may be: at a spot, or on rings around the surveyed area."""
    inside = points[:: len(points) // MAX_CANDIDATE_SPOTS + 1]
    if not in_metres:
        return inside
    low, high = points.min(axis=0), points.max(axis=0)
    turn = np.linspace(0, 2 * np.pi, RING_CANDIDATES, endpoint=False)
    ring = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]) * ((high - low) / 2 + 2)
    outside = (low + high) / 2 + np.vstack([ring * 1.2, ring[::2] * 2])
    outside[:, -1] = np.median(points[:, -1])
    return np.vstack([inside, outside])


def _first_guess(
    evidence: Evidence, transmitters: Sequence[Transmitter], site: Site, usual_floor: float
) -> tuple[PathLoss, Bools]:
    """Each transmitter where the site puts it, or else where it was loudest; and which the site placed."""
    sources = evidence.points[np.nan_to_num(evidence.dbm, nan=-np.inf).argmax(axis=0)]
    clearance = np.full(len(sources), DEFAULT_CLEARANCE_M)
    known = np.array([each.id in site.transmitters for each in transmitters])
    for column in np.flatnonzero(known).tolist():
        sources[column], clearance[column] = source_of(
            site.transmitters[transmitters[column].id], usual_floor
        )
    return PathLoss(sources, clearance, np.zeros(0), np.zeros(0), Walls(site.walls)), known


def fit_path_loss(
    evidence: Evidence, transmitters: Sequence[Transmitter], site: Site, spots: Spots
) -> PathLoss:
    points, heard, in_metres = evidence.points, ~np.isnan(evidence.dbm), spots.in_metres
    loss, known = _first_guess(evidence, transmitters, site if in_metres else Site(), spots.usual_floor)
    sources, usual = loss.sources, _Usual()
    candidates = _candidates(points, in_metres)
    to_candidates = spreading(points, candidates, float(np.median(loss.clearance)))
    weight, weighted = heard.astype(np.float32), np.nan_to_num(evidence.dbm)
    silent = ~heard & (evidence.silent > 0)
    walls = loss.walls.loss(points, sources)
    for round_ in range(ROUNDS + 3):
        spot, column = np.nonzero(weight > 0.003)
        dbm = weighted[spot, column] / weight[spot, column] + walls[spot, column]
        levels = _Levels(spot, column, weight[spot, column].astype(np.float64), dbm)
        if 0 < round_ < ROUNDS and not known.all():
            if round_ < ROUNDS - 1:
                chosen = candidates[levels.best_candidates(to_candidates, len(known), usual)]
                sources = np.where(known[:, None], sources, chosen)
            elif in_metres:
                sources = _refined(levels, points, replace(loss, sources=sources), ~known, usual)
            walls[:, ~known] = loss.walls.loss(points, sources[~known])
            levels = replace(levels, dbm=weighted[spot, column] / weight[spot, column] + walls[spot, column])
        power, exponent, _ = levels.fit(points, loss, sources, usual)
        loss = replace(loss, sources=sources, dbm_at_1m=power, exponent=exponent)
        trend = power - exponent * spreading(points, sources, loss.clearance) - walls
        often = heard.sum(axis=0)
        scatter = float(np.sqrt(np.mean((evidence.dbm[heard] - trend[heard]) ** 2)))
        usual = _Usual(
            float(power @ often / often.sum()), float(exponent @ often / often.sum()), max(scatter, 2)
        )
        _stand_in_for_silence(evidence, trend, silent, usual.scatter_db, weight, weighted)
    return replace(loss, reach_m=_reach(points, sources, heard)) if in_metres else loss


def _reach(points: Floats, sources: Floats, heard: Bools) -> float:
    """Well beyond the furthest that anything was heard; unbounded unless that leaves much of the site out."""
    distance = cdist(points, sources)
    reach = BEYOND_HEARD * float(distance[heard].max())
    return reach if np.mean(distance < reach) < 0.75 and len(sources) >= MIN_SOURCES_FOR_REACH else np.inf


def _stand_in_for_silence(
    evidence: Evidence, trend: Floats, silent: Bools, scatter: float, weight: Floats, weighted: Floats
) -> None:
    """Keeping some of the earlier rounds stops a source from hopping between two bad places."""
    weight[silent] *= 0.4
    weighted[silent] *= 0.4
    near = silent & (trend > evidence.threshold_dbm - 3.5 * scatter)
    z = (evidence.threshold_dbm - trend[near]) / scatter
    hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    curvature = 0.6 * hazard * (hazard + z)
    weight[near] += curvature
    weighted[near] += curvature * (trend[near] - scatter / (hazard + z))


def _refined(levels: _Levels, points: Floats, loss: PathLoss, free: Bools, usual: _Usual) -> Floats:
    sources, spacing = loss.sources.copy(), spacing_of(points)
    cost = levels.fit(points, loss, sources, usual)[2]
    for step in REFINING_STEPS:
        for direction in DIRECTIONS:
            tried = sources + direction * step * spacing
            tried_cost = levels.fit(points, loss, tried, usual)[2]
            better = free & (tried_cost < cost)
            sources[better], cost[better] = tried[better], tried_cost[better]
    return sources
