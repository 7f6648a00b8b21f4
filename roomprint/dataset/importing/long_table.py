"""The long table: one reading a row."""

import logging
import re

import numpy as np
import pandas as pd

from roomprint.core.errors import RoomprintError
from roomprint.dataset.importing.headings import listed
from roomprint.dataset.importing.levels import to_dbm
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.row_facts import row_facts, stream_of
from roomprint.dataset.importing.table import Table
from roomprint.dataset.importing.times import repeat_steps

log = logging.getLogger(__name__)

ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
CHANNELS = re.compile(r"|none|[0-9]{1,5}( [0-9]{1,5})*")
FEWEST_REPEATS_TO_JUDGE = 10
COARSE_CLOCK_S = 60


def missing_column(table: Table, role: str, other_way: str = "") -> RoomprintError:
    names = list(filter(None, table.names.values()))
    if not names:
        return RoomprintError(
            f"{table.source} has no header. Name its columns, as in --header time,transmitter,rssi."
        )
    return RoomprintError(
        f"{table.source} has no {role} column among {listed(names)}. "
        f"Name it with --column {role}=NAME{other_way}."
    )


def _check_clock(table: Table, readings: pd.DataFrame) -> None:
    """Excel saves times as it shows them, often to the minute or as 1.7E+09, and scans would then merge."""
    steps = repeat_steps(readings["time"].to_numpy(), stream_of(readings, len(readings)))
    repeats = np.count_nonzero(steps == 0)
    if repeats >= max(FEWEST_REPEATS_TO_JUDGE, len(steps) / 2) and (steps[steps > 0] >= COARSE_CLOCK_S).all():
        raise RoomprintError(
            f"{table.source}: the times are too coarse to tell scans apart, as when a spreadsheet rounds "
            "them. Save them with their seconds, or number the scans in a column named read."
        )


def _check_names(table: Table, texts: dict[str, pd.Categorical]) -> None:
    ids = texts["transmitter"]
    rounded = [name for name in ids.categories.tolist() if ROUNDED_ID.fullmatch(name)]
    if rounded:
        problem = "is an id that a spreadsheet has rounded. Open the original with this column as text."
        table.refuse(table.roles["transmitter"], ids.isin(rounded), problem)
    for role, column in texts.items():
        names = column.categories.tolist()
        if runaway := [name for name in names if table.separator in "".join(name.splitlines()[1:])]:
            log.warning(
                "%s, row %d: the %s runs on over other lines. If those are readings, they were left out: "
                "mend the quote that opens it.",
                table.source,
                table.cells.index[column.isin(runaway).argmax()],
                role,
            )


def long_readings(table: Table, options: ImportOptions) -> pd.DataFrame:
    for role in ("transmitter", "rssi"):
        if role not in table.roles:
            raise missing_column(table, role, ", or give --format wide if each transmitter has a column")
    transmitter = table.texts(table.roles["transmitter"])
    named = np.asarray(transmitter != "")
    values = table.numbers(table.roles["rssi"])
    table.check(table.roles["transmitter"], ~named & ~np.isnan(values), "names no transmitter for its level.")
    if not named.any():
        return pd.DataFrame()
    table = table.rows(named)
    details = table.roles.keys() & {"radio", "ssid", "scanned_mhz"}
    texts = {"transmitter": transmitter[named]} | {role: table.texts(table.roles[role]) for role in details}
    _check_names(table, texts)
    if "scanned_mhz" in texts:
        wrong = np.array([not CHANNELS.fullmatch(each) for each in texts["scanned_mhz"].categories])
        problem = "is not a list of channels in MHz, such as 2412 2437."
        table.check(table.roles["scanned_mhz"], wrong[texts["scanned_mhz"].codes], problem)
    numbers = {"rssi": to_dbm(table.source, values[named], options)}
    if "mhz" in table.roles:
        numbers["mhz"] = table.parse_numbers(table.roles["mhz"])[0]
    readings = row_facts(table, options, **numbers, **texts)
    if "read" in table.roles and (read := pd.factorize(table.cells[table.roles["read"]])[0]).max() >= 0:
        table.check(table.roles["read"], read < 0, "names no read. Fill it in, or use --ignore.")
        readings["read"] = read
    elif "time" not in readings:
        raise missing_column(
            table, "time", ", or name a column that numbers the scans with --column read=NAME"
        )
    else:
        _check_clock(table, readings)
    table.report_unused()
    return readings
