"""One visit to a place: listening for a while, and storing what is heard under the place's labels."""

import hashlib
import logging
import os
import platform
import sys
from collections.abc import Iterator, Sequence

from roomprint.collector.backend import Backend
from roomprint.collector.choose import Radios
from roomprint.collector.clock import RADIO_NAMES, LiveReads, live_reads, silence_error, uptime
from roomprint.collector.plan import load_plan
from roomprint.collector.recorder import Visit, Watcher, record
from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.records import DEFAULT_INTERVAL_S, Labels, Read, SessionHeader
from roomprint.core.text import check_storable
from roomprint.labeling.given_labels import storable_labels
from roomprint.labeling.rooms import existing_rooms, resolve_name, resolve_room
from roomprint.labeling.site_file import load_site

log = logging.getLogger(__name__)

DEFAULT_DURATION_S = 180.0
SHORTEST_SILENCE_S = 5.0


def settle_labels(folder: SurveyFolder, labels: Labels | str) -> Labels:
    """The labels as this survey spells them, with the room's floor from `site.toml` if none was given."""
    room, region, x, y, floor = storable_labels(labels)
    folder.check_can_hold_sessions()
    if room is not None:
        room = resolve_room(folder.path, room)
    described = next((each for each in load_site(folder.site_file).rooms if each.name == room), None)
    if region is not None:
        region = resolve_name(region, described.regions if described else (), "region")
    if floor is None and described:
        floor = described.floor
    return Labels(room, region, x, y, floor)


def check_duration(seconds: float) -> None:
    if not seconds > 0:
        raise RoomprintError(f"A visit lasts more than 0 seconds, not {seconds:g}.")


def this_device() -> str:
    """Tells computers apart without putting a host name, often a person's, into files that get shared."""
    return f"{sys.platform}-{hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:6]}"


def _timed_ticks(live: LiveReads, visit: Visit, duration: float) -> Iterator[Read]:
    """The ticks of a visit, whose time starts to run once the opening sweep is in."""
    scans_wifi = any(backend.radio == "wifi" for backend in live.backends)
    labels, first_tick, running_from = visit.header.labels, None, None
    heard_at, longest_wait = uptime(), 0.0
    for read in live.every_tick():
        if live.paused_for:
            raise RoomprintError(
                f"The computer slept, or collect was stopped, for {live.paused_for:.0f} s. "
                "It may have been moved meanwhile, so the visit ends here. Run collect again to go on."
            )
        if read.readings:
            longest_wait, heard_at = max(longest_wait, uptime() - heard_at), uptime()
            first_tick = first_tick or live.ticks
            if running_from is None and (live.scans or not scans_wifi):
                running_from = live.ticks
        visit.ticks = live.ticks - first_tick + 1 if first_tick else 0
        spent = (live.ticks - running_from + 1) * live.interval if running_from else 0.0
        visit.seconds_left = max(0.0, round(duration - spent, 6))
        yield read._replace(labels=labels)
        if running_from and not visit.seconds_left:
            break
    silence = uptime() - heard_at
    if silence > max(SHORTEST_SILENCE_S, 2 * longest_wait, 2 * live.interval):
        raise silence_error(live.name, silence)
    for backend in live.unheard():
        log.warning("This visit heard nothing on %s.", RADIO_NAMES[backend.radio])


def record_visit(
    survey: str | os.PathLike[str],
    labels: Labels | str,
    *,
    duration: float = DEFAULT_DURATION_S,
    radio: Radios | None = None,
    backend: str | Backend | Sequence[Backend] | None = None,
    interval: float = DEFAULT_INTERVAL_S,
    interface: str | None = None,
    device: str | None = None,
    watch: Watcher | None = None,
) -> Visit:
    """Listen for `duration` seconds, and add the readings to the survey as one session.

    `labels` may be just the room's name. The radio arguments are those of `live_reads`. If the visit ends
    early, by a fault or by Ctrl-C, the exception passes on and everything heard until then stays stored.
    """
    check_duration(duration)
    check_storable(device, "device")
    folder = SurveyFolder(survey)
    settled, plan = settle_labels(folder, labels), load_plan(folder)
    with live_reads(
        radio, backend, interval=interval, channels=plan, sweep=True, interface=interface
    ) as live:
        visit = Visit(SessionHeader("", live.origin, settled, device or this_device(), live.name, interval))
        return record(folder, visit, _timed_ticks(live, visit, duration), watch)


def rooms_to_walk(
    survey: str | os.PathLike[str], typed: Sequence[str], floor: int | None = None
) -> list[str]:
    """The typed rooms as the survey spells them, or else those that `site.toml` lists (on that floor)."""
    folder = SurveyFolder(survey)
    folder.check_can_hold_sessions()
    known = existing_rooms(folder.path)
    rooms: list[str] = []
    for name in typed:
        rooms.append(resolve_name(name, {*known, *rooms}))
    site = load_site(folder.site_file)
    rooms = rooms or [room.name for room in site.rooms if floor is None or room.floor in (None, floor)]
    if not rooms:
        raise RoomprintError(
            f"Say where you are, as in `collect --room Kitchen`, "
            f"or list the rooms to walk in {folder.site_file}."
        )
    return rooms
