"""A particle filter for a device that is being carried across the radio map."""

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.expert import Belief, Expert

PARTICLES = 1500
SPEEDS_M_S = (0.15, 0.4, 1.0)
"""Spread of each axis' velocity for shuffling, strolling and walking. The evidence picks among them."""
HEADING_S = 4.0
PACE_S = 20.0
FRESH_EVIDENCE_S = 1.2
"""The map's errors change only as the device moves on, so reads closer than this count as one."""
JUMP_RATE = 0.01
"""Per second: the chance of being somewhere else altogether, by a lift or after a wrong turn."""
NEWCOMERS = 60
ROW = 2**20


class Particles:
    def __init__(self, expert: Expert, step: float) -> None:
        self._step, self._origin = step, expert.position[:, :2].min(axis=0)
        self._nodes = (expert.position[:, :2] - self._origin) @ np.array([1, 1j])
        self._floors = np.nan_to_num(expert.position[:, 2]).astype(np.int64)
        keys = self._key(self._nodes, self._floors)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]
        self.reset()

    def reset(self) -> None:
        self._rng = np.random.default_rng(0)
        self._weight = np.zeros(0)

    def _key(self, position: Floats, floor: Ints) -> Ints:
        across, along = (
            np.rint(each / self._step).astype(np.int64) for each in (position.real, position.imag)
        )
        return (floor * ROW + across) * ROW + along

    def _node_at(self, position: Floats) -> Ints:
        """-1 off the map."""
        keys = self._key(position, self._floor)
        slot = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[slot] == keys, self._order[slot], -1)

    def _noise(self, count: int) -> Floats:
        return self._rng.standard_normal(2 * count).view(complex)

    def _sample(self, weight: Floats, count: int) -> Ints:
        running = np.cumsum(weight, dtype=np.float64)
        return np.searchsorted(running, (np.arange(count) + self._rng.random()) * (running[-1] / count))

    def _spawn(self, belief: Belief, count: int) -> tuple[Floats, Floats, Floats, Ints]:
        nodes = belief.states[self._sample(belief.chance, count)]
        pace = self._rng.choice(SPEEDS_M_S, count)
        jitter = (self._rng.random(2 * count) - 0.5).view(complex) * self._step
        return self._nodes[nodes] + jitter, pace * self._noise(count), pace, self._floors[nodes]

    def follow(self, belief: Belief, elapsed: float, lag: float) -> Belief:
        """Take in the belief of a short window, whose reads are `lag` seconds old on average."""
        if not len(self._weight):
            self._position, self._velocity, self._pace, self._floor = self._spawn(belief, PARTICLES)
            self._weight = np.full(PARTICLES, 1 / PARTICLES)
            return belief
        self._renew(belief, elapsed)
        keep = np.exp(-elapsed / HEADING_S)
        self._velocity = keep * self._velocity + np.sqrt(1 - keep**2) * self._pace * self._noise(PARTICLES)
        self._position += elapsed * self._velocity

        chance = np.full(len(self._nodes) + 1, 1e-9)
        chance[belief.states] += belief.chance
        then, now = self._node_at(self._position - lag * self._velocity), self._node_at(self._position)
        share = min(1.0, elapsed / max(FRESH_EVIDENCE_S, 2 * lag + elapsed))
        self._weight *= chance[then] ** share * (now >= 0)
        if not self._weight.any():
            self.reset()
            return self.follow(belief, elapsed, lag)
        self._weight /= self._weight.sum()
        mass = np.bincount(now.clip(0), self._weight)
        states = mass.nonzero()[0]
        return Belief(states, mass[states], belief.misfit)

    def _renew(self, belief: Belief, elapsed: float) -> None:
        """Resample, with a few light newcomers from where the window points."""
        kept = self._sample(self._weight, PARTICLES - NEWCOMERS)
        columns = (self._position, self._velocity, self._pace, self._floor)
        self._position, self._velocity, self._pace, self._floor = (
            np.concatenate([old[kept], new])
            for old, new in zip(columns, self._spawn(belief, NEWCOMERS), strict=True)
        )
        changing = (self._rng.random(PARTICLES) < elapsed / PACE_S).nonzero()[0]
        self._pace[changing] = self._rng.choice(SPEEDS_M_S, len(changing))
        self._weight = np.full(PARTICLES, 1 / len(kept))
        self._weight[len(kept) :] = (JUMP_RATE * elapsed + 1e-9) / NEWCOMERS
