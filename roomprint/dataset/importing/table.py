"""A table as people save it: its cells, and errors that name the row and column."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_FLOOR, MAX_METRES
from roomprint.core.reads import Bools, Floats, Ints, factorize
from roomprint.dataset.cell_text import from_cell
from roomprint.dataset.importing.grouping import changes
from roomprint.dataset.importing.headings import listed

log = logging.getLogger(__name__)

MISSING = ("", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "none", "-", "--", "?")
METRES_PER = {"": 1.0, "m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([ '\u2019])\d{3}(\1\d{3})*(\.\d+)?")
USUAL_DISTINCT = 1024
DASHES = str.maketrans("\u2212\u2013\u2014", "---")


def categorical(codes: Ints, texts: Sequence[str], repeats: Ints | None = None) -> pd.Categorical:
    """`texts[codes]`, each as often as `repeats` says. Equal texts merge."""
    merged, distinct = factorize(texts)
    codes = merged.astype(np.min_scalar_type(-len(distinct) - 1))[codes]
    codes = codes if repeats is None else np.repeat(codes, repeats)
    return pd.Categorical.from_codes(codes, pd.Index(distinct, object), validate=False)


def recode(texts: pd.Categorical, change: Callable[[str], str]) -> pd.Categorical:
    """Change each distinct text once, merging those that become equal."""
    return categorical(texts.codes, [change(text) for text in texts.categories.tolist()])


def _text(cell: object) -> str:
    return from_cell(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))


def _respelt(cell: object) -> str:
    """A comma is a decimal mark, since `settle_thousands` has dealt with any other."""
    text = (
        unicodedata.normalize("NFKC", str(cell))
        .translate(DASHES)
        .casefold()
        .strip()
        .removesuffix("dbm")
        .removesuffix("%")
        .strip()
        .replace(",", ".")
    )
    return text.replace(spaced[1], "") if (spaced := SPACED_THOUSANDS.fullmatch(text)) else text


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    cells: pd.DataFrame
    """Columns go by their place, and rows by the number that a spreadsheet shows."""
    names: dict[int, str]
    """Of the columns in use; "" where a column has none."""
    units: dict[int, str]
    roles: dict[str, int]
    separator: str

    def __len__(self) -> int:
        return len(self.cells)

    def rows(self, keep: Bools) -> Table:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def report_unused(self, used: Collection[int] = ()) -> None:
        taken = {*used, *self.roles.values()}
        if left := [name for place, name in self.names.items() if name and place not in taken]:
            hint = (
                "" if self.roles.keys() & {"room", "x"} else " If one is the room, give --column room=NAME."
            )
            log.info("%s: leaving out the columns %s.%s", self.source, listed(left), hint)

    def refuse(self, column: int, wrong: Bools, problem: str) -> NoReturn:
        row = int(wrong.argmax())
        cell = self.cells[column].iloc[row]
        shown = "the empty cell" if pd.isna(cell) or cell == "" else repr(_text(cell)[:60])
        name = repr(self.names[column]) if self.names.get(column) else column + 1
        raise RoomprintError(f"{self.source}, row {self.cells.index[row]}, column {name}: {shown} {problem}")

    def check(self, column: int, wrong: Bools, problem: str) -> None:
        if wrong.any():
            self.refuse(column, wrong, problem)

    def texts(self, column: int) -> pd.Categorical:
        """Tidied text, "" where a cell is empty."""
        cells = self.cells[column].to_numpy()
        runs = np.flatnonzero(changes(cells))  # labels come in runs, and comparing is cheaper than hashing
        codes, distinct = pd.factorize(cells[runs], size_hint=USUAL_DISTINCT)
        return categorical(codes, [*map(_text, distinct.tolist()), ""], np.diff(runs, append=len(cells)))

    def parse_numbers(self, column: int) -> tuple[Floats, Bools]:
        """The numbers, NaN where missing or unreadable, and which cells are unreadable."""
        cells = self.cells[column]
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(np.float64), np.zeros(len(cells), bool)
        codes, distinct = pd.factorize(cells.astype(object))
        texts: Any = pd.Series([*map(_respelt, distinct), ""], dtype=object)
        values = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64)
        return values[codes], (np.isnan(values) & ~texts.isin(list(map(_respelt, MISSING))).to_numpy())[codes]

    def numbers(self, column: int) -> Floats:
        values, unreadable = self.parse_numbers(column)
        self.check(column, unreadable, "is not a plain number. Write it like -54.5, or leave the cell empty.")
        return values

    def metres(self, role: str) -> Floats:
        if role not in self.roles:
            return np.full(len(self), np.nan)
        column = self.roles[role]
        if (scale := METRES_PER.get(self.units[column])) is None:
            raise RoomprintError(
                f"{self.source}: {self.names[column]!r} is not in m, cm, mm or ft. "
                "Convert it, or leave it out with --ignore."
            )
        values = self.numbers(column) if scale == 1 else self.numbers(column) * scale
        self.check(column, (values > MAX_METRES) | (values < -MAX_METRES), "is no position in metres.")
        return values.round(6)

    def positions(self) -> tuple[Floats, Floats]:
        x, y = self.metres("x"), self.metres("y")
        for role, other, lone in (
            ("x", "y", ~np.isnan(x) & np.isnan(y)),
            ("y", "x", np.isnan(x) & ~np.isnan(y)),
        ):
            if lone.any():
                self.refuse(self.roles[role], lone, f"has no {other} beside it. Give both or neither.")
        return x, y

    def floors(self) -> Floats:
        if "floor" not in self.roles:
            return np.full(len(self), np.nan)
        floors, unreadable = self.parse_numbers(self.roles["floor"])
        wrong = unreadable | (abs(floors) > MAX_FLOOR) | (floors > np.floor(floors))
        self.check(
            self.roles["floor"], wrong, "is not a floor number. Number the floors, such as -1, 0 and 1."
        )
        return floors
