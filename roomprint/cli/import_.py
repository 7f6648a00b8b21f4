"""`roomprint import`."""

from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command
from roomprint.cli.options import survey_option
from roomprint.core.records import DEFAULT_INTERVAL_S
from roomprint.dataset.importing.options import FORMATS, SCALES, TIME_UNITS, ImportOptions


def _pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as OURS=THEIRS, such as rssi=Strength.")
    return {ours.strip().lower(): theirs for ours, _, theirs in (value.partition("=") for value in values)}


def _choice(choices: Any) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@survey_option
@click.option(
    "--transmitters",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="CSV",
    help="Positions for site.toml: transmitter,x,y[,z] in metres.",
)
@click.option("--format", type=_choice(FORMATS), help="Where it is not recognised.")
@click.option("--room", help="The room of a file without labels.")
@click.option("--device", help="The device of a file that names none.")
@click.option("--prefix", default="", help="Put before each session's id, where two files use the same ids.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_pairs,
    metavar="OURS=THEIRS",
    help="What the file calls a column, such as rssi=Strength. Repeatable.",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave out a column; * matches anything.")
@click.option("--header", metavar="A,B,C", help="Column names for a table without a header.")
@click.option("--scale", type=_choice(SCALES), help="The scale of levels that are not dBm.")
@click.option("--unheard", metavar="VALUE|none", help="The level that means unheard.")
@click.option("--time-unit", type=_choice(TIME_UNITS), help="The unit of times that are numbers.")
@click.option("--time-format", metavar="FORMAT", help="How times are written, such as '%d/%m/%Y %H:%M:%S'.")
@click.option("--sheet", help="The sheet of an Excel workbook.")
@click.option("--encoding", help="For text that is not UTF-8 or UTF-16, such as cp1252.")
@click.option(
    "--interval",
    default=DEFAULT_INTERVAL_S,
    show_default=True,
    help="The tick, in seconds, by which loose readings are grouped into reads.",
)
def command(
    files: tuple[Path, ...], survey: Path, transmitters: Path | None, header: str | None, **flags: Any
) -> None:
    """Add recordings from tables and other tools to a survey.

    Reads the long table (time, transmitter, rssi), wide tables with a column for each transmitter, Excel
    workbooks, FIND3 dumps, whereami folders, and pcap and pcapng captures.
    """
    if not files and not transmitters:
        raise click.UsageError("Name a file to import.")
    from roomprint.dataset.importing.importer import import_files

    options = ImportOptions(header=header or (), **flags)
    click.echo(import_files(files, survey, transmitters, options))
