"""A survey's links with their powers, days and devices: what the later stages of a fit work on."""

from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.twin.fit_map import Evidence
from roomprint.dataset.twin.fit_receiver import Threshold
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.spots import Spots


@dataclass(eq=False)
class Observations:
    links: Links
    spots: Spots
    threshold: Threshold
    power: Floats
    """[link] in dBm. What devices and days added is taken out as it is found."""
    noise: Floats
    """[link], the variance that fading leaves in `power`."""
    day: Ints
    """[stop], into `days`."""
    days: list[int]
    device: Ints
    """[stop], into `devices`."""
    devices: list[str | None]
    off: Bools
    """[day, transmitter], where it is known to have been switched off."""

    def table(self, values: Floats | None = None) -> Floats:
        """[spot, transmitter], the sum of the links' values, or their count."""
        shape = (len(self.spots.points), len(self.links.channel))
        return np.bincount(self.links.cell, values, shape[0] * shape[1]).reshape(shape).astype(np.float32)

    def silences(self) -> Floats:
        """[spot, transmitter], how many stops scanned its channel while it was on, and did not hear it."""
        links, spots = self.links, len(self.spots.points)
        scanned = np.zeros((spots, links.scans.shape[1]), np.float32)
        np.add.at(scanned, links.spot, links.scans > 0)
        silent = scanned[:, links.channel] - self.table()
        for day, column in zip(*self.off.nonzero(), strict=True):
            asked = (self.day == day) & (links.scans[:, links.channel[column]] > 0)
            silent[:, column] -= np.bincount(links.spot[asked], minlength=spots)
        return np.maximum(silent, 0)

    def evidence(self, visit_variance: float = 0.0, absent: float = 0.0) -> Evidence:
        visits = self.table()
        return Evidence(
            self.spots.points,
            self.spots.room,
            np.where(visits > 0, self.table(self.power) / np.maximum(visits, 1), np.nan),
            self.table(self.noise + visit_variance) / np.maximum(visits, 1) ** 2 + 1e-3,
            self.silences(),
            self.threshold.dbm,
            float(np.sqrt(self.threshold.soft_db**2 + visit_variance)),
            absent,
        )
