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
from roomprint.models.auto.path_loss import fit_path_loss
from roomprint.models.auto.regression import Regression
from roomprint.models.auto.stays import Stays, group_rows
from roomprint.models.auto.summary import Summary, sum_rows

STOREY_M = 10.0
"""A floor weakens a signal about as much as this distance does."""
LENGTHS_IN_SPACINGS = (0.7, 1.5, 3.0)
NUGGETS = (0.3, 1.0, 2.0, 4.0, 30.0)
ABOUT_AS_GOOD = 1.03
TUNING_BLOCK_M = 1.0
TUNING_TRANSMITTERS = 16
INDEPENDENT_TRANSMITTERS = 12
"""Past about this many, more transmitters mostly repeat what the others say."""
BUMP_IN_PRECISIONS = 3.0
STEP_IN_PRECISIONS = 0.5
MAX_POINTS_A_TRANSMITTER = 600
MAX_NODES, MIN_NODES, MAX_CELLS = 12_000, 4000, 2_500_000


def in_metres(position: Floats) -> Floats:
    return np.column_stack([position[:, :2], STOREY_M * np.nan_to_num(position[:, 2])])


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


def _correlation(lengths: Floats) -> Floats:
    """Matérn 3/2. It is smooth, so a spot's own fading goes to the nugget and does not spread around it."""
    return (1 + lengths) * np.exp(-np.minimum(lengths, 40))


def _krige(kernel: Floats, residual: Floats, weight: Floats, nugget: float) -> tuple[Ints, Floats, Floats]:
    """For one transmitter: the spots that heard it, their coefficients, and their inverse covariance."""
    heard = np.flatnonzero(weight)
    heard = heard[:: 1 + len(heard) // MAX_POINTS_A_TRANSMITTER]
    inverse = np.linalg.inv(kernel[np.ix_(heard, heard)] + np.diag(nugget / weight[heard]))
    return heard, inverse @ residual[heard], inverse


class MapMaker:
    """Chooses the map's scales on the whole survey, then draws it from any part of the survey."""

    def __init__(self, stays: Stays, known: Floats, plan: FloorPlan, noise: ReadNoise) -> None:
        self._known, self._plan, self._noise = known, plan, noise
        spots = Spots.of(stays, noise)
        points = in_metres(spots.position)
        self.spacing = max(float(np.percentile(KDTree(points).query(points, 2)[0][:, 1], 75)), 0.1)
        trend = fit_path_loss(points, spots.level, spots.weight, known)
        error, self._length, self._nugget = self._tune(points, spots.level - trend.at(points), spots.weight)
        information = (trend.squared_slope(points) * spots.summary.rate).sum(axis=1) / (2 * max(error, 0.01))
        information *= np.minimum(1, INDEPENDENT_TRANSMITTERS / spots.summary.rate.sum(axis=1))
        self.precision = float(np.median(information) ** -0.5)
        """About the least error, in metres, that these signals allow."""
        self.step, self.nodes = self._lattice(spots.position)

    def _tune(self, points: Floats, residual: Floats, weight: Floats) -> tuple[float, float, float]:
        """The held-out squared error, length and nugget of the smoothest map that is about as good as any."""
        by_reach = np.argsort(-weight.sum(axis=0), kind="stable")
        sample = np.unique(by_reach[np.linspace(0, len(by_reach) // 2, TUNING_TRANSMITTERS).astype(int)])
        block, _ = group_rows(*(points // TUNING_BLOCK_M).T)
        distance, trials = cdist(points, points), []
        lengths = np.multiply(LENGTHS_IN_SPACINGS, max(self.spacing, TUNING_BLOCK_M))
        for length, nugget in product(lengths, NUGGETS):
            kernel, errors = _correlation(distance / length), []
            for each in sample:
                heard, coefficients, inverse = _krige(kernel, residual[:, each], weight[:, each], nugget)
                errors.append(np.linalg.solve(inverse * (block[heard, None] == block[heard]), coefficients))
            trials.append((float(np.mean(np.concatenate(errors) ** 2)), float(length), nugget))
        good = [trial for trial in trials if trial[0] <= ABOUT_AS_GOOD * min(trials)[0]]
        return max(good, key=lambda trial: (trial[2], -trial[0]))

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
        points, nodes = in_metres(spots.position), in_metres(self.nodes)
        trend = fit_path_loss(points, spots.level, spots.weight, self._known)
        residual = spots.level - trend.at(points)
        kernel = _correlation(cdist(points, points) / self._length)
        coefficients = np.zeros(residual.shape[::-1], np.float32)
        squares, counts = np.zeros((2, len(coefficients)))
        for each in np.flatnonzero(spots.weight.any(axis=0)):
            heard, coefficients_heard, inverse = _krige(
                kernel, residual[:, each], spots.weight[:, each], self._nugget
            )
            coefficients[each, heard] = coefficients_heard
            errors = coefficients_heard / np.diag(inverse)
            squares[each], counts[each] = (
                spots.weight[heard, each] @ errors**2,
                spots.weight[heard, each].sum(),
            )
        distance = cdist(points, nodes).astype(np.float32)
        level = trend.at(nodes).T + coefficients @ _correlation(distance / np.float32(self._length))

        nearest = distance.min(axis=0)
        closeness = np.exp(np.maximum((nearest - distance) / np.float32(self.spacing), -30))
        rate = filled_rate(spots.summary, (closeness / closeness.sum(axis=0)).T).T
        variance = shrunk_mean(squares, counts, 25.0)
        bump = np.float32(max(BUMP_IN_PRECISIONS * self.precision, self.spacing))
        places, shares = self._plan.assign(self.nodes, spots.place, distance, self.spacing, self.step)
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
