"""Recognising a file's format, and reading it."""

import logging
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from roomprint.core.capture import capture_reads, is_capture
from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, SessionHeader, is_possible_level
from roomprint.core.session_writer import FORMAT_NAME
from roomprint.dataset.importing.long_table import long_readings
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.peers import find3_readings, whereami_readings
from roomprint.dataset.importing.readings import to_reads
from roomprint.dataset.importing.spellings import Spellings
from roomprint.dataset.importing.table import categorical
from roomprint.dataset.importing.table_files import WORKBOOK_SUFFIXES, read_table
from roomprint.dataset.importing.text_files import Glance, check_limits, json_lines
from roomprint.dataset.importing.wide_table import wide_readings

log = logging.getLogger(__name__)

UNREAD_SUFFIXES = (".xls", ".ods", ".numbers", ".zip", ".tar", ".tgz", ".7z")


def _json_format(path: Path, options: ImportOptions) -> str | None:
    for _, first in islice(json_lines(path, options.encoding), 1):
        if isinstance(first, dict):
            if first.get("format") == FORMAT_NAME:
                raise RoomprintError(
                    f"{path} is a roomprint session. Copy it into the survey's sessions folder."
                )
            return "find3" if isinstance(first.get("s"), dict) else "whereami"
    return None


def _readings(path: Path, options: ImportOptions) -> pd.DataFrame:
    if {suffix.lower() for suffix in path.suffixes[-2:]} & set(UNREAD_SUFFIXES):
        raise RoomprintError(f"{path} is not a kind of file that import reads. Unpack it, or save it as CSV.")
    kind, glance = options.format, Glance()
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        glance = check_limits(path)
        kind = kind or _json_format(path, options)
    if kind in ("find3", "whereami"):
        return (find3_readings if kind == "find3" else whereami_readings)(path, options)
    table = read_table(path, options, glance)
    is_long = kind == "long" if kind else bool({"transmitter", "rssi"} & table.roles.keys())
    return (long_readings if is_long else wide_readings)(table, options)


def possible_reads(source: str, readings: pd.DataFrame, options: ImportOptions) -> tuple[Reads | None, int]:
    """The reads of a table of readings, if it has any, and how many impossible levels were dropped."""
    if not len(readings):
        return None, 0
    dbm = readings["rssi"].to_numpy()
    possible, blank = is_possible_level(dbm), np.count_nonzero(np.isnan(dbm))
    if blank:
        log.info("%s: leaving out %d of %d rows, in which nothing was heard.", source, blank, len(dbm))
    impossible = int(len(dbm) - np.count_nonzero(possible) - blank)
    if not possible.any():
        return None, impossible
    readings = readings if possible.all() else readings[possible]
    for name in ("room", "device"):
        if given := getattr(options, name):
            if name in readings and (readings[name] != "").any():
                raise RoomprintError(f"{source} names its own {name}s. Leave out --{name}.")
            readings = readings.assign(**{name: categorical(np.zeros(len(readings), np.int8), [given])})
    return to_reads(source, readings, options.interval), impossible


def read_file(
    path: Path, options: ImportOptions, spellings: Spellings | None = None
) -> tuple[Reads | None, int]:
    """As `possible_reads`, for a file of any format."""
    if options.format == "pcap" or (not options.format and is_capture(path)):
        header = SessionHeader(
            "", "imported", Labels(options.room), options.device, interval=options.interval
        )
        return Reads.from_records(header, capture_reads(path, options.interval)), 0
    readings = _readings(path, options)
    return possible_reads(str(path), spellings.settle(readings) if spellings else readings, options)
