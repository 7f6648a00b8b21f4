"""The fingerprint expert: each stay of the survey is a candidate location."""

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import Field, ReadNoise
from roomprint.models.auto.pairs import compare_shapes
from roomprint.models.auto.regression import Regression
from roomprint.models.auto.stays import Stays
from roomprint.models.auto.summary import Summary, strength_of, sum_rows

POOLING = 0.5
USUAL_VISIT_DB = 3.5
PRIOR_COUNT = 20
NEIGHBOURS = 10
NEIGHBOUR_SHARE = 0.8
UNSHARED_COST = 4.0
SAME_DEVICE_COST = np.float32(0.7)
LIKE_A_REVISIT = 1.5
MIN_RATE = 0.003
RIDGE = 1.0


def filled(values: Floats, summary: Summary) -> Floats:
    """Rates or strengths, where a row that never scanned a transmitter takes the mean of those that did."""
    scanned = summary.scanned > 0
    usual = values.sum(axis=0) / np.maximum(scanned.sum(axis=0), 1)
    return np.where(scanned, values, usual).astype(np.float32)


def pool(stays: Stays, group: Ints, noise: ReadNoise) -> tuple[Floats, Floats]:
    """Each group's mean levels, and each row's offset from them: rows may come from different devices."""
    level, weight = noise.unbiased(stays.summary), stays.summary.rate * stays.share_of_visit[:, None]
    total = sum_rows(weight, group) + np.float32(1e-9)
    offset: Floats = np.zeros((len(level), 1), np.float32)
    for _ in range(2):
        mean = sum_rows(weight * (level - offset), group) / total
        offset = (weight * (level - mean[group])).sum(axis=1, keepdims=True) / weight.sum(
            axis=1, keepdims=True
        )
    return mean, offset


def visit_variance(stays: Stays) -> Floats:
    """[transmitter], how far the levels of two visits to one spot lie apart, in dB²."""
    first = np.flatnonzero(stays.revisit == 0)
    partner = np.full(stays.spot.max() + 1, -1)
    partner[stays.spot[stays.revisit == 1]] = np.flatnonzero(stays.revisit == 1)
    first = first[partner[stays.spot[first]] >= 0]
    one, other = stays.summary.take(first), stays.summary.take(partner[stays.spot[first]])
    weight, gap = one.rate * other.rate, one.level - other.level
    gap -= (weight * gap).sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + 1)
    return shrunk_mean((weight * gap**2).sum(axis=0), weight.sum(axis=0), USUAL_VISIT_DB**2)


def shrunk_mean(sums: Floats, counts: Floats, usual: float) -> Floats:
    """Each transmitter's mean of a positive measure, drawn towards that of all where it has few samples."""
    common = (sums.sum() + usual) / (counts.sum() + 1)
    return ((sums + PRIOR_COUNT * common) / (counts + PRIOR_COUNT) + 0.01).astype(np.float32)


def _lean_on_neighbours(level: Floats, rate: Floats, device: Ints, variance: Floats) -> tuple[Floats, Floats]:
    """Average in the few others that differ from a print no more than two visits to one spot do.

    One short visit misses transmitters and catches fades that its neighbours know better. Other devices
    come first, so that a print says less about who took it.
    """
    offset, gap, overlap = compare_shapes(level, rate)
    distance = gap / variance.mean() + UNSHARED_COST * (1 - overlap)
    np.fill_diagonal(distance, np.inf)
    own = np.arange(len(level))[:, None]
    rank = distance + SAME_DEVICE_COST * (device[:, None] == device)
    near = np.argpartition(rank, min(NEIGHBOURS, len(level) - 1), axis=1)[:, :NEIGHBOURS]
    weight = NEIGHBOUR_SHARE / NEIGHBOURS * np.exp(np.minimum(LIKE_A_REVISIT - distance[own, near], 0))
    total_rate, total_level = rate.copy(), rate * level
    for other, share, shift in zip(near.T, weight.T, offset[own, near].T, strict=True):
        total_rate += share[:, None] * rate[other]
        total_level += share[:, None] * rate[other] * (level[other] + shift[:, None])
    total_weight = 1 + weight.sum(axis=1, keepdims=True)
    return total_level / (total_rate + np.float32(1e-20)), total_rate / total_weight


def build_fingerprints(stays: Stays, variance: Floats, noise: ReadNoise) -> Expert:
    summary = stays.summary
    _, spot = np.unique(stays.spot, return_inverse=True)
    spot_level, offset = pool(stays, spot, noise)
    spot_sums = Summary(*(sum_rows(each, spot) for each in summary))
    spot_rate = filled(spot_sums.rate, spot_sums)[spot]
    own = np.where(summary.heard > 0, noise.unbiased(summary), spot_level[spot] + offset)
    level: Floats = (1 - POOLING) * own + POOLING * (spot_level[spot] + offset)
    rate = np.where(summary.scanned > 0, (1 - POOLING) * summary.rate + POOLING * spot_rate, spot_rate)

    level, near_rate = _lean_on_neighbours(
        level, np.where(spot_sums.heard[spot] > 0, rate, 0), stays.device, variance
    )
    rate = np.where(spot_sums.scanned[spot] > 0, near_rate, rate)
    heard = summary.heard > 0
    usual = (summary.level * heard).sum(axis=0) / np.maximum(heard.sum(axis=0), 1)
    faintest = np.percentile(summary.level[heard], 1)
    level = np.where(near_rate > MIN_RATE, level, np.where(spot_sums.scanned[spot] > 0, faintest, usual))
    share = stays.share_of_visit
    return Expert(
        Field.of(level.T, rate.T, variance, noise),
        position=stays.position,
        places=stays.place[:, None],
        shares=np.ones((len(stays), 1), np.float32),
        log_prior=np.log(share / np.bincount(stays.place, share)[stays.place]).astype(np.float32),
    )


def place_regression(stays: Stays, field: Field) -> Regression:
    """Votes for places, where there is no map to vote on. A place with many prints gets less for each."""
    prints = np.bincount(stays.place)
    ridge = RIDGE * np.sqrt(prints[stays.place] / prints[stays.place].mean())
    member = (stays.place[:, None] == np.arange(len(prints))).astype(np.float32)
    # A stay's own rates are noisier where its channels were scanned less, which would give the plan away.
    rate = field.rate.T.astype(np.float32) * (stays.summary.heard > 0)
    strengths = filled(strength_of(stays.summary.level, rate), stays.summary)
    return Regression.fit(strengths, member, stays.place, ridge)
