"""Fitting how much of a visit's change points towards the spots nearby."""

import numpy as np

from roomprint.dataset.twin.contrasts import Contrasts
from roomprint.dataset.twin.fit_map import Evidence
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.straying import directions, nearest_others

MAX_PAIRS_OF_VISITS = 2000
MOST_STRAY = 0.9
STRAY_SPREAD = 0.25
"""How far the share lies from zero in a usual survey."""


def fit_stray(links: Links, contrasts: Contrasts, evidence: Evidence) -> float:
    """By how much more of the contrasts lies in those directions than in any other, on average."""
    level, nearby = np.fmax(evidence.dbm, evidence.threshold_dbm), nearest_others(evidence.points)
    pair = contrasts.sharing(links.stop)
    order = np.argsort(pair, kind="stable")
    pairs = np.split(order, np.flatnonzero(np.diff(pair[order])) + 1)
    excess, possible = [], []
    for rows in pairs[:: len(pairs) // MAX_PAIRS_OF_VISITS + 1]:
        if len(rows) > 2:
            link, db = contrasts.link[rows], contrasts.db[rows] - contrasts.db[rows].mean()
            spot, columns = links.spot[links.stop[link[0]]], links.transmitter[link]
            here, around = level[spot, columns], level[nearby[spot, :, None], columns]
            towards = directions(here, around, np.ones(len(db)))
            towards /= np.linalg.norm(towards, axis=1, keepdims=True) + 1e-6
            by_chance = np.sum(towards**2) / len(towards) / (len(db) - 1)
            excess.append(np.mean((towards @ db) ** 2) - by_chance * db @ db)
            possible.append((np.mean((towards @ towards.T) ** 2) - by_chance) * db @ db)
    if sum(possible) <= 0:
        return 0.0
    share = sum(excess) / sum(possible)
    # A few rooms and transmitters hardly show it, so it is shrunk by its own standard error.
    doubt = np.sum(np.square(excess)) / sum(possible) ** 2
    return float(np.clip(share * STRAY_SPREAD**2 / (STRAY_SPREAD**2 + doubt), 0, MOST_STRAY))
