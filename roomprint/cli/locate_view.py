"""What `locate` shows: JSON, a bare word, plain lines, or a live view on a terminal."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roomprint.core.text import printable
from roomprint.locate.estimate import Estimate

type Outlet = Callable[[Estimate], None]

BAR_WIDTH = 20
MOVES_SHOWN = 5


def _clock(estimate: Estimate) -> str:
    return time.strftime("%H:%M:%S", time.localtime(estimate.time))


def _line(estimate: Estimate) -> str:
    columns = (estimate.session, _clock(estimate), estimate.word, f"{estimate.confidence:.0%}")
    return "\t".join(map(printable, columns))


TEXT_STYLES: dict[str, Callable[[Estimate], str]] = {
    "json": lambda estimate: estimate.to_json().decode(),
    "word": lambda estimate: printable(estimate.word),
    "lines": _line,
}


@contextmanager
def _live_view() -> Iterator[Outlet]:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    moves: deque[Estimate] = deque(maxlen=MOVES_SHOWN)

    def show(estimate: Estimate) -> None:
        if not moves or moves[0][2:4] != estimate[2:4] or moves[0].known != estimate.known:
            moves.appendleft(estimate)
        bar = "#" * round(BAR_WIDTH * estimate.confidence)
        lines = [Text(printable(estimate.word), "bold")]
        if not estimate.known:
            lines.append(Text("The signals do not match the surveyed area.", "yellow"))
        elif estimate.room or estimate.region:
            lines.append(Text(f"[{bar:{BAR_WIDTH}}] {estimate.confidence:.0%} sure", "green"))
        if estimate.known and estimate.x is not None:
            floor = "" if estimate.floor is None else f", floor {estimate.floor}"
            lines.append(Text(f"at {estimate.x:.1f}, {estimate.y:.1f} m{floor}"))
        lines += [Text(f"{_clock(move)}  {printable(move.word)}", "dim") for move in moves]
        live.update(Group(*lines, Text(f"Last read {_clock(estimate)}. Ctrl-C stops.", "dim")), refresh=True)

    with Live(Text("Waiting for the first scan."), auto_refresh=False, transient=True) as live:
        live.refresh()
        yield show


@contextmanager
def printer(style: str, flush: bool) -> Iterator[Outlet]:
    if style == "live":
        with _live_view() as show:
            yield show
    else:
        yield lambda estimate: print(TEXT_STYLES[style](estimate), flush=flush)
        sys.stdout.flush()
