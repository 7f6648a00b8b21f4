"""What a survey holds, session by session, the unusable ones included."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from roomprint.core.errors import DamagedSessionError
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import Origin
from roomprint.core.session_reader import load_session, read_header
from roomprint.labeling.edit_log import Corrections, corrections_of
from roomprint.labeling.site_file import load_site
from roomprint.labeling.site_match import matched_site
from roomprint.labeling.survey import Survey, apply_edits, no_sessions_error, originals_first


@dataclass(frozen=True)
class SessionSummary:
    """Counts and labels are those after edits."""

    id: str
    file: str
    status: Literal["ok", "discarded", "damaged", "empty", "copy"] = "ok"
    problem: str | None = None
    edited: bool = False
    origin: Origin | None = None
    device: str | None = None
    backend: str | None = None
    room: str | None = None
    """None unless the session has exactly one."""
    rooms: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    floors: tuple[int, ...] = ()
    positions: bool = False
    start: float | None = None
    """Unix seconds; None where the source had no clock."""
    seconds: float | None = None
    reads: int = 0
    readings: int = 0
    transmitters: int = 0


def _described(summary: SessionSummary, session: Reads) -> SessionSummary:
    rooms = tuple(filter(None, dict.fromkeys(session.room)))
    timed = session.sessions[0].real_times
    return replace(
        summary,
        room=rooms[0] if len(rooms) == 1 else None,
        rooms=rooms,
        regions=tuple(filter(None, dict.fromkeys(session.region))),
        floors=tuple(map(int, np.unique(session.floor[~np.isnan(session.floor)]))),
        positions=not np.isnan(session.x).all(),
        start=float(session.time[0]) if timed else None,
        seconds=round(float(session.time[-1] - session.time[0]), 3) if timed else None,
        reads=len(session),
        readings=len(session.dbm),
        transmitters=len(session.transmitters),
    )


def _inspect(file: Path, corrections: dict[str, Corrections]) -> tuple[SessionSummary, Reads | None]:
    summary = SessionSummary(file.name, str(file))
    try:
        header = read_header(file)
        corrected = corrections.get(header.id, Corrections())
        summary = SessionSummary(
            header.id,
            str(file),
            status="discarded" if corrected.discarded else "ok",
            edited=bool(corrected.edits),
            origin=header.origin,
            device=header.device,
            backend=header.backend,
        )
        session = apply_edits(load_session(file), corrected.edits)
    except DamagedSessionError as error:
        status: Literal["damaged", "discarded"] = "damaged" if summary.status == "ok" else "discarded"
        return replace(summary, status=status, problem=str(error)), None
    if corrected.discarded:
        return _described(summary, session) if len(session) else summary, None
    return (
        (_described(summary, session), session) if len(session) else (replace(summary, status="empty"), None)
    )


def _inspect_all(survey: str | os.PathLike[str]) -> Iterator[tuple[SessionSummary, Reads | None]]:
    """Each session's summary, with its reads if training would use them."""
    folder = SurveyFolder(survey)
    corrections = corrections_of(folder.path)
    if not (files := originals_first(folder)):
        raise no_sessions_error(folder.path)
    seen: set[str] = set()
    for file in files:
        summary, reads = _inspect(file, corrections)
        if summary.id in seen:
            yield replace(summary, status="copy", problem=f"{file} repeats a session. Delete it."), None
        else:
            yield summary, reads
        if summary.reads:
            seen.add(summary.id)


def _oldest_first(summary: SessionSummary) -> tuple[bool, float, str]:
    return summary.start is None, summary.start or 0.0, summary.id


def list_sessions(survey: str | os.PathLike[str]) -> list[SessionSummary]:
    """Every session of a survey, oldest first."""
    return sorted((summary for summary, _ in _inspect_all(survey)), key=_oldest_first)


def take_inventory(survey: str | os.PathLike[str]) -> tuple[list[SessionSummary], Survey | None]:
    """`list_sessions` and `load_survey` in one pass over the files. None if no session is usable."""
    inspected = list(_inspect_all(survey))
    usable = [reads for _, reads in inspected if reads is not None]
    loaded = None
    if usable:
        reads = Reads.concat(usable)
        loaded = Survey(reads, matched_site(load_site(SurveyFolder(survey).site_file), reads))
    return sorted((summary for summary, _ in inspected), key=_oldest_first), loaded
