"""Ways to hold reads out of training. All but `shuffled` cut the table before it is windowed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from roomprint.core.errors import RoomprintError, UnsuitableSurveyError
from roomprint.core.reads import Bools, Ints, Reads, factorize
from roomprint.dataset.places import Scheme
from roomprint.dataset.windows import DEFAULT_READS, Windows, make_windows

DEFAULT_FOLDS = 3
TEST_SHARE = 0.3
GAP_SHARE = 0.1
STILL_SPOT_M = 0.5
WALKED_SPOT_M = 2.0
UNMISTAKABLE_READINGS = 200


@dataclass(frozen=True, eq=False)
class Fold:
    """Three masks over one table's reads."""

    reads: Reads
    training: Bools
    held_out: Bools
    scored: Bools
    """The held-out reads that can be marked: labelled, and in a room that training has seen."""
    shares_reads: bool = False
    """True where the masks only pick windows' last reads, so that windows on both sides overlap."""

    def windows(self, length: int = DEFAULT_READS, stride: int = 1) -> tuple[Windows, Windows]:
        """The windows to train on, and those to score."""
        if self.shares_reads:
            every = make_windows(self.reads, length, stride)
            return every.take(self.training[every.ends]), every.take(self.scored[every.ends])
        test = make_windows(self.reads.take(self.held_out), length, stride)
        training = make_windows(self.reads.take(self.training), length, stride)
        return training, test.take(self.scored[self.held_out][test.ends])


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    folds: tuple[Fold, ...]
    notes: tuple[str, ...] = ()
    """What this split cannot show on this survey, in sentences for the user."""


def place_of_reads(reads: Reads, scheme: Scheme) -> Ints:
    """[read], a code for its room, region or cell; -1 where it is unlabelled."""
    codes, keys = scheme.keys(reads)
    return np.where(np.array([any(key) for key in keys], bool)[codes], codes, -1)


def _pairs(group: Ints, place: Ints) -> tuple[Ints, Ints]:
    """The distinct (group, place) pairs, sorted by group."""
    both = (group >= 0) & (place >= 0)
    width = int(place.max()) + 1
    return np.divmod(np.unique(group[both].astype(np.int64) * width + place[both]), width)


def _deal(group: Ints, place: Ints, folds: int, keep_rooms: bool) -> Ints:
    """[read], the fold that holds its group out, or -1. Each room's groups take turns, in code order.

    So the second visits of all rooms share a fold, and whatever was peculiar to that day is held out whole.
    """
    groups, places = _pairs(group, place if keep_rooms else np.minimum(place, 0))
    groups_in = np.bincount(places, minlength=1)
    members, firsts = np.unique(groups, return_index=True)
    rooms_of = dict(zip(members.tolist(), np.split(places, firsts[1:]), strict=False))
    taken = np.zeros((len(groups_in), folds), np.int64)
    walks_in = np.zeros(folds, np.int64)
    fold_of = np.full(group.max() + 2, -1)
    for member, rooms in sorted(rooms_of.items(), key=lambda item: len(item[1]) == 1):
        if (groups_in[rooms] > 1).any():
            is_walk = len(rooms) > 1
            fold_of[member] = fold = np.lexsort((walks_in * is_walk, taken[rooms].sum(axis=0)))[0]
            taken[rooms, fold] += 1
            walks_in[fold] += is_walk
    return fold_of[group]


@dataclass(frozen=True, eq=False)
class _Splitter:
    reads: Reads
    scheme: Scheme
    place: Ints
    folds: int
    rng: np.random.Generator

    @property
    def noun(self) -> str:
        return "grid cell" if self.scheme.cell_size else self.scheme.target

    def fold(self, training: Bools, held_out: Bools, shares_reads: bool = False) -> tuple[Fold, ...]:
        """The fold, or none where nothing could be trained or marked."""
        taught = self.place[training & (self.place >= 0)]
        scored = held_out & (self.place >= 0)
        if not self.scheme.cell_size:  # a position can be marked anywhere, a room only if it was taught
            scored &= np.isin(self.place, taught)
        usable = len(taught) and scored.any()
        return (Fold(self.reads, training, held_out, scored, shares_reads),) if usable else ()

    def by_group(self, group: Ints, usable: Bools | bool = True) -> tuple[Fold, ...]:
        fold_of = _deal(group, self.place, self.folds, keep_rooms=not self.scheme.cell_size)
        sides = (((fold_of != fold) & usable, fold_of == fold) for fold in range(self.folds))
        return tuple(fold for training, held_out in sides for fold in self.fold(training, held_out))

    def finish(self, name: str, folds: tuple[Fold, ...], remedy: str, why_unscored: str = "") -> Split:
        if not folds:
            raise UnsuitableSurveyError(f"The {name} split {remedy}")
        rooms = set(np.unique(self.place[self.place >= 0]))
        unscored = rooms.difference(*(np.unique(self.place[fold.scored]) for fold in folds))
        if not unscored or not why_unscored or self.scheme.cell_size:
            return Split(name, folds)
        note = (
            f"Not scored in the {name} split: {len(unscored)} of {len(rooms)} {self.noun}s, {why_unscored}."
        )
        return Split(name, folds, (note,))

    def visit(self) -> Split:
        reads = self.reads
        real = np.array([header.real_visit for header in reads.sessions])
        starts = reads.time[np.searchsorted(reads.session, np.arange(len(real)))]
        turn = np.argsort(np.argsort(starts, kind="stable"))
        if folds := self.by_group(np.where(real, turn, -1)[reads.session]):
            return self.finish("visit", folds, "", "which lack a second visit and stay in training")
        cause = f"No {self.noun} has two visits" if real.all() else "The data does not tell visits apart"
        split = self.time()
        note = (
            f"{cause}, so accuracy on a new visit cannot be measured. The time split stands in for it, "
            "and its figure is optimistic."
        )
        return replace(split, notes=(note, *split.notes))

    def spot(self) -> Split:
        reads = self.reads
        located = ~np.isnan(reads.x + reads.y)
        spot: Ints
        if located.any():
            steps = np.abs(np.diff(reads.position, axis=0)).sum(axis=1)[np.diff(reads.session) == 0]
            size = WALKED_SPOT_M if (steps > 0).any() else STILL_SPOT_M
            grid = np.nan_to_num(np.column_stack([np.round(reads.position / size), reads.floor]))
            spot = np.unique(grid, axis=0, return_inverse=True)[1].ravel()
        else:
            located = reads.region != ""
            spot = factorize(list(zip(reads.room, reads.region, strict=True)))[0]
        group = np.where(located, self.rng.permutation(spot.max() + 1)[spot], -1)
        remedy = (
            f"needs a {self.noun} surveyed at two positions, or in two regions. "
            "Record with `collect --at X,Y` or `--region NAME`."
        )
        return self.finish("place", self.by_group(group, located), remedy, "which were surveyed at one spot")

    def device(self) -> Split:
        codes, devices = factorize([header.device for header in self.reads.sessions])
        named = np.array([device is not None for device in devices])
        group = np.where(named[codes], codes, -1)[self.reads.session]
        remedy = f"needs a {self.noun} recorded by two named devices. Record one with a second device."
        return self.finish("device", self.by_group(group, group >= 0), remedy, "which only one device saw")

    def time(self) -> Split:
        reads, stratum = self.reads, self.place
        if self.scheme.cell_size:  # a walk crosses a cell in moments, so it is cut as a whole
            walks = np.bincount(_pairs(reads.session, self.place)[0], minlength=len(reads.sessions)) > 1
            stratum = np.where(walks[reads.session] & (stratum >= 0), stratum.max() + 1, stratum)
        order = np.lexsort((reads.time, stratum))
        sizes = np.bincount(stratum + 1)
        reads_after = np.empty(len(reads), np.int64)
        reads_after[order] = np.cumsum(sizes)[stratum[order] + 1] - 1 - np.arange(len(reads))
        size = np.where(stratum >= 0, sizes[stratum + 1], 0)
        tested = np.where(size >= 3, np.round(TEST_SHARE * size), 0)
        gap = np.where(size >= 3, np.ceil(GAP_SHARE * size), 0)
        folds = self.fold((reads_after >= tested + gap) & (stratum >= 0), reads_after < tested)
        remedy = f"needs a {self.noun} with at least 3 reads. Record for longer."
        split = self.finish("time", folds, remedy, "which have under 3 reads")
        if all(header.real_times for header in reads.sessions):
            return split
        note = "The data has no clock, so the time split follows the order of its rows and cannot show drift."
        return replace(split, notes=(*split.notes, note))

    def shuffled(self) -> Split:
        held_out = self.rng.permutation(len(self.reads)) < round(TEST_SHARE * len(self.reads))
        folds = self.fold(~held_out, held_out, shares_reads=True)
        return self.finish("shuffled", folds, f"needs more reads of each {self.noun}. Record for longer.")


SPLITS: dict[str, Callable[[_Splitter], Split]] = {
    "visit": _Splitter.visit,
    "place": _Splitter.spot,
    "device": _Splitter.device,
    "time": _Splitter.time,
    "shuffled": _Splitter.shuffled,
}


def split_reads(
    reads: Reads, scheme: Scheme, name: str = "visit", folds: int = DEFAULT_FOLDS, seed: int = 0
) -> Split:
    """Split a table. `visit`, `place` and `device` give up to `folds` folds; the others give one.

    `visit` falls back to `time` where no room has two visits: see the result's name and notes.
    """
    if name not in SPLITS:
        raise RoomprintError(f"There is no split {name!r}. Choose from: {', '.join(SPLITS)}.")
    if folds < 2:
        raise RoomprintError(f"A split takes at least 2 folds, not {folds}.")
    place = place_of_reads(reads, scheme)
    if not (place >= 0).any():
        raise UnsuitableSurveyError(f"No read has a {scheme.target}. Add labels with `roomprint label`.")
    return SPLITS[name](_Splitter(reads, scheme, place, folds, np.random.default_rng(seed)))


def _session_marks(reads: Reads) -> list[tuple[int, float, float]]:
    """What a session keeps under any id, labels or clock: its size and levels."""
    session, levels = reads.session[reads.read_of_reading], reads.dbm.astype(np.float64)
    sums = (np.bincount(session, weights).round(2).tolist() for weights in (levels, levels**2))
    return list(zip(np.bincount(session).tolist(), *sums, strict=True))


def split_against(reads: Reads, test: Reads, scheme: Scheme) -> Split:
    """Train on one table and test on another, less any session that is a copy of a training one."""
    taught, fresh = set(_session_marks(reads)), np.ones(len(test.sessions), bool)
    starts = set(reads.time[np.diff(reads.session, prepend=-1) != 0].tolist())
    test_starts = test.time[np.diff(test.session, prepend=-1) != 0].tolist()
    for each, (mark, start) in enumerate(zip(_session_marks(test), test_starts, strict=True)):
        fresh[each] = not (mark in taught and (start in starts or mark[0] >= UNMISTAKABLE_READINGS))
    if not fresh.any():
        raise UnsuitableSurveyError(
            "Every session of the test survey is also in the training survey. Test on other visits, "
            "or leave --test out."
        )
    both = Reads.concat([reads, test.take(fresh[test.session])])
    held_out, place = np.arange(len(both)) >= len(reads), place_of_reads(both, scheme)
    splitter = _Splitter(both, scheme, place, 1, np.random.default_rng(0))
    folds = splitter.fold(~held_out, held_out)
    if not folds:
        label = "a position" if scheme.cell_size else f"a {scheme.target} that the training survey has"
        raise UnsuitableSurveyError(f"No read of the test survey is labelled with {label}. Check its labels.")
    notes = []
    if not fresh.all():
        notes.append(f"Test sessions left out as copies of training ones: {np.count_nonzero(~fresh)}.")
    if strangers := len(np.unique(place[held_out & ~folds[0].scored & (place >= 0)])):
        notes.append(f"Not scored: test {splitter.noun}s that the training survey lacks ({strangers}).")
    return Split("test", folds, tuple(notes))
