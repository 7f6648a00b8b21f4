"""Files that are private to their owner and never half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.syncing import sync_file, sync_folder

type AnyPath = str | os.PathLike[str]
DRAFT_PREFIX = ".draft-"


def give_to_invoking_user(path: AnyPath) -> None:
    """Under sudo, hand a new file to the person who ran the command."""
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "SUDO_UID" in os.environ:
        os.chown(
            path, int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1)), follow_symlinks=False
        )


def make_private_folder(path: Path) -> None:
    for folder in reversed([each for each in (path, *path.parents) if not each.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)
        give_to_invoking_user(folder)
        sync_folder(folder.parent)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """A full disk's error names no file, and a closed folder's names a draft that nobody asked for."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or DRAFT_PREFIX in str(error.filename)):
            error.filename = str(path)
        raise


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A hidden, private file in `path`'s folder, removed afterwards unless it was moved."""
    make_private_folder(path.parent)
    descriptor, name = tempfile.mkstemp(prefix=DRAFT_PREFIX, dir=path.parent)
    os.close(descriptor)
    draft = Path(name)
    try:
        give_to_invoking_user(draft)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes `path`'s place in one step, and only if the block succeeds."""
    if path.exists() and not path.is_file():  # or root would replace /dev/null itself
        raise RoomprintError(f"{path} is a folder, a pipe or a device. Name an ordinary file.")
    with writing_to(path), draft_beside(path) as draft:
        yield draft
        sync_file(draft)
        draft.replace(path)
    sync_folder(path.parent)


def append_whole(file: FileIO, lines: bytes) -> None:
    """All of the lines or, where the disk fills up, none."""
    size = file.seek(0, os.SEEK_END)
    try:
        while lines:
            lines = lines[file.write(lines) :]
    except OSError:
        file.truncate(size)
        raise


def check_distinct(*paths: AnyPath | None) -> None:
    """For the files of one command, of which none may take another's place."""
    resolved = [Path(each).resolve() for each in paths if each]
    for number, path in enumerate(resolved):
        if path in resolved[:number]:
            raise RoomprintError(f"Two options name the same file, {path}. Give each its own.")
