"""Reading CSV, TSV and Excel files into a table."""

import csv
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_TRANSMITTERS
from roomprint.dataset.cell_text import from_cell
from roomprint.dataset.importing import headings
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.summary_rows import without_summaries
from roomprint.dataset.importing.table import MISSING, Table
from roomprint.dataset.importing.text_files import Glance, check_unpacked_size, open_text
from roomprint.dataset.importing.thousands import settle_thousands

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SPARE_COLUMNS = 8
NO_GLANCE = Glance()
MISFIT = "Put quotes around cells that hold the separator, or save the table again from a spreadsheet."

type Opener = Callable[[], AbstractContextManager[IO[str]]]


def _sheet_text(path: Path, sheet: str | None) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl leaves out
            sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except RoomprintError, ImportError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own
        raise RoomprintError(f"{path} is no readable Excel workbook ({error}). Save it again.") from error
    texts = {name: cells.to_csv(header=False, index=False) for name, cells in sheets.items()}
    if sheet is not None:
        found = [name for name in texts if name.casefold() == sheet.casefold()]
    else:
        found = [name for name, text in texts.items() if re.search(r"(?m)(^|,)-\d", text)] or list(texts)
    if len(found) != 1:
        raise RoomprintError(
            f"{path} has the sheets {headings.listed(list(texts))}. Choose one with --sheet."
        )
    return texts[found[0]]


def _cells(
    source: str, opened: Opener, first: int, usual_width: int, text_columns: list[int], **layout: Any
) -> pd.DataFrame:
    """From row `first` on. Separators at the end of a row may begin after the rows that gave the width."""
    for width in (usual_width, usual_width + SPARE_COLUMNS):
        with opened() as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            for _ in islice(csv.reader(file, delimiter=layout["sep"], skipinitialspace=True), first):
                pass
            try:
                cells = pd.read_csv(
                    file,
                    names=range(width),
                    index_col=False,
                    dtype=dict.fromkeys(text_columns, object),  # as "category", 007 would become 7
                    keep_default_na=False,
                    na_values={place: MISSING for place in range(width) if place not in text_columns},
                    skip_blank_lines=False,
                    **layout,
                )
                cells.index += first + 1
                return cells
            except (pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError) as error:
                cause = str(error).rpartition("C error: ")[2].strip()
    if long := re.search(r"in line (\d+), saw (\d+)", cause):
        cause = f"row {first + int(long[1])} has {long[2]} cells, not {usual_width}"
    raise RoomprintError(f"{source} is no regular table: {cause}. {MISFIT}")


def _without_repeated_header(table: Table, header: headings.Row) -> Table:
    """Files joined with `cat` keep the header of each."""
    names = {place: name for place, name in enumerate(header[: table.cells.shape[1]]) if name}
    words = {place: name for place, name in names.items() if not headings.NUMBER.fullmatch(name)}
    kinds = [each.kind for each in table.cells.dtypes]
    if any(kinds[place] != "O" for place in words):
        return table
    repeated = np.ones(len(table), bool)
    for place, name in words.items():
        repeated &= table.cells[place].isin([name, f"\ufeff{name}"]).to_numpy()
    return table if repeated.all() else table.rows(~repeated)


def _parse(source: str, opened: Opener, options: ImportOptions, glance: Glance) -> Table:
    with opened() as file:
        lines = list(islice(file, 2 * headings.SAMPLE_ROWS))
    separator, rows = headings.split_sample(lines)
    if not any(map(any, rows)):
        raise RoomprintError(f"{source} holds no table: it is empty or is not text.")
    header, first = headings.find_header(rows, expected=not options.header)
    given = list(options.header)
    if header is not None and not given:
        given = headings.without_comment_mark(rows[header], separator, rows[first:])
    width = max(len(given), *map(len, rows[first:]), 1)
    if width > MAX_TRANSMITTERS + len(headings.ALIASES):
        raise RoomprintError(f"{source} has more columns than the limit of {MAX_TRANSMITTERS} transmitters.")
    numbered = not options.header and given == [str(place) for place in range(len(given))]
    names = {place: "" if numbered else from_cell(name) for place, name in enumerate(given or [""] * width)}
    units = {place: headings.split_unit(name)[1] for place, name in names.items()}
    if given and first < len(rows) and headings.is_units_row(rows[first]):
        units |= {
            place: unit.strip("()[]").casefold() for place, unit in enumerate(rows[first]) if unit.strip("-")
        }
        first += 1
    names = {place: name for place, name in names.items() if not headings.is_ignored(name, options.ignore)}
    roles = headings.assign_roles(source, names, options.columns)
    decimal_comma = separator == ";" and any(re.fullmatch(r"-?\d+,\d+", cell) for row in rows for cell in row)
    decimal, padded = ",."[not decimal_comma], glance.padded or separator == " "
    read = partial(
        _cells, source, opened, first, width, sep=separator, decimal=decimal, skipinitialspace=padded
    )
    if separator == " " and lines[0].endswith("\r"):  # or pandas takes a space after it for a cell
        read = partial(read, lineterminator="\r")
    cells = read([place for role, place in roles.items() if role not in headings.NUMBER_ROLES])
    if not any(names.values()):
        fractions = cells.select_dtypes(float)
        fractions = fractions.loc[:, fractions.min() > 0]
        if rooms := fractions.columns[(fractions % 1 > 0).any()].tolist():
            cells = read(rooms)  # as a number, room 1.10 would be room 1.1
    table = Table(source, cells, names, units, roles, separator)
    fewest = min(map(len, rows[first:-1]), default=0)
    if glance.tail.strip(b"\0") and glance.tail.count(separator.encode()) < fewest - 1:
        log.warning("%s: leaving out row %d, which was cut short.", source, cells.index[-1])
        table = table.rows(np.arange(len(table)) < len(table) - 1)
    for column in range(len(given) or width, cells.shape[1]):
        table.check(column, np.asarray(table.texts(column) != ""), f"lies beyond the header. {MISFIT}")
    if header is not None and len(table) > 1:
        table = _without_repeated_header(table, rows[header])
    return settle_thousands(without_summaries(table), rows[first:], decimal, options.time_unit, read)


def read_table(path: Path, options: ImportOptions, glance: Glance = NO_GLANCE) -> Table:
    """If the `tail` of the glance has fewer cells than the other rows, a crash tore it."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        text = _sheet_text(path, options.sheet)
        return _parse(str(path), lambda: io.StringIO(text, newline=""), options, glance)
    return _parse(str(path), partial(open_text, path, options.encoding), options, glance)
