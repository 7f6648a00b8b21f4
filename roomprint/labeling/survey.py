"""A survey in memory: its sessions, as labelled now, and its site."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.session_reader import load_session
from roomprint.labeling.site import Site
from roomprint.labeling.site_file import load_site

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Survey:
    reads: Reads
    site: Site = field(default_factory=Site)


def iter_sessions(path: str | os.PathLike[str]) -> Iterator[Reads]:
    """Each usable session of a survey folder, one at a time, or the one in a session file."""
    folder = SurveyFolder(path)
    if folder.path.is_file():
        yield load_session(folder.path)
        return
    found = False
    for file in folder.session_files():
        try:
            session = load_session(file)
        except DamagedSessionError as error:
            log.warning("Skipping a damaged session: %s", error)
            continue
        if len(session):
            found = True
            yield session
    if not found:
        raise RoomprintError(
            f"{folder.path} holds no sessions. Record one with `collect --room NAME`, "
            "or name another survey with --survey."
        )


def load_survey(path: str | os.PathLike[str]) -> Survey:
    site = load_site(SurveyFolder(path).site_file)
    return Survey(Reads.concat(list(iter_sessions(path))), site)
