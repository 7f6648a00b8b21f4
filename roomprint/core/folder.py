"""The survey folder: where its files lie, and how a session joins it."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from roomprint.core.errors import RoomprintError
from roomprint.core.files import draft_beside, give_to_invoking_user, make_private_folder
from roomprint.core.session_writer import session_texts

if TYPE_CHECKING:
    from roomprint.core.reads import Reads

SESSION_SUFFIX = ".jsonl"


class SurveyFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.site_file = self.path / "site.toml"
        self.sessions_folder = self.path / "sessions"

    def session_files(self) -> list[Path]:
        return sorted(self.sessions_folder.glob(f"[!.]*{SESSION_SUFFIX}"), key=str)

    def session_file(self, session_id: str) -> Path:
        """Any id is safe: the digest keeps apart those that read alike or differ only in letter case."""
        readable = re.sub(r"[^A-Za-z0-9_-]+", "_", session_id)[:60]
        digest = hashlib.sha256(session_id.encode()).hexdigest()[:10]
        return self.sessions_folder / f"{readable}-{digest}{SESSION_SUFFIX}"

    def _vacant_file(self, session_id: str) -> Path:
        path = self.session_file(session_id)
        if path.exists():
            raise RoomprintError(
                f"{self.path} already has a session {session_id!r}. Use another survey folder."
            )
        return path

    def create_session(self, session_id: str, lines: Iterable[bytes]) -> Path:
        """Make a session's file appear with these lines in it, or not at all."""
        path = self._vacant_file(session_id)
        with draft_beside(path) as draft:
            with draft.open("wb") as file:
                file.writelines(lines)
            draft.rename(path)
        return path

    def add(self, reads: Reads) -> list[Path]:
        """Store each session of a table. If one fails, none stays."""
        with self.adding([reads]) as added:
            return added

    @contextmanager
    def adding(self, tables: Sequence[Reads]) -> Iterator[list[Path]]:
        """Store the tables' sessions. If one fails, or the block does, the folder is left as it was."""
        ids = [header.id for table in tables for header in table.sessions]
        if len(set(ids)) < len(ids):
            raise RoomprintError(f"Two sessions have the id {Counter(ids).most_common(1)[0][0]!r}.")
        targets = {session_id: self._vacant_file(session_id) for session_id in ids}
        with ExitStack() as undo:
            for folder in reversed([self.sessions_folder, *self.sessions_folder.parents]):
                if not folder.exists():
                    make_private_folder(folder)
                    undo.callback(_remove_if_empty, folder)
            # All is written before anything shows, so even a killed process leaves no part of a session.
            with TemporaryDirectory(prefix=".draft-", dir=self.sessions_folder) as drafts:
                written: dict[Path, Path] = {}
                for session_id, pieces in groupby(chain(*map(session_texts, tables)), itemgetter(0)):
                    written[targets[session_id]] = draft = Path(drafts, str(len(written)))
                    with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                        file.writelines(map(itemgetter(1), pieces))
                    give_to_invoking_user(draft)
                for target, draft in written.items():
                    undo.callback(target.unlink, missing_ok=True)
                    draft.rename(target)
            yield list(written)
            undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
