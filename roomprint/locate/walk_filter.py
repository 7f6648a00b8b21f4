"""A grid filter for a device that is being carried across the radio map."""

import numpy as np

from roomprint.core.reads import Floats
from roomprint.models.auto.expert import Belief, Expert

MEMORY_S = 8.0
"""The map's errors last for metres, so old evidence must fade or it would be counted again and again."""
FRESH_EVIDENCE_S = 0.9
"""Reads closer together than this count as one."""
JUMP_CHANCE = 1e-7
CAUTION = 0.5
"""Even so the filter grows too sure, and its answer is flattened by this power."""


class WalkFilter:
    def __init__(self, expert: Expert, diffusion: float) -> None:
        self._diffusion = diffusion
        axes = [np.unique(each.round(4), return_inverse=True) for each in np.nan_to_num(expert.position).T]
        self._squared_gaps = [np.square(values[:, None] - values) for values, _ in axes[:2]]
        self._cell = axes[2][1], axes[0][1], axes[1][1]
        self._raster = np.zeros([index.max() + 1 for index in self._cell])
        self._states = np.arange(len(expert.position))
        # Every belief holds the map's prior, which must count once and not once a read.
        self._prior = np.exp(expert.weights[-2] * expert.log_prior.astype(np.float64)) + 1e-9

    def start(self, belief: Belief) -> None:
        self._raster[self._cell] = self._dense(belief)

    def follow(self, belief: Belief, elapsed: float) -> Belief:
        """Take in the belief of the last few reads, `elapsed` seconds after the previous one."""
        variance = self._diffusion * elapsed + 1e-6
        across, along = (np.exp(np.maximum(-0.5 * each / variance, -40)) for each in self._squared_gaps)
        prior = (across @ self._raster @ along)[self._cell]
        prior += JUMP_CHANCE * prior.mean()
        chance = prior ** np.exp(-elapsed / MEMORY_S) * self._dense(belief) ** min(
            1, elapsed / FRESH_EVIDENCE_S
        )
        self._raster[self._cell] = chance / chance.sum()
        chance = chance**CAUTION * self._prior
        return Belief(self._states, chance / chance.sum(), belief.misfit)

    def _dense(self, belief: Belief) -> Floats:
        chance = np.full(len(self._states), 1e-9)
        chance[belief.states] += belief.chance / self._prior[belief.states]
        return chance
