"""BLE advertises on three channels, and the standing waves of each are its own.

So a link at rest goes round three fixed levels, not one with noise around it. A network learns those by
heart, where noise of the same size would have taught it to generalise.
"""

from collections.abc import Sequence

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.core.records import Transmitter
from roomprint.dataset.twin.noise import Lingering
from roomprint.dataset.twin.parameters import Fading

CHANNELS = 3
IRREGULARITY = 0.25
"""The deviation of the pace from one tick to the next, as a share of it: no two clocks keep step."""
LEAN_A_SKEW, MOST_LEAN = 2 * 2**0.5, 1.8
"""Bending the turns by `lean` gives the three levels a mean skew of J1(lean) / sqrt(2), which peaks here."""


def may_hop(transmitters: Sequence[Transmitter]) -> Bools:
    """[transmitter]. An imported table seldom says which radio it holds."""
    return np.array([each.radio != "wifi" for each in transmitters], bool)


class Hopping:
    """Which channel each link is on, and what it hears there. It carries on from one block to the next."""

    def __init__(self, columns: int, fading: Fading, rng: np.random.Generator) -> None:
        self._seconds, self._rng, self._hops = fading.hop_seconds, rng, 0.0
        self._lean = float(np.clip(LEAN_A_SKEW * fading.skew, -MOST_LEAN, MOST_LEAN))
        self._turn, self._lead, self._luck = (Lingering(columns, rng) for _ in range(3))

    def next(self, elapsed: Floats, kept: Floats, stay: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """Both [tick, column]: the channel's level, of mean 0 and variance 1; and its luck, from 0 to 1.

        Luck is uniform too, and under a third on each link's weakest channel. `kept` is each stay's
        correlation with the one before, and `stay` is each tick's stay.
        """
        steps = elapsed / self._seconds * self._rng.lognormal(0, IRREGULARITY, len(elapsed))
        steps = np.where(np.isfinite(steps), steps, self._rng.uniform(0, CHANNELS, len(steps)))
        hops = (self._hops + np.cumsum(steps)) % CHANNELS
        self._hops = float(hops[-1])
        turn, lead, luck = (each.next(kept, columns)[stay] for each in (self._turn, self._lead, self._luck))
        turn -= self._lean * np.sin(2 * np.pi * CHANNELS * turn) / (2 * np.pi * CHANNELS)
        # Links do not hop at one moment: each has its own listener, or its own moment within the tick.
        channel = np.floor(hops[:, None] + lead)
        # Any three values of that mean and variance lie a third of a turn apart on one cosine.
        angle = (turn + channel / CHANNELS) % 1
        rank = (np.abs(angle - 0.5) * 2 * CHANNELS).astype(np.int8)
        return (np.sqrt(2) * np.cos(2 * np.pi * angle)).astype(np.float32), (rank + luck) / CHANNELS
