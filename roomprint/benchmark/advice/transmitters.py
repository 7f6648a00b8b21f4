"""Transmitters that fell silent, or whose signal changed all over the building at one time."""

import numpy as np

from roomprint.benchmark.advice.visits import Visits, sum_by
from roomprint.core.reads import Bools, factorize

STRONG_DB = 12.0
MIN_MISSED_VISITS = 2
RELIABLE_SHARE = 0.8
MOMENTS_TRIED = 8
MIN_CHANGE_DB = 6.0
TIMES_THE_OTHERS = 3.0
MIN_ROOMS = 3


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


def moved(visits: Visits) -> list[tuple[int, int, float]]:
    """(transmitter, the first visit after the change, its usual size in dB), the largest first."""
    rooms, audible = len(visits.place_names), _audible(visits)
    level = np.where(audible, visits.strength, np.float32(0))
    size, since = np.zeros(len(visits.columns)), np.zeros(len(visits.columns), np.int64)
    for moment in _moments(visits):
        sides = []
        for side in (slice(moment), slice(moment, None)):
            count = sum_by(visits.place[side], audible[side], rooms)
            sides.append(sum_by(visits.place[side], level[side], rooms) / np.where(count > 0, count, np.nan))
        before, after = sides
        both = (before > 0) & (after > 0) & (np.maximum(before, after) > STRONG_DB)
        usable = np.flatnonzero(both.sum(axis=0) >= MIN_ROOMS)
        if len(usable) < 2:
            continue
        change = np.ma.masked_array((after - before)[:, usable], ~both[:, usable])
        if len(usable) >= 3:  # another device, or a pocket, shifts every transmitter alike
            change -= np.ma.median(change, axis=1)[:, None]
        typical = np.ma.median(np.abs(change), axis=0).filled(0)
        others = np.median(np.sort(typical)[:-1])
        # Among many transmitters, some that few rooms hear will stand out by luck.
        luck = 2 * np.log(len(usable)) / both[:, usable].sum(axis=0)
        clear = typical > np.maximum(
            np.maximum(size[usable], MIN_CHANGE_DB), (TIMES_THE_OTHERS + luck) * others
        )
        size[usable[clear]], since[usable[clear]] = typical[clear], moment
    found = np.flatnonzero(size)
    return [(int(each), int(since[each]), float(size[each])) for each in found[np.argsort(-size[found])]]
