"""Ready-made buildings: the 1D paper's four rooms, and a campus for tests of scale."""

import math
from dataclasses import replace

import numpy as np

from roomprint.dataset.twin import routes
from roomprint.dataset.twin.building import twin_of_site
from roomprint.dataset.twin.parameters import Change, Receiver
from roomprint.dataset.twin.shadowing import Roughness
from roomprint.dataset.twin.twin import Twin
from roomprint.labeling.site import Anchor, Room, Site, Wall
from roomprint.labeling.survey import Survey

SCENE_CHANGE = Change(visit_db=2.5, offset_db=1.0, day_db=1.0)

FOUR_ROOMS_VISITS = 9
FOUR_ROOMS_READS = 489
"""Of a visit: 36 of them make 17,604 reads, where the paper has 17,617."""

CAMPUS_ROOMS = 500
CAMPUS_VISITS = 4
CAMPUS_READS = 100
CAMPUS_ROOM_M = 10.0
CAMPUS_TRANSMITTERS_A_ROOM = 4
CAMPUS_REACH_M = 45.0


def _box(name: str, x: float, y: float, width: float, depth: float) -> Room:
    return Room(name, outline=((x, y), (x + width, y), (x + width, y + depth), (x, y + depth)))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def four_rooms_twin(rng: np.random.Generator) -> Twin:
    """The scene of "Exploiting the Use of Convolutional Neural Networks for Localization in Indoor
    Environments": three routers and rooms C1-C4, of which C1 and C2 are neighbours.

    The paper gives no lengths. Here two rooms lie each side of a corridor, and C1's wall to C2 is thin.
    """
    site = Site(
        "Four rooms",
        rooms=(
            _box("C1", 0, 0, 7, 6),
            _box("C2", 7, 0, 7, 6),
            _box("C3", 0, 8, 7, 6),
            _box("C4", 7, 8, 7, 6),
        ),
        transmitters={"R1": Anchor(2.0, 1.0), "R2": Anchor(2.0, 12.5), "R3": Anchor(12.5, 11.0)},
        walls=(
            Wall((7, 0), (7, 6), 4.0),
            Wall((7, 8), (7, 14), 8.0),
            Wall((0, 6), (14, 6), 6.0),
            Wall((0, 8), (14, 8), 6.0),
        ),
    )
    twin = twin_of_site(site, _seed(rng), roughness=Roughness(2.5, 4.0, 1.5))
    receiver = Receiver(missed=0.01, half_dbm=-93.0, width_db=1.5)
    return replace(twin, receiver=receiver, change=SCENE_CHANGE, notes=())


def four_rooms(
    rng: np.random.Generator, visits: int = FOUR_ROOMS_VISITS, reads: int = FOUR_ROOMS_READS
) -> Survey:
    """`visits` collections a room, each of `reads` reads at a random point."""
    return _surveyed(four_rooms_twin(rng), rng, visits, reads)


def campus_twin(rng: np.random.Generator, rooms: int = CAMPUS_ROOMS) -> Twin:
    """A grid of 10 m rooms with four transmitters each, of which a read hears about 50."""
    across = math.ceil(math.sqrt(rooms))
    row, column = np.divmod(np.arange(rooms), across)
    corners = np.column_stack([column, row]) * CAMPUS_ROOM_M
    spots = np.repeat(corners, CAMPUS_TRANSMITTERS_A_ROOM, axis=0)
    spots = (spots + rng.uniform(0, CAMPUS_ROOM_M, spots.shape)).round(2)
    width, depth = (corners.max(axis=0) + CAMPUS_ROOM_M).tolist()
    site = Site(
        "Campus",
        rooms=tuple(
            _box(f"room{number:04d}", x, y, CAMPUS_ROOM_M, CAMPUS_ROOM_M)
            for number, (x, y) in enumerate(corners.tolist())
        ),
        transmitters={f"ap{number:05d}": Anchor(x, y) for number, (x, y) in enumerate(spots.tolist())},
        walls=(
            *(Wall((x, 0), (x, depth)) for x in np.arange(CAMPUS_ROOM_M, width, CAMPUS_ROOM_M).tolist()),
            *(Wall((0, y), (width, y)) for y in np.arange(CAMPUS_ROOM_M, depth, CAMPUS_ROOM_M).tolist()),
        ),
    )
    twin = twin_of_site(site, _seed(rng), exponent=2.7)
    return replace(
        twin, path_loss=replace(twin.path_loss, reach_m=CAMPUS_REACH_M), change=SCENE_CHANGE, notes=()
    )


def campus(
    rng: np.random.Generator,
    rooms: int = CAMPUS_ROOMS,
    visits: int = CAMPUS_VISITS,
    reads: int = CAMPUS_READS,
) -> Survey:
    """By default 500 rooms, 2,000 transmitters and about 10 million readings; all grow with `rooms`."""
    return _surveyed(campus_twin(rng, rooms), rng, visits, reads)


def _surveyed(twin: Twin, rng: np.random.Generator, visits: int, reads: int) -> Survey:
    return Survey(twin.simulate(routes.plan(routes.visits(twin.site, rng, visits), reads), rng), twin.site)
