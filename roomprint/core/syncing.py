"""Getting files, and the names that lead to them, onto the disk, so that a power cut cannot lose them."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

MANY_FILES = 10


@contextmanager
def _descriptor(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_file(path: Path) -> None:
    with _descriptor(path, os.O_RDWR) as descriptor:
        os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """For the names in it. Windows and some network file systems have no way to, which is no failure."""
    with suppress(OSError), _descriptor(path, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


def sync_files(folder: Path, names: Sequence[str]) -> None:
    """Linux can flush a whole file system in one wait. That takes others' data along, so it pays for many."""
    if sys.platform == "linux" and len(names) >= MANY_FILES:
        import ctypes

        with _descriptor(folder, os.O_RDONLY) as descriptor:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
        return
    for name in names:
        sync_file(folder / name)
