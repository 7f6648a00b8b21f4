"""What the baselines, trilateration and the networks share: which transmitters they use, and their levels."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from roomprint.core.errors import RoomprintError
from roomprint.core.fields import require
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.windows import Columns, Windows
from roomprint.labeling.site import Site
from roomprint.models.base import Arrays, Locator
from roomprint.models.unscanned import UNHEARD_DBM, ChannelFill

STEPS_PER_DB = 2
RANKING_WINDOWS = 4_000


def heard_mean(dbm: Floats) -> Floats:
    """[window, transmitter]: the mean over the reads that heard it, or NaN."""
    with np.errstate(invalid="ignore"):
        return np.nansum(dbm, axis=1) / (~np.isnan(dbm)).sum(axis=1, dtype=np.float32)


def rank_in_place(place: Ints, rng: np.random.Generator) -> Ints:
    """[row], numbering each place's rows from 0 in a random order."""
    order = rng.permutation(len(place))
    order = order[np.argsort(place[order], kind="stable")]
    rank = np.empty(len(place), np.int64)
    rank[order] = np.arange(len(place)) - np.searchsorted(place[order], place[order])
    return rank


def thinned(place: Ints, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` rows, ascending. The largest places give up theirs first, so none is lost."""
    return np.sort(np.argsort(rank_in_place(place, rng), kind="stable")[:most])


def require_indices(indices: Ints, bound: int, count: int | None = None) -> None:
    """For arrays from a model file: ValueError unless they are a list of indices below `bound`."""
    listed = indices.ndim == 1 and indices.dtype.kind in "iu" and 0 < len(indices) == (count or len(indices))
    require(listed and indices.min() >= 0 and indices.max() < bound, "an index is out of range")


def most_telling(fingerprints: Ints, place: Ints, count: int) -> Ints:
    """The columns that best tell places apart, picked one at a time.

    A column is worth its variance between places, less what the columns already picked explain. So the
    many names of one access point count once, and the picks spread over the building.
    """
    _, member, sizes = np.unique(place, return_inverse=True, return_counts=True)
    levels = fingerprints[np.argsort(member, kind="stable")].astype(np.float32)
    means = np.add.reduceat(levels, np.cumsum(sizes) - sizes) / sizes[:, None]
    noise = np.maximum((levels**2).mean(axis=0) - sizes @ means**2 / len(place), 0) + (3 * STEPS_PER_DB) ** 2
    residual = (means - means.mean(axis=0)) / np.sqrt(noise * len(means))
    picked: list[int] = []
    for _ in range(count):
        worth = (residual**2).sum(axis=0)
        worth[picked] = -1
        picked.append(int(worth.argmax()))
        best, signal = residual[:, picked[-1]], worth[picked[-1]]
        # A Kalman update with unit noise: a noisy column explains only part of its likes.
        residual = residual - np.outer(best, best @ residual) / (signal + 1 + np.sqrt(signal + 1))
    return np.sort(picked)


class LevelLocator(Locator):
    """A locator that learns from the levels of some transmitters, with unscanned channels filled in."""

    default_transmitters: ClassVar[int] = 0
    max_windows: ClassVar[int] = 30_000
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The values allowed for each of this model's `Settings.options`; the first is the default."""

    used: Columns
    """The transmitters that the model listens to."""

    def option(self, name: str) -> str:
        allowed = self.choices[name]
        if (value := self.settings.options.get(name, allowed[0])) not in allowed:
            raise RoomprintError(f"{self.name} has no {name} {value!r}. Choose from: {', '.join(allowed)}.")
        return value

    def levels(self, windows: Windows) -> Floats:
        """[window, read, used transmitter] in dBm, NaN where unheard and in padding."""
        return self._fill.levels(windows, self.used)

    def mean_levels(self, windows: Windows) -> Floats:
        return np.concatenate([heard_mean(self.levels(part)) for part in windows.chunks(self.used)])

    def fingerprints(self, windows: Windows) -> Ints:
        """[window, used transmitter]: the mean level in half decibels above the unheard level, as bytes."""
        steps = ((self.mean_levels(part) - UNHEARD_DBM) * STEPS_PER_DB for part in windows.chunks(self.used))
        return np.concatenate([np.fmax(np.minimum(part, 255), 0).round().astype(np.uint8) for part in steps])

    def _fit(self, windows: Windows, place: Ints, site: Site) -> None:
        rng = np.random.default_rng(self.settings.seed)
        if len(windows) > self.max_windows:
            self.notes.append(f"Trained on {self.max_windows:,} of {len(windows):,} windows.")
            kept = thinned(place, self.max_windows, rng)
            windows, place = windows.take(kept), place[kept]
        self.used = self.columns
        self._fill = ChannelFill.fit(windows, self.used, rng)
        most = self.settings.max_transmitters
        most = self.default_transmitters if most is None else most
        if 0 < most < len(self.columns):
            sample = thinned(place, RANKING_WINDOWS, rng)
            self._use(most_telling(self.fingerprints(windows.take(sample)), place[sample], most))
            self._fill = ChannelFill.fit(windows, self.used, rng)
            self.notes.append(
                f"Uses the {most} most telling of {len(self.columns)} transmitters; "
                "--max-transmitters 0 uses all."
            )
        self._learn(windows, place, site, rng)

    def _use(self, columns: Ints) -> None:
        self.used = Columns([self.columns.transmitters[column] for column in columns])

    def arrays(self) -> Arrays:
        used = np.array([self.columns.index[each.id] for each in self.used.transmitters])
        return {"used": used, **vars(self._fill), **self._learnt()}

    def restore(self, arrays: Arrays) -> None:
        arrays = dict(arrays)
        require_indices(arrays["used"], len(self.columns))
        self._use(arrays.pop("used"))
        self._fill = ChannelFill(arrays.pop("donors"), arrays.pop("priors"))
        self._fill.check(self.used)
        self._recall(arrays)

    @abstractmethod
    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def _learnt(self) -> Arrays: ...

    @abstractmethod
    def _recall(self, arrays: Arrays) -> None:
        """The inverse of `_learnt`."""


def vote(place: Ints, weights: Floats, places: int) -> Floats:
    """[window, place]: each place's share of the weights, from `place` and `weights` [window, voter]."""
    cells = place + places * np.arange(len(place))[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), len(place) * places).reshape(len(place), places)
    return totals / totals.sum(axis=1, keepdims=True)
