"""Transmitters that fell silent, or whose signal changed all over the building at one time."""

from typing import NamedTuple, Self

import numpy as np

from roomprint.benchmark.advice.visits import Visits, sum_by
from roomprint.core.reads import Bools, Floats, Ints, factorize

STRONG_DB = 12.0
MIN_MISSED_VISITS = 2
RELIABLE_SHARE = 0.8
MOMENTS_TRIED = 8
MIN_CHANGE_DB = 6.0
TIMES_THE_OTHERS = 3.0
MIN_ROOMS = 3
STANDARD_ERRORS = 2.5
USUAL_REPEATS = 4


def _audible(visits: Visits) -> Bools:
    """[visit, transmitter]: scanned, by a device that has shown that it can hear it."""
    codes, devices = factorize([header.device for header in visits.sessions])
    device = codes[visits.session]
    return visits.listened & (sum_by(device, visits.share, len(devices)) > 0)[device]


def vanished(visits: Visits) -> list[tuple[int, int]]:
    """(transmitter, the last visit that heard it), the most missed first."""
    heard, audible, rooms = visits.share > 0, _audible(visits), len(visits.place_names)
    last = len(visits) - 1 - heard[::-1].argmax(axis=0)
    later = np.arange(len(visits))[:, None] > last
    strong = sum_by(visits.place, visits.strength > STRONG_DB, rooms)
    reliable = (strong > 0) & (strong >= RELIABLE_SHARE * sum_by(visits.place, audible & ~later, rooms))
    missed = (later & audible & reliable[visits.place]).sum(axis=0)
    found = np.flatnonzero((missed >= MIN_MISSED_VISITS) & ((strong * reliable).sum(axis=0) >= 2))
    return [(int(each), int(last[each])) for each in found[np.argsort(-missed[found])]]


def _moments(visits: Visits) -> list[int]:
    """Visits before which a change may lie: after the longest breaks, and evenly through the survey."""
    after_breaks = 1 + np.argsort(-np.diff(visits.start), kind="stable")[: MOMENTS_TRIED // 2]
    evenly = [round(share * len(visits)) for share in (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4)]
    return sorted({*after_breaks.tolist(), *evenly})


class _Period(NamedTuple):
    visits: Floats
    """[room, transmitter], those that heard it."""
    level: Floats
    """[room, transmitter], their mean strength."""
    scatter: Floats
    """[transmitter], the sum of their squared distances from those means."""

    @classmethod
    def of(cls, place: Ints, strength: Floats, rooms: int) -> Self:
        visits = sum_by(place, strength > 0, rooms)
        level = sum_by(place, strength, rooms) / np.maximum(visits, 1)
        return cls(visits, level, ((strength - level[place]) ** 2 * (strength > 0)).sum(axis=0))


def _clear_changes(before: _Period, after: _Period) -> Floats:
    """[transmitter], its change in a typical room, in dB; 0 where chance could explain that."""
    both = (before.visits * after.visits > 0) & (np.maximum(before.level, after.level) > STRONG_DB)
    usable, size = np.flatnonzero(both.sum(axis=0) >= MIN_ROOMS), np.zeros(both.shape[1])
    if len(usable) < 2:
        return size
    both, visits = both[:, usable], np.maximum(1, [before.visits[:, usable], after.visits[:, usable]])
    change = np.ma.masked_array((after.level - before.level)[:, usable], ~both)
    if len(usable) >= 3:  # another device, or a pocket, shifts every transmitter alike
        change -= np.ma.median(change, axis=1)[:, None]
    typical = np.ma.median(np.abs(change), axis=0).filled(0)
    # Among many transmitters, some that few rooms hear will stand out by luck.
    luck = 2 * np.log(len(usable)) / both.sum(axis=0)
    clear = typical > MIN_CHANGE_DB
    clear &= typical > (TIMES_THE_OTHERS + luck) * np.median(np.sort(typical)[:-1])
    # Visits stand at different spots, so a level also varies within each period. The change must exceed that.
    repeats, scatter = (visits - 1).sum(axis=(0, 1)), (before.scatter + after.scatter)[usable]
    usual = scatter.sum() / max(1, repeats.sum())
    variance = (scatter + USUAL_REPEATS * usual) / (repeats + USUAL_REPEATS) * (1 / visits).sum(axis=0)
    clear &= np.ma.median(change**2 - STANDARD_ERRORS**2 * variance, axis=0).filled(0) > 0
    size[usable] = typical * clear
    return size


def moved(visits: Visits) -> list[tuple[int, int, float]]:
    """(transmitter, the first visit after the change, its usual size in dB), the largest first."""
    size, since = np.zeros(len(visits.columns)), np.zeros(len(visits.columns), np.int64)
    for moment in _moments(visits):
        before, after = (
            _Period.of(visits.place[side], visits.strength[side], len(visits.place_names))
            for side in (slice(moment), slice(moment, None))
        )
        change = _clear_changes(before, after)
        since[change > size], size = moment, np.maximum(size, change)
    found = np.flatnonzero(size)
    return [(int(each), int(since[each]), float(size[each])) for each in found[np.argsort(-size[found])]]
