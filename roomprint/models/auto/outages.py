"""Transmitters that came or went during the survey, or that one of its devices cannot hear.

Taken at face value, a new router would draw every answer to the rooms that were visited since it came.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from roomprint.core.reads import Bools, Floats, Ints, to_power
from roomprint.models.auto.pairs import compare_shapes
from roomprint.models.auto.stays import SAME_VISIT_S, Stays
from roomprint.models.auto.summary import Summary, sum_by, sum_rows

MAX_OUTINGS = 24
UNSHARED_DB = 14.0
LEAST_OVERLAP = 0.3
LEAST_SPREAD_DB = 4.0
CAUTION = 0.5
"""A level must clear the floor by this many spreads to be as likely heard as not."""
SUREST_RATE, MOST_TRIES = 0.75, 3
"""Any one read may miss a transmitter, and misses come in runs, so a long stay has only a few tries."""
SURE_NATS = 1.5
MOST_GUESSED = 1 / 3


class Gaps(NamedTuple):
    """Each [gap]: a stay lacks a transmitter that its lookalike heard."""

    stay: Ints
    column: Ints
    level: Floats
    """With `rate`, what the stay would have heard, going by the lookalike."""
    rate: Floats
    hope: Floats
    """The chance that it would have heard it at all."""


class Mended(NamedTuple):
    stays: Stays
    """With the gaps filled."""
    measured: Floats
    """[transmitter], the share of the places in its reach that did hear it."""
    gone: Bools
    """[transmitter], whether to leave it out as it has vanished."""
    patchy: Bools
    """[transmitter], whether to leave it out as too many places were surveyed without it."""


def _outings(stays: Stays) -> Ints:
    """[stay]. An outing is one device's visits between long pauses. Each device's are numbered in order."""
    order = np.lexsort((stays.time, stays.device))
    pause = np.where(np.diff(stays.device[order]) != 0, np.inf, np.diff(stays.time[order]))
    longest = np.argsort(-pause, kind="stable")[: MAX_OUTINGS - 1]
    return np.sort(longest[pause[longest] > SAME_VISIT_S]).searchsorted(np.argsort(order))


def _lookalikes(distance: Floats, outing: Ints, heard_in: Bools) -> Ints:
    """[stay, transmitter], the likest stay of any outing that heard the transmitter, or -1."""
    shape = len(outing), heard_in.shape[1]
    least, lookalike = np.full(shape, np.inf, np.float32), np.full(shape, -1, np.int32)
    for each, heard in enumerate(heard_in):
        members = np.flatnonzero(outing == each)
        apart = distance[:, members]
        nearest = apart.min(axis=1, keepdims=True)
        closer = heard & (nearest < least)
        np.copyto(least, nearest, where=closer)
        np.copyto(lookalike, members[apart.argmin(axis=1), None], where=closer)
    return lookalike


def _gaps(summary: Summary, outing: Ints, heard_in: Bools, in_doubt: Bools) -> Gaps:
    level, rate, heard = summary.level, summary.rate, summary.heard > 0
    offset, variance, overlap = compare_shapes(level, rate)
    distance = np.where(overlap < LEAST_OVERLAP, np.inf, variance + UNSHARED_DB**2 * (1 - overlap))
    lookalike = _lookalikes(distance, outing, heard_in)
    lookalike_heard = (lookalike >= 0) & np.take_along_axis(heard, lookalike, axis=0)
    stay, column = np.nonzero(in_doubt[outing] & (summary.scanned > 0) & lookalike_heard)
    like = lookalike[stay, column]

    faintest = np.percentile(level[heard], 1)
    loud = (level - faintest).clip(0) * rate
    others = loud.sum(axis=1)[like] - loud[like, column]
    others_heard = np.minimum((heard @ loud.T)[stay, like] / (others + 1e-3), 1)
    expected, usual_rate = level[like, column] + offset[stay, like], rate[like, column]
    spread = np.sqrt(variance[stay, like].clip(0) + LEAST_SPREAD_DB**2)
    tries = np.minimum(summary.scanned[stay, column], MOST_TRIES)
    caught = 1 - (1 - usual_rate.clip(max=SUREST_RATE)) ** tries
    hope = ndtr((expected - faintest) / spread - CAUTION) * others_heard * caught
    return Gaps(stay, column, expected, usual_rate, hope)


def _filled(summary: Summary, gaps: Gaps) -> Summary:
    power, heard, cells = summary.power.copy(), summary.heard.copy(), (gaps.stay, gaps.column)
    heard[cells] = gaps.rate * summary.scanned[cells]
    power[cells] = np.maximum(heard[cells], 1) * to_power(gaps.level)
    return Summary(power, heard, summary.scanned)


def mend_outages(stays: Stays) -> Mended:
    """Find the outings that missed a transmitter where they should have heard it."""
    summary, outing = stays.summary, _outings(stays)
    heard, gone = summary.heard > 0, np.zeros(summary.heard.shape[1], bool)
    heard_in = sum_rows(summary.heard, outing) > 0
    device = stays.device[np.unique(outing, return_index=True)[1]]
    earlier = np.tril(device[:, None] == device, -1)
    heard_before, heard_after = earlier @ heard_in, earlier.T @ heard_in
    # One that is heard again later was there all along, and just does not reach far.
    in_doubt = ~heard_in & ~(heard_before & heard_after)
    if not in_doubt.any():
        return Mended(stays, np.ones(len(gone)), gone, gone)

    gaps = _gaps(summary, outing, heard_in, in_doubt)
    surprise = -np.log1p(-gaps.hope) * stays.share_of_visit[gaps.stay]
    cell = np.ravel_multi_index((outing[gaps.stay], gaps.column), heard_in.shape)
    sure = sum_by(cell, surprise, heard_in.size)[cell] > SURE_NATS
    gaps = Gaps._make(each[sure] for each in gaps)
    filled = _filled(summary, gaps)

    last_heard = np.where(heard, stays.time[:, None], -np.inf).max(axis=0)
    lost = heard_before[outing[gaps.stay], gaps.column] & (stays.time[gaps.stay] > last_heard[gaps.column])
    gone[gaps.column[lost]] = True
    did, should = ((sum_rows(each.heard, stays.place) > 0).sum(axis=0) for each in (summary, filled))
    measured = did / np.maximum(should, 1)
    patchy = (measured < 1 - MOST_GUESSED) & ~gone
    since = summary.strength[heard[:, patchy].any(axis=1)].sum(axis=0)
    # Without most of what is heard nowadays, every window would pass for another building's.
    patchy &= 2 * since[patchy].sum() < since.sum()
    needed = heard[~heard[:, ~(gone | patchy)].any(axis=1)].any(axis=0)
    return Mended(replace(stays, summary=filled), measured, gone & ~needed, patchy & ~needed)
