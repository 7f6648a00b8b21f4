"""Rooms that look alike, and visits that look like another room."""

import numpy as np

from roomprint.benchmark.advice.visits import Visits, blocks, squared_distances, sum_by
from roomprint.core.reads import Floats, Ints

MAX_SUSPECTS = 100
MIN_READS = 3
USUAL_CHANGE_DB = 2.0
FAR_FROM_OWN = 1.75
CLOSER_TO_OTHER = 1.75
ALIKE_SHARE = 0.25


def _centres(visits: Visits) -> tuple[Ints, Ints, Ints, Floats]:
    """The rooms visited, each visit's index into them, and each room's visits and mean fingerprint."""
    rooms, room, count = np.unique(visits.place, return_inverse=True, return_counts=True)
    centre = sum_by(room, visits.fingerprint, len(rooms))
    centre /= count[:, None]
    return rooms, room, count, centre


def mislabelled(visits: Visits) -> list[tuple[int, int]]:
    """(visit, the room it resembles), the clearest first.

    A suspect is unusually far from the mean of its room's other visits, and much closer to another room's.
    """
    prints, (rooms, room, count, centre) = visits.fingerprint, _centres(visits)
    peers = count[room] - 1
    if not peers.any():
        return []
    own = np.linalg.norm(prints - centre[room], axis=1) * (peers + 1) / np.maximum(peers, 1)
    other, lookalike = np.empty(len(visits)), np.empty(len(visits), np.int64)
    for rows in blocks(len(visits)):
        distance = np.sqrt(squared_distances(prints[rows], centre))
        distance[np.arange(len(rows)), room[rows]] = np.inf
        other[rows], lookalike[rows] = distance.min(axis=1), rooms[distance.argmin(axis=1)]
    usual = max(np.median(own[peers > 0]), USUAL_CHANGE_DB)
    only_glimpsed = (visits.reads < MIN_READS) & (np.bincount(visits.session)[visits.session] > 1)
    suspects = np.flatnonzero(~only_glimpsed & (own > FAR_FROM_OWN * usual) & (own > CLOSER_TO_OTHER * other))
    found = []
    for visit in suspects[np.argsort(other[suspects] / own[suspects], kind="stable")][:MAX_SUSPECTS]:
        apart = np.linalg.norm(prints - prints[visit], axis=1)
        apart[visit] = np.inf
        # A far corner is not strange if another visit stood there too.
        backed = room[apart.argmin()] == room[visit]
        # A room's only two visits accuse each other: blame the one that fits another room better.
        outdone = peers[visit] == 1 and other[room == room[visit]].min() < other[visit]
        if not backed and not outdone:
            found.append((int(visit), int(lookalike[visit])))
    return found


def alike(visits: Visits) -> list[tuple[int, int]]:
    """Pairs of rooms that differ much less than visits to one room do, the most alike first."""
    rooms, room, count, centre = _centres(visits)
    scatter = np.bincount(room, ((visits.fingerprint - centre[room]) ** 2).sum(axis=1))
    revisited = count > 1
    variance = USUAL_CHANGE_DB**2 * np.maximum(1, (centre > 0).sum(axis=1))
    if revisited.any():
        own = scatter / np.maximum(1, count - 1)
        # One odd visit must not make its room look like all the others.
        usual = np.median(own[revisited])
        variance = np.where(revisited, np.minimum(own, usual), usual)
    found = []
    for rows in blocks(len(rooms)):
        noise = variance[rows, None] + variance + 1e-6
        chance = (variance / count)[rows, None] + variance / count
        ratio = (squared_distances(centre[rows], centre) - chance / 2) / noise
        for left, right in np.argwhere((ratio < ALIKE_SHARE) & (rows[:, None] < np.arange(len(rooms)))):
            found.append((ratio[left, right], int(rooms[rows[left]]), int(rooms[right])))
    return [(left, right) for _, left, right in sorted(found)]
