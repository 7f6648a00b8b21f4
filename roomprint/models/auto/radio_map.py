"""The map expert: levels at every node of a lattice, from path loss and a Gaussian process on the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import Field, ReadNoise
from roomprint.models.auto.fingerprints import filled, pool, shrunk_mean
from roomprint.models.auto.floor_plan import FloorPlan
from roomprint.models.auto.kriging import Residuals
from roomprint.models.auto.lattice import lattice, surroundings
from roomprint.models.auto.path_loss import fit_path_loss
from roomprint.models.auto.regression import Regression
from roomprint.models.auto.stays import Stays
from roomprint.models.auto.summary import Summary, sum_rows

FLOOR_AS_METRES = 10.0
"""A floor weakens a signal about as much as this distance does."""
INDEPENDENT_TRANSMITTERS = 12
"""Past about this many, more transmitters mostly repeat what the others say."""
BUMP_WIDTH = 3.0
"""Of the regression's targets, in precisions or in spacings, whichever is longer."""
RIDGE = 0.1


def in_metres(position: Floats) -> Floats:
    return np.column_stack([position[:, :2], FLOOR_AS_METRES * np.nan_to_num(position[:, 2])])


@dataclass(frozen=True, eq=False)
class Spots:
    """Stays pooled by position."""

    position: Floats
    place: Ints
    summary: Summary
    level: Floats
    weight: Floats

    @classmethod
    def of(cls, stays: Stays, noise: ReadNoise) -> Spots:
        stays = stays.take(stays.placed)
        _, first, spot = np.unique(stays.spot, return_index=True, return_inverse=True)
        summary = Summary(*(sum_rows(each, spot) for each in stays.summary))
        position = sum_rows(stays.position, spot) / np.bincount(spot)[:, None]
        weight = np.minimum(1, 2 * summary.rate) * np.minimum(1, summary.heard / 3) ** 0.5
        return cls(position, stays.place[first], summary, pool(stays, spot, noise)[0], weight)


class MapMaker:
    """Chooses the map's scales on the whole survey, then draws it from any part of the survey."""

    def __init__(self, stays: Stays, known: Floats, plan: FloorPlan, noise: ReadNoise) -> None:
        self._known, self._plan, self._noise = known, plan, noise
        spots = Spots.of(stays, noise)
        points = in_metres(spots.position)
        self.spacing = max(float(np.percentile(KDTree(points).query(points, 2)[0][:, 1], 75)), 0.1)
        residuals = self._residuals(spots)
        error, self._roughness = residuals.tune(self.spacing)
        information = (residuals.trend.squared_slope(points) * spots.summary.rate).sum(axis=1) / (
            2 * max(error, 0.01)
        )
        information *= np.minimum(1, INDEPENDENT_TRANSMITTERS / spots.summary.rate.sum(axis=1))
        self.precision = float(np.median(information) ** -0.5)
        """About the least error, in metres, that these signals allow."""
        self._step, self.nodes = lattice(spots.position, self.spacing, self.precision, len(known))
        around = surroundings(self.nodes, max(self.precision, self.spacing))
        self._surroundings = around[plan.drawn_at(around[:, :2], around[:, 2]) < 0]

    def _residuals(self, spots: Spots) -> Residuals:
        points = in_metres(spots.position)
        trend = fit_path_loss(points, spots.level, spots.weight, self._known)
        return Residuals(points, trend, spots.level - trend.at(points), spots.weight)

    def draw(self, stays: Stays) -> Expert:
        spots = Spots.of(stays, self._noise)
        residuals, nodes = self._residuals(spots), in_metres(np.vstack([self.nodes, self._surroundings]))
        distance = cdist(residuals.points, nodes).astype(np.float32)
        level, squares, counts = residuals.levels(nodes, distance, self._roughness)

        nearest = distance.min(axis=0)
        closeness = np.exp(np.maximum((nearest - distance) / np.float32(self.spacing), -30))
        rate = ((closeness / closeness.sum(axis=0)).T @ filled(spots.summary.rate, spots.summary)).T
        variance = shrunk_mean(squares, counts, 25.0)
        distance, nearest = distance[:, : len(self.nodes)], nearest[: len(self.nodes)]
        bump = np.float32(BUMP_WIDTH * max(self.precision, self.spacing))
        nearness = np.exp(np.maximum(-0.5 * (distance / bump) ** 2, -20))
        places, shares = self._plan.assign(self.nodes, spots.place, distance, self.spacing, self._step)
        return Expert(
            Field.of(level, rate, variance, self._noise),
            position=self.nodes,
            places=places,
            shares=shares,
            log_prior=-np.log1p((nearest / np.float32(self.spacing)) ** 2),
            regression=Regression.fit(
                filled(spots.summary.strength, spots.summary), nearness, np.arange(len(self.nodes)), RIDGE
            ),
        )
