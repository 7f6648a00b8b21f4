"""Signal levels on any scale, as dBm."""

import numpy as np

from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Floats
from roomprint.dataset.importing.options import SCALE_HELP, SCALES, ImportOptions

STRAY_LEVELS, STRAY_SHARE = 20, 0.05
"""Up to this many positive levels are a driver's slips. More are part of the data, on another scale."""


def refuse_as_quality(source: str) -> RoomprintError:
    return RoomprintError(
        f"{source} holds positive levels, which are a quality, not dBm. Name their scale: {SCALE_HELP}."
    )


def to_dbm(source: str, values: Floats, options: ImportOptions) -> Floats:
    """NaN where nothing was heard. Impossible levels stay, to be counted."""
    values = values.clip(-1e9, 1e9)
    if options.unheard is not None:
        values = np.where(values == options.unheard, np.nan, values)
    negative = np.count_nonzero(values < 0)
    if options.scale in (None, "dbm"):
        # 100 and 127 are what tables and drivers put for "none", so they prove nothing while dBm is about.
        qualities = np.count_nonzero((values > 0) & (values < (100 if negative else np.inf)))
        if qualities > negative:
            raise refuse_as_quality(source)
        if qualities > max(STRAY_LEVELS, STRAY_SHARE * negative):
            raise RoomprintError(
                f"{source} mixes dBm with {qualities} positive levels. Import those rows from a file of "
                "their own with --scale, or give --unheard if they mean that nothing was heard."
            )
        return values.round(2)
    if negative > np.count_nonzero(values > 0):
        raise RoomprintError(f"{source} holds negative levels, which are dBm already. Leave out --scale.")
    if (values > 0).any() and np.nanmax(values) <= 1:
        raise RoomprintError(f"{source} holds levels from 0 to 1. Multiply them by 100 to use --scale.")
    slope, offset = SCALES[str(options.scale)]
    return np.where(values > 0, slope * values + offset, np.where(values < 0, np.inf, np.nan)).round(2)
