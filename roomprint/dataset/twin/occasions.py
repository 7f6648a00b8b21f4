"""What whole days and devices add to the map: as measured where the survey saw them, else drawn by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.itinerary import DAY_S
from roomprint.dataset.twin.parameters import Change
from roomprint.dataset.twin.spots import named_rng

OFF_DB = -200.0
DOUBT_DAYS = 2


@dataclass(frozen=True, eq=False)
class Occasions:
    day_starts_s: float = 0.0
    """Seconds after midnight UTC. The site's time zone is unknown, so a fit picks the survey's dead hour."""
    days: Mapping[int, Floats] = field(default_factory=dict)
    """[transmitter] in dB for each surveyed day; `OFF_DB` where it was switched off."""
    devices: Mapping[str | None, float] = field(default_factory=lambda: {None: 0.0})

    def day_of(self, time: Floats) -> Ints:
        return ((time - self.day_starts_s) // DAY_S).astype(np.int64)

    def day_db(self, day: int, change: Change, radio: Ints, seed: int) -> Floats:
        """[transmitter]."""
        if day in self.days:
            return self.days[day]
        drift = named_rng(seed, "drift", day).normal(0, change.day_db, len(radio))[radio]
        # A phone's hotspot comes and goes; the router that was on every day is likely to be on again.
        days_off = sum(shift == OFF_DB for shift in self.days.values())
        chance = (days_off + DOUBT_DAYS * change.switched_off) / (len(self.days) + DOUBT_DAYS)
        return np.where(named_rng(seed, "off", day).random(len(radio)) < chance, OFF_DB, drift)

    def device_db(self, device: str | None, change: Change, seed: int, rng: np.random.Generator) -> float:
        """Where the survey named its devices, a session that names none may come from any."""
        if device in self.devices:
            return self.devices[device]
        if device is None and len(self.devices) == 1:
            return next(iter(self.devices.values()))
        return (rng if device is None else named_rng(seed, "device", device)).normal(0, change.device_db)

    def of_columns(self, columns: Ints) -> Occasions:
        return replace(self, days={day: shift[columns] for day, shift in self.days.items()})

    def forgetting(self, columns: list[int]) -> Occasions:
        days = {day: shift.copy() for day, shift in self.days.items()}
        for shift in days.values():
            shift[columns] = 0
        return replace(self, days=days)
