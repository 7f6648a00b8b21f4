"""What a row of a long or wide table says besides levels: its time, labels and session."""

import logging
from typing import Any, get_args

import pandas as pd

from roomprint.core.reads import Ints
from roomprint.core.records import Origin
from roomprint.dataset.importing.grouping import combined
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.table import Table
from roomprint.dataset.importing.times import STEPS_SAMPLED, table_times

log = logging.getLogger(__name__)

TEXT_ROLES = ("session", "room", "region", "device", "origin", "backend", "real_times", "real_visit")


def stream_of(columns: dict[str, Any] | pd.DataFrame, rows: int) -> Ints:
    """Equal for the first rows that repeat one measurement."""
    roles = [role for role in ("session", "device", "room", "transmitter") if role in columns]
    keys = (pd.array(columns[role], copy=False).codes[:STEPS_SAMPLED] for role in roles)
    return combined(min(rows, STEPS_SAMPLED), *keys)


def row_facts(table: Table, options: ImportOptions, **columns: Any) -> pd.DataFrame:
    """The columns of a table of readings that the rows give, after `columns`."""
    for role in TEXT_ROLES:
        if role in table.roles and ((texts := table.texts(table.roles[role])) != "").any():
            columns[role] = texts
    if "session" in columns:
        problem = "names no session. Fill the column down, or leave it out with --ignore."
        table.check(table.roles["session"], columns["session"] == "", problem)
    if "room" in columns and (roomless := columns["room"] == "").any():
        log.info(
            "%s names no room in %d of %d rows, from row %d on. If they are in the room above, fill it down.",
            table.source,
            roomless.sum(),
            len(table),
            table.cells.index[roomless.argmax()],
        )
    if "origin" in columns and not set(columns["origin"].categories) <= {"", *get_args(Origin)}:
        del columns["origin"]  # another tool's column of that name
    if "x" in table.roles or "y" in table.roles:
        columns["x"], columns["y"] = table.positions()
    if "floor" in table.roles:
        columns["floor"] = table.floors()
    if "session_interval" in table.roles:
        interval = columns["session_interval"] = table.numbers(column := table.roles["session_interval"])
        table.check(column, (interval <= 0) | (interval > 86_400), "is not an interval in seconds.")
    if (times := table_times(table, lambda: stream_of(columns, len(table)), options)) is not None:
        columns["time"] = times
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
