"""What a twin knows besides its map. The defaults stand in for whatever a survey cannot show."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from roomprint.core.reads import Floats
from roomprint.core.records import DB_PER_NEPER


def power_above_mean(deviation_db: Floats) -> Floats:
    """How far the mean power of a fading signal lies above the mean of its levels in dB.

    Exact for slight fading, and it grows no faster than the deviation, as it must.
    """
    return np.hypot(deviation_db, DB_PER_NEPER) - DB_PER_NEPER


@dataclass(frozen=True)
class Fading:
    """How one transmitter's level moves during a visit, around a mean power that stays put."""

    db: tuple[float, ...] = (2.5,)
    """Its root mean square at each of the levels `at_dbm`."""
    at_dbm: tuple[float, ...] = (-70.0,)
    unevenness: float = 0.5
    """The deviation of the logarithm of `db` between links: some are calm and some lie in a fade."""
    skew: float = -0.4
    seconds: float = 1.0
    """Levels this far apart in time have a correlation of 1/e."""
    hopping: float = 0.0
    """The share of its variance that is a fixed level on each of BLE's three channels."""
    hop_seconds: float = 1.0
    """How long the radio stays on one."""

    def rms_at(self, dbm: Floats) -> Floats:
        return np.interp(dbm, self.at_dbm, self.db).astype(np.float32)

    def skewed(self, normal: Floats) -> Floats:
        """Standard normal values bent into a log-normal with mean 0, variance 1 and this skew."""
        if abs(self.skew) < 0.01:
            return normal
        variation = float(2 * np.sinh(np.arcsinh(self.skew / 2) / 3))
        shape = float(np.sign(variation) * np.sqrt(np.log1p(variation**2)))
        return (np.exp(shape * normal - shape**2 / 2) - 1) / variation


@dataclass(frozen=True)
class Receiver:
    """Which readings the radio reports, and how it rounds them."""

    missed: float = 0.03
    """The share of scans that miss a transmitter however strong it is."""
    half_dbm: float = -88.0
    """At this mean level, half as many scans hear a transmitter as at best."""
    width_db: float = 2.5
    """The logistic scale of that fall."""
    seconds: float = 0.0
    """How long being heard or missed lasts: misses come in bursts."""
    floor_dbm: float = -96.0
    """Nothing weaker is ever reported."""
    step_db: float = 1.0
    in_nulls: float = 0.0
    """With hopping, the share of misses that come of one channel being lost for a whole stay."""

    def chance(self, dbm: Floats) -> Floats:
        """That one scan hears a transmitter of this mean level, the floor aside."""
        return (1 - self.missed) * expit((dbm - self.half_dbm) / self.width_db)


@dataclass(frozen=True)
class Change:
    """What differs when the same place is visited again. Each `_db` is a standard deviation."""

    visit_db: float = 2.8
    """Of each transmitter by itself, on each visit and with each step of a walk."""
    offset_db: float = 1.0
    """Of all transmitters together, on each visit."""
    day_db: float = 1.3
    """Of each transmitter in all places, on each day."""
    device_db: float = 4.0
    """Of all transmitters together, on each device."""
    absent: float = 0.0
    """The chance that a whole visit misses a transmitter however strong it is."""
    switched_off: float = 0.0
    """The chance that a transmitter is off for a whole day."""
    stray: float = 0.0
    """The share of `visit_db`'s variance that makes a visit sound like the spots nearby."""
    later_db: float = 0.0
    """Of each transmitter by itself, on top of `visit_db`, on a day that the survey did not see."""
