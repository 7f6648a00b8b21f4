"""Finding a table's separator and header, and what each column means."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice, pairwise

from roomprint.core.errors import RoomprintError
from roomprint.dataset.cell_text import tidy

type Row = list[str]

ALIASES = {
    "time": "timestamp ts datetime date_time unix_time epoch t",
    "time_unit": "",
    "date": "",
    "transmitter": "bssid mac mac_address address ap access_point beacon anchor sensor transmitter_id",
    "rssi": "rss dbm signal signal_strength signal_level strength level quality",
    "session": "session_id visit",
    "read": "scan scan_id",
    "room": "location label place room_name room_id",
    "region": "",
    "x": "pos_x position_x coord_x",
    "y": "pos_y position_y coord_y",
    "z": "pos_z position_z coord_z height",
    "floor": "floor_id storey",
    "device": "device_id phone phone_id phoneid",
    "radio": "",
    "mhz": "frequency freq",
    "ssid": "",
    "scanned_mhz": "",
    "origin": "",
    "backend": "",
    "session_interval": "",
    "real_times": "",
    "real_visit": "",
}
"""Our column names, each with other names that files give it."""

ROLE_OF = {name: role for role, others in ALIASES.items() for name in (role, *others.split())}
NUMBER_ROLES = ("time", "rssi", "read", "x", "y", "z", "floor", "mhz", "session_interval")
SAMPLE_ROWS = 100
SEPARATORS = "\t;,| "
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_UNIT = re.compile(r"(.+?)(?:\s*[(\[]([^()\[\]]*)[)\]]|[ _](s|ms|us|ns|m|cm|mm|ft|dbm))")


def split_unit(name: str) -> tuple[str, str]:
    """`Time (ms)` and `time_ms` are both ("time", "ms")."""
    name = tidy(name).casefold()[:100]
    stem, unit = (match[1], match[2] or match[3] or "") if (match := _UNIT.fullmatch(name)) else (name, "")
    return re.sub(r"[\W_]+", "_", stem).strip("_"), unit.strip()


def _numbers(row: Iterable[str]) -> Row:
    return [cell for cell in row if len(cell) < 40 and NUMBER.fullmatch(cell)]


def split_sample(lines: Sequence[str]) -> tuple[str, list[Row]]:
    """The separator that lays most numbers and names bare, and the first rows as it splits them."""

    def rows(separator: str) -> list[Row]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            return [list(map(str.strip, row)) for row in islice(reader, SAMPLE_ROWS)]
        except csv.Error:
            return []

    def heads(separator: str) -> bool:
        return any(
            sum(cell.strip(' "\r\n').casefold() in ROLE_OF for cell in line.split(separator, 20)) >= 3
            and separator in below
            for line, below in pairwise(lines[:5])
        )

    def merit(separator: str) -> int:
        cells = Counter(chain.from_iterable(split[separator]))
        names = [cell for cell in cells if cell.casefold() in ROLE_OF]
        # Spaces also part words, and split what any other separator has been padded with.
        return sum(cells[each] for each in names + _numbers(cells)) * (1 if separator == " " else 4)

    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text]
    # A header outweighs any count of numbers, since a cell may hold a long list of them between spaces.
    split = {separator: rows(separator) for separator in [each for each in present if heads(each)] or present}
    best = max(split, key=merit) if len(split) > 1 else next(iter(split), ",")
    return best, split.get(best) or rows(best)


def width_of(row: Row) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def find_header(rows: Sequence[Row], expected: bool) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row of data. Titles may lie above both."""
    margin = min((list(map(bool, row)).index(True) for row in rows if any(row)), default=0)
    rows = [row[margin:] for row in rows]
    widest = max(map(width_of, rows), default=0)
    best, best_merit, first_full = None, (0, widest / 2), None
    for number, row in enumerate(rows):
        numbers, full = _numbers(row), width_of(row) > widest / 2
        if first_full is None and full and numbers:
            first_full = number
        note = width_of(row) == 2 < widest  # such as "Floor,-1"
        if full and not note and any(cell[0] in "-\u2212" for cell in numbers):
            break
        words = [cell for cell in row if cell and cell not in numbers]
        counted = row == [str(place) for place in range(len(row))]  # as pandas heads an unnamed table
        known = sum(split_unit(word)[0] in ROLE_OF for word in words) * (2 * sum(map(bool, row)) > widest)
        if numbers and not expected and not counted and not 0 < known == len(words):
            continue
        if (merit := (known, len(row) if counted else len(words))) > best_merit:
            best, best_merit = number, merit
    return (None, first_full or 0) if best is None else (best, best + 1)


def without_comment_mark(header: Row, separator: str, data: Sequence[Row]) -> Row:
    """numpy puts `# ` before its header. Between spaces, that would shift every name by a column."""
    if separator != " ":
        return [header[0].removeprefix("# "), *header[1:]]
    shifted = header[0] == "#" and width_of(header) > max(map(width_of, data), default=0)
    return header[1:] if shifted else header


def is_units_row(row: Row) -> bool:
    """Such as `s, dBm, m, m` below the header: no digit anywhere, and some unit."""
    units = {cell.strip("()[]").casefold() for cell in row}
    return not any(map(str.isdigit, "".join(row))) and bool(
        units & {"dbm", "db", "%", "s", "ms", "m", "unit"}
    )


def is_ignored(name: str, patterns: Sequence[str]) -> bool:
    name = name.casefold()
    return any(name == each.casefold() or fnmatchcase(name, each.casefold()) for each in patterns)


def assign_roles(source: str, names: Mapping[int, str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The column of each of our names that the table has."""
    roles = {}
    for role, wanted in chosen.items():
        if role not in ALIASES:
            raise RoomprintError(f"--column cannot set {role!r}. Choose from: {', '.join(ALIASES)}.")
        found = [place for place, name in names.items() if name.casefold() == tidy(wanted).casefold()]
        if not found:
            raise RoomprintError(f"{source} has no column {wanted!r}. It has {listed(list(names.values()))}.")
        roles[role] = found[0]
    stems = {place: split_unit(name)[0] for place, name in names.items() if place not in roles.values()}
    stems = {place: stem for place, stem in stems.items() if stem in ROLE_OF}
    for role in ALIASES.keys() - roles.keys():
        found = [place for place, stem in stems.items() if stem == role]
        found = found or [place for place, stem in stems.items() if ROLE_OF[stem] == role]
        if len(found) > 1:
            raise RoomprintError(
                f"{source}: {listed([names[place] for place in found])} could each be the {role}. "
                f"Choose with --column {role}=NAME, or rename one."
            )
        if found:
            roles[role] = found[0]
    return roles


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
