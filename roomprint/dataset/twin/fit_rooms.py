"""What rooms that sound alike say of a survey that has no positions and no second visits."""

import numpy as np
from scipy.special import chdtri

from roomprint.dataset.twin.fit_map import WELL_HEARD_DB, Evidence
from roomprint.dataset.twin.parameters import Change
from roomprint.dataset.twin.straying import nearest_others

SAME_SPOT = Change()
ANYWHERE_IN_ROOM = Change(visit_db=4.5, stray=0.25)
"""The default where a label names only the room, and the next visit stands elsewhere."""
CLOSEST_SHARE = 0.1
CHANCE_OF_LOOKING_CLOSER = 0.25
MIN_TRANSMITTERS = 8
"""With fewer, some two rooms of any home agree by luck."""


def change_within_rooms(evidence: Evidence) -> Change:
    """Two visits to one room differ no more than visits to the two most alike rooms do.

    So desks or shelves labelled as rooms get the change of one spot, and true rooms keep the default.
    """
    bounds = [
        min((_bound(evidence, room, other) for other in others if other != room), default=np.inf)
        for room, others in enumerate(nearest_others(evidence.points))
    ]
    variance = np.quantile(bounds, CLOSEST_SHARE, method="nearest")
    ends = SAME_SPOT.visit_db, ANYWHERE_IN_ROOM.visit_db
    visit_db = float(np.clip(np.sqrt(max(variance, 0)), *ends))
    stray = float(np.interp(visit_db, ends, (SAME_SPOT.stray, ANYWHERE_IN_ROOM.stray)))
    return Change(visit_db=visit_db, stray=stray)


def _bound(evidence: Evidence, one: int, other: int) -> float:
    """The variance of a visit's change if the two were one room, allowing for luck."""
    first, second = evidence.dbm[one], evidence.dbm[other]
    clear = (first + second) / 2 >= evidence.threshold_dbm + WELL_HEARD_DB
    if clear.sum() < MIN_TRANSMITTERS:
        return np.inf
    fading = np.mean((evidence.variance[one] + evidence.variance[other])[clear])
    freedom = clear.sum() - 1
    luck = chdtri(freedom, 1 - CHANCE_OF_LOOKING_CLOSER) / freedom
    return float((np.var((first - second)[clear], ddof=1) - fading) / 2 / luck)
