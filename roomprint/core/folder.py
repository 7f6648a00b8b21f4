"""The survey folder: where its files lie, and how a session joins it."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from roomprint.core.errors import RoomprintError
from roomprint.core.files import draft_beside
from roomprint.core.session_writer import session_lines

if TYPE_CHECKING:
    from roomprint.core.reads import Reads

SESSION_SUFFIX = ".jsonl"


class SurveyFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.site_file = self.path / "site.toml"
        self.sessions_folder = self.path / "sessions"

    def session_files(self) -> list[Path]:
        return sorted(self.sessions_folder.glob(f"[!.]*{SESSION_SUFFIX}"))

    def session_file(self, session_id: str) -> Path:
        """Any id is safe: the digest keeps apart those that read alike or differ only in letter case."""
        readable = re.sub(r"[^A-Za-z0-9_-]+", "_", session_id)[:60]
        digest = hashlib.sha256(session_id.encode()).hexdigest()[:10]
        return self.sessions_folder / f"{readable}-{digest}{SESSION_SUFFIX}"

    def create_session(self, session_id: str, lines: Iterable[bytes]) -> Path:
        """Make a session's file appear with these lines in it, or not at all."""
        path = self.session_file(session_id)
        if path.exists():
            raise RoomprintError(
                f"{self.path} already has a session {session_id!r}. Use another survey folder."
            )
        with draft_beside(path) as draft:
            with draft.open("wb") as file:
                file.writelines(lines)
            draft.rename(path)
        return path

    def add(self, reads: Reads) -> list[Path]:
        """Store each session of a table. If one fails, none stays."""
        added: list[Path] = []
        try:
            for session in reads.by_session():
                added.append(self.create_session(session.sessions[0].id, session_lines(session)))
        except BaseException:
            for path in added:
                path.unlink()
            raise
        return added
