"""Importing files into a survey: all of them or, if one fails, none."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.files import AnyPath
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.text import counted
from roomprint.dataset.importing.anchors import read_anchors
from roomprint.dataset.importing.formats import read_file
from roomprint.dataset.importing.grouping import mixed_sessions
from roomprint.dataset.importing.headings import listed
from roomprint.dataset.importing.identity import unseen, with_ids
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.peers import WHEREAMI_STATE, whereami_files
from roomprint.dataset.importing.spellings import Spellings
from roomprint.labeling.rooms import existing_rooms, resolve_room
from roomprint.labeling.site import Anchor
from roomprint.labeling.site_file import add_transmitters

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imported:
    sessions: int
    reads: int
    readings: int
    sessions_present: int
    """Those that the survey already had."""
    impossible_levels: int

    @classmethod
    def count(cls, offered: Sequence[Reads], added: Sequence[Reads], impossible: int) -> Imported:
        sessions = sum(len(each.sessions) for each in added)
        present = sum(len(each.sessions) for each in offered) - sessions
        return cls(sessions, sum(map(len, added)), sum(len(each.dbm) for each in added), present, impossible)

    def __str__(self) -> str:
        sizes = self.sessions, self.reads, self.readings
        added = ", ".join(map(counted, sizes, ("session", "read", "reading"), strict=True))
        parts = [f"Imported {added}." if self.sessions else "Imported no new sessions."]
        if self.sessions_present:
            parts.append(f"The survey already had {counted(self.sessions_present, 'session')}.")
        if self.impossible_levels:
            parts.append(f"Dropped {counted(self.impossible_levels, 'impossible level')}.")
        return " ".join(parts)


def _read(path: Path, options: ImportOptions, spellings: Spellings) -> tuple[list[tuple[str, Reads]], int]:
    if not path.exists():
        raise RoomprintError(f"There is no file {path}.")
    if not (path.is_dir() or path.is_file()):
        raise RoomprintError(f"{path} is a pipe or a device. Save what it gives as a file, and import that.")
    if path.is_dir():
        if SurveyFolder(path).session_names() or SurveyFolder(path).part_error():
            raise RoomprintError(f"{path} belongs to a survey. Import what `roomprint export` makes of it.")
        if options.format not in (None, "whereami"):
            raise RoomprintError(f"{path} is a folder. Name the files in it.")
        options = replace(options, format="whereami")
    files = whereami_files(path) if path.is_dir() else [path]
    results = {str(file): read_file(file, options, spellings) for file in files}
    tables = [(source, reads) for source, (reads, _) in results.items() if reads is not None]
    if not tables:
        raise RoomprintError(
            f"{path} holds no readings between -127 and 0 dBm. A table needs the columns time, transmitter "
            "and rssi, or a column of levels for each transmitter."
        )
    for source, reads in tables:
        if not reads.sessions[0].real_times:
            log.info("%s has no times, so its scans are spaced a second apart and marked as untimed.", source)
    return tables, sum(impossible for _, impossible in results.values())


def _check_letter_case(tables: Sequence[Reads]) -> None:
    """Such ids are not merged, since networks' names can differ in just that."""
    ids = dict.fromkeys(each.id for reads in tables for each in reads.transmitters)
    uses = Counter(map(str.casefold, ids))
    if alike := sorted((name for name in ids if uses[name.casefold()] > 1), key=str.casefold):
        log.warning("These transmitters differ only in letter case, and are kept apart: %s.", listed(alike))


def _check_unmixed(tables: Sequence[Reads]) -> None:
    if mixed := [name for reads in tables for name in mixed_sessions(reads)]:
        log.warning(
            "These sessions leap from place to place, as if several recordings shared a name and a clock: "
            "%s. Give each recording its own session or device, and import into a new survey.",
            listed(mixed),
        )


def _check_heard(anchors: Mapping[str, Anchor], tables: Sequence[Reads]) -> None:
    heard = {each.id for reads in tables for each in reads.transmitters}
    if tables and (silent := [name for name in anchors if name not in heard]):
        log.warning("These transmitters have a position but no reading: %s.", listed(silent))


def import_files(
    files: AnyPath | Iterable[AnyPath],
    survey: AnyPath,
    transmitters: AnyPath | None = None,
    options: ImportOptions | None = None,
) -> Imported:
    """Add the files' sessions to a survey, and the positions in the table `transmitters` to its site."""
    folder, options = SurveyFolder(survey), options or ImportOptions()
    folder.check_can_hold_sessions()
    if options.room is not None:
        options = replace(options, room=resolve_room(folder.path, options.room))
    anchors = read_anchors(Path(transmitters), options.encoding) if transmitters else {}
    spellings = Spellings(existing_rooms(folder.path))
    tables, impossible = [], 0
    for path in map(Path, [files] if isinstance(files, str | os.PathLike) else files):
        if path.name == WHEREAMI_STATE:
            continue
        found, dropped = _read(path, options, spellings)
        impossible += dropped
        tables += [(source, with_ids(reads, options)) for source, reads in found]
    offered, added = [reads for _, reads in tables], unseen(tables, folder)
    _check_letter_case(offered)
    _check_unmixed(added)
    _check_heard(anchors, offered)
    with folder.adding(added):
        if anchors:
            add_transmitters(folder.site_file, anchors)
    if anchors:
        log.info("Stored %s in %s.", counted(len(anchors), "position"), folder.site_file)
    return Imported.count(offered, added, impossible)
