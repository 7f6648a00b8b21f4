"""Itineraries through a site: still visits to its rooms, and walks from room to room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Floats, Reads
from roomprint.core.records import DEFAULT_INTERVAL_S, NO_LABELS, Labels
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.labeling.outlines import inside
from roomprint.labeling.site import Room, Site

WALKING_M_PER_S = 0.8
NEXT_ROOMS = 3
SMALLEST_ROOM_M2 = 0.01


class Outing(NamedTuple):
    name: str
    day: int
    labels: list[Labels]
    """One for a still visit, and one for each tick of a walk."""


def _points_in(room: Room, count: int, rng: np.random.Generator) -> Floats:
    outline = np.array(room.outline, np.float64)
    x, y = (outline - outline[0]).T
    area = abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    for tries in (4 * count + 16, 200 * count + 1000) if area > SMALLEST_ROOM_M2 else ():
        points = rng.uniform(outline.min(axis=0), outline.max(axis=0), (tries, 2)).round(2)
        points = points[inside(outline, points)]
        if len(points) >= count:
            return points[:count]
    raise UnsuitableSurveyError(f"The outline of {room.name!r} encloses no area. List its corners in order.")


def _outlined(site: Site) -> list[Room]:
    if rooms := [room for room in site.rooms if room.outline]:
        return rooms
    raise UnsuitableSurveyError(
        "No room of the site has an outline, so there is nowhere to go. "
        "Give each room one, such as outline = [[0, 0], [4, 0], [4, 3], [0, 3]]."
    )


def plan(outings: Sequence[Outing], reads: int, interval: float = DEFAULT_INTERVAL_S) -> Itinerary:
    """Each outing as a session of `reads` ticks."""
    outings = sorted(outings, key=lambda outing: outing.day)
    labels = [label for outing in outings for label in outing.labels]
    # A still visit has one label for all its ticks.
    repeats = np.concatenate([np.full(len(each.labels), reads // len(each.labels)) for each in outings])
    return Itinerary.plan(
        [outing.name for outing in outings],
        reads,
        labels,
        np.repeat(np.arange(len(labels)), repeats),
        interval,
        np.array([outing.day for outing in outings]),
    )


def visits(site: Site, rng: np.random.Generator, count: int) -> list[Outing]:
    """Rounds of all rooms, a day apart. Each visit stays at a random point of its room."""
    return [
        Outing(f"{room.name}-{day + 1}", day, [Labels(room.name, None, x, y, room.floor)])
        for room in (_outlined(site) if count else ())
        for day, (x, y) in enumerate(_points_in(room, count, rng).tolist())
    ]


def still_places(reads: Reads) -> list[Labels]:
    """The distinct labels of the sessions that stayed put."""
    of_session = (set(each.labels()) - {NO_LABELS} for each in reads.by_session())
    return list(dict.fromkeys(labels.pop() for labels in of_session if len(labels) == 1))


def usual_interval(reads: Reads) -> float:
    pauses = np.diff(reads.time)[np.diff(reads.session) == 0]
    return max(float(np.median(pauses)), 0.001) if len(pauses) else reads.sessions[0].interval


def revisits(places: Sequence[Labels], count: int) -> list[Outing]:
    """Rounds of these places, a day apart."""
    return [
        Outing(f"place{number + 1}-{day + 1}", day, [place])
        for number, place in enumerate(places)
        for day in range(count)
    ]


def walks(
    site: Site, rng: np.random.Generator, count: int, reads: int, interval: float = DEFAULT_INTERVAL_S
) -> list[Outing]:
    """Walks on one floor each, a day apart, in straight lines between random points of nearby rooms.

    A site has no doors, so they pass through walls. Outside every outline a read has no room.
    """
    outings = []
    for day in range(count):
        rooms = _outlined(site)
        floor = rooms[rng.integers(len(rooms))].floor
        rooms = [room for room in rooms if room.floor == floor]
        path = _stroll(rooms, np.arange(reads) * interval * WALKING_M_PER_S, rng)
        names = np.full(reads, None, object)
        for room in rooms:
            names[inside(np.array(room.outline, np.float64), path)] = room.name
        labels = [Labels(name, None, x, y, floor) for name, (x, y) in zip(names, path.tolist(), strict=True)]
        outings.append(Outing(f"walk {day + 1}", day, labels))
    return outings


def _stroll(rooms: list[Room], distances: Floats, rng: np.random.Generator) -> Floats:
    centres = np.array([np.mean(room.outline, axis=0) for room in rooms])
    room, last_seen = int(rng.integers(len(rooms))), np.zeros(len(rooms))
    corners, walked = [_points_in(rooms[room], 1, rng)[0]], [0.0]
    while walked[-1] <= distances[-1]:
        # Preferring the room seen longest ago makes the walk cover the floor.
        last_seen[room] = len(corners)
        near = rng.permutation(cdist(centres[[room]], centres)[0].argsort()[: NEXT_ROOMS + 1])
        room = near[last_seen[near].argmin()]
        corners.append(_points_in(rooms[room], 1, rng)[0])
        walked.append(walked[-1] + max(float(np.linalg.norm(corners[-1] - corners[-2])), 0.1))
    return np.column_stack([np.interp(distances, walked, each) for each in np.array(corners).T]).round(2)
