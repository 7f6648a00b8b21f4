"""The append-only log of label edits, whose format docs/labels.md describes. Free of numpy."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.files import give_to_invoking_user

LOG_NAME = "edits.jsonl"
FORMAT_VERSION = 1

Action = Literal["relabel", "cut", "discard", "restore", "reset"]
NUMBER, TEXT = (int, float, NoneType), (str, NoneType)
LABEL_TYPES = {"room": TEXT, "region": TEXT, "x": NUMBER, "y": NUMBER, "floor": (int, NoneType)}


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


@dataclass
class Corrections:
    """The edits in force for one session."""

    discarded: bool = False
    edits: list[Edit] = field(default_factory=list)
    """Relabels and cuts, oldest first."""


def _parse(line: bytes) -> Edit:
    fields = orjson.loads(line)
    if (version := fields.pop("version")) != FORMAT_VERSION:
        raise ValueError(f"edit format {version!r} needs a newer roomprint")
    edit = Edit(**fields)
    typed = [(edit.sessions, (list,)), (edit.start, NUMBER), (edit.end, NUMBER), (edit.only_room, TEXT)]
    typed += [(edit.made, TEXT), *((name, (str,)) for name in edit.sessions)]
    typed += [(value, LABEL_TYPES[name]) for name, value in edit.labels.items()]
    if edit.action not in get_args(Action) or not all(type(value) in kinds for value, kinds in typed):
        raise ValueError("not a label edit")
    return edit


def _is_torn(last_line: bytes) -> bool:
    """A crash tears the last line. An editor may only have dropped its newline."""
    try:
        orjson.loads(last_line)
    except orjson.JSONDecodeError:
        return True
    return False


def read_edits(survey: Path) -> list[Edit]:
    """Oldest first. A damaged line is an error: skipping it would bring back labels known to be wrong."""
    path = survey / LOG_NAME
    if not path.is_file():
        return []
    *lines, last = path.read_bytes().split(b"\n")
    edits = []
    for number, line in enumerate(lines if _is_torn(last) else [*lines, last], 1):
        try:
            if line.strip():
                edits.append(_parse(line))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = error if type(error) is ValueError else "not a label edit"
            raise RoomprintError(f"{path}, line {number}: {cause}. Mend or delete that line.") from error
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
    with open(path, "ab+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        give_to_invoking_user(path)
        file.seek(0)
        if last := file.read().rpartition(b"\n")[2]:
            if _is_torn(last):
                file.truncate(file.tell() - len(last))
            else:
                lines = b"\n" + lines
        file.write(lines)
        file.flush()
        os.fsync(file.fileno())


def corrections_of(survey: Path) -> dict[str, Corrections]:
    """By session id, for the sessions that differ from their recording."""
    state: dict[str, Corrections] = {}
    for edit in read_edits(survey):
        for session in edit.sessions:
            if edit.action == "reset":
                state.pop(session, None)
            elif edit.action in ("discard", "restore"):
                state.setdefault(session, Corrections()).discarded = edit.action == "discard"
            else:
                state.setdefault(session, Corrections()).edits.append(edit)
    return {session: each for session, each in state.items() if each.discarded or each.edits}
