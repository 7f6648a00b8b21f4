"""What every locator is: `fit` on windows, `predict` on windows, and plain arrays to store."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_TRANSMITTERS
from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.places import Places, Scheme, Target
from roomprint.dataset.windows import DEFAULT_READS, Columns, Windows
from roomprint.labeling.floors import with_room_floors
from roomprint.labeling.site import Site

type Arrays = dict[str, NDArray[Any]]

MIN_KNOWN_SHARE = 0.25


def loudness(dbm: Floats) -> Floats:
    """What a reading counts towards that share. From the next building, ours are the faint ones."""
    return np.maximum(dbm + 100, 1)


@dataclass(frozen=True)
class Settings:
    """Training choices. None leaves a choice to the model; 0 lifts a bound."""

    target: Target = "room"
    reads: int | None = None
    max_transmitters: int | None = None
    max_steps: int | None = None
    seed: int = 0
    device: str = "cpu"
    options: dict[str, Any] = field(default_factory=dict)
    """Choices that only one model knows, as JSON values."""


@dataclass(frozen=True, eq=False)
class Prediction:
    probabilities: Floats
    """[window, place], in the order of the locator's `places`."""
    position: Floats
    """[window, 2] in metres, NaN where the survey had none."""
    floor: Floats
    """[window], NaN where the survey had none."""
    known: Bools
    """[window], False where the signals put the device outside the surveyed area."""

    @property
    def place(self) -> Ints:
        return self.probabilities.argmax(axis=1)

    @classmethod
    def concat(cls, parts: list[Prediction]) -> Prediction:
        return cls(
            *(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True))
        )


class Locator(ABC):
    name: ClassVar[str]
    default_reads: ClassVar[int] = DEFAULT_READS

    places: Places
    columns: Columns
    """The transmitters that it knows from training. It may use fewer."""
    reads: int
    """The window length in use."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.notes: list[str] = []
        """What training chose or cut, in sentences for the user."""

    def fit(self, windows: Windows, site: Site | None = None, scheme: Scheme | None = None) -> Self:
        """Learn from the labelled windows, whatever length they were cut to."""
        site = site or Site()
        windows = replace(windows, reads=with_room_floors(windows.reads, site))
        scheme = scheme or Scheme.choose(windows.reads, site, self.settings.target)
        if len(windows.reads.transmitters) > MAX_TRANSMITTERS:
            raise RoomprintError(f"A model takes at most {MAX_TRANSMITTERS} transmitters. Split the survey.")
        self.notes = []
        self.places = Places.find(windows.reads, scheme)
        self.columns = Columns(sorted(windows.reads.transmitters, key=lambda each: each.id))
        place = self.places.of(windows.reads)[windows.ends]
        labelled = windows.take(place >= 0).resized(self.settings.reads or self.default_reads)
        self.reads = int(labelled.sizes.max())
        if self.reads < labelled.length:
            self.notes.append(f"Windows hold {self.reads} reads, not {labelled.length}: no session has more.")
        self._fit(labelled.resized(self.reads), place[place >= 0], site)
        return self

    def predict(self, windows: Windows) -> Prediction:
        """One answer a window, from that window's reads alone."""
        parts = [self._predict(part) for part in windows.resized(self.reads).chunks(self.columns)]
        return Prediction.concat(parts or [self._answer(windows, np.zeros((0, len(self.places))))])

    @abstractmethod
    def _fit(self, windows: Windows, place: Ints, site: Site) -> None: ...

    @abstractmethod
    def _predict(self, windows: Windows) -> Prediction:
        """Answer for windows few enough to make dense."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that `_fit` learnt, as numeric arrays."""

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """The inverse of `arrays`, once `settings`, `places`, `columns` and `reads` are set."""

    def _answer(self, windows: Windows, probabilities: Floats, position: Floats | None = None) -> Prediction:
        """Complete a classifier's answer. Position defaults to the places' probability-weighted mean."""
        if position is None:
            placed = ~np.isnan(self.places.position[:, 0])
            weights = probabilities[:, placed].astype(np.float64) + 1e-12
            with np.errstate(invalid="ignore"):
                position = weights @ self.places.position[placed] / weights.sum(axis=1, keepdims=True)
        floor = self.places.floor[probabilities.argmax(axis=1)]
        return Prediction(probabilities, position, floor, self._hears_surveyed_transmitters(windows))

    def _hears_surveyed_transmitters(self, windows: Windows) -> Bools:
        if not len(windows):
            return np.zeros(0, bool)
        offsets = windows.reads.offsets
        first, last = offsets[windows.ends + 1 - windows.sizes], offsets[windows.ends + 1]
        low = first.min()
        span = slice(low, last.max())
        surveyed = self.columns.of(windows.reads)[windows.reads.transmitter[span]] >= 0
        surplus = loudness(windows.reads.dbm[span]) * (surveyed - MIN_KNOWN_SHARE)
        running = np.concatenate([[0], np.cumsum(surplus)])
        return running[last - low] >= running[first - low]
