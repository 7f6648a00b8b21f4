"""Tracking for `auto`: a window that grows at rest and shrinks on the move, and particles while walking."""

import numpy as np

from roomprint.core.records import Read
from roomprint.locate.particles import Particles
from roomprint.models.auto.locator import Answer, Auto
from roomprint.models.auto.motion import HISTORY_READS, RECENT_READS, change_scores
from roomprint.models.auto.summary import Summary
from roomprint.models.base import MIN_KNOWN_SHARE

RESTING_WINDOWS = 3
LONGEST_WINDOW_S = 60.0
ALARM_POWER = 8
"""How sharply the window shrinks once a change passes its limit. A marginal alarm costs only old reads."""
WALKING_READS = 10
LOYALTY = 1.5
"""At rest, another place must be this many times likelier to take over."""


class Follower:
    def __init__(self, model: Auto) -> None:
        self._model = model
        self._longest = max(RESTING_WINDOWS * model.reads, HISTORY_READS)
        self._particles = Particles(model.experts[1], float(model.motion.step)) if model.experts[1:] else None
        self._covered: dict[tuple[int, ...] | None, np.ndarray] = {}
        self.reset()

    def reset(self) -> None:
        self._history = np.zeros((3, self._longest, len(self._model.columns)), np.float32)
        self._times = np.full(self._longest, -np.inf)
        self._readings = np.zeros((self._longest, 2))
        self._size = self._seen = 0
        self._place: int | None = None
        if self._particles:
            self._particles.reset()

    def step(self, read: Read, time: float) -> tuple[Answer, int]:
        """The answer, and the place to report."""
        self._remember(read, time)
        self._resize(time)
        size = self._size
        beliefs = self._model.beliefs(Summary(*self._history[:, -size:].sum(axis=1)))
        walking = size < min(self._seen, WALKING_READS)
        if self._particles and walking:
            lag = time - self._times[-size:].mean()
            beliefs[1] = self._particles.follow(beliefs[1], time - self._times[-2], lag)
        elif self._particles and size >= 2 * WALKING_READS:
            self._particles.reset()
        answer = self._model.answer(beliefs, size, walking)
        chances, place = answer.probabilities, int(answer.probabilities.argmax())
        if (
            size > self._model.reads
            and self._place is not None
            and LOYALTY * chances[self._place] > chances[place]
        ):
            place = self._place
        self._place = place
        surveyed, heard = self._readings[-size:].sum(axis=0)
        return answer._replace(known=answer.known and bool(surveyed >= MIN_KNOWN_SHARE * heard)), place

    def _remember(self, read: Read, time: float) -> None:
        columns = self._model.columns
        for buffer in (self._history.swapaxes(0, 1), self._times, self._readings):
            buffer[:-1] = buffer[1:]
        if read.channels not in self._covered:
            self._covered[read.channels] = columns.covered_by(read.channels)
        column = [columns.index.get(reading.transmitter.id, len(columns)) for reading in read.readings]
        power = [10 ** (reading.dbm / 10) for reading in read.readings]
        counts = np.bincount(column, minlength=len(columns) + 1)[:-1]
        self._history[0, -1] = np.bincount(column, power, len(columns) + 1)[:-1] / np.maximum(counts, 1)
        self._history[1, -1] = counts > 0
        self._history[2, -1] = self._covered[read.channels] | (counts > 0)
        self._times[-1], self._readings[-1] = time, (counts.sum(), len(column))
        self._seen += 1

    def _resize(self, time: float) -> None:
        recent_enough = max(self._model.reads, int((self._times >= time - LONGEST_WINDOW_S).sum()))
        self._size = min(self._size + 1, self._longest, recent_enough)
        scores = change_scores(self._history[:, -HISTORY_READS:], self._model.experts[0].field.read_variance)
        for reads, alarm in zip(
            RECENT_READS.tolist(), (scores / self._model.motion.limits).tolist(), strict=True
        ):
            if alarm > 1:
                self._size = min(self._size, max(reads, int(self._longest / alarm**ALARM_POWER)))
