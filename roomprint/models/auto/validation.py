"""Questions that the survey asks of itself: windows from visits and places that the experts have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints, Reads
from roomprint.dataset.windows import Columns, Windows
from roomprint.models.auto.expert import USUAL_WEIGHTS, Expert, softmax
from roomprint.models.auto.field import Device
from roomprint.models.auto.stays import VISIT_FOLDS, Stays, group_rows
from roomprint.models.auto.summary import Heard, Summary, summarise_windows

QUESTIONS_A_KIND = 900
QUESTIONS_A_STAY = 8
SHORT_WINDOWS = {1: 0.2, 3: 0.15}
WALK_READS = 4
HARDSHIP_SHARE = 0.1
HARDSHIP_OFFSET_DB = 6.0
HARDSHIP_LOSS = 0.25
MIN_BLOCKS, FEW_BLOCKS = 8, 150
SHORTLIST = 300
SHORTLIST_WEIGHTS = np.array([*USUAL_WEIGHTS[:-1], 3.0], np.float32)


class Key(NamedTuple):
    """The true answer to each question, and how it was asked."""

    place: Ints
    """-1 where neither the rest of the survey nor the floor plan has the place."""
    position: Floats
    size: Ints
    revisit: Bools
    """Whether the rest of the survey has a visit to the same spot."""
    hard: Bools
    """Whether it was given another device's offset or lost some transmitters."""


class Sheet(NamedTuple):
    """An expert's evidence on each question, for its likeliest states."""

    terms: Floats
    """[question, term, state]."""
    listed: Bools
    """[question, state], False in padding."""
    misfit: Floats
    position: Floats
    """[question, state, 2], NaN where a state has none."""
    places: Ints
    shares: Floats
    doubts: Floats

    @classmethod
    def fill(cls, expert: Expert, windows: Summary, device: Device, origin: Floats) -> Sheet:
        count = len(windows.heard)
        terms = np.zeros((count, len(USUAL_WEIGHTS), SHORTLIST), np.float32)
        states, misfit = np.full((count, SHORTLIST), -1), np.zeros((count, SHORTLIST), np.float32)
        doubts = np.zeros((count, 2))
        for row in range(count):
            match, doubts[row] = expert.evidence(Heard.of(windows.take(row)), device)
            best = np.argsort(-(SHORTLIST_WEIGHTS @ match.terms))[:SHORTLIST]
            terms[row, :, : len(best)] = match.terms[:, best] - match.terms[:, best[:1]]
            states[row, : len(best)], misfit[row, : len(best)] = match.states[best], match.misfit[best]
        position = (expert.position[states, :2] - origin).astype(np.float32)
        return cls(terms, states >= 0, misfit, position, expert.places[states], expert.shares[states], doubts)

    def chances(self, weights: Floats) -> Floats:
        return softmax(np.where(self.listed, weights.astype(np.float32) @ self.terms, -np.inf))

    def hits(self, place: Ints) -> Floats:
        """[question, state], the chance that the state lies in the true place."""
        return (self.shares * (self.places == place[:, None, None])).sum(axis=2)

    def place_chances(self, chance: Floats, count: int) -> Floats:
        """[question, place]."""
        totals = np.zeros((len(chance), count))
        np.add.at(
            totals, (np.arange(len(chance))[:, None, None], self.places), chance[..., None] * self.shares
        )
        return totals

    def placed_at(self, guess: Floats) -> Sheet:
        """With each question's guess for the states that have no position."""
        position = np.where(np.isnan(self.position), guess[:, None].astype(np.float32), self.position)
        return self._replace(position=position)

    def mean_position(self, chance: Floats) -> Floats:
        return (chance[:, None] @ self.position)[:, 0]


def join[Table: (Key, Sheet)](parts: Sequence[Table]) -> Table:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def pick[Table: (Key, Sheet)](table: Table, rows: Bools) -> Table:
    columns: list[Any] = [column[rows] for column in table]
    return type(table)(*columns)


class Fold(NamedTuple):
    held: Bools
    """[stay], hidden from the experts and asked about."""
    revisit: bool
    questions: int


def _shared_out(parts: list[Bools], revisit: bool) -> list[Fold]:
    parts = [held for held in parts if held.any() and not held.all()]
    total = sum(held.sum() for held in parts)
    return [Fold(held, revisit, int(np.ceil(QUESTIONS_A_KIND * held.sum() / total))) for held in parts]


def visit_folds(stays: Stays) -> list[Fold]:
    """Not whole devices: that would also hide the rooms that only they saw, and ease every question."""
    return _shared_out([stays.revisit == fold for fold in range(VISIT_FOLDS)], revisit=True)


def place_folds(stays: Stays, block_m: float, rng: np.random.Generator) -> list[Fold]:
    """Hold out places in blocks, and walks in legs, because close neighbours are near copies."""
    cell = np.nan_to_num(stays.position // (block_m, block_m, 1))
    block, first = group_rows(stays.leg, *np.where(stays.leg[:, None] < 0, cell, 0).T)
    if len(first) < MIN_BLOCKS:
        block, first = group_rows(stays.spot)
    count = 10 if len(first) <= FEW_BLOCKS else 5
    dealt = rng.permutation(len(first))[block] % count
    held = [(dealt == fold) & stays.placed for fold in range(count)]
    return _shared_out([each for each in held if (stays.placed & ~each).any()], revisit=False)


@dataclass(frozen=True, eq=False)
class Examiner:
    reads: Reads
    stay: Ints
    """[read]."""
    stays: Stays
    columns: Columns
    length: int
    outlined: list[int]
    """Places that the map knows even without a visit."""
    rng: np.random.Generator

    def ask(self, fold: Fold, seen: Stays) -> tuple[Summary, Key]:
        """Windows of held-out reads, using only the transmitters that `seen` heard."""
        ends, size = self._choose(fold.held, fold.questions)
        sums = np.zeros((3, len(ends), len(self.columns)), np.float32)
        for length in np.unique(size).tolist():
            windows = Windows(self.reads, ends[size == length], length)
            sums[:, size == length] = summarise_windows(windows, self.columns)
        shifted, thinned = self.rng.random((2, len(ends), 1)) < HARDSHIP_SHARE
        sums[0] *= 10 ** (shifted * self.rng.normal(0, HARDSHIP_OFFSET_DB, shifted.shape) / 10)
        sums[:2] *= ~(thinned & (self.rng.random(sums.shape[1:]) < HARDSHIP_LOSS))
        sums[:2] *= seen.summary.heard.any(axis=0)
        place = self.stays.place[self.stay[ends]]
        key = Key(
            place=np.where(np.isin(place, [*seen.place, *self.outlined]), place, -1),
            position=self.reads.position[ends],
            size=size,
            revisit=np.full(len(ends), fold.revisit),
            hard=(shifted | thinned)[:, 0],
        )
        audible = sums[1].any(axis=1)
        return Summary(*sums[:, audible]), pick(key, audible)

    def _choose(self, held: Bools, most: int) -> tuple[Ints, Ints]:
        """Where the windows end and their sizes. Every stay is as likely as any other."""
        rows, inside = np.arange(len(self.reads)), held[self.stay]
        since_seen = rows - np.maximum.accumulate(np.where(inside, -1, rows))
        reach = np.minimum(Windows(self.reads, rows, self.length).sizes, since_seen)
        chance = reach**2 / np.bincount(self.stay, reach**2).clip(1)[self.stay]
        count = min(most, QUESTIONS_A_STAY * int(held.sum()), int(inside.sum()))
        ends = np.sort(self.rng.choice(rows, count, replace=False, p=chance / chance.sum()))
        shares = [*SHORT_WINDOWS.values(), 1 - sum(SHORT_WINDOWS.values())]
        wanted = self.rng.choice([*SHORT_WINDOWS, self.length], count, p=shares)
        wanted = np.where(self.stays.leg[self.stay[ends]] < 0, wanted, wanted.clip(max=WALK_READS))
        return ends, np.minimum(wanted, reach[ends])
