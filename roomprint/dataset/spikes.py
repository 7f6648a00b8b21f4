"""Some radios now and then report a level 50 dB too loud. One such reading would rule a mean of powers.

A spike is louder than a transmitter gets beyond arm's length, and far above all its ordinary levels at about
that time, the loudest of which takes its place. A device that lies beside the transmitter has no such levels.
"""

from dataclasses import replace

import numpy as np

from roomprint.core.reads import Floats, Reads, to_power

LOUD_DBM, LEAP_DB = -25.0, 25.0
LOUD_MW, LEAP = 10 ** (LOUD_DBM / 10), 10 ** (LEAP_DB / 10)
STRETCH_READS = 20


def _tamed(power: Floats, ordinary: Floats) -> Floats:
    return np.where((power > LOUD_MW) & (ordinary > 0) & (power > LEAP * ordinary), ordinary, power)


def tame_window(power: Floats) -> Floats:
    """[..., read, transmitter] in milliwatts, 0 where unheard."""
    return _tamed(power, (power * (power <= LOUD_MW)).max(axis=-2, keepdims=True))


def tame_survey(reads: Reads) -> Reads:
    loud = reads.dbm > LOUD_DBM
    if not loud.any():
        return reads
    rows = np.arange(len(reads))
    stretch = rows - (rows - reads.session_bounds[reads.session]) % STRETCH_READS
    link = stretch[reads.read_of_reading] * len(reads.transmitters) + reads.transmitter
    suspect = np.flatnonzero(np.isin(link, link[loud]))
    links, link = np.unique(link[suspect], return_inverse=True)
    power, ordinary = to_power(reads.dbm[suspect].astype(np.float64)), np.zeros(len(links))
    np.maximum.at(ordinary, link, power * ~loud[suspect])
    dbm = reads.dbm.copy()
    dbm[suspect] = 10 * np.log10(_tamed(power, ordinary[link]))
    return replace(reads, dbm=dbm)
