"""The survey folder: where its files lie, and how a session joins it."""

import hashlib
import io
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from roomprint.core.errors import RoomprintError
from roomprint.core.files import (
    DRAFT_PREFIX,
    give_to_invoking_user,
    make_private_folder,
    replacing,
    writing_to,
)
from roomprint.core.session_writer import session_texts
from roomprint.core.syncing import sync_files, sync_folder

if TYPE_CHECKING:
    from roomprint.core.reads import Reads

SESSION_SUFFIX = ".jsonl"
DEFAULT_SURVEY, SESSIONS = "survey", "sessions"
PLAN_FILE, KEY_NAME, CREDIT_NAME = "channels.txt", "anonymize.key", "CREDIT.txt"
ORIGINAL_NAME = re.compile(r"-[0-9a-f]{10}\.\w+$")
UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")


def session_name(session_id: str) -> str:
    """Any id is safe: the digest keeps apart those that read alike or differ only in letter case."""
    digest = hashlib.sha256(session_id.encode()).hexdigest()[:10]
    return f"{UNSAFE.sub('_', session_id)[:60]}-{digest}{SESSION_SUFFIX}"


class SurveyFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.site_file = self.path / "site.toml"
        self.sessions_folder = self.path / SESSIONS

    def session_names(self) -> list[str]:
        """Of the session files, sorted. For thousands of them, names are far cheaper than paths."""
        names = os.listdir(self.sessions_folder) if self.sessions_folder.is_dir() else []  # noqa: PTH208
        return sorted(name for name in names if name.endswith(SESSION_SUFFIX) and name[0] != ".")

    def session_files(self) -> list[Path]:
        return [self.sessions_folder / name for name in self.session_names()]

    def session_file(self, session_id: str) -> Path:
        return self.sessions_folder / session_name(session_id)

    def part_error(self) -> RoomprintError | None:
        """For a path in a survey's sessions folder, and for the default as seen from within a survey."""
        path = Path(os.path.realpath(self.path))
        holders = [SurveyFolder(each.parent) for each in (path, *path.parents) if each.name == SESSIONS]
        around = [each for each in holders if each.site_file.is_file() or each._has_stored()]
        if path.name == DEFAULT_SURVEY and (parent := SurveyFolder(path.parent))._has_stored():
            around.append(parent)
        if not around:
            return None
        return RoomprintError(f"{path} is inside a survey. Name the whole, {around[0].path}.")

    def _has_stored(self) -> bool:
        """Other programs also keep JSON lines in folders named sessions."""
        return any(map(ORIGINAL_NAME.search, self.session_names()))

    def check_can_hold_sessions(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise RoomprintError(f"{self.path} is a file. Give --survey a folder.")
        if not self.sessions_folder.is_dir() and (error := self.part_error()):
            raise error

    def _vacant_names(self, ids: Sequence[str]) -> dict[str, str]:
        names, stored = {each: session_name(each) for each in ids}, set(self.session_names())
        if len(names) < len(ids):
            raise RoomprintError(f"Two sessions have the id {Counter(ids).most_common(1)[0][0]!r}.")
        if taken := [each for each, name in names.items() if name in stored]:
            raise self._taken(taken[0])
        return names

    def _taken(self, session_id: str) -> RoomprintError:
        return RoomprintError(f"{self.path} already has a session {session_id!r}. Use another survey folder.")

    def create_session(self, session_id: str, lines: Iterable[bytes]) -> Path:
        """Make a session's file appear with these lines in it, or not at all."""
        if (path := self.session_file(session_id)).exists():
            raise self._taken(session_id)
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(lines)
        return path

    def add(self, reads: Reads) -> list[Path]:
        """Store each session of a table. If one fails, none stays."""
        with self.adding([reads]) as names:
            return [self.sessions_folder / name for name in names]

    @contextmanager
    def adding(self, tables: Sequence[Reads]) -> Iterator[list[str]]:
        """Store the tables' sessions. If one fails, or the block does, the folder is left as it was."""
        self.check_can_hold_sessions()
        names = self._vacant_names([header.id for table in tables for header in table.sessions])
        if not names:  # the survey may be read-only
            yield []
            return
        with writing_to(self.path), ExitStack() as undo:
            for folder in reversed([self.sessions_folder, *self.sessions_folder.parents]):
                if not folder.exists():
                    undo.callback(_remove_if_empty, folder)
            first = not self.sessions_folder.exists()
            make_private_folder(beside := self.path if first else self.sessions_folder)
            # All is on the disk before anything shows, so even a power cut leaves no part of a session.
            drafts = Path(mkdtemp(prefix=DRAFT_PREFIX, dir=beside))
            undo.callback(shutil.rmtree, drafts, ignore_errors=True)
            written = _write_sessions(tables, names, drafts)
            sync_files(drafts, written)
            undo.callback(self._remove_moved, written, drafts)
            self._move_in(written, drafts, at_once=first)
            sync_folder(self.sessions_folder)
            sync_folder(self.path)
            yield written
            undo.pop_all()

    def _move_in(self, names: list[str], drafts: Path, at_once: bool) -> None:
        if at_once:
            with suppress(OSError):  # another process has made the folder meanwhile
                drafts.rename(self.sessions_folder)
                return
        for name in names:
            (drafts / name).rename(self.sessions_folder / name)
        drafts.rmdir()

    def _remove_moved(self, names: list[str], drafts: Path) -> None:
        for name in names:
            if not (drafts / name).exists():
                (self.sessions_folder / name).unlink(missing_ok=True)


def _write_sessions(tables: Sequence[Reads], names: dict[str, str], folder: Path) -> list[str]:
    give_to_invoking_user(folder)
    written, private = [], partial(os.open, mode=0o600)
    for session_id, pieces in groupby(chain(*map(session_texts, tables)), itemgetter(0)):
        written.append(names[session_id])
        with open(path := f"{folder}/{written[-1]}", "xb", io.DEFAULT_BUFFER_SIZE, opener=private) as file:
            file.writelines(map(itemgetter(1), pieces))
        give_to_invoking_user(path)
    return written


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
