"""Fitting how levels move during a visit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.contrasts import shrunk_means
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.parameters import Fading, power_above_mean

MIN_LINKS = 3
LINKS_A_BAND = 150
MAX_BANDS = 6
MIN_READINGS_FOR_SHAPE = 8
MAX_CORRELATION = 0.95
LINKS_OF_DOUBT = 5


class FadingFit(NamedTuple):
    fading: Fading
    depth: Floats
    """[transmitter], its fading as a multiple of the usual."""
    power: Floats
    """[link], its mean power in dBm."""
    noise: Floats
    """[link], the variance that fading leaves in that mean."""


def _variance_of_mean(count: Ints, correlation: Floats | float) -> Floats:
    """Of `count` consecutive values of an AR(1) process of variance 1."""
    spread = 2 * correlation * (count * (1 - correlation) - 1 + correlation**count) / (1 - correlation) ** 2
    return (count + spread) / count**2


def _share_seen(count: Ints, correlation: Floats | float) -> Floats:
    """How much of that process's variance the sample variance of so few values shows."""
    return (1 - _variance_of_mean(count, correlation)) * count / np.maximum(count - 1, 1)


def _correlation(links: Links) -> float:
    """That of an AR(1) process whose means over a window scatter as much as the survey's do."""
    long = links.heard >= links.lags + 3
    if long.sum() < MIN_LINKS or not links.variance[long].any():
        return 0.0
    counts, which = np.unique(links.heard[long], return_inverse=True)
    tried = np.linspace(0, MAX_CORRELATION, 96)[:, None]
    variogram = 1 - (tried ** np.arange(1, links.lags + 1)).mean(axis=1)
    variance = (1 / _share_seen(counts, tried)) @ np.bincount(which, links.variance[long])
    return float(tried[np.abs(variogram * variance - links.variogram[long].sum()).argmin(), 0])


def fit_fading(links: Links, step_db: float, notes: list[str]) -> FadingFit:
    several, correlation = links.heard > 1, _correlation(links)
    variance = links.variance / np.where(several, _share_seen(links.heard, correlation), 1)
    shown = several.sum() >= MIN_LINKS
    variance[~several] = np.median(variance[several]) if shown else Fading().db[0] ** 2
    power = links.mean + power_above_mean(np.sqrt(variance))
    if shown:
        fading, depth = _fading(links, power, variance, correlation, step_db)
    else:
        fading, depth = Fading(), np.ones(len(links.channel))
        notes.append(f"No visit holds repeated scans, so fading is the default {fading.db[0]:g} dB.")
    rms = fading.rms_at(power) * depth[links.transmitter]
    return FadingFit(fading, depth, power, rms**2 * _variance_of_mean(links.heard, correlation))


def _fading(
    links: Links, power: Floats, variance: Floats, correlation: float, step_db: float
) -> tuple[Fading, Floats]:
    several = np.flatnonzero(links.heard > 1)
    bands = np.array_split(
        several[power[several].argsort()], int(np.clip(len(several) // LINKS_A_BAND, 1, MAX_BANDS))
    )
    squares = [np.average(variance[band], weights=links.heard[band] - 1) for band in bands]
    fading = Fading(
        db=tuple(np.sqrt(np.maximum(np.array(squares) - step_db**2 / 12, 0.01)).tolist()),
        at_dbm=tuple(float(power[band].mean()) for band in bands),
        seconds=float(-links.reading_seconds / np.log(correlation)) if correlation else 0.0,
    )
    long = (links.heard >= MIN_READINGS_FOR_SHAPE) & (links.variance > 0)
    if long.sum() < MIN_LINKS:
        return fading, np.ones(len(links.channel))
    count, transmitter = links.heard[long], links.transmitter[long]
    ratio = np.sqrt(variance[long]) / fading.rms_at(power[long])
    depth = 1 + shrunk_means(ratio / ratio.mean() - 1, transmitter, len(links.channel), LINKS_OF_DOUBT)
    depth /= np.sqrt(np.mean(depth[transmitter] ** 2))
    ratio /= depth[transmitter]
    from_sampling = np.mean((1 + correlation**2) / (1 - correlation**2) / (2 * count))
    unevenness = np.sqrt(max(np.log(np.mean(ratio**2) / np.mean(ratio) ** 2) - from_sampling, 0))
    skew = links.third_moment[long] / links.variance[long] ** 1.5 * count**2 / ((count - 1) * (count - 2))
    return replace(fading, unevenness=float(unevenness), skew=float(np.average(skew, weights=count))), depth
