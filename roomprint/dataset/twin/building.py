"""A twin of a building that nobody has surveyed, from its site file alone."""

import numpy as np

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.records import Transmitter
from roomprint.dataset.twin.pathloss import (
    DEFAULT_DBM_AT_1M,
    DEFAULT_EXPONENT,
    STOREY_M,
    PathLoss,
    Walls,
    source_of,
)
from roomprint.dataset.twin.shadowing import Roughness, Shadowing
from roomprint.dataset.twin.spots import Spots
from roomprint.dataset.twin.twin import Twin
from roomprint.labeling.site import Site


def twin_of_site(
    site: Site, seed: int = 0, exponent: float = DEFAULT_EXPONENT, roughness: Roughness | None = None
) -> Twin:
    """Path loss from the site's transmitters through its walls, with defaults for all that is not drawn."""
    if not site.transmitters:
        raise UnsuitableSurveyError(
            "The site places no transmitter. Give each one a table such as [transmitters.hall] with x and y."
        )
    anchors = list(site.transmitters.values())
    floors = [room.floor for room in site.rooms] + [anchor.floor for anchor in anchors]
    usual_floor = float(min((floor for floor in floors if floor is not None), default=0))
    sources, clearance = map(np.array, zip(*(source_of(each, usual_floor) for each in anchors), strict=True))
    power = [DEFAULT_DBM_AT_1M if each.dbm_at_1m is None else each.dbm_at_1m for each in anchors]
    rooms = [room for room in site.rooms if room.outline]
    centres = [
        (*np.mean(room.outline, axis=0), (usual_floor if room.floor is None else room.floor) * STOREY_M)
        for room in rooms
    ]
    names = tuple((room.name, "") for room in rooms)
    return Twin(
        site,
        tuple(map(Transmitter, site.transmitters)),
        np.arange(len(anchors)),
        np.ones(len(anchors)),
        np.ones(len(anchors)),
        Spots(np.array(centres) if rooms else sources, names or (("", ""),), usual_floor=usual_floor),
        PathLoss(
            sources, clearance, np.array(power, float), np.full(len(anchors), exponent), Walls(site.walls)
        ),
        Shadowing.draw(roughness or Roughness(), len(anchors), np.random.default_rng([seed, 1])),
        seed=seed,
        notes=("Nothing was measured: all but the walls and the transmitters' positions is a default.",),
    )
