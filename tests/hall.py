"""A simulated hall whose parameters are known, for tests of the twin."""

from dataclasses import replace

import numpy as np

from roomprint.dataset.twin import routes, twin_of_site
from roomprint.dataset.twin.parameters import Change, Fading, Receiver
from roomprint.dataset.twin.shadowing import Roughness
from roomprint.labeling.site import Anchor, Room, Site, Wall

FADING = Fading((3.0,), unevenness=0.3, skew=-0.7, seconds=0.8)
RECEIVER = Receiver(missed=0.1, half_dbm=-84.0, width_db=3.0, seconds=1.0, floor_dbm=-100.0)
CHANGE = Change(visit_db=2.0, offset_db=1.5, day_db=1.8, device_db=0.0, absent=0.03)
ROUGHNESS = Roughness(4.0, 5.0, 1.5)
TRUE_EXPONENT = 2.8


def rng(seed=0):
    return np.random.default_rng(seed)


def hall(transmitters=24, side=8):
    """Rooms of 3 m in a square, with one wall down the middle."""
    square = np.array([(0, 0), (3, 0), (3, 3), (0, 3)])
    rooms = [
        Room(f"r{x}-{y}", outline=tuple(map(tuple, (square + np.array([3 * x, 3 * y])).tolist())))
        for x in range(side)
        for y in range(side)
    ]
    spots = rng(1).uniform(0, 3 * side, (transmitters, 2)).tolist()
    site = Site(
        rooms=tuple(rooms),
        transmitters={f"ap{number:02d}": Anchor(x, y) for number, (x, y) in enumerate(spots)},
        walls=(Wall((1.5 * side, 0), (1.5 * side, 3 * side), 8.0),),
    )
    truth = twin_of_site(site, 1, TRUE_EXPONENT, ROUGHNESS)
    return replace(truth, fading=FADING, receiver=RECEIVER, change=CHANGE)


def points_of(truth, seed):
    return [outing.labels[0] for outing in routes.visits(truth.site, rng(seed), 1)]


def visit(truth, places, visits=1, reads=60, seed=0):
    return truth.simulate(routes.plan(routes.revisits(places, visits), reads).repeated(seed), rng(seed))


def without_positions(reads):
    return replace(reads, x=reads.x * np.nan, y=reads.y * np.nan)
