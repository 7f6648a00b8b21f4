"""`roomprint report`."""

from pathlib import Path

import click

from roomprint.cli.common import Command
from roomprint.core.text import printable


@click.command("report", cls=Command)
@click.argument("folder", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Redraw report.html from a benchmark's FOLDER, without training again."""
    from roomprint.benchmark.report import write_report

    click.echo(printable(str(write_report(folder.parent if folder.is_file() else folder))))
