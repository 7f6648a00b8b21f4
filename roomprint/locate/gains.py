"""Learning during a walk how far today's levels lie from the map's: all together, and each on its own."""

import numpy as np

from roomprint.core.reads import Floats
from roomprint.models.auto.expert import Belief, softmax
from roomprint.models.auto.field import Device, Field
from roomprint.models.auto.summary import Heard

DEVICE_SPREADS_DB = np.array([0.7, 6.0])
DEVICE_CHANCES = np.array([0.8, 0.2])
"""Of the surveyor's device, and of another. The chances swap for a foreign one."""
ONE_SPOT_DB, FRESH_SPOT_S, LASTING_SHARE = 1.5, 5.0, 0.25
"""The offset's error at one spot, how soon the next spot comes, and the share that never averages out."""
DEVICE_MEMORY_S = 300.0
LONGEST_STEP_S, LONGEST_STEP_M = 2.0, 2.0
DRIFT_DOUBT_M, DRIFT_MEMORY_M = 5.0, 100.0
"""A transmitter's drift is half believed after the first of these distances, and fades over the second."""
MOST_DRIFT_DB = 6.0
LIKELY = 0.02


class Gains:
    def __init__(self, field: Field) -> None:
        self._field = field
        self.reset(Device())

    def reset(self, device: Device) -> None:
        self.device = device
        self._doubt = self._offset = self._seconds = 0.0
        self.drift_db, self._metres = np.zeros((2, len(self._field.level)), np.float32)

    def learn_device(self, offset: float, doubt: float, elapsed: float) -> None:
        """`offset` is what a window still shows once `device.db` is taken off, and `doubt` its variance.

        With few transmitters the doubt is large, as fainter levels may just as well mean further away.
        """
        elapsed = min(float(elapsed), LONGEST_STEP_S) + 1e-6
        self._seconds = min(self._seconds + elapsed, DEVICE_MEMORY_S)
        self._offset += (offset + self.device.db - self._offset) * elapsed / self._seconds
        self._doubt += (doubt - self._doubt) * elapsed / self._seconds
        noise = (ONE_SPOT_DB**2 + self._doubt) * (1 / (1 + self._seconds / FRESH_SPOT_S) + LASTING_SHARE)
        variance = DEVICE_SPREADS_DB**2 + noise
        chances = DEVICE_CHANCES[::-1] if self.device.foreign else DEVICE_CHANCES
        evidence = softmax(np.log(chances / np.sqrt(variance)) - 0.5 * self._offset**2 / variance)
        self.device = self.device._replace(db=self._offset * float(evidence @ (1 - noise / variance)))

    def learn_drift(self, window: Heard, belief: Belief, metres: float) -> None:
        """Only new ground counts: at one spot, its own fading would pass for drift."""
        heard, likely = window.columns, belief.chance >= LIKELY * belief.chance.max()
        if not len(heard):
            return
        levels = self._field.level[np.ix_(heard, belief.states[likely])]
        gap: Floats = self._field.unbiased(window)
        gap -= np.average(levels, axis=1, weights=belief.chance[likely])
        gap = (gap - gap.mean()).clip(-MOST_DRIFT_DB, MOST_DRIFT_DB)
        metres = min(metres, LONGEST_STEP_M)
        self._metres[heard] = np.minimum(self._metres[heard] + metres, DRIFT_MEMORY_M)
        self.drift_db[heard] += (gap - self.drift_db[heard]) * metres / (self._metres[heard] + DRIFT_DOUBT_M)
