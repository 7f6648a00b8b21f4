"""Confusion matrices: numbers for a flat, and for a campus a picture with the worst pairs named."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from roomprint.benchmark.report.drawing import OWN, WRONG, Picture, finish, new_axes, shortened
from roomprint.core.text import printable

MAX_TABLE_ROOMS = 10
MAX_NAMED_ROOMS = 26
PAIRS_LISTED = 10


class Mixup(NamedTuple):
    truth: str
    answer: str
    share: float
    """Of the true room's windows."""
    windows: int


def room_order(names: list[str], entries: list[list[int]]) -> list[int]:
    """By name where the names will show, else so that rooms taken for each other lie side by side."""
    if len(names) <= MAX_NAMED_ROOMS:
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()) for name in names]
        return sorted(range(len(names)), key=padded.__getitem__)
    truth, answer, count = np.array(entries).T
    graph = coo_array((count, (truth, answer)), shape=(len(names), len(names))).tocsr()
    return list(reverse_cuthill_mckee(graph))


@dataclass(frozen=True, eq=False)
class Confusion:
    title: str
    names: list[str]
    truth: np.ndarray
    answer: np.ndarray
    count: np.ndarray

    @classmethod
    def of(cls, title: str, names: list[str], order: list[int], entries: list[list[int]]) -> Confusion:
        truth, answer, count = np.array(entries).T
        rank = np.argsort(order)
        return cls(title, [names[each] for each in order], rank[truth], rank[answer], count)

    @property
    def share(self) -> np.ndarray:
        return self.count / np.bincount(self.truth, self.count)[self.truth]

    @property
    def is_small(self) -> bool:
        return len(self.names) <= MAX_TABLE_ROOMS

    def grid(self) -> list[list[float]]:
        return coo_array((self.share, (self.truth, self.answer)), (len(self.names),) * 2).toarray().tolist()

    def worst(self) -> list[Mixup]:
        share, wrong = self.share, np.flatnonzero(self.truth != self.answer)
        return [
            Mixup(self.names[self.truth[each]], self.names[self.answer[each]], share[each], self.count[each])
            for each in wrong[np.lexsort((-share[wrong], -self.count[wrong]))][:PAIRS_LISTED]
        ]

    def tally(self) -> tuple[int, int, int]:
        """Rooms named rightly nine times in ten, rooms named rightly under half the time, and all tested."""
        right = np.bincount(self.truth, self.share * (self.truth == self.answer))[np.unique(self.truth)]
        return int((right >= 0.9).sum()), int((right < 0.5).sum()), len(right)

    def picture(self, noun: str) -> Picture:
        rooms = len(self.names)
        limits = {
            "xlim": (-0.5 - rooms / 100, rooms * 1.01 - 0.5),
            "ylim": (rooms * 1.01 - 0.5, -0.5 - rooms / 100),
        }
        axes = new_axes(4.8, xlabel="answer", ylabel=f"true {noun}", aspect="equal", **limits)
        named = [shortened(printable(name)) for name in self.names] if rooms <= MAX_NAMED_ROOMS else []
        axes.set_xticks(range(len(named)), named, rotation=90, size=8.5)
        axes.set_yticks(range(len(named)), named, size=8.5)
        axes.spines[:].set_visible(True)
        axes.grid()
        side = max(3.5, (230 if named else 310) / rooms)
        colours = np.where(self.truth == self.answer, OWN, WRONG)
        axes.scatter(
            self.answer, self.truth, side**2 * self.share, colours, marker="s", lw=0, rasterized=not named
        )
        return finish(axes, self.title)
