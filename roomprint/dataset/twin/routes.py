"""Itineraries through a site: still visits to its rooms, and walks from room to room."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Bools, Floats
from roomprint.core.records import DEFAULT_INTERVAL_S, Labels
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.labeling.site import Room, Site

WALKING_M_PER_S = 0.8
NEXT_ROOMS = 3


def _inside(outline: Floats, points: Floats) -> Bools:
    """By the even-odd rule."""
    (x0, y0), (x1, y1), (x, y) = outline.T, np.roll(outline, -1, axis=0).T, points.T[:, :, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return crossings.sum(axis=1) % 2 == 1


def _points_in(room: Room, count: int, rng: np.random.Generator) -> Floats:
    outline = np.array(room.outline, np.float64)
    for tries in (4 * count + 16, 1000 * count):
        points = rng.uniform(outline.min(axis=0), outline.max(axis=0), (tries, 2)).round(2)
        points = points[_inside(outline, points)]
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


def still_visits(
    site: Site, rng: np.random.Generator, visits: int, reads: int, interval: float = DEFAULT_INTERVAL_S
) -> Itinerary:
    """Rounds of all rooms, a day apart. Each visit stays at a random point of its room."""
    rooms = _outlined(site)
    points = [_points_in(room, visits, rng).tolist() for room in rooms]
    stays = [
        (visit, room, each[visit])
        for visit in range(visits)
        for room, each in zip(rooms, points, strict=True)
    ]
    return Itinerary.plan(
        [f"{room.name}-{visit + 1}" for visit, room, _ in stays],
        np.full(len(stays), reads),
        [Labels(room.name, None, x, y, room.floor) for _, room, (x, y) in stays],
        interval,
        days=np.repeat(np.arange(visits), len(rooms)),
    )


def walks(
    site: Site, rng: np.random.Generator, count: int, reads: int, interval: float = DEFAULT_INTERVAL_S
) -> Itinerary:
    """Walks on one floor each, a day apart, in straight lines between random points of nearby rooms.

    A site has no doors, so they pass through walls. Outside every outline a read has no room.
    """
    rooms, labels = _outlined(site), []
    for _ in range(count):
        floor = rooms[rng.integers(len(rooms))].floor
        here = [room for room in rooms if room.floor == floor]
        path = _stroll(here, np.arange(reads) * interval * WALKING_M_PER_S, rng)
        names = np.full(reads, None, object)
        for room in here:
            names[_inside(np.array(room.outline, np.float64), path)] = room.name
        labels += [Labels(name, None, x, y, floor) for name, (x, y) in zip(names, path.tolist(), strict=True)]
    session_ids = [f"walk-{walk + 1}" for walk in range(count)]
    return Itinerary.plan(session_ids, np.full(count, reads), labels, interval, days=np.arange(count))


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
