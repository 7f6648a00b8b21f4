"""Fitting what differs between visits, days and devices, by the method of moments."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.twin.contrasts import (
    Contrasts,
    find_radios,
    find_switched_off,
    shared_variance,
    shrunk_means,
)
from roomprint.dataset.twin.fit_map import WELL_HEARD_DB, Evidence, Trend, surprises
from roomprint.dataset.twin.fit_rooms import ANYWHERE_IN_ROOM, change_within_rooms
from roomprint.dataset.twin.fit_roughness import MIN_SPOTS_FOR_ROUGHNESS, fit_roughness
from roomprint.dataset.twin.fit_stray import fit_stray
from roomprint.dataset.twin.observations import Observations
from roomprint.dataset.twin.occasions import OFF_DB
from roomprint.dataset.twin.parameters import Change
from roomprint.dataset.twin.pathloss import PathLoss

MIN_CONTRASTS = 6
MIN_SHARE_REVISITED = 0.1
MIN_SPOTS_TO_COMPARE = 20
BACKFITTING_ROUNDS = 5
LINKS_OF_DOUBT = 5.0

type Residuals = Callable[[], Floats]
"""[link], how far its power now lies from what other links lead one to expect; NaN where there are none."""


class ChangeFit:
    """Finds the change, and takes each device's and each day's part out of the observations' powers."""

    def __init__(
        self,
        seen: Observations,
        path_loss_of: Callable[[Evidence], PathLoss],
        rng: np.random.Generator,
        notes: list[str],
    ) -> None:
        self._seen, self._links, self._rng, self._notes = seen, seen.links, rng, notes
        self.change = Change()
        self.radio: Ints = np.arange(len(seen.links.channel))
        self.days: dict[int, Floats] = {}
        self.devices: dict[str | None, float] = {}
        repeats = len(Contrasts.between_visits(seen.links, seen.power))
        self.revisited = repeats >= max(MIN_CONTRASTS, MIN_SHARE_REVISITED * len(seen.links))
        if self.revisited:
            self._from_second_visits()
        elif seen.spots.in_metres and len(seen.spots.points) >= MIN_SPOTS_TO_COMPARE:
            self._from_neighbours(path_loss_of)
        else:
            self._from_defaults(path_loss_of)
        if len(seen.days) == 1:
            self._allow_for_other_days()

    def _from_second_visits(self) -> None:
        seen, links = self._seen, self._links
        _, cell, visits = np.unique(links.cell, return_inverse=True, return_counts=True)

        def from_usual() -> Floats:
            usual = np.where(visits > 1, np.bincount(cell, seen.power) / visits, np.nan)
            return seen.power - usual[cell]

        self._remove_devices(from_usual, BACKFITTING_ROUNDS)
        contrasts = Contrasts.between_visits(links, seen.power)
        self.radio = find_radios(links, contrasts, seen.day)
        contrasts = self._well_heard(
            contrasts, (seen.power[contrasts.link] + seen.power[contrasts.earlier]) / 2
        )
        overnight = seen.day[links.stop[contrasts.link]] != seen.day[links.stop[contrasts.earlier]]
        self._fit_offset(contrasts)
        self._fit_days(contrasts, overnight, from_usual, BACKFITTING_ROUNDS)
        own = np.mean(contrasts.db**2 - (seen.noise[contrasts.link] + seen.noise[contrasts.earlier]) / 2)
        own -= self.change.offset_db**2 + self.change.day_db**2 * overnight.mean()
        self.change = replace(self.change, visit_db=float(np.sqrt(max(own, 0))))
        self._fit_stray(contrasts)
        self._fit_absences()

    def _fit_stray(self, contrasts: Contrasts) -> None:
        seen, links = self._seen, self._links
        transmitter = links.transmitter[contrasts.link]
        contrasts = contrasts.take(self.radio[transmitter] == transmitter)
        self.change = replace(self.change, stray=fit_stray(links, contrasts, seen.evidence()))

    def _from_neighbours(self, path_loss_of: Callable[[Evidence], PathLoss]) -> None:
        seen, links, evidence = self._seen, self._links, self._seen.evidence()
        trend = Trend.of(path_loss_of(evidence), seen.spots)
        surprise = surprises(evidence, trend, fit_roughness(evidence, trend))
        predicted = (evidence.dbm - surprise).ravel()[links.cell]

        def from_predicted() -> Floats:
            return seen.power - predicted

        self._remove_devices(from_predicted, 1)
        contrasts = Contrasts(np.arange(len(links)), np.arange(len(links)), from_predicted())
        self.radio = find_radios(links, contrasts, seen.day)
        contrasts = self._well_heard(contrasts, predicted)
        self._fit_offset(contrasts)
        self._fit_days(contrasts, np.full(len(contrasts), len(seen.days) > 1), from_predicted, 1)
        self._bound_visit(trend)

    def _bound_visit(self, trend: Trend) -> None:
        """A visit's own change is part of what sets a spot apart from its neighbours, so it is no more."""
        apart = fit_roughness(self._seen.evidence(self.change.offset_db**2), trend).multipath_db
        self.change = replace(self.change, visit_db=min(self.change.visit_db, apart))
        source = "the default" if apart > self.change.visit_db else "all that sets neighbouring points apart"
        self._note_visits(source)

    def _bound_room_visit(self) -> None:
        # One device's neighbouring rooms can be far more alike than two devices' visits to one room.
        alone = len(self._seen.devices) == 1
        self.change = change_within_rooms(self._seen.evidence()) if alone else ANYWHERE_IN_ROOM
        bounded = self.change.visit_db < ANYWHERE_IN_ROOM.visit_db
        self._note_visits("a guess from the rooms that sound most alike" if bounded else "the default")

    def _note_visits(self, source: str) -> None:
        self._notes.append(
            f"Too few {'points' if self._seen.spots.in_metres else 'rooms'} were visited twice to show how "
            f"visits differ, so each transmitter changes by {self.change.visit_db:.1f} dB a visit, "
            f"which is {source}."
        )

    def _note_days(self) -> None:
        self._notes.append(
            "The survey cannot show how days differ, so on another day each transmitter drifts by "
            f"the default {self.change.day_db:g} dB."
        )

    def _allow_for_other_days(self) -> None:
        """Doors and furniture stay put for a day, so one day's visits are more alike than later ones."""
        usual, own = Change().visit_db, self.change.visit_db
        if own < usual:
            # The map holds the surveyed day's part, so a later day differs from it by that and by its own.
            self.change = replace(self.change, later_db=float(np.sqrt(2 * (usual**2 - own**2))))
            self._notes.append(
                "All visits fell on one day, so visits on other days differ from them as if each had "
                f"changed by the default {usual:g} dB."
            )

    def _from_defaults(self, path_loss_of: Callable[[Evidence], PathLoss]) -> None:
        spots = self._seen.spots
        if not spots.in_metres:
            self._bound_room_visit()
        elif len(spots.points) >= MIN_SPOTS_FOR_ROUGHNESS:
            self._bound_visit(Trend.of(path_loss_of(self._seen.evidence()), spots))
        else:
            self._note_visits("the default")
        self._note_days()
        unknown = np.full(len(self._links), np.nan)
        self._remove_devices(lambda: unknown, 1)
        self._remove_days(lambda: unknown, 0)

    def _well_heard(self, contrasts: Contrasts, level: Floats) -> Contrasts:
        """Near the floor, changes look small because large ones are not heard."""
        return contrasts.take(level >= self._clear_of_floor(level))

    def _clear_of_floor(self, level: Floats) -> float:
        return min(self._seen.threshold.dbm + WELL_HEARD_DB, float(np.median(level)))

    def _fit_offset(self, contrasts: Contrasts) -> None:
        transmitter = self._links.transmitter[contrasts.link]
        lead = self.radio[transmitter] == transmitter
        variance = shared_variance(contrasts.db[lead], contrasts.sharing(self._links.stop)[lead])
        self.change = replace(self.change, offset_db=(variance or 0.0) ** 0.5)

    def _fit_days(self, contrasts: Contrasts, overnight: Bools, residuals: Residuals, rounds: int) -> None:
        groups = contrasts.sharing_drift(self._links, self._seen.day)
        variance = shared_variance(contrasts.db[overnight], groups[overnight])
        if variance is None:
            self._note_days()
        else:
            self.change = replace(self.change, day_db=variance**0.5)
        self._remove_days(residuals, 0 if variance is None else rounds)

    def _remove_days(self, residuals: Residuals, rounds: int) -> None:
        seen, (days, count) = self._seen, self._seen.off.shape
        shift, slot = np.zeros(days * count), seen.day[self._links.stop] * count + self._links.transmitter
        doubt = (self.change.visit_db / max(self.change.day_db, 0.01)) ** 2
        for _ in range(rounds):
            values = residuals() + shift[slot]
            usable = ~np.isnan(values)
            step = shrunk_means(values[usable], slot[usable], len(shift), doubt) - shift
            shift += step
            seen.power = seen.power - step[slot]
        # What all surveyed days share cannot be told from the map, so it is drawn.
        common = self._rng.normal(0, self.change.day_db / np.sqrt(days), count)[self.radio]
        seen.power = seen.power - common[self._links.transmitter]
        self.days = dict(zip(seen.days, shift.reshape(days, count) + common, strict=True))

    def _remove_devices(self, residuals: Residuals, rounds: int) -> None:
        seen, device = self._seen, self._seen.device[self._links.stop]
        offsets = np.zeros(len(seen.devices))
        compared = np.full(len(offsets), len(offsets) == 1)
        for _ in range(rounds if len(offsets) > 1 else 0):
            values = residuals()
            expected = seen.power - values
            usable = expected >= self._clear_of_floor(seen.power)
            compared[device[usable]] = True
            step = shrunk_means(values[usable], device[usable], len(offsets), LINKS_OF_DOUBT)
            offsets += step
            seen.power = seen.power - step[device]
        if compared.sum() > 2:
            self.change = replace(self.change, device_db=float(offsets[compared].std(ddof=1)))
        if not compared.all():
            self._notes.append(
                f"{np.sum(~compared)} of {len(compared)} devices shared no place with another, so their "
                f"offsets are drawn with a deviation of {self.change.device_db:.1f} dB."
            )
            offsets[~compared] = self._rng.normal(0, self.change.device_db, np.sum(~compared))
            # Simulating adds the offset, so it must leave the map as a measured one does.
            seen.power = seen.power - np.where(compared, 0, offsets)[device]
        known = compared | [device is not None for device in seen.devices]
        self.devices = {seen.devices[each]: float(offsets[each]) for each in np.flatnonzero(known)}

    def _fit_absences(self) -> None:
        seen, links = self._seen, self._links
        margin = (seen.power - seen.threshold.dbm) / np.hypot(seen.threshold.soft_db, self.change.visit_db)
        if len(seen.days) > 1:
            seen.off, telling = find_switched_off(
                links, seen.day, (margin > 2) & (2 * links.heard > links.scanned)
            )
            telling &= telling.sum(axis=0) > 1
            for shift, off in zip(self.days.values(), seen.off, strict=True):
                shift[off] = OFF_DB
            self.change = replace(
                self.change, switched_off=float(seen.off[telling].sum() / max(int(telling.sum()), 1))
            )
        loud = links.cell[margin > 3]
        silent, heard = seen.silences().ravel()[loud], seen.table().ravel()[loud]
        chances = max(float((silent + heard - 1).sum()), 1)
        self.change = replace(self.change, absent=float(silent.sum()) / chances)
