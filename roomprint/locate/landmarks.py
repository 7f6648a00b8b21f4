"""Noticing that transmitters which the model relies on have gone."""

import logging

from roomprint.core.records import Read
from roomprint.dataset.places import Places
from roomprint.locate.estimate import Estimate

log = logging.getLogger(__name__)

SETTLED_READS = 10
MISSING_SHARE = 1 / 3


class LandmarkWatch:
    """Warns once, when the device has stayed in a place without hearing much of what is usual there."""

    def __init__(self, places: Places) -> None:
        self._usual: dict[tuple[str | None, str | None], list[frozenset[str]]] = {}
        for labels, landmarks in zip(places.labels, places.landmarks, strict=True):
            self._usual.setdefault((labels.room, labels.region), []).append(frozenset(landmarks))
        self._heard: set[str] = set()
        self._where: tuple[str, str | None, str | None] | None = None
        self._reads = 0
        self.warned = False

    def notice(self, read: Read, estimate: Estimate) -> None:
        if self.warned:
            return
        where = estimate.session, estimate.room, estimate.region
        if where != self._where:
            self._where, self._reads, self._heard = where, 0, set()
        self._heard.update(reading.transmitter.id for reading in read.readings)
        self._reads += 1
        if self._reads < SETTLED_READS:
            return
        # Grid cells go unnamed, so the best match among those of this name stands for the place.
        usual = min(self._usual[where[1:]], key=lambda names: len(names - self._heard) / len(names))
        missing = len(usual - self._heard)
        self._reads, self._heard = 0, set()
        if missing >= MISSING_SHARE * len(usual):
            self.warned = True
            log.warning(
                "%d of the %d transmitters that the model knows best around here are no longer heard. "
                "If routers were replaced or moved, collect again and retrain.",
                missing,
                len(usual),
            )
