"""What each candidate location expects to hear, and how well a window agrees with it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.summary import Heard, Summary, strength_of

TERMS = ("shape", "same_device", "any_device", "heard", "missed", "unexpected", "louder")
TAIL_DEGREES = 8.0
WORST_COST = 2.0
"""The most that the worst transmitter adds to the misfit: it may have been moved, rather than the device."""
SAME_DEVICE_SHARE = 0.08
"""Of a visit's variance, the part that all transmitters have in common."""
OTHER_DEVICE_DB = 9.0
OTHER_DEVICE_ODDS, FOREIGN_DEVICE_ODDS = 0.05, 2.0
"""That the device does not read as the surveyor's did: usually, and for a foreign one."""
FAINTEST_DEVICE_DB = 13.0
"""Levels that are all lower than this point to distance, not to another laptop."""
STRAY_RATE = 0.02
SUREST_RATE = 0.85
MIN_SHORTLIST, SHORTLIST_CELLS = 300, 18_000
OUTSIDE_SHORTLIST = 40


class Device(NamedTuple):
    foreign: bool = False
    """Whether it is known not to have made the survey, or not alone."""
    db: float = 0.0
    """Its offset, which has been taken off the window but still counts towards being too faint."""


class ReadNoise(NamedTuple):
    """Each [transmitter], as in `Field`."""

    variance: Floats
    bias: Floats
    independence: Floats

    def unbiased(self, summary: Summary) -> Floats:
        return summary.level + self.bias / np.maximum(summary.heard, 1)


class Match(NamedTuple):
    states: Ints
    """The locations enough like the window to be worth weighing."""
    terms: Floats
    """[term, state], log-likelihoods in the order of `TERMS`."""
    misfit: Floats
    """[state], about 1 where the window is as far off as a new visit usually is."""
    offset: Floats
    """[state], dB by which the window reads higher."""

    def take(self, part: slice) -> Match:
        return Match(self.states[part], self.terms[:, part], self.misfit[part], self.offset[part])


class _Tables(NamedTuple):
    level: Floats
    expected: Floats
    strength: Floats
    log_heard: Floats
    log_missed: Floats
    all_missed: Floats
    same_device: float


def _best(likeness: Floats, most: int) -> Ints:
    if len(likeness) <= most:
        return np.arange(len(likeness))
    return np.sort(likeness.argpartition(-most)[-most:])


@dataclass(frozen=True, eq=False)
class Field:
    level: Floats
    """[transmitter, state], dBm where heard."""
    rate: Floats
    """[transmitter, state], the share of reads that hear it."""
    visit_variance: Floats
    """[transmitter], dB² by which a new visit's mean differs from `level`."""
    read_variance: Floats
    """[transmitter], dB² of single reads about their visit's mean."""
    read_bias: Floats
    """[transmitter], dB by which a single read falls short of the mean power, as fades are one-sided."""
    independence: Floats
    """[transmitter], how much it counts: less than 1 where its radio sends other networks too."""

    @classmethod
    def of(cls, level: Floats, rate: Floats, visit_variance: Floats, noise: ReadNoise) -> Field:
        """In half precision. Tiny rates become 0 first, as converting them takes eight times as long."""
        rate = rate * (rate >= np.finfo(np.float16).tiny)
        return cls(
            level.astype(np.float16, order="C"), rate.astype(np.float16, order="C"), visit_variance, *noise
        )

    @property
    def noise(self) -> ReadNoise:
        return ReadNoise(self.read_variance, self.read_bias, self.independence)

    def unbiased(self, window: Heard) -> Floats:
        return window.level + self.read_bias[window.columns] / window.reads

    @cached_property
    def _tables(self) -> _Tables:
        level, rate = self.level.astype(np.float32), self.rate.astype(np.float32)
        strength = strength_of(level, rate)
        strength /= np.linalg.norm(strength, axis=0) + np.float32(1e-9)
        same_device = SAME_DEVICE_SHARE * float(self.visit_variance.mean())
        chance = STRAY_RATE + SUREST_RATE * rate
        log_missed = np.log(1 - chance)
        all_missed = self.independence @ log_missed
        return _Tables(level, np.sqrt(rate), strength, np.log(chance), log_missed, all_missed, same_device)

    def _shortlist(self, heard: Ints, strength: Floats, inside: int) -> Ints:
        count, most = self.level.shape[1], max(MIN_SHORTLIST, SHORTLIST_CELLS // max(len(heard), 1))
        if count <= most:
            return np.arange(count)
        likeness = strength @ self._tables.strength.take(heard, axis=0)
        within, beyond = _best(likeness[:inside], most), _best(likeness[inside:], OUTSIDE_SHORTLIST)
        return np.concatenate([within, inside + beyond])

    def match(self, window: Heard, device: Device, inside: int) -> Match:
        """Compare the levels' shape under a Student-t law, and their common offset apart from it.

        A device that reads every level lower then costs one term, not one for each transmitter.
        The first `inside` states lie in the surveyed area, and the others never crowd them out.
        """
        heard, tables = window.columns, self._tables
        # Reads miss a transmitter in runs, so that it was heard at all says more than how often.
        trust, presence = self.independence[heard] * (window.rate**0.25, np.sqrt(window.rate))
        states = self._shortlist(heard, strength_of(window.level, window.rate), inside)
        level, expected = tables.level.take(heard, axis=0), tables.expected.take(heard, axis=0)
        if len(states) < level.shape[1]:
            # Checking the bounds would double the time.
            level, expected = level.take(states, 1, mode="clip"), expected.take(states, 1, mode="clip")

        precision = 1 / (self.visit_variance[heard] + self.read_variance[heard] / window.reads)
        weight = trust * precision
        residual = self.unbiased(window)[:, None] - level
        information = weight @ expected + np.float32(1e-4)
        offset = weight @ (residual * expected) / information
        residual -= offset
        # Without AVX-512, as on most laptops, log1p takes six times as long.
        cost = np.log(np.square(residual) * (precision / np.float32(TAIL_DEGREES))[:, None] + 1)
        cost *= np.float32((TAIL_DEGREES + 1) / 2)
        shared = cost * expected
        louder = (residual > 0).astype(np.float32)
        shared_cost, louder_cost = trust @ shared, trust @ (shared * louder)
        stray_cost = trust @ (cost * louder) - louder_cost

        same, other = 1 / information + tables.same_device, 1 / information + OTHER_DEVICE_DB**2
        any_device = -0.5 * offset**2 / other
        odds = FOREIGN_DEVICE_ODDS if device.foreign else OTHER_DEVICE_ODDS
        same_device = np.log(np.exp(-0.5 * offset**2 / same - any_device) + odds * np.sqrt(same / other))
        missed = tables.all_missed - presence @ tables.log_missed.take(heard, axis=0)
        if len(window.unscanned):
            missed -= self.independence[window.unscanned] @ tables.log_missed.take(window.unscanned, axis=0)
        as_heard, missed = (presence @ tables.log_heard.take(heard, axis=0))[states], missed[states]
        shape = trust @ expected - shared_cost
        terms = np.array([shape, same_device, any_device, as_heard, missed, -stray_cost, -louder_cost])
        forgiven = (trust[:, None] * shared).max(axis=0, initial=WORST_COST) - WORST_COST
        misfit = 2 * (shared_cost - forgiven + stray_cost - any_device + 0.5) / (trust.sum() + 1)
        misfit += np.square(np.square(np.minimum(offset + device.db, 0) / FAINTEST_DEVICE_DB))
        return Match(states, terms, misfit, offset)
