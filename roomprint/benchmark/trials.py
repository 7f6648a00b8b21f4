"""What each model is trained and tested on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.core.reads import Reads
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import Fold, place_of_reads
from roomprint.dataset.windows import DEFAULT_READS, Windows, make_windows, run_starts
from roomprint.labeling.site import Site
from roomprint.labeling.survey import Survey

if TYPE_CHECKING:
    from roomprint.dataset.twin.twin import Twin

MAX_TEST_WINDOWS = 2_000
ENOUGH_SIMULATED_VISITS, MOST_DRAWS, MOST_SIMULATED_READINGS = 300, 24, 600_000
STRETCH_READS = 300
FEWEST_READS_KEPT = 20
WINDOW_LENGTHS = (1, 2, 5, 10, 20, 30)
RADIOS = ("wifi", "ble")


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit, and the tests of it. Trials of one split and name are folds of one figure."""

    split: str
    name: str
    training: Windows
    tests: dict[str, Windows]
    """By the data tested on: `recorded` or `simulated`."""
    reads: int | None = None
    """The window length, in a trial that varies it."""


def thinned(reads: Reads, scheme: Scheme, max_readings: int) -> Reads:
    """Stretches of every visit, since a new visit tells more than a longer one."""
    if not 0 < max_readings < len(reads.dbm):
        return reads
    begins = np.diff(reads.session, prepend=-1) != 0
    if not scheme.cell_size:
        begins |= np.diff(place_of_reads(reads, scheme), prepend=-2) != 0
    visit = np.cumsum(begins) - 1
    stretch = np.minimum(np.bincount(visit), STRETCH_READS)[visit]
    into_stretch = (np.arange(len(reads)) - np.flatnonzero(begins)[visit]) % stretch
    return reads.take(into_stretch < np.maximum(FEWEST_READS_KEPT, stretch * max_readings / len(reads.dbm)))


def _renamed(simulated: Reads, draw: int) -> Reads:
    return replace(
        simulated, sessions=tuple(replace(each, id=f"{each.id}, twin {draw}") for each in simulated.sessions)
    )


def _draws(test: Reads) -> int:
    """Simulated visits are cheap, so the twin's figure need not rest on the luck of a few."""
    wanted = min(ENOUGH_SIMULATED_VISITS / len(test.sessions), MOST_SIMULATED_READINGS / len(test.dbm))
    return min(MOST_DRAWS, math.ceil(wanted))


def _run_lengths(windows: Windows) -> np.ndarray:
    starts = run_starts(windows.reads)
    return np.bincount(starts)[starts[windows.ends]]


@dataclass(frozen=True, eq=False)
class Planner:
    scheme: Scheme
    stride: int

    def _trial(self, split: str, name: str, training: Windows, **tests: Windows) -> Trial:
        every = make_windows(training.reads, stride=self.stride).ends
        scored = {data: self._scored(windows, DEFAULT_READS) for data, windows in tests.items()}
        return Trial(split, name, training.take(np.isin(training.ends, every)), scored)

    def _scored(self, windows: Windows, settled_after: int) -> Windows:
        """Every model answers at the same reads: those with a full window, or all that the run holds."""
        labelled = place_of_reads(windows.reads, self.scheme)[windows.ends] >= 0
        settled = windows.resized(settled_after).sizes >= np.minimum(settled_after, _run_lengths(windows))
        # Where only a run's first reads carry labels, those are all there is to mark.
        rows = np.flatnonzero(labelled & settled if (labelled & settled).any() else labelled)
        spread = np.linspace(0, len(rows), min(len(rows), MAX_TEST_WINDOWS), endpoint=False)
        return windows.take(rows[spread.astype(np.int64)])

    def recorded(self, split: str, fold: Fold) -> Trial:
        training, test = fold.windows()
        return self._trial(split, "recorded", training, recorded=test)

    def with_twin(self, real: Trial, site: Site, rng: np.random.Generator) -> tuple[list[Trial], Twin]:
        """Trials on a twin that has seen the training reads alone, and that twin."""
        from roomprint.dataset.twin import fit_twin

        training, test = real.training.reads, real.tests["recorded"]
        with threadpool_limits(1):  # the same levels, and so the same cells, on any number of cores
            twin = fit_twin(Survey(training, site), int(rng.integers(2**31)))
            taught = twin.simulate_like(training, rng)
            # Each draw's seed gives it other days and devices, where the training part did not show them.
            again = (replace(twin, seed=twin.seed + draw) for draw in range(_draws(test.reads)))
            asked = Reads.concat(
                [_renamed(each.simulate_like(test.reads, rng), n) for n, each in enumerate(again)]
            )
        both = Reads.concat([training, _renamed(taught, 0)])
        on_twin = self._trial(real.split, "twin", make_windows(taught), simulated=make_windows(asked))
        on_both = self._trial(real.split, "both", make_windows(both))
        return [replace(each, tests=each.tests | real.tests) for each in (on_twin, on_both)], twin

    def by_radio(self, real: Trial) -> Iterator[Trial]:
        sides = real.training.reads, real.tests["recorded"].reads
        if not set(RADIOS) <= {each.radio for each in sides[0].transmitters}:
            return
        for radio in RADIOS:
            training, test = (
                side.keep_readings(
                    np.array([each.radio == radio for each in side.transmitters])[side.transmitter]
                )
                for side in sides
            )
            if all(len(side) and (place_of_reads(side, self.scheme) >= 0).any() for side in (training, test)):
                yield self._trial(real.split, radio, make_windows(training), recorded=make_windows(test))

    def by_length(self, folds: list[Trial]) -> Iterator[Trial]:
        usual_run = min(np.median(_run_lengths(each.tests["recorded"])) for each in folds)
        longest = max(usual_run / 2, min(usual_run, DEFAULT_READS))  # so that enough windows are full
        lengths = [length for length in WINDOW_LENGTHS if length <= longest]
        for real in folds if len(lengths) > 1 else ():
            tests = {"recorded": self._scored(real.tests["recorded"], lengths[-1])}
            for length in lengths:
                yield Trial(real.split, f"{length} reads", real.training, tests, length)
