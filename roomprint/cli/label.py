"""`roomprint label`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from roomprint.cli.common import Command
from roomprint.cli.options import parse_position, survey_option
from roomprint.core.text import printable

if TYPE_CHECKING:
    from roomprint.labeling.editor import LabelEditor


def _editor(survey: Path) -> LabelEditor:
    from roomprint.labeling.editor import LabelEditor

    return LabelEditor(survey)


def _print(report: Iterable[str]) -> None:
    click.echo("\n".join(map(printable, report)))


def _seconds(times: dict[str, str | None]) -> dict[str, Any]:
    from roomprint.core.durations import parse_duration

    return {name: parse_duration(text) for name, text in times.items() if text is not None}


def _stretch_options(function: Callable[..., None]) -> Callable[..., None]:
    start = click.option(
        "--from", "start", metavar="TIME", help="Begin this far into the recording, such as 90s."
    )
    end = click.option("--to", "end", metavar="TIME", help="End this far into the recording.")
    return start(end(function))


sessions_argument = click.argument("sessions", nargs=-1, required=True, metavar="SESSION...")


@click.group()
def command() -> None:
    """Relabel, trim, discard or restore sessions.

    Recorded readings are never rewritten: edits go into the survey's edits.jsonl, and `restore` undoes them.
    A SESSION is an id from `roomprint sessions`, the start of one, or `last`.
    """


@command.command(cls=Command)
@sessions_argument
@click.option("--room", metavar="NAME", help="The right room.")
@click.option("--region", metavar="NAME", help="The part of the room.")
@click.option("--at", metavar="X,Y", callback=parse_position, help="The position in metres.")
@click.option("--floor", type=int, help="The floor.")
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(["room", "region", "position", "floor"]),
    help="Remove a label.",
)
@_stretch_options
@survey_option
def relabel(
    sessions: tuple[str, ...],
    room: str | None,
    region: str | None,
    at: tuple[float | None, float | None],
    floor: int | None,
    clear: tuple[str, ...],
    survey: Path,
    **times: str | None,
) -> None:
    """Change the labels of sessions, or of a stretch of them. Labels not named stay."""
    from roomprint.core.records import Labels

    _print(
        _editor(survey).relabel(sessions, Labels(room, region, *at, floor), clear=clear, **_seconds(times))
    )


@command.command(cls=Command)
@click.argument("old")
@click.argument("new")
@survey_option
def rename(old: str, new: str, survey: Path) -> None:
    """Rename a room in every session, or merge it into another."""
    _print(_editor(survey).rename_room(old, new))


@command.command(cls=Command)
@sessions_argument
@click.option("--first", metavar="TIME", help="Leave out this much of the start, such as 10s.")
@click.option("--last", metavar="TIME", help="Leave out this much of the end.")
@_stretch_options
@survey_option
def trim(sessions: tuple[str, ...], survey: Path, **times: str | None) -> None:
    """Leave out the start or end of sessions, or the stretch between --from and --to."""
    _print(_editor(survey).trim(sessions, **_seconds(times)))


@command.command(cls=Command)
@sessions_argument
@survey_option
def discard(sessions: tuple[str, ...], survey: Path) -> None:
    """Leave whole sessions out. Their files stay."""
    _print(_editor(survey).discard(sessions))


@command.command(cls=Command)
@sessions_argument
@survey_option
def restore(sessions: tuple[str, ...], survey: Path) -> None:
    """Bring back discarded sessions; undo all edits of any other."""
    _print(_editor(survey).restore(sessions))
