"""Turning an itinerary into readings, a block of ticks and the transmitters in earshot at a time:

level = map + day + device + visit offset + the visit's own change + fading
"""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints, Reads
from roomprint.dataset.twin.hopping import CHANNELS, Hopping, may_hop
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.dataset.twin.noise import Lingering, Wandering, memory
from roomprint.dataset.twin.occasions import OFF_DB
from roomprint.dataset.twin.parameters import power_above_mean
from roomprint.dataset.twin.shadowing import MULTIPATH_M
from roomprint.dataset.twin.spots import visit_starts
from roomprint.dataset.twin.straying import NEARBY, directions, nearest_others
from roomprint.dataset.windows import Columns
from roomprint.labeling.floors import with_room_floors

if TYPE_CHECKING:
    from roomprint.dataset.twin.twin import Twin

BLOCK_TICKS = 512
BLOCK_SESSIONS = 8
EARSHOT_DB = 8.0
"""A mean this far below the floor is not lifted over it by fading."""
CLEAR_OF_FLOOR_DB = 12.0
DEEPEST_FADING_DB = 15.0
STRONGEST_DBM, WEAKEST_DBM = -1.0, -126.0


def listen(twin: Twin, itinerary: Itinerary, rng: np.random.Generator, never_silent: bool) -> Reads:
    listener = _Listener(twin, itinerary.ticks, rng, never_silent)
    size = BLOCK_TICKS
    if twin.path_loss.reach_m < np.inf:  # visits to many rooms would together have a whole campus in reach
        size = min(size, BLOCK_SESSIONS * len(itinerary) // max(len(itinerary.ticks.sessions), 1) or size)
    blocks = [listener.readings(slice(first, first + size)) for first in range(0, len(itinerary), size)]
    nothing = (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    return itinerary.filled(twin.transmitters, *map(np.concatenate, zip(*blocks or [nothing], strict=True)))


class _Listener:
    def __init__(self, twin: Twin, ticks: Reads, rng: np.random.Generator, never_silent: bool) -> None:
        self._twin, self._ticks, self._never_silent = twin, ticks, never_silent
        change, occasions, count = twin.change, twin.occasions, len(twin.transmitters)
        self._points = twin.spots.points_of(with_room_floors(ticks, twin.site), twin.seed, rng)
        starts = visit_starts(ticks)
        self._begins, visit = starts > 0, np.cumsum(starts) - 1
        moved = np.linalg.norm(np.diff(self._points, axis=0, prepend=self._points[:1]), axis=1)
        self._moved = np.where(self._begins, np.inf, moved)
        self._elapsed = np.where(self._begins, np.inf, np.abs(np.diff(ticks.time, prepend=0.0)))

        devices = [ticks.sessions[session].device for session in ticks.session[self._begins]]
        offsets = np.array([occasions.device_db(device, change, twin.seed, rng) for device in devices])
        self._offset = (offsets + rng.normal(0, change.offset_db, len(devices)))[visit]
        self._day = occasions.day_of(ticks.time[self._begins])[visit]
        self._day_db = lru_cache(64)(
            partial(occasions.day_db, change=change, radio=twin.radio, seed=twin.seed)
        )
        self._covered = np.array([*map(Columns(twin.transmitters).covered_by, ticks.channel_sets)], bool)

        self._visit, self._unevenness, self._fading = (Wandering(count, rng) for _ in range(3))
        self._absence, self._luck = Lingering(count, rng), Lingering(count, rng)
        if twin.fading.hopping:
            self._hopping = Hopping(count, twin.fading, rng)
            self._hops = may_hop(twin.transmitters)
        if change.stray:
            self._nearby, self._stray = nearest_others(twin.spots.points), Wandering(NEARBY, rng)

    def readings(self, rows: slice) -> tuple[Ints, Ints, Floats]:
        """How many readings each tick holds, and their transmitters and levels."""
        fading, receiver = self._twin.fading, self._twin.receiver
        # Whatever holds while the device stays put is worked out once a stay.
        arrives = self._moved[rows] > 0
        arrives[0] = True
        stay, stays = np.cumsum(arrives) - 1, rows.start + np.flatnonzero(arrives)
        columns, power = self._powers(stays)
        uneven = self._shared(self._unevenness, memory(self._moved[stays], MULTIPATH_M), columns)
        depth = fading.rms_at(power) * np.exp(fading.unevenness * (uneven - fading.unevenness))
        depth = np.minimum(depth * self._twin.depth[columns].astype(np.float32), DEEPEST_FADING_DB)

        swings = fading.skewed(
            self._shared(self._fading, memory(self._elapsed[rows], fading.seconds), columns)
        )
        chance = (receiver.chance(power) * self._twin.duty[columns].astype(np.float32))[stay]
        if fading.hopping:
            kept = memory(self._moved[stays], MULTIPATH_M)
            level, channel_luck = self._hopping.next(self._elapsed[rows], kept, stay, columns)
            hops = self._hops[columns]
            swings = np.sqrt(1 - fading.hopping * hops) * swings + np.sqrt(fading.hopping * hops) * level
            lost = np.minimum(receiver.in_nulls * (1 - chance), 1 / CHANNELS) * hops
            chance = np.where(channel_luck < lost, 0, chance / (1 - lost))
        dbm = (power - power_above_mean(depth)).astype(np.float32)[stay] + depth[stay] * swings
        dbm = np.minimum((dbm / receiver.step_db).round() * receiver.step_db, STRONGEST_DBM)
        luck = self._luck.next(memory(self._elapsed[rows], receiver.seconds), columns)
        covered = self._covered[:, columns][self._ticks.coverage[rows]]
        floor = max(receiver.floor_dbm, WEAKEST_DBM)
        heard = covered & (luck < chance) & (dbm >= floor)
        if self._never_silent:
            _hear_strongest(heard, covered, dbm)
        return heard.sum(axis=1), columns[heard.nonzero()[1]].astype(np.int32), np.maximum(dbm[heard], floor)

    def _powers(self, stays: Ints) -> tuple[Ints, Floats]:
        """The transmitters in earshot, and their mean powers [stay, transmitter] on this visit."""
        twin, points = self._twin, self._points[stays]
        columns = twin.path_loss.within_reach(points)
        days, day = np.unique(self._day[stays], return_inverse=True)
        power = twin.mean_dbm(points, columns, self._ticks.room[stays]) + self._offset[stays, None]
        power += np.array([self._day_db(each)[columns] for each in days.tolist()])[day]
        power += self._own_change(stays, columns)
        absence = self._absence.next((~self._begins[stays]).astype(np.float32), columns)
        power[absence < twin.change.absent] += OFF_DB
        audible = (power > twin.receiver.floor_dbm - EARSHOT_DB).any(axis=0)
        if self._never_silent and len(columns):
            for covered in self._covered[np.unique(self._ticks.coverage[stays[0] : stays[0] + BLOCK_TICKS])]:
                audible[np.where(covered[columns], power, -np.inf).argmax(axis=1)] = True
        return columns[audible], power[:, audible].astype(np.float32)

    def _own_change(self, stays: Ints, columns: Ints) -> Floats:
        twin, change, kept = self._twin, self._twin.change, memory(self._moved[stays], MULTIPATH_M)
        own = self._shared(self._visit, kept, columns)
        if change.stray:
            spot = twin.spots.nearest(self._points[stays])
            here, nearby = (twin.spot_dbm[each[..., None], columns] for each in (spot, self._nearby[spot]))
            clear = np.clip((here - twin.receiver.floor_dbm) / CLEAR_OF_FLOOR_DB, 0.01, 1) ** 2
            towards = directions(here, nearby, clear)
            steps = self._stray.next(kept, np.arange(towards.shape[1])) / np.sqrt(towards.shape[1])
            strayed = np.einsum("sn,snt->st", steps, towards)
            own = np.sqrt(1 - change.stray) * own + np.sqrt(change.stray) * strayed
        unseen = ~np.isin(self._day[stays], list(twin.occasions.days))
        return np.hypot(change.visit_db, change.later_db * unseen)[:, None] * own

    def _shared(self, process: Wandering, kept: Floats, columns: Ints) -> Floats:
        radios, radio = np.unique(self._twin.radio[columns], return_inverse=True)
        return process.next(kept, radios)[:, radio] if len(radios) else np.zeros((len(kept), 0), np.float32)


def _hear_strongest(heard: Bools, covered: Bools, dbm: Floats) -> None:
    silent = np.flatnonzero(~heard.any(axis=1) & covered.any(axis=1))
    if len(silent):
        heard[silent, np.where(covered[silent], dbm[silent], -np.inf).argmax(axis=1)] = True
