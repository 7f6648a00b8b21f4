"""Where the map has nodes: finely near the surveyed spots, and coarsely in their surroundings."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from roomprint.core.reads import Floats

STEP_IN_PRECISIONS = 0.5
MAX_NODES, MIN_NODES, MAX_CELLS = 12_000, 4000, 2_500_000
SURROUNDINGS = 1.0, 6.0
"""How near to the fine nodes they begin and how far they go, in precisions or spacings."""
MAX_SURROUNDING_NODES = 600


def _nodes_around(position: Floats, origin: Floats, step: float, reach: float) -> tuple[Floats, Floats]:
    """The nodes within reach of a position on their floor, and how far the nearest one is."""
    known = np.nan_to_num(position)
    span = np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
    around = np.array([(x, y, 0) for x, y in product(span, span)])
    cells = np.column_stack([((known[:, :2] - origin) / step).round(), known[:, 2]])
    cells = np.unique((np.unique(cells, axis=0)[:, None] + around).reshape(-1, 3), axis=0)
    nodes = np.column_stack([origin + step * cells[:, :2], cells[:, 2]])
    floors_apart = 1, 1, 1e7
    distance = KDTree(known * floors_apart).query(nodes * floors_apart)[0]
    if np.isnan(position[:, 2]).all():
        nodes[:, 2] = np.nan
    near = distance <= max(reach, step)
    return nodes[near], distance[near]


def lattice(position: Floats, spacing: float, precision: float, transmitters: int) -> tuple[float, Floats]:
    """A step as fine as is useful and affordable, and the nodes near the surveyed spots."""
    most = np.clip(MAX_CELLS // transmitters, MIN_NODES, MAX_NODES)
    reach, margin = max(2 * spacing, 1.5 * precision), 0.15 * spacing
    low, high = position[:, :2].min(axis=0) - margin, position[:, :2].max(axis=0) + margin
    step = max(min(STEP_IN_PRECISIONS * precision, spacing / 2), reach / 40)
    while True:
        nodes, _ = _nodes_around(position, low + (high - low) % step / 2, step, reach)
        nodes = nodes[((nodes[:, :2] >= low) & (nodes[:, :2] <= high)).all(axis=1)]
        if len(nodes) <= most:
            return step, nodes
        step *= max(1.05, np.sqrt(len(nodes) / most))


def surroundings(nodes: Floats, scale: float) -> Floats:
    """Points clearly off the lattice. `scale` is the least distance in metres that signals tell apart."""
    gap, reach = scale * np.array(SURROUNDINGS)
    step = scale
    while True:
        points, distance = _nodes_around(nodes, nodes[0, :2], step, reach)
        points = points[(distance > gap) & (distance <= reach)]
        if len(points) <= MAX_SURROUNDING_NODES:
            return points
        step *= max(1.05, np.sqrt(len(points) / MAX_SURROUNDING_NODES))
