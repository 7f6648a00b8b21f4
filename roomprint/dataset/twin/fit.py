"""Fitting a twin to a survey."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from roomprint.core.reads import Bools, Floats, Reads, factorize
from roomprint.dataset.twin.fit_change import (
    MIN_CONTRASTS,
    Contrasts,
    find_radios,
    find_switched_off,
    scans_by,
    shared_variance,
    shrunk_means,
)
from roomprint.dataset.twin.fit_map import Evidence, fit_roughness, surprises, tie_to_evidence
from roomprint.dataset.twin.fit_pathloss import fit_path_loss
from roomprint.dataset.twin.fit_radio import Threshold, fit_fading, fit_receiver, level_step
from roomprint.dataset.twin.fit_spots import find_spots, laid_out_by_sound
from roomprint.dataset.twin.itinerary import DAY_S
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.occasions import OFF_DB, Occasions
from roomprint.dataset.twin.parameters import Change
from roomprint.dataset.twin.pathloss import DEFAULT_CLEARANCE_M, PathLoss, Walls, source_of
from roomprint.dataset.twin.shadowing import Shadowing
from roomprint.dataset.twin.twin import Twin
from roomprint.labeling.survey import Survey

MAX_TRANSMITTERS = 5000
WELL_HEARD_DB = 8.0
MIN_SHARE_REVISITED = 0.1
MIN_SPOTS_TO_COMPARE = 20
ROOM_VISIT_DB = 4.5
"""Stands in for `Change.visit_db` where a label names only the room, and the next visit stands elsewhere."""
BACKFITTING_ROUNDS = 5


def fit_twin(survey: Survey, seed: int = 0) -> Twin:
    """Fit a twin to all labelled reads of a survey. To judge a model with it, pass the training part only.

    Many buildings would have given these reads. `seed` picks one, so the map is as rough as a real one.
    """
    return _Fit(survey, seed).twin()


def _commonest_transmitters(reads: Reads, notes: list[str]) -> Reads:
    if len(reads.transmitters) <= MAX_TRANSMITTERS:
        return reads
    notes.append(f"The twin has the {MAX_TRANSMITTERS} most heard of {len(reads.transmitters)} transmitters.")
    kept = np.argsort(-np.bincount(reads.transmitter), kind="stable")[:MAX_TRANSMITTERS]
    return reads.keep_readings(np.isin(reads.transmitter, kept))


class _Fit:
    def __init__(self, survey: Survey, seed: int) -> None:
        self.site, self.seed, self.rng = survey.site, seed, np.random.default_rng([seed, 2])
        self.notes: list[str] = []
        reads, spot, spots = find_spots(_commonest_transmitters(survey.reads, self.notes), self.notes)
        links, step = Links.of(reads, spot), level_step(reads.dbm)
        self.transmitters, self.links = reads.transmitters, links
        self.fading, self.power, self.noise = fit_fading(links, step, self.notes)
        self.receiver = fit_receiver(links, self.power, reads.dbm, step, self.notes)
        self.threshold = Threshold.of(self.receiver, self.fading, links)
        self.spots = spots if spots.in_metres else laid_out_by_sound(spots, links, self.power)
        self.shape = (len(spots.names), len(reads.transmitters))

        session = reads.session[links.first_read]
        begun = reads.time[np.searchsorted(reads.session, session)]
        busiest = np.angle(np.exp(2j * np.pi * (begun % DAY_S) / DAY_S).sum()) / (2 * np.pi)
        self.occasions = Occasions(day_starts_s=float((busiest + 0.5) * DAY_S))
        self.days, self.day = np.unique(self.occasions.day_of(begun), return_inverse=True)
        self.device, self.devices = factorize([reads.sessions[each].device for each in session])
        self.off = np.zeros((len(self.days), self.shape[1]), bool)
        self.radio = np.arange(self.shape[1])
        self.change = Change()

    def twin(self) -> Twin:
        self._fit_change()
        evidence = self._evidence(self.change.visit_db**2 + self.change.offset_db**2)
        path_loss = self._path_loss(evidence)
        trend = path_loss.dbm(evidence.points)
        free = Shadowing.draw(
            fit_roughness(evidence, trend), self.shape[1], self.rng, evidence.points.shape[1]
        )
        free = replace(free, amplitudes=free.amplitudes[self.radio])
        return Twin(
            self.site,
            self.transmitters,
            self.radio,
            self.spots,
            path_loss,
            tie_to_evidence(free, evidence, trend, self.radio, self.rng),
            self.fading,
            self.receiver,
            self.change,
            self.occasions,
            self.seed,
            tuple(self.notes),
        )

    def _table(self, values: Floats | None = None) -> Floats:
        sums = np.bincount(self.links.cell, values, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(np.float32)

    def _silences(self) -> Floats:
        links = self.links
        silent = scans_by(links.spot, self.shape[0], links) - self._table()
        for day, column in zip(*self.off.nonzero(), strict=True):
            asked = (self.day == day) & (links.scans[:, links.channel[column]] > 0)
            silent[:, column] -= np.bincount(links.spot[asked], minlength=self.shape[0])
        return np.maximum(silent, 0)

    def _evidence(self, visit_variance: float) -> Evidence:
        visits = self._table()
        return Evidence(
            self.spots.points,
            np.where(visits > 0, self._table(self.power) / np.maximum(visits, 1), np.nan),
            self._table(self.noise + visit_variance) / np.maximum(visits, 1) ** 2 + 1e-3,
            self._silences(),
            self.threshold.dbm,
            float(np.sqrt(self.threshold.soft_db**2 + visit_variance)),
            self.change.absent,
        )

    def _path_loss(self, evidence: Evidence) -> PathLoss:
        anchors = self.site.transmitters if self.spots.in_metres else {}
        sources = np.zeros((self.shape[1], evidence.points.shape[1]))
        clearance, known = np.full(self.shape[1], DEFAULT_CLEARANCE_M), np.zeros(self.shape[1], bool)
        for column, each in enumerate(self.transmitters):
            if each.id in anchors:
                sources[column], clearance[column] = source_of(anchors[each.id], self.spots.usual_floor)
                known[column] = True
        walls = Walls(self.site.walls if self.spots.in_metres else ())
        start = PathLoss(sources, clearance, np.zeros(0), np.zeros(0), walls)
        return fit_path_loss(evidence, start, known, self.spots.in_metres)

    def _well_heard(self, contrasts: Contrasts) -> Contrasts:
        """Near the floor, changes look small because large ones are not heard."""
        level = (self.power[contrasts.link] + self.power[contrasts.earlier]) / 2
        return contrasts.take(level >= min(self.threshold.dbm + WELL_HEARD_DB, np.median(level)))

    def _fit_change(self) -> None:
        links = self.links
        repeats = Contrasts.between_visits(links, self.power)
        if len(repeats) >= max(MIN_CONTRASTS, MIN_SHARE_REVISITED * len(links)):
            self._fit_from_second_visits()
        elif self.spots.in_metres and self.shape[0] >= MIN_SPOTS_TO_COMPARE:
            self._fit_from_neighbours()
        else:
            self.change = Change() if self.spots.in_metres else Change(visit_db=ROOM_VISIT_DB)
            self.notes.append(
                "Too few places were visited twice to show how visits differ, so each transmitter changes "
                f"by the default {self.change.visit_db:g} dB a visit and {self.change.day_db:g} dB a day."
            )
            self._remove_devices(None)
            self._remove_days(None)

    def _from_usual(self) -> Floats:
        """[link], its power minus the mean of all visits to its spot; NaN where there is no other."""
        _, cell, visits = np.unique(self.links.cell, return_inverse=True, return_counts=True)
        return np.where(visits[cell] > 1, self.power - (np.bincount(cell, self.power) / visits)[cell], np.nan)

    def _fit_from_second_visits(self) -> None:
        links = self.links
        self._remove_devices(self._from_usual, BACKFITTING_ROUNDS)
        contrasts = Contrasts.between_visits(links, self.power)
        self.radio = find_radios(links, contrasts)
        contrasts = self._well_heard(contrasts)
        day = self.day[links.stop]
        overnight = day[contrasts.link] != day[contrasts.earlier]
        offset, drift = self._offset_and_drift(contrasts, overnight)
        own = np.mean(contrasts.db**2 - (self.noise[contrasts.link] + self.noise[contrasts.earlier]) / 2)
        own -= offset + (drift or 0) * overnight.mean()
        self.change = replace(self.change, visit_db=float(np.sqrt(max(own, 0))))
        self._remove_days(None if drift is None else self._from_usual, BACKFITTING_ROUNDS)
        self._fit_absences()

    def _fit_from_neighbours(self) -> None:
        links, evidence = self.links, self._evidence(0.0)
        trend = self._path_loss(evidence).dbm(evidence.points)
        predicted = (evidence.dbm - surprises(evidence, trend, fit_roughness(evidence, trend))).ravel()[
            links.cell
        ]

        def surprise() -> Floats:
            return self.power - predicted

        self._remove_devices(surprise)
        every = np.arange(len(links))
        contrasts = Contrasts(every, every, surprise())
        self.radio = find_radios(links, contrasts)
        contrasts = contrasts.take(predicted >= min(self.threshold.dbm + WELL_HEARD_DB, np.median(predicted)))
        offset, drift = self._offset_and_drift(contrasts, np.full(len(contrasts), len(self.days) > 1))
        self._remove_days(None if drift is None else surprise)
        # A visit's own change is part of what sets a spot apart from its neighbours, so it cannot be more.
        unexplained = fit_roughness(self._evidence(offset), trend).multipath_db
        self.change = replace(self.change, visit_db=min(self.change.visit_db, unexplained))
        self.notes.append(
            "Too few points were visited twice to show how visits differ, so each transmitter changes by "
            f"{self.change.visit_db:.1f} dB a visit: the default, or all that neighbouring points leave room for."
        )

    def _offset_and_drift(self, contrasts: Contrasts, overnight: Bools) -> tuple[float, float | None]:
        """Their variances, which also go into `change`."""
        links, transmitter = self.links, self.links.transmitter[contrasts.link]
        lead = self.radio[transmitter] == transmitter
        offset = shared_variance(contrasts.db[lead], contrasts.sharing(links.stop)[lead]) or 0.0
        days = contrasts.sharing(self.day[links.stop]) * self.shape[1] + transmitter
        drift = shared_variance(contrasts.db[overnight], days[overnight])
        self.change = replace(self.change, offset_db=offset**0.5)
        if drift is None:
            self.notes.append(
                "The survey cannot show how days differ, so on another day each transmitter drifts by "
                f"the default {self.change.day_db:g} dB, and none is switched off."
            )
        else:
            self.change = replace(self.change, day_db=drift**0.5)
        return offset, drift

    def _remove_devices(self, residual, rounds: int = 1) -> None:
        offsets, device = np.zeros(len(self.devices)), self.device[self.links.stop]
        for _ in range(rounds if residual and len(self.devices) > 1 else 0):
            values = residual()
            usable = ~np.isnan(values) & (self.power - values > self.threshold.dbm + WELL_HEARD_DB)
            step = shrunk_means(values[usable], device[usable], len(offsets), 5.0)
            offsets += step
            self.power = self.power - step[device]
        if np.count_nonzero(offsets) > 2:
            self.change = replace(self.change, device_db=float(offsets[offsets != 0].std(ddof=1)))
        self.occasions = replace(
            self.occasions, devices=dict(zip(self.devices, offsets.tolist(), strict=True))
        )

    def _remove_days(self, residual, rounds: int = 1) -> None:
        # What all surveyed days share cannot be told from the map, so it is drawn.
        days, count = self.off.shape
        common = self.rng.normal(0, self.change.day_db / np.sqrt(days), count)[self.radio]
        shift, slot = np.zeros(days * count), self.day[self.links.stop] * count + self.links.transmitter
        doubt = (self.change.visit_db / max(self.change.day_db, 0.01)) ** 2 + 0.1
        for _ in range(rounds if residual else 0):
            values = residual() + shift[slot]
            usable = ~np.isnan(values)
            step = shrunk_means(values[usable], slot[usable], len(shift), doubt) - shift
            shift += step
            self.power = self.power - step[slot]
        self.power = self.power - common[self.links.transmitter]
        shifts = shift.reshape(days, count) + common
        self.occasions = replace(self.occasions, days=dict(zip(self.days.tolist(), shifts, strict=True)))

    def _fit_absences(self) -> None:
        links = self.links
        loud = self.power > self.threshold.dbm + 2 * np.hypot(self.threshold.soft_db, self.change.visit_db)
        if len(self.days) > 1:
            self.off, telling = find_switched_off(links, self.day, loud & (2 * links.heard > links.scanned))
            telling &= telling.sum(axis=0) > 1
            for shift, off in zip(self.occasions.days.values(), self.off, strict=True):
                shift[off] = OFF_DB
            self.change = replace(
                self.change, switched_off=float(self.off[telling].sum() / max(telling.sum(), 1))
            )
        loud &= self.power > self.threshold.dbm + 3 * np.hypot(self.threshold.soft_db, self.change.visit_db)
        silent, heard = self._silences().ravel()[links.cell[loud]], self._table().ravel()[links.cell[loud]]
        self.change = replace(self.change, absent=float(silent.sum() / max((silent + heard - 1).sum(), 1)))
