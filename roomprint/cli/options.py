"""The options that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

from roomprint.core.folder import DEFAULT_SURVEY
from roomprint.core.limits import MAX_WINDOW_READS

FILE = click.Path(dir_okay=False, path_type=Path)

survey_option = click.option(
    "--survey",
    type=click.Path(path_type=Path),
    default=DEFAULT_SURVEY,
    envvar="ROOMPRINT_SURVEY",
    show_default=True,
    show_envvar=True,
    help="The survey folder.",
)
out_option = click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write."
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="Where networks train: cpu, cuda or mps."
)


def parse_position(
    _: click.Context, __: click.Parameter, text: str | None
) -> tuple[float | None, float | None]:
    if text is None:
        return None, None
    try:
        x, y = map(float, text.strip("() ").replace(";", " ").replace(",", " ").split())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not two numbers in metres, such as 3.5,2.") from None
    return x, y


def cell_options(command: Callable[..., None]) -> Callable[..., None]:
    """Where cells run."""
    jobs = click.option("--jobs", type=click.IntRange(1), help="Cells to run at once.  [default: every core]")
    scheduler = click.option("--scheduler", metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")
    return jobs(scheduler(command))


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of `Settings`, for the commands that train."""
    whole = click.IntRange(0)
    options = [
        click.option("--target", type=click.Choice(["room", "region"]), default="room", show_default=True),
        click.option(
            "--reads",
            type=click.IntRange(1, MAX_WINDOW_READS),
            help="Reads in a window.  [default: the model's]",
        ),
        click.option("--max-transmitters", type=whole, help="The most that a network takes; 0 takes all."),
        click.option("--max-steps", type=whole, help="The most that a network trains; 0 sets no bound."),
        seed_option,
        device_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command
