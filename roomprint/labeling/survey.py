"""A survey in memory: its sessions, as labelled now, and its site."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.files import AnyPath
from roomprint.core.folder import (
    CREDIT_NAME,
    KEY_NAME,
    ORIGINAL_NAME,
    PLAN_FILE,
    SESSION_SUFFIX,
    SurveyFolder,
    session_name,
)
from roomprint.core.reads import LABEL_COLUMNS, Bools, Reads
from roomprint.core.session_reader import load_session, load_sessions
from roomprint.labeling.edit_log import LOG_NAME, Corrections, Edit, corrections_of
from roomprint.labeling.site import Site
from roomprint.labeling.site_file import load_site
from roomprint.labeling.site_match import matched_site

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Survey:
    reads: Reads
    site: Site = field(default_factory=Site)


type AnySurvey = Survey | Reads | AnyPath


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


def edits_of_file(path: Path, session_id: str) -> list[Edit]:
    """For a session that is named by its file. A discarded one is refused."""
    corrected = corrections_of(_survey_around(path).path).get(session_id, Corrections())
    if corrected.discarded:
        raise RoomprintError(f"{path} was discarded. `roomprint label restore` brings it back.")
    return corrected.edits


def check_outside(survey: AnyPath, *outputs: AnyPath | None) -> None:
    """A command's output may lie in the survey's folder, but not in the place of what it was made from."""
    folder = SurveyFolder(Path(survey).resolve())
    parts = {folder.path, folder.site_file, folder.sessions_folder}
    parts |= {folder.path / name for name in (LOG_NAME, PLAN_FILE, KEY_NAME, CREDIT_NAME)}
    for output in (Path(each) for each in outputs if each):
        if output.resolve() in parts or output.resolve().parent == folder.sessions_folder:
            raise RoomprintError(f"{output} is a part of the survey. Write to another file.")


def no_sessions_error(survey: Path) -> RoomprintError:
    return SurveyFolder(survey).part_error() or RoomprintError(
        f"{survey} holds no sessions. Record one with `collect --room NAME`, "
        "or name another survey with --survey."
    )


def originals_first(folder: SurveyFolder) -> list[Path]:
    """The session files, with those renamed by hand last, so that a copy yields to its original."""
    names = sorted(folder.session_names(), key=lambda name: not ORIGINAL_NAME.search(name))
    return [folder.sessions_folder / name for name in names]


def _corrected(table: Reads, corrections: dict[str, Corrections], seen: set[str]) -> Iterator[Reads]:
    """The table's sessions that count. One with nothing to correct passes whole, which is much faster."""
    ids = {header.id for header in table.sessions}
    if len(ids) == len(table.sessions) and seen.isdisjoint(ids) and corrections.keys().isdisjoint(ids):
        seen |= ids
        yield table
        return
    for session in table.by_session():
        name = session.sessions[0].id
        corrected = corrections.get(name, Corrections())
        if name in seen:
            log.warning("Skipping a second file of the session %r. Delete the copy.", name)
        elif not corrected.discarded and len(edited := apply_edits(session, corrected.edits)):
            yield edited
        seen.add(name)


def _tables(path: Path) -> Iterator[Reads]:
    if path.is_file():
        try:
            session = load_session(path)
        except DamagedSessionError as error:
            if error.line > 1 or path.suffix == SESSION_SUFFIX:
                raise
            raise RoomprintError(
                f"{path} is not a session. Add it to a survey with `roomprint import`."
            ) from error
        yield apply_edits(session, edits_of_file(path, session.sessions[0].id))
        return
    corrections = corrections_of(path)
    if not (files := originals_first(SurveyFolder(path))):
        raise no_sessions_error(path)
    discarded = {session_name(name) for name, each in corrections.items() if each.discarded}
    seen: set[str] = set()
    found = False
    for table in load_sessions(file for file in files if file.name not in discarded):
        for part in _corrected(table, corrections, seen):
            found = True
            yield part
    if not found:
        raise RoomprintError(
            f"{path} holds no sessions but discarded, damaged or empty ones. `roomprint sessions` lists them."
        )


def iter_sessions(survey: AnySurvey) -> Iterator[Reads]:
    """Each usable session, one at a time, so that a folder need not fit in memory."""
    for table in [as_survey(survey).reads] if isinstance(survey, Survey | Reads) else _tables(Path(survey)):
        yield from [table] if len(table.sessions) == 1 else table.by_session()


def load_survey(path: str | os.PathLike[str]) -> Survey:
    site = load_site(_survey_around(Path(path)).site_file)
    reads = Reads.concat(list(_tables(Path(path))))
    return Survey(reads, matched_site(site, reads))


def as_survey(given: AnySurvey) -> Survey:
    if isinstance(given, Reads):
        return Survey(given)
    return given if isinstance(given, Survey) else load_survey(given)
