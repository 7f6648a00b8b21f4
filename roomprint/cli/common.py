"""What all commands share: the survey option, progress lines, and errors without a traceback."""

import io
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_WINDOW_READS
from roomprint.core.text import printable

survey_option = click.option(
    "--survey",
    type=click.Path(path_type=Path),
    default="survey",
    envvar="ROOMPRINT_SURVEY",
    show_default=True,
    show_envvar=True,
    help="The survey folder.",
)


def _harmless(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def say(message: str) -> None:
    """Progress and remarks go to standard error, so that results can be piped."""
    # Not err=True, which would bypass the stream that a live view puts in its place.
    click.echo(_harmless(message), file=sys.stderr)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Ctrl-C is the ordinary way to end early, and `kill` or `timeout` does the same."""
    # A script's background jobs inherit an ignored SIGINT, which would leave `kill -INT` without effect.
    before = {
        each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped.")
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


class _SayHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class Command(click.Command):
    """Shows the library's log, and turns a user's mistake into one message and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot carry every room name
        log = logging.getLogger("roomprint")
        log.handlers, log.propagate = [_SayHandler()], False
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (RoomprintError, OSError) as error:
            raise click.ClickException(_harmless(str(error))) from error
        finally:
            log.handlers, log.propagate = [], True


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
        click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True),
        click.option(
            "--device", default="cpu", show_default=True, help="Where networks train: cpu, cuda or mps."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
