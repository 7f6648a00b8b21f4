"""Trilateration: a position from ranges, and the place that was surveyed nearest to it."""

from dataclasses import fields
from typing import ClassVar

import numpy as np

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.fields import require
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.windows import Windows
from roomprint.labeling.site import Anchor, Site
from roomprint.models.base import Arrays, Prediction
from roomprint.models.features import LevelLocator, require_indices, thinned
from roomprint.models.ranging import USUAL_EXPONENT, PathLoss, find_anchor

USUAL_DBM_AT_1M = -40.0
FEWEST_ANCHORS = 3
FEWEST_POINTS_FOR_ANCHOR = 4
MOST_POINTS_FOR_ANCHOR = 300
MOST_LANDMARKS = 1_500
MARGIN_M = 2.0


def _by_point(position: Floats, dbm: Floats) -> tuple[Floats, Floats]:
    """Each distinct position and its mean levels, so that a long stay counts once."""
    points, point, counts = np.unique(position.round(1), axis=0, return_inverse=True, return_counts=True)
    dbm, starts = dbm[np.argsort(point.ravel(), kind="stable")], np.cumsum(counts) - counts
    with np.errstate(invalid="ignore"):
        return points, np.add.reduceat(np.nan_to_num(dbm), starts) / np.add.reduceat(dbm == dbm, starts)


class Trilateration(LevelLocator):
    """Ranges from a fitted path-loss model, solved in the plane. The floor is that of the place.

    The option `solver` chooses weighted `nonlinear` least squares or the textbook `linear` kind.
    """

    name = "trilateration"
    max_windows = 5_000
    choices: ClassVar = {"solver": ("nonlinear", "linear")}

    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None:
        dbm, position = self.mean_levels(windows), windows.reads.position[windows.ends]
        placed = ~np.isnan(position.sum(axis=1))
        given = [site.transmitters.get(each.id) for each in self.used.transmitters]
        if placed.any():
            self._fit_path_loss(given, *_by_point(position[placed], dbm[placed]), rng)
        else:
            self._assume_path_loss(given)
        extent = position[placed] if placed.all() else np.vstack([position[placed], self._model.anchors])
        self._bounds = np.array([extent.min(axis=0) - MARGIN_M, extent.max(axis=0) + MARGIN_M])

        found = self._locate(dbm)
        means = np.array([np.bincount(place, axis) / np.maximum(np.bincount(place), 1) for axis in found.T]).T
        landmarks = np.where(placed[:, None], position, means[place])
        self._blur = np.asarray(max(np.median(np.linalg.norm(found - landmarks, axis=1)), 0.1))
        table = np.unique(np.column_stack([place, landmarks.round(1)]), axis=0)
        table = table[thinned(table[:, 0], max(MOST_LANDMARKS, len(self.places)), rng)]
        self._landmark_place, self._landmarks = table[:, 0].astype(np.int32), table[:, 1:]

    def _choose(self, usable: list[bool]) -> None:
        self._ranged = np.flatnonzero(usable)
        if len(self._ranged) < FEWEST_ANCHORS:
            raise UnsuitableSurveyError(
                f"Trilateration needs the positions of {FEWEST_ANCHORS} transmitters and has "
                f"{len(self._ranged)}. Add them to site.toml, or record at {FEWEST_POINTS_FOR_ANCHOR} or "
                "more known points with `collect --at X,Y` so that they can be estimated."
            )

    def _fit_path_loss(
        self, given: list[Anchor | None], points: Floats, dbm: Floats, rng: np.random.Generator
    ) -> None:
        heard = ~np.isnan(dbm)
        needed = [1 if anchor else FEWEST_POINTS_FOR_ANCHOR for anchor in given]
        self._choose((heard.sum(axis=0) >= needed).tolist())
        anchors = np.zeros((len(self._ranged), 2))
        for row, column in enumerate(self._ranged):
            if anchor := given[column]:
                anchors[row] = anchor.x, anchor.y
            else:
                sample = rng.permutation(np.flatnonzero(heard[:, column]))[:MOST_POINTS_FOR_ANCHOR]
                anchors[row] = find_anchor(points[sample], dbm[sample, column])
        self._model = PathLoss.fit(anchors, points, dbm[:, self._ranged])
        estimated = sum(given[column] is None for column in self._ranged)
        self.notes.append(
            f"Path-loss exponent {self._model.exponent:.2f}, from {len(anchors) - estimated} known and "
            f"{estimated} estimated transmitter positions."
        )

    def _assume_path_loss(self, given: list[Anchor | None]) -> None:
        self._choose([anchor is not None for anchor in given])
        known = [anchor for anchor in given if anchor]
        self._model = PathLoss(
            np.array([(anchor.x, anchor.y) for anchor in known], np.float64),
            np.array([anchor.dbm_at_1m or USUAL_DBM_AT_1M for anchor in known]),
            np.asarray(USUAL_EXPONENT),
            np.ones(len(known)),
        )
        self.notes.append(
            f"No read has a position, so path loss is not fitted: exponent {USUAL_EXPONENT:g}, and "
            f"{USUAL_DBM_AT_1M:g} dBm at 1 m where site.toml gives no level."
        )

    def _locate(self, dbm: Floats) -> Floats:
        solve = self._model.linear if self.option("solver") == "linear" else self._model.nonlinear
        return np.clip(solve(dbm[:, self._ranged].astype(np.float64)), *self._bounds)

    def _predict(self, windows: Windows) -> Prediction:
        position = self._locate(self.mean_levels(windows))
        places, starts = np.unique(self._landmark_place, return_index=True)
        squared = np.full((len(windows), len(self.places)), np.inf)
        for first in range(0, len(windows), 512):
            x, y = position[first : first + 512].T[:, :, None] - self._landmarks.T[:, None]
            squared[first : first + 512, places] = np.minimum.reduceat(x**2 + y**2, starts, axis=1)
        likelihood = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * self._blur**2))
        return self._answer(windows, likelihood / likelihood.sum(axis=1, keepdims=True), position)

    _KEPT = ("ranged", "bounds", "blur", "landmarks", "landmark_place")

    def _learnt(self) -> Arrays:
        return vars(self._model) | {name: getattr(self, f"_{name}") for name in self._KEPT}

    def _recall(self, arrays: Arrays) -> None:
        self._model = PathLoss(*(arrays[each.name] for each in fields(PathLoss)))
        for name in self._KEPT:
            setattr(self, f"_{name}", arrays[name])
        require_indices(self._ranged, len(self.used), count=len(self._model.anchors))
        require_indices(self._landmark_place, len(self.places), count=len(self._landmarks))
        require(
            len(self._model.noise_db) == len(self._model.dbm_at_1m) == len(self._ranged), "it lacks levels"
        )
