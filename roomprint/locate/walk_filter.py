"""A grid filter for a device that is being carried across the radio map."""

from collections.abc import Callable

import numpy as np

from roomprint.core.reads import Floats
from roomprint.models.auto.expert import Belief, Expert
from roomprint.models.auto.motion import Motion

MEMORY_S = 2.5
"""The map's errors last for metres, so old evidence must fade or it would be counted again and again."""
FRESH_EVIDENCE_S = 0.9
"""Reads closer together than this count as one."""
STRIDE_SHARE, STRIDE_FACTOR = 0.1, 8.0
"""Now and then the device moves much faster than usual."""
JUMP_CHANCE = 1e-4
VELOCITY_S, LEAD_S = 3.0, 0.7
"""A window and a filter both trail a walker, so the answer is carried forward at the recent velocity."""


class WalkFilter:
    def __init__(self, expert: Expert, motion: Motion) -> None:
        self._nodes, self._step, self._diffusion = (
            expert.position[:, :2],
            float(motion.step),
            float(motion.diffusion),
        )
        axes = [np.unique(each.round(4), return_inverse=True) for each in np.nan_to_num(expert.position).T]
        self._apart = [(values[:, None] - values).astype(np.float32) for values, _ in axes[:2]]
        self._cell = axes[2][1], axes[0][1], axes[1][1]
        self._raster = np.zeros([index.max() + 1 for index in self._cell], np.float32)
        self._chance: Floats = np.zeros(0)
        self._velocity = np.zeros(2)

    def start(self, belief: Belief) -> None:
        self._chance, self._velocity = self._dense(belief), np.zeros(2)

    def follow(self, belief: Belief, elapsed: float) -> Belief:
        """Take in the belief of the last few reads, `elapsed` seconds after the previous one."""
        elapsed = max(elapsed, 1e-3)
        variance = self._diffusion * elapsed
        usual, strode = (
            self._moved(lambda apart, _, spread=spread: np.exp(np.maximum(-0.5 * apart**2 / spread, -30)))
            for spread in (variance, STRIDE_FACTOR * variance)
        )
        prior = (1 - STRIDE_SHARE) * usual + STRIDE_SHARE * strode + JUMP_CHANCE / len(usual)
        chance = prior ** np.exp(-elapsed / MEMORY_S) * self._dense(belief) ** min(
            1, elapsed / FRESH_EVIDENCE_S
        )
        chance /= chance.sum()
        velocity = (chance - self._chance) @ self._nodes / elapsed
        self._chance = chance
        self._velocity += (velocity - self._velocity) * min(1, elapsed / VELOCITY_S)
        lead = LEAD_S * self._velocity
        ahead = self._moved(lambda apart, axis: np.maximum(1 - np.abs(apart - lead[axis]) / self._step, 1e-9))
        return Belief(np.arange(len(ahead)), ahead / ahead.sum(), belief.misfit)

    def _dense(self, belief: Belief) -> Floats:
        chance = np.full(len(self._nodes), 1e-9)
        chance[belief.states] += belief.chance
        return chance

    def _moved(self, kernel: Callable[..., Floats]) -> Floats:
        """The current chances, spread along each axis by `kernel(distance, axis)`."""
        across, along = (kernel(apart, axis) for axis, apart in enumerate(self._apart))
        self._raster[self._cell] = self._chance
        return ((across / across.sum(axis=0)) @ self._raster @ (along / along.sum(axis=0)).T)[self._cell]
