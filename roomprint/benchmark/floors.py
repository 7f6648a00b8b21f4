"""What the report's maps show of each floor: the building, the signal at each spot, and the error there."""

import base64
import io
import logging
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from roomprint.benchmark.aliases import Aliases
from roomprint.benchmark.metrics import Marks
from roomprint.core.reads import Floats, Reads
from roomprint.labeling.site import FloorPlan, Site

log = logging.getLogger(__name__)

MAX_FLOORS = 12
SPOTS_ACROSS = 40
STRONGEST = 3
PLAN_PIXELS = 1200


def _strongest_levels(reads: Reads) -> Floats:
    """[read], the mean of its three strongest levels: a position takes three transmitters."""
    count = min(STRONGEST, len(reads.transmitters))
    order = np.lexsort((-reads.dbm, reads.read_of_reading))
    top = np.arange(len(order)) - reads.offsets[reads.read_of_reading] < count
    total = np.bincount(reads.read_of_reading[top], reads.dbm[order][top])
    return total / np.minimum(reads.counts, count)


def _by_spot(position: Floats, values: Floats, size: float) -> list[list[float]]:
    """(x, y, value), averaged over each square of a grid."""
    table = np.column_stack([position, values])
    table = table[~np.isnan(table).any(axis=1)]
    spot = np.unique(np.floor(table[:, :2] / size), axis=0, return_inverse=True)[1].ravel()
    return (
        np.column_stack([np.bincount(spot, each) / np.bincount(spot) for each in table.T]).round(2).tolist()
    )


def _picture(plan: FloorPlan) -> dict[str, Any] | None:
    """Drawn afresh, so that a photograph's own record of where it was taken stays behind."""
    try:
        with Image.open(plan.picture) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        log.warning("The maps go without the floor plan, which should be a PNG or JPEG file: %s", error)
        return None
    picture.thumbnail((PLAN_PIXELS, PLAN_PIXELS))
    grey = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("L")
    grey.save(encoded := io.BytesIO(), "PNG")
    return {"png": base64.b64encode(encoded.getvalue()).decode(), "extent": plan.extent}


def describe_floors(reads: Reads, site: Site, marks: Marks, aliases: Aliases) -> list[dict[str, Any]]:
    located = ~np.isnan(reads.x + reads.y)
    if not located.any():
        return []
    size = max(float(np.ptp(reads.position[located], axis=0).max()) / SPOTS_ACROSS, 0.1)
    levels, storey = _strongest_levels(reads), np.nan_to_num(reads.floor)
    numbers = np.unique(storey[located]).astype(int).tolist()
    floors = []
    for number in numbers[:MAX_FLOORS]:
        here, tested = located & (storey == number), np.nan_to_num(marks.floor) == number
        plans = (plan for plan in site.plans if plan.floor in (None, number))
        floors.append(
            {
                "number": number if len(numbers) > 1 else None,
                "coverage": _by_spot(reads.position[here], levels[here], size),
                "error": _by_spot(marks.position[tested], marks.error_m[tested], size),
                "plan": next(map(_picture, plans), None),
                "walls": [(wall.start, wall.end) for wall in site.walls if wall.floor in (None, number)],
                "rooms": [
                    (room.name, room.outline)
                    for room in site.rooms
                    if room.outline and room.floor in (None, number)
                ],
                "transmitters": [
                    (aliases.of(name), anchor.x, anchor.y)
                    for name, anchor in site.transmitters.items()
                    if anchor.floor in (None, number)
                ],
            }
        )
    return floors
