"""Streams of estimates: from the radio, or from a recording."""

import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from roomprint.core.errors import RoomprintError
from roomprint.core.files import AnyPath
from roomprint.core.reads import Reads
from roomprint.core.records import DEFAULT_INTERVAL_S
from roomprint.dataset.windows import make_windows
from roomprint.labeling.survey import AnySurvey, iter_sessions
from roomprint.locate.estimate import Estimate, estimates_of
from roomprint.locate.landmarks import LandmarkWatch
from roomprint.locate.tracker import Tracker
from roomprint.models.base import Locator
from roomprint.models.files import as_model

if TYPE_CHECKING:
    from roomprint.collector.backend import Backend
    from roomprint.collector.choose import Radios

SETTLE_S = 4.0


def _tracked(tracker: Tracker, session: Reads, watch: LandmarkWatch) -> Iterator[Estimate]:
    header = session.sessions[0]
    after_cut = np.diff(session.sequence, prepend=session.sequence[0]) != 1
    for read, restart in zip(session.records(), after_cut.tolist(), strict=True):
        if restart:
            tracker.start(header.id, header.interval, header.device)
        estimate = tracker.update(read)
        watch.notice(read, estimate)
        yield estimate


def _untracked(model: Locator, session: Reads, watch: LandmarkWatch) -> Iterator[Estimate]:
    records = session.records()  # only the watch needs them
    for estimate in estimates_of(model, make_windows(session)):
        if not watch.warned:
            watch.notice(next(records), estimate)
        yield estimate


def locate_replay(model: Locator | AnyPath, source: AnySurvey, tracking: bool = True) -> Generator[Estimate]:
    """An estimate for each read of a survey, a session file or a table, as it would have come live."""
    if isinstance(source, str | os.PathLike) and not Path(source).exists():
        raise RoomprintError(f"There is no survey or session {source} to replay.")
    model = as_model(model)
    tracker, watch = Tracker(model, tracking), LandmarkWatch(model.places)
    for session in iter_sessions(source):
        yield from _tracked(tracker, session, watch) if tracker.follows else _untracked(model, session, watch)


def locate_live(
    model: Locator | AnyPath,
    radio: Radios | None = None,
    backend: str | Backend | Sequence[Backend] | None = None,
    *,
    interface: str | None = None,
    interval: float = DEFAULT_INTERVAL_S,
    device: str | None = None,
    tracking: bool = True,
    patient: bool = True,
) -> Generator[Estimate]:
    """An estimate for each fresh read, for ever, from the radios and channels that the model was trained on.

    Unless `patient`, it skips the opening sweep for routers that changed channel, and silence is an error.
    `device` is what this computer was called in the survey, if `collect` was given a name for it.
    """
    from roomprint.collector.clock import PATIENCE_S, live_reads
    from roomprint.collector.visit import this_device

    model = as_model(model)
    known = model.columns.transmitters
    radios: Any = {each.radio for each in known} - {None}
    if radio is None and backend is None and radios:
        radio = "both" if len(radios) > 1 else radios.pop()
    channels = sorted({each.mhz for each in known if each.mhz})
    tracker, watch = Tracker(model, tracking), LandmarkWatch(model.places)
    tracker.start("live", interval, device or this_device())
    patience = None if patient else PATIENCE_S
    with live_reads(
        radio,
        backend,
        interval=interval,
        channels=channels,
        sweep=patient,
        interface=interface,
        patience=patience,
    ) as reads:
        for read in reads:
            estimate = tracker.update(read)
            watch.notice(read, estimate)
            yield estimate


def settle(estimates: Iterator[Estimate], reads: int) -> Estimate:
    """The first estimate worth acting on: after a full window or a few seconds, whichever comes first."""
    first = last = next(estimates, None)
    if first is None or last is None:
        raise RoomprintError("There is no read to locate from. Replay a session that holds some.")
    for _ in range(reads - 1):
        following = None if last.time - first.time >= SETTLE_S else next(estimates, None)
        if following is None or following.session != first.session:
            break
        last = following
    return last
