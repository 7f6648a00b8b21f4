"""A twin: a fixed map of mean levels, and all that makes a visit differ from it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from roomprint.core.errors import RoomprintError, UnsuitableSurveyError
from roomprint.core.reads import Floats, Ints, Reads
from roomprint.core.records import Transmitter
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.dataset.twin.occasions import Occasions
from roomprint.dataset.twin.parameters import Change, Fading, Receiver
from roomprint.dataset.twin.pathloss import PathLoss, source_of
from roomprint.dataset.twin.shadowing import Shadowing
from roomprint.dataset.twin.shadows import Shadows, sectors
from roomprint.dataset.twin.spots import Spots, named_rng
from roomprint.dataset.twin.visits import listen
from roomprint.labeling.site import Anchor, Site


@dataclass(frozen=True, eq=False)
class Twin:
    """Comes from `fit_twin` or `twin_of_site`. Try other parameters with `dataclasses.replace`."""

    site: Site
    transmitters: tuple[Transmitter, ...]
    radio: Ints
    """[transmitter], the first one sent by the same radio. The networks of one access point fade together."""
    depth: Floats
    """[transmitter], its fading as a multiple of the usual: a BLE beacon hops between three channels."""
    duty: Floats
    """[transmitter], how often it is heard as a multiple of the usual: some advertise seldom."""
    spots: Spots
    path_loss: PathLoss
    shadowing: Shadowing
    fading: Fading = field(default_factory=Fading)
    receiver: Receiver = field(default_factory=Receiver)
    change: Change = field(default_factory=Change)
    occasions: Occasions = field(default_factory=Occasions)
    seed: int = 0
    """Fixes what must be the same in every simulation: each day's drift, each device's offset."""
    notes: tuple[str, ...] = ()
    """Which defaults stood in for what the survey could not show, in sentences for the user."""
    shadows: Shadows | None = None
    """Only a twin of a survey with positions has them."""
    revisited: bool = False
    """Whether second visits showed how visits differ. Without them, that is a guess."""

    def mean_dbm(
        self, points: Floats, columns: Ints | slice = slice(None), rooms: Iterable[str] = ()
    ) -> Floats:
        """[point, transmitter], the mean power over all visits. A point's room defaults to the nearest."""
        dbm = self.path_loss.dbm(points, columns) + self.shadowing.db(points, columns)
        if self.shadows is not None:
            sector = sectors(points, self.path_loss.sources[columns])
            dbm += self.shadows.db(sector, self.spots.room_at(points, rooms), columns)
        return dbm

    @cached_property
    def spot_dbm(self) -> Floats:
        """[spot, transmitter], no lower than the floor."""
        return np.maximum(self.mean_dbm(self.spots.points), self.receiver.floor_dbm).astype(np.float32)

    def simulate(self, itinerary: Itinerary, rng: np.random.Generator) -> Reads:
        """Fresh visits along an itinerary. Ticks at which nothing is heard are left out."""
        return listen(self, itinerary, rng, never_silent=False)

    def simulate_like(self, reads: Reads, rng: np.random.Generator) -> Reads:
        """Fresh visits with the sessions, times, channels and labels of these reads, but not their levels.

        Each of those reads heard something, so here each hears at least its strongest transmitter.
        """
        return listen(self, Itinerary.of(reads), rng, never_silent=True)

    def with_transmitters(self, placed: Mapping[str, Anchor]) -> Twin:
        """With these transmitters moved or, where the name is new, added.

        What was measured of a moved one no longer holds: it gets path loss, the site's walls and fresh
        shadowing. It keeps its power if its old position was known, and else gets the usual one.
        """
        if not placed:
            return self
        if not self.spots.in_metres:
            raise UnsuitableSurveyError(
                "The survey has no positions, so a transmitter cannot be placed in it. "
                "Record with `collect --at X,Y`, or simulate the building from a site file."
            )
        old, index = self.path_loss, {each.id: column for column, each in enumerate(self.transmitters)}
        added = tuple(Transmitter(name) for name in placed if name not in index)
        trusted = [index[name] for name in self.site.transmitters if name in index] or list(index.values())
        twin = self._columns(np.append(np.arange(len(index)), np.zeros(len(added), np.int64)))
        index |= {each.id: column for column, each in enumerate(added, len(index))}
        loss, shadowing, radio = twin.path_loss, twin.shadowing, twin.radio.copy()
        twin.depth[len(self.transmitters) :] = twin.duty[len(self.transmitters) :] = 1
        for name, anchor in placed.items():
            column = index[name]
            loss.sources[column], loss.clearance[column] = source_of(anchor, self.spots.usual_floor)
            if name not in self.site.transmitters or column >= len(self.transmitters):
                loss.dbm_at_1m[column] = np.median(old.dbm_at_1m[trusted])
                loss.exponent[column] = np.median(old.exponent[trusted])
            if anchor.dbm_at_1m is not None:
                loss.dbm_at_1m[column] = anchor.dbm_at_1m
            rng = named_rng(self.seed, "shadowing", name, anchor)
            shadowing.amplitudes[column] = Shadowing.fresh_amplitudes(shadowing.roughness, 1, rng)
            shadowing.correction[column] = 0
            if twin.shadows is not None:
                fresh = Shadows.draw(shadowing.roughness, 1, len(self.spots.rooms), rng)
                twin.shadows.by_sector[[column]], twin.shadows.by_room[[column]] = (
                    fresh.by_sector,
                    fresh.by_room,
                )
            radio[column] = -1 - column
        return replace(
            twin,
            site=replace(self.site, transmitters={**self.site.transmitters, **placed}),
            transmitters=self.transmitters + added,
            radio=_first_of_each(radio),
            occasions=twin.occasions.forgetting([index[name] for name in placed]),
        )

    def without_transmitters(self, names: Collection[str]) -> Twin:
        if not names:
            return self
        known = [each.id for each in self.transmitters]
        if unknown := sorted(set(names) - set(known)):
            raise RoomprintError(f"There is no transmitter {unknown[0]!r}. Some are: {', '.join(known[:5])}.")
        kept = np.flatnonzero([name not in names for name in known])
        if not len(kept):
            raise RoomprintError("That leaves no transmitter. Keep at least one.")
        anchors = {name: anchor for name, anchor in self.site.transmitters.items() if name not in names}
        return replace(self._columns(kept), site=replace(self.site, transmitters=anchors))

    def _columns(self, columns: Ints) -> Twin:
        """A copy with these transmitters in this order."""
        loss, shadowing = self.path_loss, self.shadowing
        arrays = ("sources", "clearance", "dbm_at_1m", "exponent")
        return replace(
            self,
            transmitters=tuple(self.transmitters[column] for column in columns),
            radio=_first_of_each(self.radio[columns]),
            depth=self.depth[columns],
            duty=self.duty[columns],
            path_loss=replace(loss, **{name: getattr(loss, name)[columns] for name in arrays}),
            shadowing=replace(
                shadowing, amplitudes=shadowing.amplitudes[columns], correction=shadowing.correction[columns]
            ),
            occasions=self.occasions.of_columns(columns),
            shadows=self.shadows and self.shadows.of_columns(columns),
        )


def _first_of_each(groups: Ints) -> Ints:
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return first[group]
