"""`collect`: record a visit to a room, or a guided walk through several."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command, say, stopping_cleanly
from roomprint.cli.options import parse_position, survey_option
from roomprint.core.records import DEFAULT_INTERVAL_S, Labels
from roomprint.core.text import printable


def _next_key(room: str) -> str:
    """Wait until the person is in the room: "s" skips it, "q" ends the walk, anything else starts."""
    if sys.stdin.isatty():
        say(f"Go to {room}, then press any key (s skips it, q ends the walk).")
        try:
            return click.getchar().lower()
        except EOFError:
            return "q"
    say(f"Go to {room}, then send a line (s skips it, q ends the walk).")
    if not (line := sys.stdin.readline()):
        raise click.ClickException(f"The input ended before {room!r}. Run the walk in a terminal.")
    return line.strip().lower()


def _guide(rooms: Sequence[str], in_first_room: bool) -> Iterator[str]:
    for number, room in enumerate(rooms):
        key = "" if in_first_room and not number else _next_key(printable(room))
        if key == "q":
            return
        if key != "s":
            yield room


@click.command("collect", cls=Command, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--room", "rooms", multiple=True, metavar="NAME", help="Where you are. Repeat it for a guided walk."
)
@click.option("--region", metavar="NAME", help="The part of the room.")
@click.option("--at", metavar="X,Y", callback=parse_position, help="Your position in metres.")
@click.option("--floor", type=int, help="The floor.  [default: the room's, from site.toml]")
@click.option(
    "--duration", metavar="TIME", help="For each room, such as 90s or 5m.  [default: 3m, or a whole replay]"
)
@click.option(
    "--interval",
    type=float,
    default=DEFAULT_INTERVAL_S,
    show_default=True,
    help="Seconds from one read to the next.",
)
@click.option(
    "--radio", type=click.Choice(["wifi", "ble", "both"], case_sensitive=False), help="[default: wifi]"
)
@click.option(
    "--backend", metavar="NAME", help="One that `roomprint doctor` lists.  [default: the best that works]"
)
@click.option("--interface", metavar="NAME", help="The adapter, such as wlan1, where there are several.")
@click.option("--device", metavar="NAME", help="What to call this computer in the survey.")
@click.option(
    "--replay",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take a session or pcap file in place of the radio.",
)
@click.option("--speed", type=float, help="Pace of a replay: 1 is as recorded.  [default: full speed]")
@survey_option
def command(
    rooms: tuple[str, ...],
    region: str | None,
    at: tuple[float | None, float | None],
    floor: int | None,
    duration: str | None,
    replay: Path | None,
    survey: Path,
    **flags: Any,
) -> None:
    """Record the signal strengths in a room.

    With several rooms, or with none and a site.toml that lists them, it guides you from one to the next.
    Ctrl-C stops early and keeps everything.
    """
    from roomprint.cli.collect_view import watching
    from roomprint.collector.replay import replay_visit
    from roomprint.collector.visit import record_visit, rooms_to_walk
    from roomprint.core.durations import parse_duration

    options = {name: value for name, value in flags.items() if value is not None}
    if duration is not None:
        options["duration"] = parse_duration(duration)
    labels = Labels(rooms[0] if len(rooms) == 1 else None, region, *at, floor)
    one_spot = region is not None or at[0] is not None
    if replay and (len(rooms) > 1 or options.keys() & {"radio", "backend", "interface"}):
        raise click.UsageError("--replay takes at most one --room, and no --radio, --backend or --interface.")
    if "speed" in options and not replay:
        raise click.UsageError("--speed is the pace of a --replay.")
    if len(rooms) > 1 and one_spot:
        raise click.UsageError("--region and --at describe one spot, so give only one --room with them.")

    with stopping_cleanly():
        if replay:
            with watching() as watch:
                replay_visit(survey, replay, labels, watch=watch, **options)
        elif len(rooms) == 1 or one_spot:
            with watching() as watch:
                record_visit(survey, labels, watch=watch, **options)
        else:
            for room in _guide(rooms_to_walk(survey, rooms, floor), in_first_room=bool(rooms)):
                with watching() as watch:
                    record_visit(survey, labels._replace(room=room), watch=watch, **options)
