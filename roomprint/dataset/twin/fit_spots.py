"""Choosing the spots of a survey: small cells where it has positions, else its rooms and regions."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Floats, Ints, Reads, factorize
from roomprint.dataset.twin.fit_map import spacing_of
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.spots import ROOM_SPACING_M, Spots, points_in_metres

SMALLEST_CELL_M = 0.5
MAX_SPOTS = 2500
MAX_CUBED_SPOTS = 1e10
"""Summed over transmitters: the cost of their Gaussian processes."""
SIGNAL_COORDINATES = 12


def find_spots(reads: Reads, notes: list[str]) -> tuple[Reads, Ints, Spots]:
    """The reads that have a spot, each one's spot, and the spots."""
    placed, named = ~np.isnan(reads.x + reads.y), (reads.room != "") | (reads.region != "")
    if not (placed | named).any():
        raise UnsuitableSurveyError(
            "No read has a room or a position, so there is no map to fit. "
            "Record with `collect --room NAME`, or add labels with `roomprint label`."
        )
    if placed.any() and set(reads.room[named & ~placed]) <= set(reads.room[placed]):
        return _cells(reads if placed.all() else reads.take(placed))
    if placed.any():
        notes.append("Some rooms have no positions, so the twin goes by room names alone.")
    reads = reads if named.all() else reads.take(named)
    spot, names = factorize(list(zip(reads.room, reads.region, strict=True)))
    return reads, spot, Spots(np.zeros((len(names), 2)), tuple(names), in_metres=False)


def _cells(reads: Reads) -> tuple[Reads, Ints, Spots]:
    usual_floor = 0.0 if np.isnan(reads.floor).any() else float(np.quantile(reads.floor, 0.5, method="lower"))
    points = points_in_metres(reads, usual_floor)
    moves = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    reach = np.minimum(1.5 * np.bincount(reads.transmitter) / len(reads), 1)
    most = min(MAX_SPOTS, np.cbrt(MAX_CUBED_SPOTS / np.sum(reach**3)))
    size = SMALLEST_CELL_M
    while True:
        grid = np.column_stack([np.round(points[moves, :2] / size), points[moves, 2]])
        _, first, spot = np.unique(grid, axis=0, return_index=True, return_inverse=True)
        if len(first) <= most or size > np.abs(points).max():
            break
        size *= 1.5
    spot, first = spot.ravel()[np.cumsum(moves) - 1], np.flatnonzero(moves)[first]
    centres = np.column_stack([np.bincount(spot, each) for each in points.T]) / np.bincount(spot)[:, None]
    names = tuple(zip(reads.room[first], reads.region[first], strict=True))
    return reads, spot, Spots(centres, names, usual_floor=usual_floor)


def laid_out_by_sound(spots: Spots, links: Links, power: Floats) -> Spots:
    """Give rooms made-up coordinates, close where their fingerprints are, so that they have neighbours."""
    shape = (len(spots.names), len(links.channel))
    loudness = np.maximum(power - np.quantile(power, 0.05) + 3, 0)
    sums = np.bincount(links.cell, loudness, shape[0] * shape[1]).reshape(shape)
    table = sums / np.bincount(links.spot)[:, None]
    table -= table.mean(axis=0)
    size = min(shape)
    largest = (max(size - SIGNAL_COORDINATES, 0), size - 1)
    if shape[1] == size:
        points = table @ eigh(table.T @ table, subset_by_index=largest)[1]
    else:
        variances, axes = eigh(table @ table.T, subset_by_index=largest)
        points = axes * np.sqrt(np.maximum(variances, 0))
    points *= ROOM_SPACING_M / max(spacing_of(points), 0.5)
    return replace(spots, points=np.column_stack([points, np.zeros(len(points))]))
