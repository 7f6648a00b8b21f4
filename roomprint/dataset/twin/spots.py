"""From a read's labels to a point on the twin's map."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from roomprint.core.reads import Floats, Ints, Reads, factorize
from roomprint.dataset.twin.pathloss import STOREY_M

ROOM_SPACING_M = 4.0


def named_rng(seed: int, *names: object) -> np.random.Generator:
    """The same draws whenever the same thing is asked about."""
    return np.random.default_rng([seed, zlib.crc32(repr(names).encode())])


def visit_starts(reads: Reads) -> Ints:
    """[read], 1 where a visit begins. Sessions that an import made up are one visit while nothing changes."""
    starts = np.diff(reads.session, prepend=-1) != 0
    firsts = np.flatnonzero(starts)
    for before, after in zip(firsts[1:] - 1, firsts[1:], strict=True):
        old, new = reads.sessions[reads.session[before]], reads.sessions[reads.session[after]]
        if not (old.real_visit or new.real_visit) and (old.labels, old.device) == (new.labels, new.device):
            starts[after] = False
    return starts.astype(np.int32)


@dataclass(frozen=True, eq=False)
class Spots:
    """The places that a twin knows by name."""

    points: Floats
    """[spot, coordinate]."""
    names: tuple[tuple[str, str], ...]
    """Each spot's room and region."""
    in_metres: bool = True
    """False for a survey without positions, whose points only say which rooms sound alike."""
    usual_floor: float = 0.0

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[int]]:
        named: dict[tuple[str, str], list[int]] = {}
        for spot, (room, region) in enumerate(self.names):
            for name in {(room, region), (room, ""), ("", "")}:
                named.setdefault(name, []).append(spot)
        return named

    @cached_property
    def rooms(self) -> dict[str, int]:
        return {room: code for code, room in enumerate(dict.fromkeys(room for room, _ in self.names))}

    @cached_property
    def room(self) -> Ints:
        """[spot], its code in `rooms`."""
        return np.array([self.rooms[room] for room, _ in self.names])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def nearest(self, points: Floats) -> Ints:
        return self._tree.query(points)[1]

    def room_at(self, points: Floats, names: Iterable[str] = ()) -> Ints:
        """[point], the code of the room that is named, or else of the nearest spot's."""
        room = self.room[self.nearest(points)]
        for point, name in enumerate(names):
            room[point] = self.rooms.get(name, room[point]) if name else room[point]
        return room

    def points_of(self, reads: Reads, seed: int, rng: np.random.Generator) -> Floats:
        """[read, coordinate]. A visit without a position stays at one of the spots of its room."""
        points = np.full((len(reads), self.points.shape[1]), np.nan)
        if self.in_metres:
            points[:] = points_in_metres(reads, self.usual_floor)
        rows = np.flatnonzero(np.isnan(points).any(axis=1))
        if len(rows):
            visit = np.cumsum(visit_starts(reads))[rows].tolist()
            codes, stays = factorize(list(zip(visit, reads.room[rows], reads.region[rows], strict=True)))
            points[rows] = np.array([self._point_in(*stay[1:], seed, rng) for stay in stays])[codes]
        return points

    def _point_in(self, room: str, region: str, seed: int, rng: np.random.Generator) -> Floats:
        if spots := self._named.get((room, region)) or self._named.get((room, "")):
            return self.points[spots[rng.integers(len(spots))]]
        # A room that was never surveyed lies next door to one that was, and always the same one.
        rng = named_rng(seed, "room", room)
        step = np.append(rng.standard_normal(self.points.shape[1] - 1), 0.0)
        return self.points[rng.integers(len(self.points))] + step * ROOM_SPACING_M / np.linalg.norm(step)


def points_in_metres(reads: Reads, usual_floor: float) -> Floats:
    return np.column_stack([reads.position, np.nan_to_num(reads.floor, nan=usual_floor) * STOREY_M])
