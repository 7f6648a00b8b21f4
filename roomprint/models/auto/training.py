"""Building the experts, and letting held-out visits and places of the survey decide how far to trust each."""

from dataclasses import replace
from itertools import compress

import numpy as np

from roomprint.core.reads import Floats, Ints, Reads
from roomprint.core.text import counted
from roomprint.dataset.places import Places
from roomprint.dataset.spikes import tame_survey
from roomprint.dataset.windows import Columns, Windows
from roomprint.labeling.site import Site
from roomprint.models.auto.blend import Blend
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import ReadNoise
from roomprint.models.auto.fingerprints import (
    build_fingerprints,
    place_regression,
    shrunk_mean,
    visit_variance,
)
from roomprint.models.auto.floor_plan import FloorPlan
from roomprint.models.auto.motion import HISTORY_READS, Motion, change_scores
from roomprint.models.auto.outages import mend_outages
from roomprint.models.auto.radio_map import FLOOR_AS_METRES, MapMaker
from roomprint.models.auto.redundancy import independence
from roomprint.models.auto.stays import Stays, cut_stays
from roomprint.models.auto.summary import Summary, read_summaries, sum_by
from roomprint.models.auto.surveyor import asking_device, find_surveyor
from roomprint.models.auto.validation import Examiner, Key, Sheet, join, place_folds, visit_folds
from roomprint.models.auto.weighing import MIN_QUESTIONS, fit_blend

MIN_MAP_SPOTS = 8
USUAL_READ_DB = 3.0
LEAST_WEIGHT = 0.01
BLOCK_IN_PRECISIONS = 1.0
STILL_SAMPLES = 2000
STILL_WITHIN_M = 0.05


def _read_noise(reads: Reads, stay: Ints, stays: Stays, columns: Columns) -> ReadNoise:
    column = columns.of(reads)[reads.transmitter]
    cell = stay[reads.read_of_reading], column
    shortfall = stays.summary.level[cell] - reads.dbm
    sums, squares, freedom = (
        sum_by(column, each, len(columns))
        for each in (shortfall, shortfall**2, 1 - 1 / stays.summary.heard[cell])
    )
    variance, bias = shrunk_mean(squares, freedom, USUAL_READ_DB**2), shrunk_mean(sums, freedom, 0.0)
    return ReadNoise(variance, bias, independence(stays.summary))


def _known_positions(site: Site, columns: Columns, stays: Stays) -> Floats:
    floors = np.unique(np.nan_to_num(stays.position[:, 2]))
    known = np.full((len(columns), 3), np.nan)
    for name, anchor in site.transmitters.items():
        if name in columns.index:
            floor = floors[0] if len(floors) == 1 else anchor.floor
            known[columns.index[name]] = (
                anchor.x,
                anchor.y,
                np.nan if floor is None else FLOOR_AS_METRES * floor,
            )
    return known


class Trainer:
    def __init__(
        self, reads: Reads, places: Places, columns: Columns, site: Site, length: int, seed: int
    ) -> None:
        self.notes: list[str] = []
        reads = tame_survey(reads)
        self._reads, self._places, self.columns = reads, places, columns
        self.surveyor = find_surveyor(reads)
        self._device = asking_device(self.surveyor, None)
        self._rng = np.random.default_rng(seed)
        self._stays, stay = cut_stays(reads, places.of(reads), columns)
        self._noise = _read_noise(reads, stay, self._stays, columns)
        self._visit_variance = visit_variance(self._stays)
        self._mend_outages()
        self._map_maker, outlined = None, []
        placed = self._stays.take(self._stays.placed)
        if len(np.unique(placed.spot)) >= MIN_MAP_SPOTS:
            plan = FloorPlan.of(places, site, placed.position, placed.place)
            known = _known_positions(site, self.columns, placed)
            self._map_maker = MapMaker(placed, known, plan, self._noise)
            outlined = list(plan.outlines)
        self._examiner = Examiner(reads, stay, self._stays, self.columns, length, outlined, self._rng)

    def train(self) -> tuple[list[Expert], Blend, Motion]:
        experts = self._experts(self._stays)
        keys: list[Key] = []
        sheets: list[list[Sheet]] = []
        # Sheets are in single precision, which cannot hold a map projection's millions of metres.
        origin = np.fmin.reduce(self._stays.position[:, :2])
        block_m = BLOCK_IN_PRECISIONS * self._map_maker.precision if self._map_maker else 0.1
        for fold in visit_folds(self._stays) + place_folds(self._stays, block_m, self._rng):
            seen = self._stays.take(~fold.held)
            windows, key = self._examiner.ask(fold, seen)
            keys.append(key._replace(position=key.position - origin))
            sheets.append([Sheet.fill(each, windows, self._device, origin) for each in self._experts(seen)])
        answerable = sum((key.place >= 0).sum() for key in keys)
        if answerable < MIN_QUESTIONS:
            self.notes.append(
                "Too few places have a second visit to check the confidence. Collect them again."
            )
        blend, walked = Blend(), bool((self._stays.leg >= 0).mean() > 0.5)
        if sum(len(key.place) for key in keys) >= MIN_QUESTIONS:
            answers = [*map(join, zip(*sheets, strict=True))]
            blend = fit_blend(experts, answers, join(keys), self._places, self._device)
        return experts, blend, self._motion(walked)

    def _mend_outages(self) -> None:
        stays, measured, gone, patchy = mend_outages(self._stays)
        for left_out, why in (
            (gone, "that vanished during the survey."),
            (patchy, "that many visits went without. If any are new, visit the older places again."),
        ):
            if left_out.any():
                self.notes.append(f"Left out {counted(int(left_out.sum()), 'transmitter', '')} {why}")
        kept = ~(gone | patchy)
        self.columns = Columns(list(compress(self.columns.transmitters, kept)))
        summary = Summary(*(each.compress(kept, axis=1) for each in stays.summary))
        self._stays = replace(stays, summary=summary)
        weights = self._noise.independence * np.maximum(measured, LEAST_WEIGHT).astype(np.float32)
        self._noise = ReadNoise(*(each[kept] for each in self._noise._replace(independence=weights)))
        self._visit_variance = self._visit_variance[kept]

    def _experts(self, stays: Stays) -> list[Expert]:
        prints = build_fingerprints(stays, self._visit_variance, self._noise)
        if not self._map_maker or len(self._places.unplaced):
            prints.regression = place_regression(stays, prints.field)
        return [prints, self._map_maker.draw(stays)] if self._map_maker else [prints]

    def _motion(self, mostly_walked: bool) -> Motion:
        reads = self._reads
        windows = Windows(reads, np.arange(len(reads)), HISTORY_READS)
        starts = windows.ends + 1 - windows.sizes
        travel = np.square(reads.position - reads.position[starts]).sum(axis=1)
        still = np.flatnonzero(~(travel > STILL_WITHIN_M**2))
        windows = windows.take(np.sort(self._rng.permutation(still)[:STILL_SAMPLES]))
        parts = (read_summaries(part.batch(self.columns)) for part in windows.chunks(self.columns))
        scores = np.concatenate([change_scores(part, self._noise.variance) for part in parts])
        return Motion.fit(scores, mostly_walked)
