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


def _median_by(group: Ints, values: Floats, groups: int) -> Floats:
    """[group], 0 for an empty one."""
    ranked, sizes = np.append(values[np.lexsort((values, group))], 0), np.bincount(group, minlength=groups)
    starts = np.cumsum(sizes) - sizes
    return (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2 * (sizes > 0)


class _Links(NamedTuple):
    """The pairs of a room and a transmitter heard there. On a large site they are few of all pairs."""

    room: Ints
    transmitter: Ints
    rooms: int
    transmitters: int

    def total(self, values: Floats | Ints | Bools) -> Floats:
        """[transmitter]."""
        return np.asarray(np.bincount(self.transmitter, values, self.transmitters), float)


class _Period(NamedTuple):
    visits: Ints
    """[link], those that heard it."""
    level: Floats
    """[link], their mean strength."""
    scatter: Floats
    """[link], the sum of their squared distances from that mean."""

    @classmethod
    def of(cls, link: Ints, strength: Floats, links: int) -> Self:
        visits = np.bincount(link, minlength=links)
        level = np.bincount(link, strength, links) / np.maximum(visits, 1)
        return cls(visits, level, np.asarray(np.bincount(link, (strength - level[link]) ** 2, links), float))


def _clear_changes(links: _Links, before: _Period, after: _Period) -> Floats:
    """[transmitter], its change in a typical room, in dB; 0 where chance could explain that."""
    both = (before.visits * after.visits > 0) & (np.maximum(before.level, after.level) > STRONG_DB)
    rooms = links.total(both)
    if (usable := rooms >= MIN_ROOMS).sum() < 2:
        return np.zeros(links.transmitters)
    both &= usable[links.transmitter]
    room, transmitter, change = links.room[both], links.transmitter[both], (after.level - before.level)[both]
    if usable.sum() >= 3:  # another device, or a pocket, shifts every transmitter alike
        change -= _median_by(room, change, links.rooms)[room]
    typical = _median_by(transmitter, np.abs(change), links.transmitters)
    # Among many transmitters, some that few rooms hear will stand out by luck.
    luck = 2 * np.log(usable.sum()) / np.maximum(rooms, 1)
    clear = typical > MIN_CHANGE_DB
    clear &= typical > (TIMES_THE_OTHERS + luck) * np.median(np.sort(typical[usable])[:-1])
    # Visits stand at different spots, so a level also varies within each period. The change must exceed that.
    visits = np.maximum(1, [before.visits, after.visits])
    repeats, scatter = links.total((visits - 1).sum(axis=0)), links.total(before.scatter + after.scatter)
    usual = scatter[usable].sum() / max(1, float(repeats[usable].sum()))
    variance = (scatter + USUAL_REPEATS * usual) / (repeats + USUAL_REPEATS)
    chance = STANDARD_ERRORS**2 * variance[transmitter] * (1 / visits[:, both]).sum(axis=0)
    return typical * (clear & (_median_by(transmitter, change**2 - chance, links.transmitters) > 0))


def moved(visits: Visits) -> list[tuple[int, int, float]]:
    """(transmitter, the first visit after the change, its usual size in dB), the largest first."""
    count, (visit, transmitter) = len(visits.columns), visits.strength.nonzero()
    pairs, link = np.unique(visits.place[visit] * count + transmitter, return_inverse=True)
    links = _Links(pairs // count, pairs % count, len(visits.place_names), count)
    strength, size, since = visits.strength[visit, transmitter], np.zeros(count), np.zeros(count, np.int64)
    for moment in _moments(visits):
        earlier = visit < moment
        before, after = (_Period.of(link[side], strength[side], len(pairs)) for side in (earlier, ~earlier))
        change = _clear_changes(links, before, after)
        since[change > size], size = moment, np.maximum(size, change)
    found = np.flatnonzero(size)
    return [(int(each), int(since[each]), float(size[each])) for each in found[np.argsort(-size[found])]]
