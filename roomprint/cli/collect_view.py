"""What `collect` shows while it listens: a live view on a terminal, plain lines anywhere else."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from roomprint.cli.common import say
from roomprint.collector.recorder import Visit, Watcher
from roomprint.core.records import Labels, Read, Reading
from roomprint.core.text import counted, printable

REDRAW_S, PLAIN_LINE_S = 0.2, 5.0
SHOWN_FOR_S = 10.0
STRONGEST_LIVE, STRONGEST_PLAIN = 8, 3
WEAKEST_DBM, BAR_DB = -100, 3


def _place_name(labels: Labels) -> str:
    position = None if labels.x is None else f"at {labels.x:.12g},{labels.y:.12g}"
    floor = None if labels.floor is None else f"floor {labels.floor}"
    return printable(", ".join(filter(None, (labels.room, labels.region, position, floor))) or "unlabelled")


def _title(visit: Visit) -> str:
    mark = "" if visit.header.origin == "recorded" else f", {visit.header.origin}"
    return f"{_place_name(visit.header.labels)} ({visit.header.backend}{mark})"


def _tally(visit: Visit) -> str:
    fresh = f"{counted(visit.reads, 'fresh read', 'd')} in {counted(visit.ticks, 'tick', 'd')}"
    return f"{fresh}, {counted(len(visit.transmitters), 'transmitter')}"


def _status(visit: Visit) -> str:
    if not visit.reads:
        return "waiting for the first scan"
    if visit.seconds_left is None or visit.seconds_left == math.inf:
        return _tally(visit)
    minutes, seconds = divmod(math.ceil(visit.seconds_left), 60)
    return f"{minutes}:{seconds:02} left, {_tally(visit)}"


class _View:
    def __init__(self, closing: ExitStack) -> None:
        self.visit: Visit | None = None
        self._closing = closing
        self._on_terminal = sys.stdout.isatty() and sys.stderr.isatty()
        self._live: Any = None
        self._latest: dict[str, Reading] = {}
        self._shown_at, self._shown_readings = -math.inf, False

    def watch(self, visit: Visit, read: Read) -> None:
        self.visit = visit
        self._latest.update({reading.transmitter.id: reading for reading in read.readings})
        due = time.monotonic() - self._shown_at >= (REDRAW_S if self._on_terminal else PLAIN_LINE_S)
        if due or (read.readings and not self._shown_readings):
            self._shown_at, self._shown_readings = time.monotonic(), bool(visit.reads)
            oldest = (read.time if read.readings else time.time()) - SHOWN_FOR_S
            self._latest = {name: each for name, each in self._latest.items() if each.time >= oldest}
            strongest = sorted(self._latest.values(), key=lambda reading: -reading.dbm)
            (self._draw if self._on_terminal else self._print)(visit, strongest)

    def _print(self, visit: Visit, strongest: list[Reading]) -> None:
        levels = ", ".join(
            f"{printable(sender.name or sender.id)} {dbm:.0f} dBm"
            for sender, dbm, _ in strongest[:STRONGEST_PLAIN]
        )
        say(f"{_title(visit)}: {_status(visit)}" + (f"; strongest {levels}" if levels else ""))

    def _draw(self, visit: Visit, strongest: list[Reading]) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.table import Column, Table
        from rich.text import Text

        if self._live is None:
            live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
            self._live = self._closing.enter_context(live)
        names = (Column(no_wrap=True, max_width=width) for width in (24, 24, None, None))
        table = Table.grid(*names, padding=(0, 2))
        for sender, dbm, _ in strongest[:STRONGEST_LIVE]:
            bar = Text("#" * int((dbm - WEAKEST_DBM) / BAR_DB), "green")
            table.add_row(
                Text(printable(sender.name or "")), Text(printable(sender.id), "dim"), f"{dbm:.0f} dBm", bar
            )
        hint = Text("Ctrl-C stops and keeps everything so far.", "dim")
        self._live.update(Group(Text(_title(visit), "bold"), Text(_status(visit)), table, hint), refresh=True)


@contextmanager
def watching() -> Iterator[Watcher]:
    """Show one visit, and say at the end what was stored, however it ends."""
    closing = ExitStack()
    view = _View(closing)
    try:
        with closing:
            yield view.watch
    finally:
        if (visit := view.visit) and visit.path:
            click.echo(f"Saved {_title(visit)}: {_tally(visit)}, in {printable(str(visit.path))}")
        elif visit:
            say("Nothing was stored, so there is no new session.")
