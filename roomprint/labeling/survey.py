"""A survey in memory: its sessions, as labelled now, and its site."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import LABEL_COLUMNS, Bools, Reads
from roomprint.core.session_reader import load_session, read_header
from roomprint.labeling.edit_log import Corrections, Edit, corrections_of
from roomprint.labeling.site import Site
from roomprint.labeling.site_file import load_site

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Survey:
    reads: Reads
    site: Site = field(default_factory=Site)


def covered_reads(session: Reads, edit: Edit) -> Bools:
    covered = np.ones(len(session), bool) if edit.only_room is None else session.room == edit.only_room
    if edit.start is not None:
        covered &= session.time >= edit.start
    if edit.end is not None:
        covered &= session.time <= edit.end
    return covered


def apply_edits(session: Reads, edits: Sequence[Edit]) -> Reads:
    """One session with its relabels and cuts made. No window spans a cut."""
    if not edits:
        return session
    edited = replace(session, **{name: getattr(session, name).copy() for name in LABEL_COLUMNS})
    kept = np.ones(len(session), bool)
    for edit in edits:
        covered = covered_reads(edited, edit)
        if edit.action == "cut":
            kept &= ~covered
        for name, value in edit.labels.items():
            column = getattr(edited, name)
            column[covered] = value if value is not None else "" if column.dtype == object else np.nan
    if not kept.all():
        edited = edited.take(kept)
    if not len(edited):
        return edited
    header = replace(edited.sessions[0], labels=edited.take(np.arange(1)).labels()[0])
    return replace(edited, sessions=(header,))


def _survey_around(path: Path) -> SurveyFolder:
    """A session file that lies in a survey stays subject to that survey's edits and site."""
    around = SurveyFolder(path.resolve().parent.parent)
    return (
        around if path.is_file() and around.sessions_folder == path.resolve().parent else SurveyFolder(path)
    )


def _load_edited(file: Path, corrections: dict[str, Corrections]) -> Reads | None:
    """None for a discarded session, whose reads are not even decoded."""
    corrected = corrections.get(read_header(file).id, Corrections()) if corrections else Corrections()
    return None if corrected.discarded else apply_edits(load_session(file), corrected.edits)


def no_sessions_error(survey: Path) -> RoomprintError:
    return RoomprintError(
        f"{survey} holds no sessions. Record one with `collect --room NAME`, "
        "or name another survey with --survey."
    )


def iter_sessions(path: str | os.PathLike[str]) -> Iterator[Reads]:
    """Each usable session of a survey folder, one at a time, or the one in a session file."""
    path = Path(path)
    folder = _survey_around(path)
    corrections = corrections_of(folder.path)
    if path.is_file():
        if (session := _load_edited(path, corrections)) is None:
            raise RoomprintError(f"{path} was discarded. `roomprint label restore` brings it back.")
        yield session
        return
    found = False
    for file in (files := folder.session_files()):
        try:
            session = _load_edited(file, corrections)
        except DamagedSessionError as error:
            log.warning("Skipping a damaged session: %s", error)
            continue
        if session is not None and len(session):
            found = True
            yield session
    if not files:
        raise no_sessions_error(path)
    if not found:
        raise RoomprintError(
            f"{path} holds no sessions but discarded, damaged or empty ones. `roomprint sessions` lists them."
        )


def load_survey(path: str | os.PathLike[str]) -> Survey:
    site = load_site(_survey_around(Path(path)).site_file)
    return Survey(Reads.concat(list(iter_sessions(path))), site)
