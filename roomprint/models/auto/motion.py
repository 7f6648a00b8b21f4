"""Telling from the signals alone whether the device has moved."""

from dataclasses import dataclass, field

import numpy as np

from roomprint.core.reads import Floats
from roomprint.models.auto.summary import Summary

RECENT_READS = np.array([2, 3, 6])
EARLIER_READS = 6
HISTORY_READS = int(RECENT_READS.max()) + EARLIER_READS
MOST_SQUARED_DEVIATIONS = 9.0
PRESENCE_WEIGHT = 2.0
USUAL_LIMIT = 3.0
CALM_PERCENT = 99.0
USUAL_RESTLESS = 1.2
RESTLESS_PERCENT = 90.0
MIN_SAMPLES = 30

_AGE = np.arange(HISTORY_READS)[::-1]
_RECENT = RECENT_READS[:, None] > _AGE
_SIDES = np.vstack([_RECENT, ~_RECENT & (RECENT_READS[:, None] + EARLIER_READS > _AGE)]).astype(np.float32)


def change_scores(history: Floats, read_variance: Floats) -> Floats:
    """[..., comparison], how far the last few reads differ from those before; 0 with too few to tell.

    `history` is [3, ..., read, transmitter]: the summary of each read, oldest first, zero where absent.
    """
    sides = Summary(*(_SIDES @ history))
    count = len(RECENT_READS)
    level, rate, heard, scanned = (
        (each[..., :count, :], each[..., count:, :])
        for each in (sides.level, sides.rate, sides.heard, sides.scanned)
    )
    pairs = heard[0] * heard[1] / np.maximum(heard[0] + heard[1], 1)
    deviation = np.minimum(np.square(level[0] - level[1]) * pairs / read_variance, MOST_SQUARED_DEVIATIONS)
    comparable = (scanned[0] > 0) & (scanned[1] > 1)
    weight = np.maximum(rate[0], rate[1]) * comparable
    total = (deviation + PRESENCE_WEIGHT * np.square(rate[0] - rate[1])) * weight
    return total.sum(axis=-1) / (weight.sum(axis=-1) + np.float32(1e-6))


@dataclass(frozen=True, eq=False)
class Motion:
    limits: Floats = field(default_factory=lambda: np.full(len(RECENT_READS), USUAL_LIMIT))
    """[comparison], the change scores that the survey's still visits hardly ever passed."""
    restless: Floats = field(default_factory=lambda: np.array(USUAL_RESTLESS))
    """The slowest comparison's score above which, if it lasts, the device is being walked about."""

    @classmethod
    def fit(cls, still_scores: Floats, mostly_walked: bool) -> Motion:
        told = [scores[scores > 0] for scores in still_scores.T]
        limits = [_percentile(each, CALM_PERCENT, USUAL_LIMIT) for each in told]
        # The pauses of a walk do not show what rest looks like, so such a survey is nearly always filtered.
        restless = _percentile(told[-1], 5 if mostly_walked else RESTLESS_PERCENT, USUAL_RESTLESS)
        return cls(np.array(limits), np.array(restless))


def _percentile(scores: Floats, percent: float, usual: float) -> float:
    return float(np.percentile(scores, percent)) if len(scores) >= MIN_SAMPLES else usual
