"""The floor of a read that names none."""

from dataclasses import replace

import numpy as np

from roomprint.core.reads import Reads, factorize
from roomprint.labeling.site import Site


def with_room_floors(reads: Reads, site: Site) -> Reads:
    """Each takes its room's floor, where the site or else the room's other reads name one."""
    drawn = {room.name: room.floor for room in site.rooms if room.floor is not None}
    unnamed = np.isnan(reads.floor)
    if not unnamed.any() or (unnamed.all() and not drawn):
        return reads
    room, names = factorize(reads.room.tolist())
    floor = np.where(unnamed, np.array([drawn.get(name, np.nan) for name in names])[room], reads.floor)
    unnamed = np.isnan(floor) & (reads.room != "")
    lowest, highest = np.full((2, len(names)), np.nan)
    np.fmin.at(lowest, room, floor)
    np.fmax.at(highest, room, floor)
    # Where the ground floor goes unnamed, a hall without a floor may lie below the hall on floor 1.
    if (floor == 0).any() or not np.isnan(lowest[room[unnamed]]).any():
        floor = np.where(unnamed & (lowest == highest)[room], lowest[room], floor)
    return replace(reads, floor=floor)
