"""Wide tables: one scan a row, one transmitter a column."""

import logging
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from roomprint.core.addresses import mac_address
from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Floats, Ints
from roomprint.core.records import is_possible_level
from roomprint.dataset.importing.headings import split_unit
from roomprint.dataset.importing.levels import refuse_as_quality, to_dbm
from roomprint.dataset.importing.long_table import missing_column
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.row_facts import row_facts
from roomprint.dataset.importing.table import Table

log = logging.getLogger(__name__)

USUAL_FILLERS = (0, 100, 127, 255, -127, -128, -200, -255, -999, -np.inf)
STRONGEST_USUAL_DBM = -10
WEAKEST_USUAL_DBM = -99
LARGEST_QUALITY = 200
MISWRITTEN_LEVEL = re.compile(r"\(\d\d[\d.,]*\)|\d\d[\d.,]*-|-\d\d[\d.,]* ?dB")
DBM_SUFFIX = re.compile(r"[ _]?[(\[]?dBm[)\]]?$", re.IGNORECASE)
NEVER_TRANSMITTERS = re.compile(
    "id|index|no|row|n|count|(user|building|space)_?(id)?|relativeposition|longitude|latitude|lon|lng|lat"
    "|altitude|heading|yaw|pitch|roll|azimuth|orientation|angle|temperature|battery|noise|tx_?power"
    "|((mag|acc|gyr)[a-z]*_?|pos|coord)[xyz]"
    "|(rssi_)?(mean|average|avg|min|max|median|(grand_)?total|sum)(_rssi)?|"
)


def _with_uji_labels(table: Table) -> Table:
    """UJIIndoorLoc's layout: a space is numbered within its floor, and its coordinates are metres."""
    column = {name.upper(): place for place, name in table.names.items()}
    parts = [column.get(name) for name in ("BUILDINGID", "FLOOR", "SPACEID", "LONGITUDE", "LATITUDE")]
    if None in parts:
        return table
    building, floor, space, x, y = (place for place in parts if place is not None)
    names = [
        pd.Series(table.texts(place), table.cells.index).astype(str) for place in (building, floor, space)
    ]
    rooms = ("B" + names[0] + "F" + names[1] + "S" + names[2]).where(~names[2].isin(["", "0"]), "")
    cells = table.cells.copy(deep=False)
    cells[space] = rooms.astype(object)
    return replace(table, cells=cells, roles={"room": space, "x": x, "y": y} | table.roles)


def _level_columns(table: Table, options: ImportOptions) -> dict[int, tuple[Ints, Floats]]:
    """The rows and values of each column that holds levels, without the usual fillers for "unheard"."""
    in_dbm, headed = options.scale in (None, "dbm"), any(table.names.values())
    fillers = [*(USUAL_FILLERS if in_dbm else [0]), *([] if options.unheard is None else [options.unheard])]
    found: dict[int, tuple[Ints, Floats]] = {}
    qualities = False
    for column, name in table.names.items():
        if column in table.roles.values() or (headed and NEVER_TRANSMITTERS.fullmatch(split_unit(name)[0])):
            continue
        values, unreadable = table.parse_numbers(column)
        rows = np.flatnonzero(~np.isnan(values) & ~np.isin(values, fillers))
        values = values[rows]
        as_dbm = np.count_nonzero(is_possible_level(values) & (values <= STRONGEST_USUAL_DBM))
        as_quality = np.count_nonzero((values > 0) & (values <= LARGEST_QUALITY))
        half = (len(rows) + np.count_nonzero(unreadable)) / 2
        qualities |= bool(as_quality > half)
        # Angles and accelerations stray outside any level far more often than a faulty driver does.
        if as_dbm >= max(half, 0.8 * len(rows) - 1) or (not in_dbm and as_quality > half):
            table.numbers(column)
            found[column] = rows, values
        elif unreadable.any():
            words = table.cells[column][unreadable]
            own_mark_for_unheard = 0 < as_dbm == len(rows) and words.nunique() == 1
            if own_mark_for_unheard or MISWRITTEN_LEVEL.fullmatch(str(words.iloc[0])):
                table.numbers(column)
    if in_dbm and qualities and not any(len(rows) for rows, _ in found.values()):
        raise refuse_as_quality(table.source)
    return found


def _filler(table: Table, levels: Floats, columns: list[int]) -> float | None:
    """A weak level, such as -100, that fills the cells of a table which has no other way to say "unheard"."""
    if len(levels) < len(columns) * np.count_nonzero(table.cells[columns].notna().any(axis=1)) * 0.95:
        return None
    values, counts = np.unique(levels[is_possible_level(levels)], return_counts=True)
    weak = np.flatnonzero(values <= WEAKEST_USUAL_DBM)
    if not len(weak):
        return None
    commonest = weak[counts[weak].argmax()]
    near = (abs(values - values[commonest]) <= 5) & (values != values[commonest])
    if counts[commonest] <= 3 * counts[near].max(initial=0):
        return None
    log.warning(
        "%s: taking %g to mean unheard. Give --unheard none to keep it.", table.source, values[commonest]
    )
    return float(values[commonest])


def _name_columns(table: Table, columns: dict[int, tuple[Ints, Floats]], options: ImportOptions) -> Table:
    """Without a header, the levels are ap1, ap2 and so on, and one other column at either end is the room."""
    others = [place for place in table.names if place not in columns]
    # A separator at the end of each row adds an empty column.
    heard = [place for place, (rows, _) in columns.items() if len(rows)]
    if (
        options.scale not in (None, "dbm")
        or len(others) > 1
        or any(heard[0] < each < heard[-1] for each in others)
    ):
        raise RoomprintError(
            f"{table.source} has no header. Name its columns, as in --header ap1,ap2,ap3,room."
        )
    for column in others:
        numbers = table.parse_numbers(column)[0]
        if len(table) > 1 and len(np.unique(numbers[~np.isnan(numbers)])) == len(table):
            problem = "may be a room, a time or a row number. Name the columns, as in --header time,ap1,ap2."
            table.refuse(column, np.ones(len(table), bool), problem)
        log.info("%s has no header: taking column %d as the room.", table.source, column + 1)
    names = table.names | {column: f"ap{number}" for number, column in enumerate(columns, 1)}
    return replace(table, names=names, roles=dict(zip(["room"], others, strict=False)))


def wide_readings(table: Table, options: ImportOptions) -> pd.DataFrame:
    table = _with_uji_labels(table)
    found = _level_columns(table, options)
    if not any(len(rows) for rows, _ in found.values()):
        return pd.DataFrame()
    if len(found) == 1 and options.format != "wide":
        raise missing_column(table, "transmitter", " and rssi likewise, or give --format wide")
    if not any(table.names.values()):
        table = _name_columns(table, found, options)
    else:
        table.report_unused(found)
    names = [mac_address(DBM_SUFFIX.sub("", name)) or name for name in map(table.names.__getitem__, found)]
    if (repeated := Counter(names).most_common(1)[0])[1] > 1:
        raise RoomprintError(f"{table.source} has two columns named {repeated[0]!r}. Rename one.")
    rows, values = map(np.concatenate, zip(*found.values(), strict=True))
    transmitter = np.repeat(np.arange(len(found)), [len(each) for each, _ in found.values()])
    dbm = to_dbm(table.source, values, options)
    if options.unheard is None and options.scale in (None, "dbm"):
        dbm[dbm == _filler(table, dbm, list(found))] = np.nan
    order = np.argsort(rows, kind="stable")
    order = order[~np.isnan(dbm[order])]
    if not len(order):
        return pd.DataFrame()
    used, read = np.unique(rows[order], return_inverse=True)
    labelled = replace(table, cells=table.cells[list(set(table.roles.values()))].iloc[used])
    return (
        row_facts(labelled, options)
        .take(read)
        .assign(read=read, rssi=dbm[order], transmitter=pd.Categorical.from_codes(transmitter[order], names))
    )
