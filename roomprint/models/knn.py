"""The nearest-neighbour baseline."""

import numpy as np

from roomprint.core.fields import require
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.windows import BATCH_CELLS, Windows
from roomprint.labeling.site import Site
from roomprint.models.base import Arrays, Prediction
from roomprint.models.features import LevelLocator, require_indices, vote

NEIGHBOURS = 5
POWER = 1.5


def _stressed(fingerprints: Ints) -> Floats:
    """Whole numbers, so that distances are exact and a window's neighbours do not depend on its batch."""
    return (255 * (np.arange(256) / 255) ** POWER).round().astype(np.float32)[fingerprints]


class NearestNeighbours(LevelLocator):
    """The training windows with the nearest mean levels vote, weighted by inverse distance.

    Levels are raised to a power first: a strong transmitter says more than one at the edge of hearing.
    The distance is Dice's, |a - b|^2 / (|a|^2 + |b|^2), which does not favour windows that heard little.
    Overlapping windows are near copies, so the number of neighbours grows with the window length.
    """

    name = "knn"

    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None:
        position = windows.reads.position[windows.ends]
        self._keep(self.fingerprints(windows), place.astype(np.int32), position)

    def _keep(self, fingerprints: Ints, place: Ints, position: Floats) -> None:
        self._known, self._place, self._position = fingerprints, place, position
        self._points = _stressed(fingerprints.T.copy())
        self._norms = np.einsum("tw,tw->w", self._points, self._points)
        usual_place = int(np.median(np.bincount(place)))
        self._count = min(max(NEIGHBOURS, min(NEIGHBOURS * self.reads, usual_place // 2)), len(place))

    def _nearest(self, queries: Floats) -> tuple[Ints, Floats]:
        heard = np.flatnonzero(queries.any(axis=0))
        distance = (-2 * queries[:, heard]) @ self._points[heard]
        distance /= self._norms + ((queries**2).sum(axis=1, keepdims=True) + 1)
        nearest = np.sort(np.argpartition(distance, self._count - 1, axis=1)[:, : self._count], axis=1)
        distance = np.take_along_axis(distance, nearest, axis=1).astype(np.float64) + 1
        return nearest, np.maximum(distance, 1e-6) ** -0.5

    def _predict(self, windows: Windows) -> Prediction:
        queries = _stressed(self.fingerprints(windows))
        size = max(1, BATCH_CELLS // len(self._place))
        parts = [self._nearest(queries[first : first + size]) for first in range(0, len(queries), size)]
        nearest, weights = (np.concatenate(each) for each in zip(*parts, strict=True))
        answer = self._answer(windows, vote(self._place[nearest], weights, len(self.places)))
        spots = self._position[nearest]
        weights = weights * ~np.isnan(spots).any(axis=2)
        placed = weights.any(axis=1)
        total = np.nansum(spots * weights[:, :, None], axis=1)
        answer.position[placed] = total[placed] / weights[placed].sum(axis=1, keepdims=True)
        return answer

    def _learnt(self) -> Arrays:
        heard = self._known > 0
        return {
            "heard": np.packbits(heard, axis=1),
            "levels": self._known[heard],
            "place": self._place,
            "position": self._position,
        }

    def _recall(self, arrays: Arrays) -> None:
        fingerprints = np.unpackbits(arrays["heard"], axis=1, count=len(self.used))
        fingerprints[fingerprints > 0] = arrays["levels"]
        require_indices(arrays["place"], len(self.places), count=len(fingerprints))
        require(arrays["position"].shape == (len(fingerprints), 2), "its positions do not fit its windows")
        self._keep(fingerprints, arrays["place"], arrays["position"])
