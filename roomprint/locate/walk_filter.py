"""A grid filter over position and velocity, for a device that is being carried across the radio map."""

import math

import numpy as np

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.models.auto.expert import Belief, Expert

PACES = (0.4, 1.0)
"""In m/s. Surveyors dawdle and users do not, so the filter weighs each pace as it goes."""
HEADINGS = 8
TURNS_A_SECOND, STOPS_A_SECOND, STARTS_A_SECOND, PACE_CHANGES_A_SECOND = 0.2, 0.05, 0.2, 0.03
STRAIGHTNESS = 1.5
"""How much likelier a slight turn is than a sharp one, as a von Mises concentration."""
WANDER = 0.8
"""How far a step may end from where its velocity points, as a share of its length."""
MEMORY_S = 10.0
"""The map's errors last for metres, so old evidence must fade or it would be counted again and again."""
STRIDES_S = 1.2, 4.0
STRIDE_IN_STEPS = 0.7
PACE_MEMORY_S = 6.0
OVERLAP = 2.0
"""Windows overlap, so those of one stride count as this many."""
JUMP_CHANCE = 1e-10
"""Of turning up at any one node with any one velocity, so that the filter can recover."""
CAUTION = 0.8
"""The filter grows too sure, so its answer is flattened by this power, and more where windows overlap."""
LEAST_LIKELIHOOD = 1e-12
FOLLOWED_LIKELIHOOD, FOLLOWED_MASS = 1e-3, 1e-6
LONGEST_STEP_S = 30.0


def _gaits() -> tuple[Floats, Floats]:
    """Velocities as complex numbers, rest first, and the rates [to, from] of changing between them."""
    turn = (np.arange(HEADINGS) + np.arange(len(PACES))[:, None] / 2).ravel() * 2 * np.pi / HEADINGS
    pace = np.repeat(PACES, HEADINGS)
    alike = np.exp(STRAIGHTNESS * np.cos(turn[:, None] - turn)) * (1 - np.eye(len(turn)))
    rates = np.zeros((len(turn) + 1,) * 2)
    for rate, among in (
        (TURNS_A_SECOND, pace[:, None] == pace),
        (PACE_CHANGES_A_SECOND, pace[:, None] != pace),
    ):
        rates[1:, 1:] += rate * alike * among / (alike * among).sum(axis=0)
    rates[0, 1:], rates[1:, 0] = STOPS_A_SECOND, STARTS_A_SECOND / len(turn)
    return np.append(0, pace * np.exp(1j * turn)), rates.astype(np.float32)


def _span(used: Ints, axis: Floats, margin: float) -> slice:
    low, high = axis[used.min()], axis[used.max()]
    return slice(*axis.searchsorted([low - margin, high + margin]))


def _tents(gaps: Floats, width: Floats) -> Floats:
    """Overwrites the gaps: a copy costs as much as the sums."""
    np.subtract(width, np.abs(gaps, out=gaps), out=gaps)
    return gaps.clip(0, np.inf, out=gaps)


class WalkFilter:
    def __init__(self, expert: Expert) -> None:
        self._gaits, self._rates = _gaits()
        axes = [np.unique(each.round(4), return_inverse=True) for each in np.nan_to_num(expert.position).T]
        self._x, self._y = ((values - values[0]).astype(np.float32) for values, _ in axes[:2])
        self._step = float(min([*np.diff(self._x), *np.diff(self._y)], default=1.0))
        self._cell = np.array([axes[2][1], axes[0][1], axes[1][1]])
        self._state = np.full(self._cell.max(axis=1) + 1, -1)
        self._state[*self._cell] = np.arange(len(expert.position))
        # Every belief holds the map's prior, which must count once and not once a read.
        self._prior = np.exp(expert.weights[-2] * expert.log_prior) + np.float32(1e-9)
        self.reset()

    def reset(self) -> None:
        self.velocity, self._pace = 0j, PACES[0]
        self._box = slice(0, 0), slice(0, 0)
        self._mass: Floats = np.zeros((len(self._gaits), len(self._state), 0, 0), np.float32)
        """[velocity, floor, x, y], within the box that holds nearly all of it."""
        self._total: Floats = self._mass.sum(axis=0)

    def take_in(self, belief: Belief, elapsed: float) -> None:
        """Move on by `elapsed` seconds, and weigh in the belief of the last few reads."""
        elapsed = min(float(elapsed), LONGEST_STEP_S)
        likelihood = np.full(self._state.shape, LEAST_LIKELIHOOD, np.float32)
        likelihood[*self._cell[:, belief.states]] += belief.chance / self._prior[belief.states]
        likelihood /= likelihood.max()
        used: Bools = likelihood > FOLLOWED_LIKELIHOOD
        used[:, *self._box] |= self._total > FOLLOWED_MASS
        margin = max(PACES) * elapsed + 1.5 * self._step
        _, across, along = used.nonzero()
        box = _span(across, self._x, margin), _span(along, self._y, margin)

        # Turn, move, forget a little, and weigh.
        leaving = self._rates.sum(axis=0)
        kept = np.exp(-leaving * elapsed)
        turned = np.tensordot(np.diag(kept) + self._rates * (1 - kept) / leaving, self._mass, 1)
        mass = self._moved(turned, self._gaits * elapsed, box)
        mass += np.float32(JUMP_CHANCE)
        trust = min(1, OVERLAP * elapsed / self.stride) if self._mass.size else 1
        total = mass.sum(axis=0)
        self._total = total ** math.exp(-elapsed / MEMORY_S) * likelihood[:, *box] ** trust
        self._total /= self._total.sum()
        mass *= self._total / total
        self._mass, self._box = mass, box
        self.velocity = complex(mass.sum(axis=(1, 2, 3)) @ self._gaits)
        self._pace += (abs(self.velocity) - self._pace) * min(1, elapsed / PACE_MEMORY_S)

    @property
    def stride(self) -> float:
        """Seconds of reads to take as one window: mean power resists fades, but must not blur the way."""
        return min(max(STRIDES_S[0], STRIDE_IN_STEPS * self._step / (self._pace + 1e-3)), STRIDES_S[1])

    def belief(self, times: Floats, latest: Belief) -> Belief:
        """Where the device is at the last of `times`, which are those of the latest window's reads."""
        shift = np.array([self.velocity * (times[-1] - times.mean())])
        mass = self._moved(self._total[None], shift, self._box)[0]
        states = self._state[:, *self._box]
        mass, states = mass[states >= 0], states[states >= 0]
        chance = (mass + np.float32(1e-30)) ** (CAUTION / min(OVERLAP, len(times))) * self._prior[states]
        return latest._replace(states=states, chance=chance / chance.sum())

    def _moved(self, mass: Floats, shifts: Floats, box: tuple[slice, slice]) -> Floats:
        """Each layer shifted into the new box. A tent of whole steps keeps the mean of even a small shift."""
        layers = shifts.astype(np.complex64)[:, None, None, None]
        width = self._step * (1 + WANDER * np.abs(layers) // self._step)
        across = _tents(self._x[box[0], None] - self._x[self._box[0]] - layers.real, width)
        along = _tents(self._y[box[1]] - self._y[self._box[1], None] - layers.imag, width)
        across *= np.square(self._step / np.square(width))
        return across @ mass @ along
