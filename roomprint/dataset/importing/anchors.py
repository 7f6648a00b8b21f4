"""The table of transmitter positions: `transmitter,x,y[,z][,floor]` in metres."""

from pathlib import Path

import numpy as np
import pandas as pd

from roomprint.core.addresses import normal_id
from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_TRANSMITTERS
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.table import recode
from roomprint.dataset.importing.table_files import read_table
from roomprint.dataset.importing.text_files import check_limits
from roomprint.labeling.site import Anchor


def read_anchors(path: Path, encoding: str | None = None) -> dict[str, Anchor]:
    check_limits(path)
    table = read_table(path, ImportOptions(encoding=encoding))
    if "transmitter" not in table.roles and "id" in map(str.lower, table.names.values()):
        table = read_table(path, ImportOptions(encoding=encoding, columns={"transmitter": "id"}))
    if not {"transmitter", "x", "y"} <= table.roles.keys():
        raise RoomprintError(f"{path} needs a header with the columns transmitter, x and y (z is optional).")
    column = table.roles["transmitter"]
    ids = recode(table.texts(column), normal_id)
    x, y = table.positions()
    named = np.asarray(ids != "")
    table.check(column, ~named & ~np.isnan(x), "names no transmitter for its position.")
    table.check(column, named & np.isnan(x), "has no position. Give x and y, or delete the row.")
    table.check(column, named & pd.Series(ids).duplicated().to_numpy(), "is listed twice. Keep one row.")
    if not 0 < named.sum() <= MAX_TRANSMITTERS:
        raise RoomprintError(f"{path} lists {named.sum()} transmitters, not 1 to {MAX_TRANSMITTERS}.")
    places = np.column_stack([x, y, table.metres("z"), table.floors()])[named].tolist()
    return {
        name: Anchor(x, y, z if z == z else None, int(floor) if floor == floor else None)
        for name, (x, y, z, floor) in zip(ids[named], places, strict=True)
    }
