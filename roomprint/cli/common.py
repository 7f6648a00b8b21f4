"""How every command runs: progress lines, signals, and errors without a traceback."""

import io
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from roomprint.core.errors import RoomprintError
from roomprint.core.text import printable


def _harmless(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def say(message: str) -> None:
    """Progress and remarks go to standard error, so that results can be piped."""
    # Not err=True, which would bypass the stream that a live view puts in its place.
    click.echo(_harmless(message), file=sys.stderr)


@contextmanager
def _handling(handler: Callable[[int, Any], Any], *signals: signal.Signals) -> Iterator[None]:
    with ExitStack() as restore:
        for each in signals if threading.current_thread() is threading.main_thread() else ():
            restore.callback(signal.signal, each, signal.signal(each, handler))
        yield


def _unwind(number: int, _frame: Any) -> None:
    """Leaves as an error does, which removes drafts and stops workers."""
    sys.exit(128 + number)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Ctrl-C is the ordinary way to end early, and `kill` or `timeout` does the same."""
    # A script's background jobs inherit an ignored SIGINT, which would leave `kill -INT` without effect.
    with _handling(signal.default_int_handler, signal.SIGINT, signal.SIGTERM):
        try:
            yield
        except KeyboardInterrupt:
            say("Stopped.")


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
            with _handling(_unwind, signal.SIGTERM):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (RoomprintError, OSError) as error:
            cause = str(error)
            if isinstance(error, OSError) and error.filename:
                cause = f"{error.filename}: {error.strerror}."
            raise click.ClickException(_harmless(cause)) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(f"This needs {error.name}, which is not installed.") from error
        finally:
            log.handlers, log.propagate = [], True
