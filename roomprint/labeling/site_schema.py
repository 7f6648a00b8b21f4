"""What `site.toml` may hold. A mistake raises ValueError, which names the entry and the remedy."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from roomprint.core.addresses import normal_id
from roomprint.core.limits import MAX_FLOOR, MAX_METRES, MAX_TRANSMITTERS
from roomprint.core.records import is_possible_level
from roomprint.labeling.site import Anchor, FloorPlan, Point, Room, Site, Wall

type Parser = Callable[[Any, str], Any]


def _refuse(value: Any, where: str, wanted: str) -> NoReturn:
    raise ValueError(f"{where} must be {wanted}, not {str(value)[:60]!r}.")


def _text(value: Any, where: str) -> str:
    if type(value) not in (str, int) or not str(value).strip():
        _refuse(value, where, "some text in quotes")
    return unicodedata.normalize("NFC", str(value).strip())


def _number(wanted: str = "a number of metres", allowed: Callable[[float], bool] = lambda _: True) -> Parser:
    def parse(value: Any, where: str) -> float:
        if type(value) not in (int, float) or not abs(value) <= MAX_METRES or not allowed(value):
            _refuse(value, where, wanted + " without quotes" * isinstance(value, str))
        return float(value)

    return parse


_metres = _number()
_whole = _number("a whole number", lambda floor: floor == int(floor) and abs(floor) <= MAX_FLOOR)


def _floor(value: Any, where: str) -> int:
    return int(_whole(value, where))


def _items(value: Any, where: str, parse: Parser, wanted: str, count: int | None = None) -> tuple[Any, ...]:
    if not isinstance(value, list) or count not in (None, len(value)):
        _refuse(value, where, wanted)
    return tuple(parse(each, f"{where} {number}") for number, each in enumerate(value, 1))


def _point(value: Any, where: str) -> Point:
    return _items(value, where, _metres, "a point such as [1.5, 4]", 2)


def _outline(value: Any, where: str) -> tuple[Point, ...]:
    wanted = "three or more corners, such as [[0, 0], [4, 0], [4, 3], [0, 3]]"
    corners = _items(value, where, _point, wanted)
    return corners if not corners or len(set(corners)) >= 3 else _refuse(value, where, wanted)


def _extent(value: Any, where: str) -> tuple[float, ...]:
    wanted = "[left, right, bottom, top] in metres, with some width and height"
    edges = left, right, bottom, top = _items(value, where, _metres, wanted, 4)
    return edges if left != right and bottom != top else _refuse(value, where, wanted)


def _distinct(names: Iterable[str], where: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{where} has {name!r} twice. Keep one.")
        seen.add(name)


def _record(kind: Any, **parsers: Parser) -> Parser:
    needed = [each.name for each in fields(kind) if each.default is each.default_factory is MISSING]

    def parse(table: Any, where: str) -> Any:
        if not isinstance(table, dict):
            _refuse(table, where, f"a table with {' and '.join(needed)}")
        _distinct(map(str.lower, table), where or "the file")
        given = {key.lower(): value for key, value in table.items()}
        for key in given:
            if key not in parsers:
                close = get_close_matches(key, parsers, 1)
                remedy = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(parsers)}."
                raise ValueError(f"{where or 'the file'} has an unknown key {key!r}. {remedy}")
        if missing := [key for key in needed if key not in given]:
            raise ValueError(f"{where} lacks {' and '.join(missing)}.")
        prefix = f"{where}: " if where else ""
        return kind(**{key: parsers[key](value, prefix + key) for key, value in given.items()})

    return parse


def _tables(parse: Parser) -> Parser:
    return lambda value, where: _items(value, where, parse, f"written as one [[{where}]] table for each")


_room = _record(
    Room,
    name=_text,
    floor=_floor,
    outline=_outline,
    regions=lambda value, where: _items(value, where, _text, 'a list such as ["desk", "door"]'),
)
_anchor = _record(
    Anchor,
    x=_metres,
    y=_metres,
    z=_metres,
    floor=_floor,
    dbm_at_1m=_number("a level in dBm, such as -40", is_possible_level),
)
_wall = _record(
    Wall, start=_point, end=_point, loss_db=_number("0 dB or more", lambda loss: loss >= 0), floor=_floor
)


def _picture(value: Any, where: str) -> Path:
    if not isinstance(value, str) or not value.isprintable():
        _refuse(value, where, "a path with forward slashes")
    return Path(value)


def _transmitters(table: Any, where: str) -> dict[str, Anchor]:
    if not isinstance(table, dict):
        _refuse(table, where, 'written as one [transmitters."ADDRESS"] table for each')
    if len(table) > MAX_TRANSMITTERS:
        raise ValueError(f"it has more than the limit of {MAX_TRANSMITTERS} transmitters.")
    names = [normal_id(_text(name, "a transmitter's id")) for name in table]
    _distinct(names, where)
    places = zip(names, table.values(), strict=True)
    return {name: _anchor(place, f"transmitter {name!r}") for name, place in places}


_site = _record(
    Site,
    name=lambda value, where: None if value == "" else _text(value, where),
    cell_size=_number("at least 0.01 metres", lambda size: size >= 0.01),
    rooms=_tables(_room),
    transmitters=_transmitters,
    walls=_tables(_wall),
    plans=_tables(_record(FloorPlan, picture=_picture, extent=_extent, floor=_floor)),
)


def parse_site(table: dict[str, Any]) -> Site:
    site: Site = _site(table, "")
    _distinct((room.name for room in site.rooms), "rooms")
    return site
