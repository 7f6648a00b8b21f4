"""Feeding a recorded session or a WiFi capture through the recorder, in constant memory."""

import logging
import math
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from roomprint.collector.clock import check_interval
from roomprint.collector.recorder import Visit, Watcher, record, sessions_begun_at
from roomprint.collector.visit import check_duration, settle_labels
from roomprint.core.capture import capture_reads, is_capture
from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.records import DEFAULT_INTERVAL_S, NO_LABELS, Labels, Read, SessionHeader
from roomprint.core.text import check_storable

log = logging.getLogger(__name__)


def _open_session(path: Path) -> tuple[SessionHeader, Iterator[Read]]:
    """With the edits of the survey that the file lies in, so that what was trimmed stays out."""
    from roomprint.core.session_reader import read_header, stream_session
    from roomprint.labeling.survey import apply_edits, edits_of_file

    try:
        header = read_header(path)
    except DamagedSessionError as error:
        raise RoomprintError(
            f"{path} is neither a roomprint session nor a pcap or pcapng capture ({error.cause}). "
            "Tables go in through `roomprint import`."
        ) from error
    edits = edits_of_file(path, header.id)
    return header, (read for block in stream_session(path) for read in apply_edits(block, edits).records())


def _open(path: Path, interval: float) -> tuple[SessionHeader, Iterator[Read]]:
    if path.is_dir():
        raise RoomprintError(f"{path} is a folder. Replay one session file, from a survey's sessions folder.")
    if not path.is_file():
        raise RoomprintError(f"There is no file {path} to replay.")
    if is_capture(path):
        check_interval(interval)
        return SessionHeader("", "imported", interval=interval), capture_reads(path, interval)
    return _open_session(path)


def replay_visit(
    survey: str | os.PathLike[str],
    source: str | os.PathLike[str],
    labels: Labels | str = NO_LABELS,
    *,
    duration: float = math.inf,
    speed: float = math.inf,
    interval: float = DEFAULT_INTERVAL_S,
    device: str | None = None,
    watch: Watcher | None = None,
) -> Visit:
    """Add a session file or a capture to the survey as a new session, with its own times and origin mark.

    The labels given replace the source's, and the others stay. `duration` is in the source's time, which
    `speed` 1 follows on the clock. `interval` cuts a capture into reads.
    """
    check_duration(duration)
    check_storable(device, "device")
    if not speed > 0:
        raise RoomprintError(f"The speed is more than 0, not {speed:g}.")
    folder = SurveyFolder(survey)
    settled = settle_labels(folder, labels)
    given = settled.given()
    header, reads = _open(Path(source), interval)
    visit = Visit(replace(header, id="", labels=settled, device=device or header.device, backend="replay"))

    def ticks() -> Iterator[Read]:
        first, started = None, time.monotonic()
        for read in reads:
            heard = read.time
            if first is None:
                first = heard
                for twin in sessions_begun_at(folder, first)[:1]:
                    log.warning(
                        "%s begins at the same moment. If it is the same recording, discard one with "
                        "`roomprint label`: copies make a model look better than it is.",
                        twin,
                    )
            if round(heard - first, 3) >= duration:
                return
            if (early := started + (heard - first) / speed - time.monotonic()) > 0:
                time.sleep(early)
            visit.ticks = max(visit.reads, round((heard - first) / header.interval)) + 1
            visit.seconds_left = duration - (heard - first) if duration < math.inf else None
            yield read._replace(labels=read.labels._replace(**given))

    if record(folder, visit, ticks(), watch).path is None:
        raise RoomprintError(f"{source} holds no readings, so no session was made.")
    return visit
