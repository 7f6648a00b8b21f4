"""Ways to hold reads out of training. All but `shuffled` cut the table before it is windowed."""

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
SAME_VISIT_S = 60
ONE_DAY_S = 12 * 3600
STILL_SPOT_M = 0.5
WALKED_SPOT_M = 2.0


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


def markable(place: Ints, scheme: Scheme, training: Bools) -> Bools:
    """[read]. A position can be marked anywhere, a room only if it was taught."""
    taught = np.unique(place[training & (place >= 0)])
    return place >= 0 if scheme.cell_size and len(taught) else np.isin(place, taught)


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
        scored = markable(self.place, self.scheme, training) & held_out
        return (Fold(self.reads, training, held_out, scored, shares_reads),) if scored.any() else ()

    def by_group(self, group: Ints, usable: Bools | bool = True) -> tuple[Fold, ...]:
        fold_of = _deal(group, self.place, self.folds, keep_rooms=not self.scheme.cell_size)
        sides = (((fold_of != fold) & usable, fold_of == fold) for fold in range(self.folds))
        return tuple(fold for training, held_out in sides for fold in self.fold(training, held_out))

    def scored_places(self, folds: tuple[Fold, ...]) -> set[int]:
        return {place for fold in folds for place in np.unique(self.place[fold.scored]).tolist()}

    def finish(self, name: str, folds: tuple[Fold, ...], remedy: str, why_unscored: str = "") -> Split:
        if not folds:
            raise UnsuitableSurveyError(f"The {name} split {remedy}")
        rooms = set(np.unique(self.place[self.place >= 0]).tolist())
        unscored = rooms - self.scored_places(folds)
        if not unscored or not why_unscored or self.scheme.cell_size:
            return Split(name, folds)
        note = (
            f"Not scored in the {name} split: {len(unscored)} of {len(rooms)} {self.noun}s, {why_unscored}."
        )
        return Split(name, folds, (note,))

    def _turns(self) -> tuple[Ints, Ints]:
        """[session], its turn in time; and the same, shared by sessions that ran on at one spot."""
        reads = self.reads
        bounds = reads.session_bounds
        order = np.argsort(reads.time[bounds[:-1]], kind="stable")
        last, first = bounds[1:][order[:-1]] - 1, bounds[:-1][order[1:]]
        pause = reads.time[first] - reads.time[last]
        moved = np.nan_to_num(reads.position[first] - reads.position[last]).any(axis=1)
        moved |= (self.place[first] != self.place[last]) | (reads.region[first] != reads.region[last])
        timed = np.array([header.real_times for header in reads.sessions])[order[1:]]
        runs_on = timed & ~moved & (pause >= 0) & (pause < SAME_VISIT_S)
        turn = np.argsort(order)
        return turn, np.cumsum(np.append(False, ~runs_on))[turn]

    def visit(self) -> Split:
        reads = self.reads
        real = np.array([header.real_visit for header in reads.sessions])
        apart, joined = (self.by_group(np.where(real, each, -1)[reads.session]) for each in self._turns())
        if apart:
            # A recording that was stopped and started again is one visit, unless most rooms have no other.
            join = 2 * len(self.scored_places(joined)) >= len(self.scored_places(apart))
            why = "which lack a second visit and stay in training"
            split = self.finish("visit", joined if join else apart, "", why)
            if not join:
                note = f"Most {self.noun}s' visits were made back to back, so the figure is optimistic."
            elif np.ptp(reads.time) < ONE_DAY_S and all(header.real_times for header in reads.sessions):
                note = "All visits were made on one day, so the figure cannot show drift from day to day."
            else:
                return split
            return replace(split, notes=(*split.notes, note))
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
