"""Rooms that look alike, and visits that look like another room."""

import numpy as np

from roomprint.benchmark.advice.visits import Visits, sum_by
from roomprint.core.reads import Floats, Ints

MAX_REFERENCE_VISITS = 3_000
BLOCK = 1_000
MIN_READS = 3
USUAL_CHANGE_DB = 2.0
FAR_FROM_OWN = 1.6
CLOSER_TO_OTHER = 1.8
ALIKE_SHARE = 0.25


def _squared_distances(left: Floats, right: Floats) -> Floats:
    return np.maximum((left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T, 0)


def _references(visits: Visits) -> Ints:
    """The visits to compare with: all, or in a huge survey the earliest few of each room."""
    order = np.argsort(visits.place, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(visits.place[order], visits.place[order])
    return order[np.argsort(turn, kind="stable")[:MAX_REFERENCE_VISITS]]


def mislabelled(visits: Visits) -> list[tuple[int, int]]:
    """(visit, the room it resembles), the clearest first.

    A suspect is unusually far from every other visit to its room, and much closer to another room.
    """
    references = _references(visits)
    known = visits.fingerprint[references]
    own, other = np.empty((2, len(visits)))
    partner, lookalike = np.empty((2, len(visits)), np.int64)
    for rows in np.array_split(np.arange(len(visits)), 1 + len(visits) // BLOCK):
        distance = np.sqrt(_squared_distances(visits.fingerprint[rows], known))
        distance[visits.session[rows, None] == visits.session[references]] = np.inf
        same = visits.place[rows, None] == visits.place[references]
        for mask, least, nearest in ((same, own, partner), (~same, other, lookalike)):
            masked = np.where(mask, distance, np.inf)
            least[rows], nearest[rows] = masked.min(axis=1), references[masked.argmin(axis=1)]
    revisited = np.isfinite(own)
    if not revisited.any():
        return []
    usual = max(np.median(own[revisited]), USUAL_CHANGE_DB)
    only_glimpsed = (visits.reads < MIN_READS) & (np.bincount(visits.session)[visits.session] > 1)
    suspect = revisited & ~only_glimpsed & (own > FAR_FROM_OWN * usual) & (own > CLOSER_TO_OTHER * other)
    # Two visits that disagree accuse each other: blame the one that fits another room better.
    suspect &= ~((partner[partner] == np.arange(len(visits))) & (other[partner] < other))
    # A true visit is also the lookalike of the stray one: blame the one further from its own room.
    suspect &= ~(suspect[lookalike] & (own[lookalike] > own))
    found = np.flatnonzero(suspect)
    clearest = found[np.argsort(other[found] / own[found], kind="stable")]
    return [(int(visit), int(visits.place[lookalike[visit]])) for visit in clearest]


def alike(visits: Visits) -> list[tuple[int, int]]:
    """Pairs of rooms that differ much less than visits to one room do, the most alike first."""
    rooms, room, count = np.unique(visits.place, return_inverse=True, return_counts=True)
    centre = sum_by(room, visits.fingerprint, len(rooms))
    centre /= count[:, None]
    scatter = np.bincount(room, ((visits.fingerprint - centre[room]) ** 2).sum(axis=1))
    revisited = count > 1
    variance = USUAL_CHANGE_DB**2 * np.maximum(1, (centre > 0).sum(axis=1))
    if revisited.any():
        own = scatter / np.maximum(1, count - 1)
        # One odd visit must not make its room look like all the others.
        usual = np.median(own[revisited])
        variance = np.where(revisited, np.minimum(own, usual), usual)
    found = []
    for rows in np.array_split(np.arange(len(rooms)), 1 + len(rooms) // BLOCK):
        noise = variance[rows, None] + variance + 1e-6
        chance = (variance / count)[rows, None] + variance / count
        ratio = (_squared_distances(centre[rows], centre) - chance / 2) / noise
        for left, right in np.argwhere((ratio < ALIKE_SHARE) & (rows[:, None] < np.arange(len(rooms)))):
            found.append((ratio[left, right], int(rooms[rows[left]]), int(rooms[right])))
    return [(left, right) for _, left, right in sorted(found)]
