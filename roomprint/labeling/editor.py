"""Correcting a survey. Each change is checked, then appended to the edit log; no session file is touched."""

import logging
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.files import AnyPath
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import NO_LABELS, Labels
from roomprint.core.session_reader import load_session, read_header, stream_session
from roomprint.labeling.edit_log import Corrections, Edit, append_edits, corrections_of
from roomprint.labeling.given_labels import storable_labels
from roomprint.labeling.inventory import list_sessions
from roomprint.labeling.rooms import existing_rooms, resolve_name
from roomprint.labeling.site_file import load_site
from roomprint.labeling.survey import apply_edits, covered_reads, no_sessions_error, originals_first

log = logging.getLogger(__name__)

LAST = "last"
OPENING_BYTES = 4096
HALF_MS = 0.0005
"""Sessions keep times to the millisecond, so a bound moved by this much settles which side a read is on."""
CLEARABLE = {"room": ("room",), "region": ("region",), "position": ("x", "y"), "floor": ("floor",)}

type Names = AnyPath | Iterable[AnyPath]


def _start_time(file: Path) -> float:
    with suppress(DamagedSessionError):
        for block in stream_session(file, OPENING_BYTES):
            if len(block):
                return float(block.time[0])
    return -math.inf


def _session_id(name: str, files: dict[str, Path]) -> str:
    if name in files:
        return name
    if name == LAST:
        return max(files, key=lambda each: _start_time(files[each]))
    found = [
        each
        for each, file in files.items()
        if (name and each.casefold().startswith(name.casefold())) or file.name == Path(name).name
    ]
    if len(found) != 1:
        cause = f"{len(found)} sessions begin with" if found else "The survey has no session"
        raise RoomprintError(f"{cause} {name!r}. `roomprint sessions` lists their ids.")
    return found[0]


def _stretch(session: Reads, start: float | None, end: float | None) -> dict[str, Any]:
    """Seconds into the recording, as the times that the log keeps."""
    began = float(session.time[0]) if len(session) else 0.0
    return {
        "start": None if start is None else began + float(start) - HALF_MS,
        "end": None if end is None else began + float(end) - HALF_MS,
    }


def _count_reads(name: str, recorded: Reads, edit: Edit) -> int:
    if not (count := int(covered_reads(recorded, edit).sum())):
        seconds = recorded.time[-1] - recorded.time[0] if len(recorded) else 0
        raise RoomprintError(f"{name} has no reads in that stretch. It lasts {seconds:.1f} s.")
    return count


def _check_seconds(*seconds: float | None) -> None:
    if not all(0 <= each < math.inf for each in seconds if each is not None):
        raise RoomprintError("Times are counted in seconds from 0 up.")


class LabelEditor:
    """Edits one survey. Methods return a sentence for each session changed; if one fails, none is changed.

    A session is named by its id, the start of its id, its file, or "last" for the one begun most recently.
    Times count from the session's first read as recorded, so repeating an edit changes nothing more.
    """

    def __init__(self, survey: str | os.PathLike[str]) -> None:
        self._folder = SurveyFolder(survey)

    def _find(self, names: Names) -> dict[str, Path]:
        """The named sessions' files, by id."""
        files: dict[str, Path] = {}
        for file in originals_first(self._folder):
            with suppress(DamagedSessionError):
                files.setdefault(read_header(file).id, file)
        if not files:
            raise no_sessions_error(self._folder.path)
        names = [names] if isinstance(names, str | os.PathLike) else names
        found = [_session_id(str(name), files) for name in names]
        return {each: files[each] for each in found}

    def _commit(self, edits: Iterable[Edit]) -> None:
        made = datetime.now(UTC).isoformat(timespec="seconds")
        append_edits(self._folder.path, [replace(edit, made=made) for edit in edits])

    def _checked(self, labels: Labels, clear: Iterable[str]) -> dict[str, Any]:
        changes = labels.given()
        if labels.room is not None:
            changes["room"] = resolve_name(labels.room, existing_rooms(self._folder.path))
        if labels.region is not None:
            described = {each for room in load_site(self._folder.site_file).rooms for each in room.regions}
            changes["region"] = resolve_name(labels.region, described, "region")
        for label in [clear] if isinstance(clear, str) else clear:
            if label not in CLEARABLE or CLEARABLE[label][0] in labels.given():
                raise RoomprintError(f"Clear one of {', '.join(CLEARABLE)}, and not one that is being set.")
            changes |= dict.fromkeys(CLEARABLE[label])
        if not changes:
            raise RoomprintError("Say what to change: --room, --region, --at, --floor or --clear.")
        return changes

    def relabel(
        self,
        sessions: Names,
        labels: Labels | str = NO_LABELS,
        *,
        clear: Iterable[str] = (),
        start: float | None = None,
        end: float | None = None,
    ) -> list[str]:
        """Set the labels given and remove those in `clear`, from `start` up to `end` seconds."""
        _check_seconds(start, end)
        files, changes = self._find(sessions), self._checked(storable_labels(labels), clear)
        said = ", ".join(f"no {key}" if new is None else f"{key} {new}" for key, new in changes.items())
        edits, report = [], []
        for name, file in files.items():
            recorded = load_session(file)
            edits.append(Edit("relabel", [name], changes, **_stretch(recorded, start, end)))
            count = _count_reads(name, recorded, edits[-1])
            report.append(f"{name}: {count} of {len(recorded)} reads now have {said}.")
        self._commit(edits)
        return report

    def trim(
        self,
        sessions: Names,
        *,
        first: float = 0,
        last: float = 0,
        start: float | None = None,
        end: float | None = None,
    ) -> list[str]:
        """Leave out the `first` and `last` seconds, and the stretch from `start` up to `end`."""
        _check_seconds(first, last, start, end)
        if not first and not last and start is None and end is None:
            raise RoomprintError("Say what to leave out: --first, --last, or --from and --to.")
        corrections = corrections_of(self._folder.path)
        edits, report = [], []
        for name, file in self._find(sessions).items():
            recorded = load_session(file)
            cuts = [Edit("cut", [name], **_stretch(recorded, None, first))] if first else []
            if last and len(recorded):
                cuts.append(Edit("cut", [name], start=float(recorded.time[-1] - last) + HALF_MS))
            if start is not None or end is not None:
                cuts.append(Edit("cut", [name], **_stretch(recorded, start, end)))
                _count_reads(name, recorded, cuts[-1])
            if not (left := len(apply_edits(recorded, corrections.get(name, Corrections()).edits + cuts))):
                raise RoomprintError(f"That would leave nothing of {name}. Use `roomprint label discard`.")
            edits += cuts
            report.append(f"{name}: {left} of {len(recorded)} reads are left.")
        self._commit(edits)
        return report

    def discard(self, sessions: Names) -> list[str]:
        names = list(self._find(sessions))
        self._commit([Edit("discard", names)])
        return [f"{name}: discarded. `roomprint label restore` brings it back." for name in names]

    def restore(self, sessions: Names) -> list[str]:
        """Bring back a discarded session with its edits. Return any other to how it was recorded."""
        corrections = corrections_of(self._folder.path)
        edits, report = [], []
        for name in self._find(sessions):
            if name not in corrections:
                report.append(f"{name}: already as recorded.")
            elif corrections[name].discarded and corrections[name].edits:
                edits.append(Edit("restore", [name]))
                report.append(f"{name}: back, with its edits. Restore it again to undo those too.")
            else:
                edits.append(Edit("reset", [name]))
                report.append(f"{name}: as recorded again.")
        if edits:
            self._commit(edits)
        return report

    def rename_room(self, old: str, new: str) -> list[str]:
        """Rename a room in every session that has it now. Naming an existing room merges the two."""
        summaries = list_sessions(self._folder.path)
        rooms = list(dict.fromkeys(room for summary in summaries for room in summary.rooms))
        if (old := resolve_name(old, rooms)) not in rooms:
            raise RoomprintError(f"No session has the room {old!r}. `roomprint sessions` lists the rooms.")
        new = resolve_name(new, [room for room in existing_rooms(self._folder.path) if room != old])
        names = [summary.id for summary in summaries if old in summary.rooms]
        if any(room.name == old for room in load_site(self._folder.site_file).rooms):
            log.warning("%s still describes %r. Rename it there too.", self._folder.site_file, old)
        self._commit([Edit("relabel", names, {"room": new}, only_room=old)])
        return [f"{name}: room {old} is now {new}." for name in names]
