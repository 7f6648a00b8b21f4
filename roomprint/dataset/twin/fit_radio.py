"""Fitting what happens within a visit: fading, and which readings the receiver reports."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.parameters import Fading, Receiver, power_above_mean

MIN_LINKS = 3
LINKS_A_BAND = 150
MAX_BANDS = 6
MIN_READINGS_FOR_SHAPE = 8
MAX_CORRELATION = 0.95
MAX_LINKS_FOR_HEARING = 6000
FLOOR_QUANTILE = 0.0005
NO_FLOOR_DBM = -126.0
HALF_ABOVE_FLOOR_DB = 6.0
SHARE_BELOW_HALF = 0.2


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


def fit_fading(links: Links, step_db: float, notes: list[str]) -> tuple[Fading, Floats, Floats]:
    """The fading, each link's mean power, and the variance that fading leaves in that mean."""
    several, correlation = links.heard > 1, _correlation(links)
    variance = links.variance / np.where(several, _share_seen(links.heard, correlation), 1)
    shown = several.sum() >= MIN_LINKS
    variance[~several] = np.median(variance[several]) if shown else Fading().db[0] ** 2
    power = links.mean + power_above_mean(np.sqrt(variance))
    if shown:
        fading = _fading(links, power, variance, correlation, step_db)
    else:
        fading = Fading()
        notes.append(f"No visit holds repeated scans, so fading is the default {fading.db[0]:g} dB.")
    return fading, power, fading.rms_at(power) ** 2 * _variance_of_mean(links.heard, correlation)


def _fading(links: Links, power: Floats, variance: Floats, correlation: float, step_db: float) -> Fading:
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
        return fading
    count, depth = links.heard[long], np.sqrt(variance[long]) / fading.rms_at(power[long])
    from_sampling = np.mean((1 + correlation**2) / (1 - correlation**2) / (2 * count))
    unevenness = np.sqrt(max(np.log(np.mean(depth**2) / np.mean(depth) ** 2) - from_sampling, 0))
    skew = links.third_moment[long] / links.variance[long] ** 1.5 * count**2 / ((count - 1) * (count - 2))
    return replace(fading, unevenness=float(unevenness), skew=float(np.average(skew, weights=count)))


def level_step(dbm: Floats) -> float:
    hundredths = np.unique((dbm[:: len(dbm) // 100_000 + 1] * 100).round().astype(np.int64))
    step = np.gcd.reduce(hundredths) / 100
    return float(step if len(hundredths) > 5 else min(step, 1.0))


def _never_heard(chance: Floats, scans: Ints | float, kept: float) -> Floats:
    return (1 - chance) * (1 - (1 - kept) * chance) ** (scans - 1)


def fit_receiver(links: Links, power: Floats, dbm: Floats, step_db: float, notes: list[str]) -> Receiver:
    """A Markov chain of hits and misses with the links' rates and their number of switches between the two.

    Links that no scan heard are not listed, which makes the faint ones that are look luckier than they were.
    """
    if links.heard.sum() >= links.scans.sum(axis=0)[links.channel].sum():
        return Receiver(0.0, 2 * NO_FLOOR_DBM, floor_dbm=NO_FLOOR_DBM, step_db=step_db)
    floor = float(np.quantile(dbm[:: len(dbm) // 100_000 + 1], FLOOR_QUANTILE, method="lower"))
    # A survey that stayed near its transmitters never met the floor, whatever its weakest level was.
    all_heard = len(links) == (links.scans > 0).sum(axis=0)[links.channel].sum()
    usual = Receiver(step_db=step_db)
    floor = min(floor, usual.floor_dbm) if all_heard else floor
    usual = replace(usual, half_dbm=floor + HALF_ABOVE_FLOOR_DB, floor_dbm=floor)
    chosen = np.flatnonzero(links.scanned > 1)
    if len(chosen) < MIN_LINKS:
        notes.append("No visit holds repeated scans, so how often readings are missed is a default.")
        fading_out = float(np.quantile(power, SHARE_BELOW_HALF))
        return usual if all_heard else replace(usual, half_dbm=fading_out)
    chosen = chosen[:: len(chosen) // MAX_LINKS_FOR_HEARING + 1]
    level, scans = power[chosen], links.scanned[chosen]
    rate = links.heard[chosen] / scans
    switches = np.sum((2 * links.runs - links.heard_first - links.heard_last)[chosen])
    start = np.array([logit(usual.missed), usual.half_dbm / 5, np.log(usual.width_db), -2.0])

    def receiver(x: Floats) -> Receiver:
        seconds = float(-links.scan_seconds / np.log(expit(x[3])))
        return Receiver(float(expit(x[0])), float(5 * x[1]), float(np.exp(x[2])), seconds, floor, step_db)

    def cost(x: Floats) -> float:
        chance, kept = np.clip(receiver(x).chance(level), 1e-6, 1 - 1e-9), expit(x[3])
        listed = 1 - _never_heard(chance, scans, kept)
        expected_rate = np.minimum(chance / listed, 1 - 1e-9)
        expected_switches = np.sum(2 * (scans - 1) * (1 - kept) * chance * (1 - chance) / listed)
        misfit = -np.sum(
            np.sqrt(scans) * (rate * np.log(expected_rate) + (1 - rate) * np.log1p(-expected_rate))
        )
        misfit += expected_switches - switches * np.log(expected_switches)
        return float((misfit + np.sum((x - start) ** 2) / 8) / len(chosen))

    bounds = [(-12, 4), (floor / 5 - 8, -8), (-1, 2.5), (-8, 4)]
    return receiver(minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x)


@dataclass(frozen=True)
class Threshold:
    """A whole visit hears a transmitter if its mean power, plus noise of `soft_db`, is above `dbm`."""

    dbm: float
    soft_db: float

    @classmethod
    def of(cls, receiver: Receiver, fading: Fading, links: Links) -> Threshold:
        level = np.arange(receiver.floor_dbm - 30, 0, 0.25)
        kept = np.exp(-links.scan_seconds / receiver.seconds) if receiver.seconds else 0.0
        scans, depth = float(np.median(links.scanned)), max(fading.db[0], 0.5)
        heard = 1 - _never_heard(receiver.chance(level), scans, kept)
        heard *= ndtr((level - receiver.floor_dbm) / depth + (scans > 1) / 2)
        density = np.maximum(np.diff(heard, prepend=0), 0)
        middle = np.average(level, weights=density)
        return cls(float(middle), float(np.sqrt(np.average((level - middle) ** 2, weights=density))))
