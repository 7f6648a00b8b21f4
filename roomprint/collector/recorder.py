"""Storing a visit read by read, so that whatever ends it loses nothing already heard."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from io import FileIO
from pathlib import Path

from roomprint.collector.plan import extend_plan
from roomprint.core.errors import RoomprintError
from roomprint.core.files import append_whole
from roomprint.core.folder import SurveyFolder
from roomprint.core.moments import id_stamp
from roomprint.core.records import NO_LABELS, Labels, Read, SessionHeader
from roomprint.core.session_writer import SessionEncoder

SYNC_EVERY_S = 0.5
UNLABELLED = Labels(room="")
"""Stored in place of no labels at all, which would mean the header's."""


@dataclass
class Visit:
    """A visit so far. It has no file, and its header no id, until something has been heard."""

    header: SessionHeader
    path: Path | None = None
    reads: int = 0
    """The ticks that held fresh readings."""
    ticks: int = 0
    seconds_left: float | None = None
    transmitters: set[str] = field(default_factory=set)


type Watcher = Callable[[Visit, Read], None]
"""Called at every tick, with a read that is empty where nothing fresh arrived."""


def sessions_begun_at(folder: SurveyFolder, unix_time: float) -> list[Path]:
    """The sessions recorded or replayed here whose first read fell in that second."""
    return [file for file in folder.session_files() if file.name.startswith(id_stamp(unix_time))]


class _Recorder:
    def __init__(self, folder: SurveyFolder, visit: Visit) -> None:
        self._folder, self._visit = folder, visit
        self._file: FileIO | None = None
        self._planned: set[int | None] = set()
        self._synced, self._unsynced = time.monotonic(), False

    def add(self, read: Read) -> None:
        if self._file is None:
            self._create(read)
        else:
            self._append(self._file, read)
        self._visit.reads += 1
        self._visit.transmitters.update([reading.transmitter.id for reading in read.readings])
        if channels := {reading.transmitter.mhz for reading in read.readings} - self._planned:
            self._planned |= channels
            extend_plan(self._folder, channels)

    def _create(self, read: Read) -> None:
        header = replace(
            self._visit.header, id=f"{id_stamp(read.time)}-{os.urandom(3).hex()}", labels=read.labels
        )
        self._encoder = SessionEncoder(header)
        path = self._folder.create_session(header.id, [self._encoder.header(), self._encoder.read(read)])
        self._visit.header, self._visit.path = header, path
        self._file = FileIO(path, "a")

    def _append(self, file: FileIO, read: Read) -> None:
        if read.labels == NO_LABELS != self._visit.header.labels:
            read = read._replace(labels=UNLABELLED)
        append_whole(file, self._encoder.read(read))
        self._unsynced = True

    def sync_if_due(self) -> None:
        """Against a flat battery; a killed process loses nothing."""
        if self._file and self._unsynced and time.monotonic() - self._synced > SYNC_EVERY_S:
            os.fsync(self._file.fileno())
            self._synced, self._unsynced = time.monotonic(), False

    def close(self) -> None:
        if self._file is not None:
            with self._file:
                os.fsync(self._file.fileno())


def record(folder: SurveyFolder, visit: Visit, ticks: Iterable[Read], watch: Watcher | None) -> Visit:
    """Store each tick that holds readings, under the labels that it carries."""
    recorder = _Recorder(folder, visit)
    try:
        for read in ticks:
            try:
                if read.readings:
                    recorder.add(read)
                recorder.sync_if_due()
            except OSError as error:
                raise RoomprintError(
                    f"Cannot write to {folder.path}: {error.strerror}. "
                    "Make room there or choose another folder with --survey, then record again."
                ) from error
            if watch:
                watch(visit, read)
    finally:
        recorder.close()
    return visit
