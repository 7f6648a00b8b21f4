"""Tracking for `auto`: a window that grows at rest and shrinks at a change, and a filter while walking."""

import numpy as np

from roomprint.core.reads import Bools
from roomprint.core.records import Read
from roomprint.locate.walk_filter import WalkFilter
from roomprint.models.auto.expert import Belief
from roomprint.models.auto.locator import Answer, Auto
from roomprint.models.auto.motion import EARLIER_READS, HISTORY_READS, RECENT_READS, change_scores
from roomprint.models.auto.summary import Summary, to_power
from roomprint.models.base import MIN_KNOWN_SHARE, loudness

RESTING_WINDOWS = 3
LONGEST_WINDOW_S = 60.0
ALARM_POWER = 8
"""How sharply the window shrinks once a change passes its limit. A marginal alarm costs only old reads."""
WALKING_READS = 3
UNREST_READS = 8
LOYALTY = 1.5
"""At rest, another place must be this many times likelier to take over."""


class Follower:
    def __init__(self, model: Auto) -> None:
        self._model = model
        self._longest = max(RESTING_WINDOWS * model.reads, HISTORY_READS)
        self._filter = (
            WalkFilter(model.experts[1], float(model.motion.diffusion)) if model.experts[1:] else None
        )
        self._covered: dict[tuple[int, ...] | None, Bools] = {}
        self.reset()

    def reset(self) -> None:
        self._history = np.zeros((3, self._longest, len(self._model.columns)), np.float32)
        self._times = np.full(self._longest, -np.inf)
        self._surplus = np.zeros(self._longest)
        self._size = self._since_walking = 0
        self._unrest = 0.0
        self._place: int | None = None

    def step(self, read: Read, time: float) -> tuple[Answer, int]:
        """The answer, and the place to report."""
        self._remember(read, time)
        self._judge_motion(time)
        size, walking = self._size, self._unrest > 1
        beliefs = [self._model.experts[0].believe(self._window(size))]
        if self._filter:
            beliefs.append(self._map_belief(self._filter, walking))
        answer = self._model.answer(beliefs, size, walking)
        chances, place = answer.probabilities, int(answer.probabilities.argmax())
        resting = size > self._model.reads and not walking
        if resting and self._place is not None and LOYALTY * chances[self._place] > chances[place]:
            place = self._place
        self._place = place
        return answer._replace(known=answer.known and bool(self._surplus[-size:].sum() >= 0)), place

    def _window(self, size: int) -> Summary:
        return Summary(*self._history[:, -size:].sum(axis=1))

    def _map_belief(self, walk: WalkFilter, walking: bool) -> Belief:
        self._since_walking = WALKING_READS if walking else self._since_walking + 1
        belief = self._model.experts[1].believe(self._window(min(self._size, self._since_walking)))
        if walking:
            return walk.follow(belief, self._times[-1] - self._times[-2])
        walk.start(belief)
        return belief

    def _remember(self, read: Read, time: float) -> None:
        columns = self._model.columns
        for buffer in (self._history.swapaxes(0, 1), self._times, self._surplus):
            buffer[:-1] = buffer[1:]
        if read.channels not in self._covered:
            self._covered[read.channels] = columns.covered_by(read.channels)
        index, strangers = columns.index, len(columns)
        column = np.array([index.get(reading.transmitter.id, strangers) for reading in read.readings])
        dbm = np.array([reading.dbm for reading in read.readings])
        counts = np.bincount(column, minlength=strangers + 1)[:-1]
        heard = counts > 0
        self._history[0, -1] = np.bincount(column, to_power(dbm), strangers + 1)[:-1] / np.maximum(counts, 1)
        self._history[1, -1], self._history[2, -1] = heard, self._covered[read.channels] | heard
        self._times[-1], self._surplus[-1] = time, loudness(dbm) @ ((column < strangers) - MIN_KNOWN_SHARE)

    def _judge_motion(self, time: float) -> None:
        recent_enough = max(self._model.reads, int((self._times >= time - LONGEST_WINDOW_S).sum()))
        self._size = min(self._size + 1, self._longest, recent_enough)
        scores = change_scores(self._history[:, -HISTORY_READS:], self._model.experts[0].field.read_variance)
        # The limits hold for whole comparisons, so the partial ones of a session's start raise no alarm.
        scores *= np.isfinite(self._times[-RECENT_READS - EARLIER_READS])
        for reads, alarm in zip(
            RECENT_READS.tolist(), (scores / self._model.motion.limits).tolist(), strict=True
        ):
            if alarm > 1:
                self._size = min(self._size, max(reads, int(self._longest / alarm**ALARM_POWER)))
        if scores[-1]:
            self._unrest += (min(scores[-1] / self._model.motion.restless, 3) - self._unrest) / UNREST_READS
