"""Tracking for `auto`: a window that grows at rest and shrinks at a change, and a filter while walking."""

from roomprint.core.reads import Floats
from roomprint.core.records import Read
from roomprint.locate.gains import Gains
from roomprint.locate.history import History
from roomprint.locate.walk_filter import WalkFilter
from roomprint.models.auto.expert import Belief, Evidence
from roomprint.models.auto.locator import Answer, Auto
from roomprint.models.auto.motion import EARLIER_READS, HISTORY_READS, RECENT_READS, change_scores
from roomprint.models.auto.surveyor import asking_device

RESTING_WINDOWS = 3
LONGEST_WINDOW_S = 60.0
ALARM_POWER = 8
"""How sharply the window shrinks once a change passes its limit. A marginal alarm costs only old reads."""
WALKING_READS = 8
CATCH_UP_READS = HISTORY_READS - 1
UNREST_READS = 8
FIRST_UNREST, MOST_UNREST = 0.5, 3.0
WALKING_FROM, WALKING_UNTIL = 1.0, 0.8
LOYALTY, LOYAL_READS = 1.5, 8
"""At rest, another place takes over once it is this many times likelier, or has led for this long."""
LATEST_READS, CONTRADICTION = 5, 3.0
"""Without a map, older reads go once these few make another place this many times likelier."""


class Follower:
    def __init__(self, model: Auto) -> None:
        self._model = model
        self._history = History(model.columns, max(RESTING_WINDOWS * model.reads, HISTORY_READS))
        self._filter = WalkFilter(model.experts[1]) if model.experts[1:] else None
        self._gains = Gains(model.experts[-1].field)
        self.reset(None)

    def reset(self, device: str | None) -> None:
        self._history.clear()
        self._gains.reset(asking_device(self._model.surveyor, device))
        if self._filter:
            self._filter.reset()
        self._size = self._unfiltered = self._outvoted = 0
        self._unrest, self._walking = FIRST_UNREST, False
        self._place: int | None = None

    def step(self, read: Read, time: float) -> tuple[Answer, int]:
        """The answer, and the place to report."""
        history = self._history
        history.append(read, time)
        self._judge_motion()
        if not self._filter and self._contradicted():
            self._size = LATEST_READS
        size, walking = self._size, self._walking
        beliefs = [self._print_belief(min(size, WALKING_READS) if walking else size)]
        if self._filter:
            beliefs.append(self._map_belief(self._filter))
        answer = self._model.answer(beliefs, size, walking)
        place = self._choose(answer.probabilities, resting=size > self._model.reads and not walking)
        return answer._replace(known=answer.known and not history.mostly_strangers(size)), place

    def _choose(self, chances: Floats, resting: bool) -> int:
        best, held = int(chances.argmax()), self._place
        patient = resting and self._outvoted < LOYAL_READS
        if patient and held is not None and held != best and LOYALTY * chances[held] > chances[best]:
            self._outvoted += 1
            return held
        self._place, self._outvoted = best, 0
        return best

    def _print_belief(self, size: int) -> Belief:
        device = self._gains.device
        return self._model.experts[0].believe(self._history.window(size).lowered(device.db), device)

    def _contradicted(self) -> bool:
        """Surveyors stroll about a room. Without positions that passes for rest, and then so would a walk."""
        if self._size <= LATEST_READS or self._place is None:
            return False
        latest = self._print_belief(LATEST_READS)
        chances = self._model.experts[0].place_chances(latest.states, latest.chance, len(self._model.places))
        return bool(chances.max() > CONTRADICTION * chances[self._place])

    def _map_belief(self, walk: WalkFilter) -> Belief:
        expert, history = self._model.experts[1], self._history
        self._unfiltered += 1
        if not self._walking:
            since_walking = self._unfiltered + history.reads_within(walk.stride)
            return expert.weigh(self._map_evidence(min(self._size, since_walking)))
        # A walk is noticed late, so the filter first catches up on its beginning.
        if self._unfiltered > CATCH_UP_READS:
            walk.reset()
        for age in reversed(range(min(self._unfiltered, CATCH_UP_READS))):
            size = history.reads_within(walk.stride, age)
            elapsed = history.times[-1 - age] - history.times[-2 - age]
            evidence = self._map_evidence(size, age)
            latest = expert.weigh(evidence)
            walk.take_in(latest, elapsed)
            # What is heard outside the surveyed area says nothing about the device.
            if inside := self._model.blend.inside(latest.misfit, latest.doubts):
                self._gains.learn_device(*expert.offset(evidence.match), elapsed)
        self._unfiltered = 0
        belief = walk.belief(history.times[-size:], latest)
        if inside:
            self._gains.learn_drift(history.window(size), belief, abs(walk.velocity) * elapsed)
        return belief

    def _map_evidence(self, size: int, age: int = 0) -> Evidence:
        device = self._gains.device
        window = self._history.window(size, age)
        window = window.lowered(device.db + self._gains.drift_db[window.columns])
        return self._model.experts[1].evidence(window, device)

    def _judge_motion(self) -> None:
        history, motion = self._history, self._model.motion
        recent_enough = max(self._model.reads, history.reads_within(LONGEST_WINDOW_S))
        self._size = min(self._size + 1, history.length, recent_enough)
        noise = self._model.experts[0].field.read_variance
        scores = change_scores(history.summaries[:, -HISTORY_READS:], noise)
        for reads, alarm in zip(RECENT_READS.tolist(), (scores / motion.limits).tolist(), strict=True):
            # The limits hold for whole comparisons, so the partial ones of a session's start raise no alarm.
            if alarm > 1 and history.count >= reads + EARLIER_READS:
                self._size = min(self._size, max(reads, int(history.length / alarm**ALARM_POWER)))
        if scores[-1]:
            self._unrest += (min(scores[-1] / motion.restless, MOST_UNREST) - self._unrest) / UNREST_READS
            self._walking = bool(self._unrest > (WALKING_UNTIL if self._walking else WALKING_FROM))
