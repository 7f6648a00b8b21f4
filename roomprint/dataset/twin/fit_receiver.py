"""Fitting which readings the receiver reports."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.parameters import Fading, Receiver

MIN_LINKS = 3
MAX_LINKS_FOR_HEARING = 6000
FLOOR_QUANTILE = 0.0005
NO_FLOOR_DBM = -126.0
HALF_ABOVE_FLOOR_DB = 6.0
SHARE_BELOW_HALF = 0.2
DUTY_ROUNDS = 3
LINKS_OF_DOUBT = 2.0


def level_step(dbm: Floats) -> float:
    hundredths = np.unique((dbm[:: len(dbm) // 100_000 + 1] * 100).round().astype(np.int64))
    step = np.gcd.reduce(hundredths) / 100
    return float(step if len(hundredths) > 5 else min(step, 1.0))


def _never_heard(chance: Floats, scans: Ints | float, kept: float) -> Floats:
    return (1 - chance) * (1 - (1 - kept) * chance) ** (scans - 1)


def fit_receiver(
    links: Links, power: Floats, dbm: Floats, step_db: float, notes: list[str]
) -> tuple[Receiver, Floats]:
    """The receiver, and how often it hears each transmitter as a multiple of the usual."""
    duty = np.ones(len(links.channel))
    if links.heard.sum() >= links.scans.sum(axis=0)[links.channel].sum():
        return Receiver(0.0, 2 * NO_FLOOR_DBM, floor_dbm=NO_FLOOR_DBM, step_db=step_db), duty
    floor = float(np.quantile(dbm[:: len(dbm) // 100_000 + 1], FLOOR_QUANTILE, method="lower"))
    # A survey that stayed near its transmitters never met the floor, whatever its weakest level was.
    all_heard = len(links) == (links.scans > 0).sum(axis=0)[links.channel].sum()
    floor = min(floor, Receiver().floor_dbm) if all_heard else floor
    usual = Receiver(half_dbm=floor + HALF_ABOVE_FLOOR_DB, floor_dbm=floor, step_db=step_db)
    rescanned = np.flatnonzero(links.scanned > 1)
    if len(rescanned) < MIN_LINKS:
        notes.append("No visit holds repeated scans, so how often readings are missed is a default.")
        fading_out = float(np.quantile(power, SHARE_BELOW_HALF))
        return usual if all_heard else replace(usual, half_dbm=fading_out), duty
    sample = rescanned[:: len(rescanned) // MAX_LINKS_FOR_HEARING + 1]
    transmitter, scans = links.transmitter[rescanned], links.scanned[rescanned]
    rates = np.bincount(transmitter, links.heard[rescanned] / scans, len(duty))
    for _ in range(DUTY_ROUNDS):
        receiver = _markov_chain(links, sample, power[sample], duty[links.transmitter[sample]], usual)
        chance = _within_bounds(receiver.chance(power[rescanned]) * duty[transmitter])
        expected = chance / (1 - _never_heard(chance, scans, _kept(receiver, links)))
        duty = (rates + LINKS_OF_DOUBT) / (
            np.bincount(transmitter, expected, len(duty)) / duty + LINKS_OF_DOUBT
        )
    return receiver, duty


def _within_bounds(chance: Floats) -> Floats:
    return np.clip(chance, 1e-6, 1 - 1e-4)


def _kept(receiver: Receiver, links: Links) -> float:
    return float(np.exp(-links.scan_seconds / receiver.seconds)) if receiver.seconds else 0.0


def _markov_chain(links: Links, chosen: Ints, level: Floats, duty: Floats, usual: Receiver) -> Receiver:
    """The chain of hits and misses with these links' rates, and their number of switches between the two.

    Links that no scan heard are not listed, which makes the faint ones that are look luckier than they were.
    """
    scans = links.scanned[chosen]
    rate = links.heard[chosen] / scans
    switches = links.switches[chosen].sum()
    start = np.array([logit(usual.missed), usual.half_dbm / 5, np.log(usual.width_db), -2.0])

    def receiver(x: Floats) -> Receiver:
        missed, half, width = float(expit(x[0])), float(5 * x[1]), float(np.exp(x[2]))
        seconds = float(-links.scan_seconds / np.log(expit(x[3])))
        return replace(usual, missed=missed, half_dbm=half, width_db=width, seconds=seconds)

    def cost(x: Floats) -> float:
        chance, kept = _within_bounds(receiver(x).chance(level) * duty), expit(x[3])
        listed = 1 - _never_heard(chance, scans, kept)
        expected_rate = _within_bounds(chance / listed)
        expected_switches = np.sum(2 * (scans - 1) * (1 - kept) * chance * (1 - chance) / listed)
        misfit = -np.sqrt(scans) @ (rate * np.log(expected_rate) + (1 - rate) * np.log1p(-expected_rate))
        misfit += expected_switches - switches * np.log(expected_switches)
        return float((misfit + np.sum((x - start) ** 2) / 8) / len(chosen))

    bounds = [(-12, 4), (usual.floor_dbm / 5 - 8, -8), (-1, 2.5), (-8, 4)]
    return receiver(minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-10}).x)


@dataclass(frozen=True)
class Threshold:
    """A whole visit hears a transmitter if its mean power, plus noise of `soft_db`, is above `dbm`."""

    dbm: float
    soft_db: float

    @classmethod
    def of(cls, receiver: Receiver, fading: Fading, links: Links) -> Threshold:
        level = np.arange(receiver.floor_dbm - 30, 0, 0.25)
        scans, depth = float(np.median(links.scanned)), max(fading.db[0], 0.5)
        heard = 1 - _never_heard(receiver.chance(level), scans, _kept(receiver, links))
        heard *= ndtr((level - receiver.floor_dbm) / depth + (scans > 1) / 2)
        density = np.maximum(np.diff(heard, prepend=0), 0)
        middle = np.average(level, weights=density)
        return cls(float(middle), float(np.sqrt(np.average((level - middle) ** 2, weights=density))))
