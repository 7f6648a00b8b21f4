"""What each candidate location expects to hear, and how well a window agrees with it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.summary import Summary

TERMS = ("shape", "same_device", "any_device", "heard", "missed", "unexpected", "louder")
TAIL_DEGREES = 8.0
SAME_DEVICE_DB = 1.0
OTHER_DEVICE_DB = 9.0
OTHER_DEVICE_SHARE = 0.05
STRAY_RATE = 0.02
SUREST_RATE = 0.85
MIN_OVERLAP = 0.3


class ReadNoise(NamedTuple):
    variance: Floats
    bias: Floats

    def unbiased(self, summary: Summary) -> Floats:
        return summary.level + self.bias / np.maximum(summary.heard, 1)


class Match(NamedTuple):
    states: Ints
    """The locations that hear enough of the window's transmitters to be worth weighing."""
    terms: Floats
    """[term, state], log-likelihoods in the order of `TERMS`."""
    misfit: Floats
    """[state], about 1 where the window is as far off as a new visit usually is."""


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

    @cached_property
    def _tables(self) -> Floats:
        rate = self.rate.astype(np.float32)
        chance = STRAY_RATE + SUREST_RATE * rate
        return np.stack([np.sqrt(rate), self.level, np.log(chance), np.log1p(-chance)])

    @cached_property
    def _all_missed(self) -> Floats:
        return self._tables[3].sum(axis=0)

    def match(self, window: Summary) -> Match:
        """Compare the levels' shape under a Student-t law, and their common offset apart from it.

        A device that reads every level lower then costs one term, not one for each transmitter.
        """
        heard = window.heard.nonzero()[0]
        window_part = window.take(heard)
        rate = window_part.rate
        trust = np.sqrt(rate)
        tables = self._tables.take(heard, axis=1)
        overlap = trust @ tables[0]
        states = (overlap >= MIN_OVERLAP * overlap.max()).nonzero()[0]
        if len(states) < len(overlap):
            tables, overlap = tables.take(states, axis=2), overlap[states]
        expected, level, log_heard, log_missed = tables

        precision = 1 / (self.visit_variance[heard] + self.read_variance[heard] / window_part.heard)
        weight = trust * precision
        residual = (window_part.level + self.read_bias[heard] / window_part.heard)[:, None] - level
        information = weight @ expected + np.float32(1e-4)
        offset = weight @ (residual * expected) / information
        residual -= offset
        cost = np.log1p(np.square(residual) * (precision / np.float32(TAIL_DEGREES))[:, None])
        cost *= np.float32((TAIL_DEGREES + 1) / 2)
        shared = cost * expected
        louder = residual > 0
        shared_cost, louder_cost = trust @ shared, trust @ (shared * louder)
        stray_cost = trust @ (cost * louder) - louder_cost

        same, other = 1 / information + SAME_DEVICE_DB**2, 1 / information + OTHER_DEVICE_DB**2
        any_device = -0.5 * offset**2 / other
        same_device = np.log(
            np.exp(-0.5 * offset**2 / same - any_device) + OTHER_DEVICE_SHARE * np.sqrt(same / other)
        )
        missed = self._all_missed[states] - rate @ log_missed
        if not window.scanned.all():
            missed -= (window.scanned == 0).astype(np.float32) @ self._tables[3][:, states]
        terms = np.array(
            [
                overlap - shared_cost,
                same_device,
                any_device,
                rate @ log_heard,
                missed,
                -stray_cost,
                -louder_cost,
            ]
        )
        misfit = 2 * (shared_cost + stray_cost - any_device + 0.5) / (trust.sum() + 1)
        return Match(states, terms, misfit)
