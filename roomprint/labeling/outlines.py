"""The geometry of rooms' outlines."""

import numpy as np

from roomprint.core.reads import Bools, Floats


def inside(outline: Floats, points: Floats) -> Bools:
    """[point], by the even-odd rule."""
    start, end = outline[:, None], np.roll(outline, -1, axis=0)[:, None]
    straddles = (start[..., 1] > points[:, 1]) != (end[..., 1] > points[:, 1])
    along, towards = end - start, points - start
    on_left = (along[..., 0] * towards[..., 1] - along[..., 1] * towards[..., 0]) * along[..., 1] > 0
    return (straddles & on_left).sum(axis=0) % 2 == 1
