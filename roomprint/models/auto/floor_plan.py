"""Which place each node of the map lies in."""

from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.places import Places
from roomprint.labeling.outlines import inside
from roomprint.labeling.site import Site

CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) / 4
"""Where a node's square is sampled, in lattice steps, so that one astride a wall is shared."""
BORDER_SOFTNESS = 0.2
MIN_GRID_SIDE = 3


def _even_cuts(low: Floats, high: Floats, count: int, spots: int) -> tuple[Floats, Ints] | None:
    """Evenly spaced walls that part these intervals into `count` equal groups, and each interval's group."""
    order = np.argsort(low + high, kind="stable").reshape(count, -1)
    starts, ends = low[order].min(axis=1), high[order].max(axis=1)
    pitches = (ends[-1] - starts[0]) / count * np.linspace(1, count / (count - 2), 400)[:, None]
    shifts = pitches * np.arange(count)
    earliest, latest = (ends - shifts - pitches).max(axis=1), (starts - shifts).min(axis=1)
    room = np.maximum(latest - earliest, 0)
    if not room.any():
        return None
    # Spots strewn over a larger grid would hardly have all missed its rim, so tight grids count for more.
    weights = room * (pitches[room > 0].min() / pitches[:, 0]).clip(max=1) ** spots
    origin, pitch = np.average(np.column_stack([(earliest + latest) / 2, pitches]), axis=0, weights=weights)
    return origin + pitch * np.arange(count + 1), np.argsort(order.ravel()) // order.shape[1]


def _grid_outlines(position: Floats, place: Ints, count: int) -> dict[int, Floats]:
    """The cells of a full, even grid, if the labels are such cells: a common way to lay out a survey."""
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, place, position[:, :2])
    np.maximum.at(high, place, position[:, :2])
    spots = len(np.unique(position[:, :2].round(1), axis=0))
    for across in range(MIN_GRID_SIDE, count // MIN_GRID_SIDE + 1):
        if count % across:
            continue
        columns, rows = (
            _even_cuts(low[:, 0], high[:, 0], across, spots),
            _even_cuts(low[:, 1], high[:, 1], count // across, spots),
        )
        if columns and rows and len(set(zip(columns[1], rows[1], strict=True))) == count:
            return {
                index: np.column_stack(
                    [columns[0][column + np.array([0, 1, 1, 0])], rows[0][row + np.array([0, 0, 1, 1])]]
                )
                for index, (column, row) in enumerate(zip(columns[1], rows[1], strict=True))
            }
    return {}


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Outlines from the site, or of a grid. Elsewhere a node takes after the nearest labelled spots."""

    outlines: dict[int, Floats]
    floors: Floats

    @classmethod
    def of(cls, places: Places, site: Site, position: Floats, place: Ints) -> FloorPlan:
        floors = np.nan_to_num(places.floor)
        if size := places.scheme.cell_size:
            square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
            return cls(dict(enumerate(size * (places.position[:, None] // size + square))), floors)
        drawn = {(room.name, ""): np.array(room.outline) for room in site.rooms if room.outline}
        outlines = {index: drawn[key] for index, key in enumerate(places.keys) if key in drawn}
        if not outlines and not len(places.unplaced):
            outlines = _grid_outlines(position, place, len(places))
        return cls(outlines, floors)

    def drawn_at(self, points: Floats, floor: Floats) -> Ints:
        """The place whose outline holds each point, or -1."""
        drawn: Ints = np.full(len(points), -1)
        for index, outline in self.outlines.items():
            boxed = ((points >= outline.min(axis=0)) & (points <= outline.max(axis=0))).all(axis=1)
            rows = np.flatnonzero(boxed & ~(np.abs(floor - self.floors[index]) > 0))
            drawn[rows[inside(outline, points[rows])]] = index
        return drawn

    def assign(
        self, nodes: Floats, place: Ints, distance: Floats, spacing: float, step: float
    ) -> tuple[Ints, Floats]:
        """Each node's few possible places and their shares. `distance` is [spot, node]."""
        order = np.argsort(place, kind="stable")
        surveyed, first = np.unique(place[order], return_index=True)
        to_place = np.minimum.reduceat(distance[order], first).T
        few = len(CORNERS)
        nearest = np.argsort(to_place, axis=1)[:, np.arange(few).clip(max=len(surveyed) - 1)]
        away = np.take_along_axis(to_place, nearest, axis=1)
        shares = np.exp((away[:, :1] - away) / (BORDER_SOFTNESS * spacing)) * (np.arange(few) < len(surveyed))
        places = surveyed[nearest]

        samples = (nodes[:, None, :2] + step * CORNERS).reshape(-1, 2)
        drawn = self.drawn_at(samples, np.repeat(nodes[:, 2], few)).reshape(-1, few)
        covered = (drawn >= 0).any(axis=1)
        places[covered], shares[covered] = drawn[covered].clip(0), drawn[covered] >= 0
        return places, (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
