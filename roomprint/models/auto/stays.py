"""The survey cut into stays: short stretches of one visit at one spot."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints, Reads, factorize
from roomprint.dataset.windows import Columns, run_starts
from roomprint.models.auto.summary import Summary, sum_rows, summarise_groups

STAY_READS = 20
MAX_STAYS = 4000
MAX_SPOTS = 2000
SPOT_SIDE_M = 0.4
SAME_VISIT_S = 1800.0
WALK_LEG_S = 20.0
VISIT_FOLDS = 3
ENOUGH_REVISITED, ENOUGH_REVISITS = 0.1, 15


def group_rows(*columns: Any) -> tuple[Ints, Ints]:
    """Number the distinct rows in sorted order. Gives each row's number, and each number's first row."""
    code = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, rank = np.unique(column, return_inverse=True)
        _, first, code = np.unique(code * len(values) + rank, return_index=True, return_inverse=True)
    return code, first


@dataclass(frozen=True, eq=False)
class Stays:
    summary: Summary
    place: Ints
    spot: Ints
    """Stays at one position share a spot. Without positions, so do all those in one place."""
    position: Floats
    """[stay, 3]: x, y and floor, NaN where unknown."""
    revisit: Ints
    """The validation fold of its visit, or -1 where its spot had only one."""
    device: Ints
    leg: Ints
    """Which stretch of a walk it belongs to, or -1 for a still visit."""
    session: Ints
    time: Floats

    def __len__(self) -> int:
        return len(self.place)

    @property
    def placed(self) -> Bools:
        return ~np.isnan(self.position[:, 0])

    @property
    def share_of_visit(self) -> Floats:
        """[stay]. A visit is one session's stays at one spot, which are near copies and count once."""
        visit = group_rows(self.session, self.spot)[0]
        return (1 / np.bincount(visit)[visit]).astype(np.float32)

    def take(self, rows: Ints | Bools) -> Stays:
        summary, *columns = vars(self).values()
        return Stays(summary.take(rows), *(column[rows] for column in columns))


def _spots(reads: Reads, place: Ints) -> Ints:
    side = SPOT_SIDE_M
    while True:
        cell = np.nan_to_num(np.floor(reads.position / side), nan=np.inf)
        spot, first = group_rows(place, *cell.T, np.nan_to_num(reads.floor))
        if len(first) <= max(MAX_SPOTS, 4 * place.max()) or side > 1000:
            return spot
        side *= 1.5


def _revisits(reads: Reads, spot: Ints, device: Ints) -> Ints:
    """Deal each spot's visits into folds, by the hardest kind of revisit that the survey has enough of.

    That is another device, or else a later hour, or else any other session. Easier ones count as one visit.
    """
    pair, first = group_rows(spot, reads.session)
    order = np.lexsort((reads.time[first], device[first], spot[first]))
    first = first[order]
    new_spot = np.diff(spot[first], prepend=-1) != 0
    new_device = new_spot | (np.diff(device[first], prepend=-1) != 0)
    later = new_device | (np.diff(reads.time[first], prepend=0) > SAME_VISIT_S)
    wanted = new_spot.sum() + min(ENOUGH_REVISITED * new_spot.sum(), ENOUGH_REVISITS)
    enough = (kind for kind in (new_device, later) if kind.sum() >= wanted)
    new_visit = next(enough, np.ones(len(first), bool))
    visit = np.cumsum(new_visit)
    rank = visit - visit[new_spot][spot[first]]
    visits = np.bincount(spot[first], new_visit).astype(np.int64)[spot[first]]
    # Later visits first: a fold then resembles tomorrow, when the whole building has aged.
    fold = np.where(visits > 1, (visits - 1 - rank) % VISIT_FOLDS, -1)
    return fold[np.argsort(order)][pair]


def cut_stays(reads: Reads, place: Ints, columns: Columns) -> tuple[Stays, Ints]:
    """The stays, and the stay of each read."""
    rows = np.arange(len(reads))
    spot, run = _spots(reads, place), run_starts(reads)
    new_spot = np.diff(spot, prepend=-1) != 0
    moves = (run != rows) & new_spot & ~np.isnan(reads.x)
    walking = (np.bincount(reads.session, moves) > 2)[reads.session]
    leg = np.where(walking, group_rows(run, (reads.time - reads.time[run]) // WALK_LEG_S)[0], -1)
    device = factorize([header.device for header in reads.sessions])[0][reads.session]
    revisit = np.where(walking, -1, _revisits(reads, spot, device))
    start = np.maximum.accumulate(rows * (new_spot | (run == rows)))
    length = np.bincount(start)[start]
    pieces = np.maximum(1, length // max(STAY_READS, 2 * len(reads) // MAX_STAYS))
    stay, first = group_rows(start, (rows - start) * pieces // length, leg)
    if len(first) > MAX_STAYS:
        stay, first = group_rows(spot, revisit)
        leg[:], device[:] = -1, 0
    position = sum_rows(np.column_stack([reads.position, reads.floor]), stay) / np.bincount(stay)[:, None]
    summary = summarise_groups(reads, stay, columns)
    of_reads: tuple[Any, ...] = revisit, device, leg, reads.session, reads.time
    return Stays(summary, place[first], spot[first], position, *(each[first] for each in of_reads)), stay
