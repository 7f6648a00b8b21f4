"""`roomprint export`."""

import sys
from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command, say
from roomprint.cli.options import FILE, survey_option


@click.command("export", cls=Command)
@survey_option
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    help="FILE.csv, FILE.csv.gz or - for the long table; FILE.npz for windows.",
)
@click.option("--transmitters", type=FILE, metavar="CSV", help="Also write the transmitters' positions.")
@click.option("--anonymize", is_flag=True, help="Replace addresses, SSIDs, devices and session ids.")
@click.option("--key", type=FILE, help="Anonymize with this key, to give two surveys the same pseudonyms.")
@click.option("--reads", default=10, show_default=True, help="Reads in a window (.npz).")
@click.option("--stride", default=1, show_default=True, help="Reads from one window to the next (.npz).")
def command(survey: Path, output: str, **flags: Any) -> None:
    """Write a survey as a table of readings, or as tensors of windows."""
    from roomprint.dataset.exporting.exporter import export_survey

    written = export_survey(survey, sys.stdout.buffer if output == "-" else output, **flags)
    say(f"Wrote {written} to {'standard output' if output == '-' else output}.")
