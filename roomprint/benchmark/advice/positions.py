"""Visits whose position looks mistyped."""

import numpy as np

from roomprint.benchmark.advice.visits import Visits, blocks, squared_distances

MIN_VISITS, MAX_COMPARED = 12, 2_000
LOOKALIKES = 4
USUAL_PERCENT = 90
TIMES_THE_USUAL = 2.5
LEAST_GAP_M = 3.0


def misplaced(visits: Visits) -> list[tuple[int, int]]:
    """(visit, the one it sounds most like), the furthest off first.

    A suspect lies far from all the visits that sound most like it. So does a shed, but that sounds far too.
    """
    placed = np.flatnonzero(~np.isnan(visits.position[:, 0]))
    if len(placed) < MIN_VISITS:
        return []
    prints, points = visits.fingerprint[placed], visits.position[placed]
    compared = np.sort(np.random.default_rng(0).permutation(len(placed))[:MAX_COMPARED])
    near, unlike = np.empty((len(placed), LOOKALIKES), np.int64), np.empty(len(placed))
    for rows in blocks(len(placed)):
        apart = squared_distances(prints[rows], prints[compared])
        apart[visits.session[placed[rows], None] == visits.session[placed[compared]]] = np.inf
        near[rows] = compared[np.argpartition(apart, range(LOOKALIKES), axis=1)[:, :LOOKALIKES]]
        unlike[rows] = apart.min(axis=1)
    metres = np.linalg.norm(points[near] - points[:, None], axis=2)
    usual = np.percentile(np.median(metres, axis=1), USUAL_PERCENT, method="lower")
    gap = metres.min(axis=1)
    familiar = unlike <= 2 * np.percentile(unlike, USUAL_PERCENT, method="lower")
    alone = np.bincount(visits.session)[visits.session[placed]] == 1
    found = np.flatnonzero(alone & familiar & (gap > max(TIMES_THE_USUAL * usual, LEAST_GAP_M)))
    return [(int(placed[each]), int(placed[near[each, 0]])) for each in found[np.argsort(-gap[found])]]
