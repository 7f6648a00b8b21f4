"""Getting a data set's files from its publisher, a mirror or a local copy, checked and cached."""

import hashlib
import logging
import lzma
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import platformdirs

from roomprint.core.errors import RoomprintError
from roomprint.core.files import make_private_folder
from roomprint.dataset.importing.text_files import check_unpacked_size
from roomprint.dataset.public.catalogue import DataSet

log = logging.getLogger(__name__)

TIMEOUT_S = 60
REPORT_EVERY_BYTES = 25 * 2**20
ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


def cache_folder() -> Path:
    return Path(os.environ.get("ROOMPRINT_CACHE") or platformdirs.user_cache_dir("roomprint"))


def _wanted(data_set: DataSet, path: str) -> str | None:
    """The path below the top folder, if we use the file. Nothing else is unpacked, so no path can escape."""
    match = re.fullmatch(rf"(?:\./)?(?:[^/]+/)?({data_set.files})", path, re.ASCII)
    return match[1] if match else None


def _files_in(data_set: DataSet, folder: Path) -> dict[str, Path]:
    paths = (file for depth in range(1, 5) for file in folder.glob("/".join("*" * depth)))
    named = ((_wanted(data_set, file.relative_to(folder).as_posix()), file) for file in paths)
    return {name: file for name, file in named if name and file.is_file()}


def checksum(files: dict[str, Path]) -> str:
    listing = hashlib.sha256()
    for name, path in sorted(files.items()):
        with path.open("rb") as file:
            listing.update(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n".encode())
    return listing.hexdigest()


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((each.filename, each.file_size, zipped.open(each)) for each in zipped.infolist())
    else:
        with tarfile.open(archive) as tarred:
            yield from (
                (each.name, each.size, tarred.extractfile(each) if each.isfile() else None) for each in tarred
            )


def _unpack(data_set: DataSet, source: str, archive: Path, folder: Path) -> None:
    total = 0
    try:
        for path, size, content in _members(archive):
            check_unpacked_size(source, total := total + size)
            if content and (name := _wanted(data_set, path)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except ARCHIVE_ERRORS as error:
        raise RoomprintError(f"{source} is not a whole zip or tar archive. Download it again.") from error


def _download(url: str, path: Path) -> None:
    import requests

    log.info("Downloading %s", url)
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_S) as response, path.open("wb") as file:
            response.raise_for_status()
            for chunk in response.iter_content(2**20):
                file.write(chunk)
                check_unpacked_size(url, file.tell())
                if file.tell() % REPORT_EVERY_BYTES < len(chunk):
                    log.info("%d MiB so far", file.tell() // 2**20)
    except requests.RequestException as error:
        cause = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
        raise RoomprintError(
            f"Could not download {url} ({cause}). Try again, or get it another way and give --from."
        ) from error


def _verified(data_set: DataSet, source: str, folder: Path) -> dict[str, Path]:
    if checksum(files := _files_in(data_set, folder)) != data_set.sha256:
        raise RoomprintError(
            f"{source} does not hold the published files of {data_set.name}: the checksum of "
            f"the {len(files)} found differs. Get an unchanged copy of {data_set.url}"
        )
    return files


@contextmanager
def _scratch() -> Iterator[Path]:
    make_private_folder(cache_folder())
    with TemporaryDirectory(prefix=".draft-", dir=cache_folder()) as scratch:
        yield Path(scratch)


def obtain(data_set: DataSet, source: str | None = None) -> dict[str, Path]:
    """The data set's files by path. `source` is a folder, an archive, or an archive's address."""
    if source and Path(source).is_dir():
        return _verified(data_set, source, Path(source))
    remote = not source or bool(re.match("https?://", source))
    cached = cache_folder() / data_set.name
    if remote and checksum(files := _files_in(data_set, cached)) == data_set.sha256:
        log.info("Using the copy in %s", cached)
        return files
    source = source or data_set.url
    if not remote and not Path(source).is_file():
        raise RoomprintError(f"There is no file or folder {source}.")
    with _scratch() as scratch:
        archive, unpacked = scratch / "archive" if remote else Path(source), scratch / "files"
        if remote:
            _download(source, archive)
        _unpack(data_set, source, archive, unpacked)
        _verified(data_set, source, unpacked)
        shutil.rmtree(cached, ignore_errors=True)
        unpacked.rename(cached)
    return _files_in(data_set, cached)
