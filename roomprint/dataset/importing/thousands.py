"""Telling whether `1.500` and `1,500` are one and a half or fifteen hundred."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import pandas as pd

from roomprint.dataset.importing.headings import NUMBER_ROLES, Row
from roomprint.dataset.importing.table import DASHES, Table

EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
DECIMAL = re.compile(r"[-+]?\d+([.,])\d+")
CLOCK_OR_DATE = re.compile(r"\d[-:/]\d")
OTHER = {".": ",", ",": "."}
MEASURES, WHOLE_NUMBERS = ("time", "x", "y", "z"), ("read", "mhz")
COARSE_UNITS = ("", "m", "metres", "meters", "ft", "s", "sec", "seconds")
"""In these, three decimals are everyday and thousands are rare."""


def _decimal_marks(column: Iterable[str]) -> set[str]:
    """Those that a column's cells prove."""
    texts, marks = set(column), set()
    # A fixed number of decimals would give 750.000, and as few as possible 1.5.
    has_hundreds = any(re.fullmatch(r"-?\d{3}", text) for text in texts)
    for text in texts:
        if EITHER.fullmatch(text):
            marks |= {OTHER[text[-4]]} if has_hundreds and text.endswith("0") else set()
        elif grouped := GROUPED.fullmatch(text):
            marks.add(OTHER[grouped[1]])
        elif decimal := DECIMAL.fullmatch(text):
            marks.add(decimal[1])
    return marks


def _number(text: str, decimal: str) -> float:
    return float(text.replace(OTHER[decimal], "").replace(",", "."))


def _settled(table: Table, role: str, unit: str, texts: pd.Series, in_file: Collection[str]) -> pd.Series:
    """The value of each cell that may hold a thousands separator, else NaN."""
    distinct, values = texts.unique().tolist(), {}
    own = _decimal_marks(distinct)
    for grouped in filter(None, map(GROUPED.fullmatch, distinct)):
        text, mark = grouped[0], grouped[1]
        decimal = set(own or in_file)
        if not EITHER.fullmatch(text) or (role in WHOLE_NUMBERS and mark not in own):
            decimal = {OTHER[mark]}
        elif unit in COARSE_UNITS:
            usual = mark == "." or table.separator == ";"
            decimal = {mark} if mark in decimal or (usual and not decimal) else set()
        if len(decimal) != 1:
            table.refuse(
                table.roles[role],
                (texts == text).to_numpy(),
                f"may be {_number(text, mark):g} or {_number(text, OTHER[mark]):g}. Save the table without "
                "thousands separators or, if those are decimals, with two or four of them.",
            )
        values[text] = _number(text, decimal.pop())
    return texts.map(values)


def _sampled(table: Table, rows: Sequence[Row]) -> dict[int, set[str]]:
    """The cells that are numbers for certain, which a room named 2.01 is not."""
    numeric = {table.roles.get(role) for role in NUMBER_ROLES}
    return {
        place: {cell.translate(DASHES) for cell in cells if place in numeric or cell.startswith("-")}
        for place, cells in enumerate(zip_longest(*rows, fillvalue=""))
    }


def settle_thousands(
    table: Table,
    rows: Sequence[Row],
    decimal: str,
    time_unit: str | None,
    as_text: Callable[[list[int]], pd.DataFrame],
) -> Table:
    """`table` was parsed with the mark `decimal`. `rows` are its first few; `as_text` reads columns anew."""
    places = {role: table.roles[role] for role in MEASURES + WHOLE_NUMBERS if role in table.roles}
    kinds = [each.kind for each in table.cells.dtypes]
    if (
        table.separator == ","
        and "," not in "".join(chain(*rows))
        and all(kinds[each] != "O" for each in places.values())
    ):
        return table  # the usual file, spared the search below
    sample = _sampled(table, rows)
    marks = {place: _decimal_marks(cells) for place, cells in sample.items()}
    in_file = set().union(*marks.values()) or ({"."} if table.separator == "," else set())

    def in_doubt(place: int) -> bool:
        if kinds[place] == "f":
            return decimal not in (in_file if table.separator == "," else marks.get(place, ()))
        return kinds[place] == "O" and not any(map(CLOCK_OR_DATE.search, sample.get(place, ())))

    if not (places := {role: place for role, place in places.items() if in_doubt(place)}):
        return table
    texts, cells = as_text(list(places.values())).loc[table.cells.index], table.cells.copy(deep=False)
    for role, place in places.items():
        unit = (role == "time" and time_unit) or table.units[place]
        values = _settled(
            table, role, unit, texts[place].fillna("").str.strip().str.translate(DASHES), in_file
        )
        if (found := values.notna()).any():
            cells[place] = cells[place].astype(object).mask(found, values).infer_objects()
    return replace(table, cells=cells)
