"""A column of times, in whatever unit or spelling, as Unix seconds. Times without a zone are UTC."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_UNIX_SECONDS
from roomprint.core.moments import PLAUSIBLE_UNIX_SECONDS
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.importing.options import SECONDS_PER, TIME_UNITS, ImportOptions
from roomprint.dataset.importing.table import Table

PLAUSIBLE_EXCEL_DAYS = 36_526, 73_050
DAY_S = 86_400
EXCEL_DAYS_TO_1970 = 25_569
SHORTEST_REPEAT_MS = 20
"""No radio repeats itself faster, so a smaller step between a transmitter's readings is in seconds."""
STEPS_SAMPLED = 20_000
EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
CLOCK_ONLY = re.compile(r"\d{1,2}:\d\d:\d\d([.,]\d+)?(\s*[ap]m)?", re.IGNORECASE)
HALF_DAY = re.compile(r"(.*\d)(\s*)[ap]m", re.IGNORECASE)
SHORT_YEAR = re.compile(r"(\d\d?([-./])\w{1,3}\2)(\d\d,?\s.*)")
UNIT_NAMES = {"sec": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms", "\u03bcs": "us"}

type Stream = Callable[[], Ints]
"""Gives codes that are equal for rows that repeat one measurement. Only a relative clock needs them."""


def repeat_steps(values: Floats, stream: Ints) -> Floats:
    """A sample of the steps between neighbouring values of one stream."""
    values, stream = values[:STEPS_SAMPLED], stream[:STEPS_SAMPLED]
    order = np.lexsort((values, stream))
    return np.diff(values[order])[np.diff(stream[order]) == 0]


def _unit(source: str, values: Floats, stream: Stream, stated: str) -> str:
    low, high = values.min(), values.max()
    for unit, seconds in SECONDS_PER.items():
        if PLAUSIBLE_UNIX_SECONDS[0] <= low * seconds <= high * seconds < PLAUSIBLE_UNIX_SECONDS[1]:
            return unit
    if (stated := UNIT_NAMES.get(stated, stated)) in SECONDS_PER:
        return stated
    steps = repeat_steps(values, stream())
    step = np.median(steps[steps > 0]) if steps.any() else None
    if PLAUSIBLE_EXCEL_DAYS[0] <= low <= high < PLAUSIBLE_EXCEL_DAYS[1] and step and step < 0.01:
        return "excel"
    if (step and step >= SHORTEST_REPEAT_MS) or max(-low, high) >= MAX_UNIX_SECONDS:
        raise RoomprintError(
            f"{source}: the times run from {low:.15g} to {high:.15g}, which does not tell seconds from "
            f"milliseconds. Mend stray ones, or name the unit with --time-unit {'|'.join(TIME_UNITS)}."
        )
    return "s"


def unix_seconds(
    source: str, values: Floats, stream: Stream, options: ImportOptions, stated: str = ""
) -> Floats:
    unit = options.time_unit or _unit(source, values, stream, stated)
    seconds = (values - EXCEL_DAYS_TO_1970) * DAY_S if unit == "excel" else values * SECONDS_PER[unit]
    if not -MAX_UNIX_SECONDS < seconds.min() <= seconds.max() < MAX_UNIX_SECONDS:
        raise RoomprintError(
            f"{source}: a time of {abs(values).max():.15g} cannot be in {unit}. Check --time-unit."
        )
    return seconds


def _seconds(texts: Any, spelling: str) -> Floats:
    try:
        moments = pd.to_datetime(texts, format=spelling, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise RoomprintError(f"{spelling!r} is no time format ({error}). See Python's strftime.") from error
    return np.array((moments.as_unit("ms") - EPOCH) / pd.Timedelta(seconds=1), np.float64)


def _spelt(texts: Any, spelling: str) -> Floats:
    """Whole seconds and fractions may mix in one column."""
    whole = spelling.replace(".%f", "")
    seconds = _seconds(texts, whole)
    if "%S" in whole and (left := np.isnan(seconds)).any():
        seconds[left] = _seconds(texts[left], whole.replace("%S", "%S.%f"))
    return seconds


def _spellings(example: str) -> list[str]:
    """pandas guesses neither an afternoon on the 12-hour clock nor a year of two digits."""
    if half := HALF_DAY.fullmatch(example):
        return [f"{each.replace('%H', '%I')}{half[2]}%p" for each in _spellings(half[1])]
    if CLOCK_ONLY.fullmatch(example):
        return ["%H:%M:%S"]
    if short := SHORT_YEAR.fullmatch(example):
        year_first = _spellings(f"20{example}") if re.match(r"\d\d[-/]\d", example) else []
        return [each.replace("%Y", "%y") for each in _spellings(f"{short[1]}20{short[3]}") + year_first]
    with warnings.catch_warnings(action="ignore"):
        guesses = [
            guess_datetime_format(text, dayfirst=first)
            for text in (example, example.title())
            for first in (True, False)
        ]
    # Nobody writes the month first with dots, nor the day right after the year.
    unheard_of = re.compile(r"^%m\.%d|^%Y.?%d")
    return [each for each in dict.fromkeys(guesses) if each and not unheard_of.search(each)]


def _text_times(table: Table, column: int, options: ImportOptions) -> Floats:
    cells = pd.Series(table.texts(column))
    date = table.roles.get("date", column)
    if date != column and re.match(r"\d{1,2}:\d\d", cells.iloc[0]):
        days = pd.Series(table.texts(date)).astype(str).str.removesuffix(" 00:00:00")
        cells = days + " " + cells.astype(str)
    codes, distinct = pd.factorize(cells)
    texts = pd.Index(distinct.astype(object)).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if options.time_format:
        readings = [_spelt(texts, options.time_format)]
    elif re.match(r"\d{4}(-\d\d-|\d{4}T)", texts[0]) and not np.isnan(_seconds(texts[:1], "ISO8601")[0]):
        readings = [_seconds(texts, "ISO8601")]
    else:
        readings = [_spelt(texts, each) for each in _spellings(texts[0])] or [np.full(len(texts), np.nan)]
    best, *others = sorted(readings, key=lambda seconds: np.isnan(seconds).sum())
    remedy = "Write it like 2024-01-31T09:30:05, or give --time-format, such as '%d/%m/%Y %H:%M:%S'."
    table.check(column, np.isnan(best)[codes], f"is not a time that can be read. {remedy}")
    doubt = "the day or the month first" + ", or the year" * bool(SHORT_YEAR.fullmatch(texts[0]))
    for other in others:
        if not np.isnan(other).any():
            table.check(column, (other != best)[codes], f"may have {doubt}. {remedy}")
    if CLOCK_ONLY.fullmatch(texts[0]):
        seconds = best[codes] % DAY_S
        return seconds + DAY_S * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -DAY_S / 2)  # past midnight
    return best[codes]


def _stated_unit(table: Table, column: int) -> str:
    if table.units[column] or "time_unit" not in table.roles:
        return table.units[column]
    units = table.texts(table.roles["time_unit"])
    table.check(
        table.roles["time_unit"], np.asarray(units != units[0]), "is a second unit. Use one in a file."
    )
    return str(units[0]).casefold()


def _is_mostly_text(table: Table, column: int) -> bool:
    if table.cells[column].dtype.kind in "iuf":
        return False
    return bool(replace(table, cells=table.cells[:100]).parse_numbers(column)[1].mean() > 0.5)


def table_times(table: Table, stream: Stream, options: ImportOptions) -> Floats | None:
    column = table.roles.get("time", table.roles.get("date"))
    if column is None:
        return None
    if options.time_format or _is_mostly_text(table, column):
        return _text_times(table, column, options)
    values = table.numbers(column)
    if np.isnan(values).all():
        return None
    table.check(column, ~np.isfinite(values), "is not a time. Every reading needs one.")
    digits = values[:100] // 1e6
    if not options.time_unit and ((digits >= 2001_01_01) & (digits < 2100_00_00)).all():
        return _text_times(table, column, ImportOptions(time_format="%Y%m%d%H%M%S"))
    return unix_seconds(table.source, values, stream, options, _stated_unit(table, column))
