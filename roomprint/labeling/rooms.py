"""A survey's room names, so that `c1` typed for `C1` makes no second room. Free of numpy."""

import logging
import mmap
import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.json_lines import without_mark
from roomprint.core.text import check_storable, folded
from roomprint.labeling.edit_log import Corrections, corrections_of
from roomprint.labeling.site_file import load_site

log = logging.getLogger(__name__)

# Quotes inside JSON strings are escaped, so no SSID or other text can match.
ROOM_FIELD = re.compile(rb'"room": ?("(?:[^"\\\n]|\\.)+")')


def _session_rooms(file: Path, corrections: Mapping[str, Corrections]) -> list[str]:
    """Searches the bytes instead of decoding the reads, which keeps `collect` quick to start."""
    try:
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            corrected = corrections.get(orjson.loads(without_mark(content.readline()))["id"], Corrections())
            rooms = [orjson.loads(name) for name in dict.fromkeys(ROOM_FIELD.findall(content, 0))]
    except OSError, ValueError, TypeError, KeyError:
        return []  # whatever loads the session reports its damage
    for edit in corrected.edits:
        if "room" in edit.labels:
            if edit.start is None and edit.end is None:
                rooms = [room for room in rooms if edit.only_room not in (None, room)]
            rooms.append(edit.labels["room"])
    return [] if corrected.discarded else list(filter(None, rooms))


def existing_rooms(survey: str | os.PathLike[str]) -> list[str]:
    """The rooms of `site.toml`, then those of the sessions as labelled now. Empty for a new survey."""
    folder = SurveyFolder(survey)
    corrections = corrections_of(folder.path)
    rooms = [room.name for room in load_site(folder.site_file).rooms]
    rooms += [room for file in folder.session_files() for room in _session_rooms(file, corrections)]
    return list(dict.fromkeys(rooms))


def _likeness(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold().strip())


def resolve_name(typed: str, existing: Collection[str], kind: str = "room") -> str:
    """The existing name that `typed` differs from only in case or spacing, said aloud; else the new name."""
    if typed in existing:
        return typed
    name = unicodedata.normalize("NFC", typed.strip())
    if not name:
        raise RoomprintError(f"{typed!r} cannot name a {kind}. Give some text.")
    check_storable(name, kind)
    alike = [each for each in existing if _likeness(each) == _likeness(name)]
    if len(alike) > 1:
        raise RoomprintError(
            f"{typed!r} could mean {' or '.join(map(repr, alike))}. Type one of them exactly."
        )
    if alike:
        log.warning("Using the existing %s %r for %r.", kind, alike[0], typed)
    return alike[0] if alike else name


def resolve_room(survey: str | os.PathLike[str], typed: str) -> str:
    """The name under which a typed room is stored in this survey."""
    room = resolve_name(typed, rooms := existing_rooms(survey))
    for other in rooms:
        if other != room and folded(other) == folded(room):
            log.warning("%r and %r count as two rooms. `roomprint label rename` merges them.", room, other)
    return room
