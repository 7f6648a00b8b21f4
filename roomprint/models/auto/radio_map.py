"""The map expert: levels at every node of a lattice, from path loss and a Gaussian process on the rest."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import Field, ReadNoise
from roomprint.models.auto.fingerprints import filled_rate, pool, shrunk_mean
from roomprint.models.auto.floor_plan import FloorPlan
from roomprint.models.auto.kriging import Residuals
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
STEP_IN_PRECISIONS = 0.5
MAX_NODES, MIN_NODES, MAX_CELLS = 12_000, 4000, 2_500_000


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
        return cls(position, stays.place[first], summary, pool(stays.summary, spot, noise)[0], weight)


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
        self._step, self.nodes = self._lattice(spots.position)

    def _residuals(self, spots: Spots) -> Residuals:
        points = in_metres(spots.position)
        trend = fit_path_loss(points, spots.level, spots.weight, self._known)
        return Residuals(points, trend, spots.level - trend.at(points), spots.weight)

    def _lattice(self, position: Floats) -> tuple[float, Floats]:
        """Nodes near the surveyed spots, as finely spaced as is useful and affordable."""
        most = np.clip(MAX_CELLS // len(self._known), MIN_NODES, MAX_NODES)
        step, reach = STEP_IN_PRECISIONS * self.precision, max(2 * self.spacing, 1.5 * self.precision)
        margin = 0.15 * self.spacing
        low, high = position[:, :2].min(axis=0) - margin, position[:, :2].max(axis=0) + margin
        step = max(min(step, self.spacing / 2), reach / 40)
        tree = KDTree(in_metres(position) * (1, 1, 1e6))
        while True:
            span = np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
            around = np.array([(x, y, 0) for x, y in product(span, span)])
            origin = low + (high - low) % step / 2
            cells = np.column_stack(
                [((position[:, :2] - origin) / step).round(), np.nan_to_num(position[:, 2])]
            )
            cells = np.unique((np.unique(cells, axis=0)[:, None] + around).reshape(-1, 3), axis=0)
            nodes = np.column_stack([origin + step * cells[:, :2], cells[:, 2]])
            near = tree.query(in_metres(nodes) * (1, 1, 1e6))[0] <= max(reach, step)
            nodes = nodes[near & ((nodes[:, :2] >= low) & (nodes[:, :2] <= high)).all(axis=1)]
            if len(nodes) <= most:
                if np.isnan(position[:, 2]).all():
                    nodes[:, 2] = np.nan
                return step, nodes
            step *= max(1.05, np.sqrt(len(nodes) / most))

    def draw(self, stays: Stays) -> Expert:
        spots = Spots.of(stays, self._noise)
        residuals, nodes = self._residuals(spots), in_metres(self.nodes)
        distance = cdist(residuals.points, nodes).astype(np.float32)
        level, squares, counts = residuals.levels(nodes, distance, self._roughness)

        nearest = distance.min(axis=0)
        closeness = np.exp(np.maximum((nearest - distance) / np.float32(self.spacing), -30))
        rate = ((closeness / closeness.sum(axis=0)).T @ filled_rate(spots.summary)).T
        variance = shrunk_mean(squares, counts, 25.0)
        bump = np.float32(BUMP_WIDTH * max(self.precision, self.spacing))
        places, shares = self._plan.assign(self.nodes, spots.place, distance, self.spacing, self._step)
        return Expert(
            Field(
                level.astype(np.float16, order="C"),
                rate.astype(np.float16, order="C"),
                variance,
                *self._noise,
            ),
            position=self.nodes,
            places=places,
            shares=shares,
            log_prior=-np.log1p((nearest / np.float32(self.spacing)) ** 2),
            regression=Regression.fit(spots.summary, np.exp(np.maximum(-0.5 * (distance / bump) ** 2, -20))),
        )
