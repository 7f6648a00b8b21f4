"""What all commands share: the survey option, progress lines, and errors without a traceback."""

import logging
from pathlib import Path
from typing import Any

import click

from roomprint.core.errors import RoomprintError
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
    click.echo(_harmless(message), err=True)


class _SayHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class Command(click.Command):
    """Shows the library's log, and turns a user's mistake into one message and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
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
