"""Confusion matrices: numbers for a flat, and for a campus a picture with the worst pairs named."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from roomprint.benchmark.report.drawing import OWN, WRONG, Picture, finish, new_axes, shortened
from roomprint.benchmark.report.findings import percent
from roomprint.core.text import printable

MAX_TABLE_ROOMS = 10
MAX_NAMED_ROOMS = 26
PAIRS_LISTED = 10
SIDE_PT, LEAST_MISTAKE_PT, LEAST_RIGHT_PT = 230, 5, 2


class Mixup(NamedTuple):
    truth: str
    answer: str
    share: float
    """Of the true room's windows."""
    windows: int


def room_order(names: list[str]) -> list[int]:
    """By name, with 2 before 10, which tends to keep a building's floors and neighbours together."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()) for name in names]
    return sorted(range(len(names)), key=padded.__getitem__)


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

    @property
    def enlarges_mistakes(self) -> bool:
        return SIDE_PT / len(self.names) < LEAST_MISTAKE_PT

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
        low, high = -0.5 - rooms / 100, 1.01 * rooms - 0.5
        axes = new_axes(
            4.8, xlabel="answer", ylabel=f"true {noun}", aspect="equal", xlim=(low, high), ylim=(high, low)
        )
        ticks = range(0, rooms, 1 if rooms <= MAX_NAMED_ROOMS else math.ceil(2 * rooms / MAX_NAMED_ROOMS))
        names = [shortened(printable(self.names[each])) for each in ticks]
        axes.set_xticks(ticks, names, rotation=90, size=8.5)
        axes.set_yticks(ticks, names, size=8.5)
        axes.spines[:].set_visible(True)
        axes.grid()
        right = self.truth == self.answer
        # Among hundreds of rooms a mistake would be a speck, so it is enlarged. It goes under the diagonal,
        # which mistakes between neighbours would hide.
        for chosen, colour, least_side in ((~right, WRONG, LEAST_MISTAKE_PT), (right, OWN, LEAST_RIGHT_PT)):
            area = max(least_side, SIDE_PT / rooms) ** 2 * self.share[chosen]
            at = self.answer[chosen], self.truth[chosen]
            axes.scatter(*at, area, colour, marker="s", lw=0, rasterized=rooms > MAX_NAMED_ROOMS)
        return finish(axes, f"{self.title}: {percent(self.count[right].sum() / self.count.sum())} right.")
