"""The append-only log of label edits, whose format docs/labels.md describes. Free of numpy."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path
from typing import Any, Literal, get_args

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.fields import MALFORMED, NUMBER, TEXT, cause_of, checked_labels, require, typed
from roomprint.core.files import append_whole, give_to_invoking_user, writing_to
from roomprint.core.json_lines import is_json, whole_lines, without_mark
from roomprint.core.records import Labels
from roomprint.core.syncing import sync_folder

LOG_NAME = "edits.jsonl"
FORMAT_VERSION = 1

Action = Literal["relabel", "cut", "discard", "restore", "reset"]


@dataclass(frozen=True)
class Edit:
    action: Action
    sessions: Sequence[str]
    labels: dict[str, Any] = field(default_factory=dict)
    """For a relabel, the labels to set. None removes one."""
    start: float | None = None
    end: float | None = None
    """The edit covers the reads from `start` to `end`, both included, in Unix seconds. None is open."""
    only_room: str | None = None
    """The edit covers only the reads that have this room."""
    made: str | None = None


@dataclass(frozen=True)
class Corrections:
    """The edits in force for one session."""

    discarded: bool = False
    edits: list[Edit] = field(default_factory=list)
    """Relabels and cuts, oldest first."""

    def after(self, edit: Edit) -> Corrections:
        if edit.action in ("discard", "restore"):
            return Corrections(edit.action == "discard", self.edits)
        return Corrections() if edit.action == "reset" else Corrections(self.discarded, [*self.edits, edit])


def _parse(line: bytes) -> Edit:
    fields = orjson.loads(line)
    version = fields.pop("version")
    require(version == FORMAT_VERSION, f"edit format {version!r} needs a newer roomprint")
    edit = Edit(**fields)
    checked_labels(Labels(**edit.labels))
    values = (edit.sessions, edit.start, edit.end, edit.only_room, edit.made)
    require(typed(values, (list,), NUMBER, NUMBER, TEXT, TEXT), "a field has the wrong type")
    require(all(isinstance(each, str) for each in edit.sessions), "a session's id is not text")
    require(edit.action in get_args(Action), "the action is unknown")
    return edit


def read_edits(survey: Path) -> list[Edit]:
    """Oldest first. A damaged line is an error: skipping it would bring back labels known to be wrong."""
    path = survey / LOG_NAME
    if not path.is_file():
        return []
    edits = []
    for number, line in enumerate(whole_lines(without_mark(path.read_bytes())), 1):
        try:
            if line.strip():
                edits.append(_parse(line))
        except MALFORMED as error:
            raise RoomprintError(
                f"{path}, line {number}: {cause_of(error)}. Mend or delete that line."
            ) from error
    return edits


def append_edits(survey: Path, edits: Sequence[Edit]) -> None:
    lines = b"".join(
        orjson.dumps(
            {"version": FORMAT_VERSION}
            | {key: each for key, each in vars(edit).items() if each not in (None, {})},
            option=orjson.OPT_APPEND_NEWLINE,
        )
        for edit in edits
    )
    path = survey / LOG_NAME
    with writing_to(path), FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        give_to_invoking_user(path)
        file.seek(0)
        if last := without_mark(file.read()).rpartition(b"\n")[2]:
            if not is_json(last):
                file.truncate(file.tell() - len(last))
            else:
                lines = b"\n" + lines
        append_whole(file, lines)
        os.fsync(file.fileno())
    sync_folder(survey)


def histories_of(survey: Path) -> dict[str, list[Corrections]]:
    """By session id, what was in force at first and after each edit."""
    histories: dict[str, list[Corrections]] = {}
    for edit in read_edits(survey):
        for session in edit.sessions:
            history = histories.setdefault(session, [Corrections()])
            history.append(history[-1].after(edit))
    return histories


def corrections_of(survey: Path) -> dict[str, Corrections]:
    """By session id, for the sessions that differ from their recording."""
    return {session: now for session, (*_, now) in histories_of(survey).items() if now != Corrections()}
