"""`roomprint sessions`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roomprint.cli.common import Command
from roomprint.cli.options import survey_option
from roomprint.core.moments import utc_moment
from roomprint.core.text import counted, printable

if TYPE_CHECKING:
    from roomprint.labeling.inventory import SessionSummary

HEADINGS = ("session", "room", "started", "length", "reads", "transmitters", "origin", "status")
NAMES_SHOWN = 3


def _some(names: Sequence[str], plural: str) -> str:
    return ", ".join(names) if len(names) <= NAMES_SHOWN else f"{len(names)} {plural}"


def _started(time: float | None) -> str:
    if time is None:
        return "-"
    moment = utc_moment(time)
    # Windows has no local time before 1970, where recordings on a relative clock lie.
    return f"{moment.astimezone() if moment.year > 1970 else moment:%Y-%m-%d %H:%M}"


def _row(each: SessionSummary) -> tuple[str, ...]:
    place = " / ".join(filter(None, (_some(each.rooms, "rooms"), _some(each.regions, "regions"))))
    return (
        each.id,
        place or ("(positions)" if each.positions else "-"),
        _started(each.start),
        "-" if each.seconds is None else "{}:{:02}".format(*divmod(round(each.seconds), 60)),
        str(each.reads or "-"),
        str(each.transmitters or "-"),
        each.origin or "-",
        "edited" if each.edited and each.status == "ok" else each.status,
    )


def _table(summaries: Sequence[SessionSummary]) -> Iterator[str]:
    """Plain columns: an id is never cut short, and thousands of rows print at once."""
    from rich.cells import cell_len

    rows = [HEADINGS, *(tuple(map(printable, _row(each))) for each in summaries)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()


def _totals(summaries: Sequence[SessionSummary]) -> str:
    used = [each for each in summaries if each.status == "ok"]
    counts = {
        "session": len(used),
        "room": len({room for each in used for room in each.rooms}),
        "read": sum(each.reads for each in used),
    }
    others = Counter(each.status for each in summaries if each.status != "ok")
    in_use = ", ".join(counted(count, noun) for noun, count in counts.items())
    return "; ".join([f"In use: {in_use}", *(f"{count} {status}" for status, count in others.items())]) + "."


@click.command(cls=Command)
@survey_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, one object for each session.")
def command(survey: Path, as_json: bool) -> None:
    """List a survey's sessions, and advise what to record next."""
    import orjson

    from roomprint.labeling.inventory import list_sessions, take_inventory

    if as_json:
        click.echo(orjson.dumps(list_sessions(survey)))
        return

    from roomprint.benchmark.advice import advise

    summaries, usable = take_inventory(survey)
    click.echo("\n".join([*_table(summaries), "", _totals(summaries)]))
    remarks = [each.problem for each in summaries if each.problem and each.status != "discarded"]
    for remark in remarks + [advice.message for advice in (advise(usable) if usable else ())]:
        click.echo(f"- {printable(remark)}")
