"""`roomprint reproduce`."""

from pathlib import Path
from typing import Any

import click

from roomprint.benchmark.papers import PAPERS
from roomprint.cli.common import Command
from roomprint.cli.options import cell_options, device_option, out_option, seed_option
from roomprint.core.text import printable


@click.command("reproduce", cls=Command)
@click.argument("paper", type=click.Choice(list(PAPERS), case_sensitive=False))
@out_option
@click.option("--quick", is_flag=True, help="Run a part, in under 3 minutes, and say what was cut.")
@click.option(
    "--survey",
    "surveys",
    multiple=True,
    type=click.Path(path_type=Path),
    help="convnet-1d: use this survey instead of the simulated one. "
    "kurtosis-cnn: also test kurtosis on it; may be repeated.",
)
@click.option("--epochs", type=click.IntRange(1), help="Train each of the paper's networks this long.")
@seed_option
@device_option
@cell_options
def command(
    paper: str, out: Path, surveys: tuple[Path, ...], jobs: int | None, scheduler: str | None, **choices: Any
) -> None:
    """Rerun a paper's experiments, and show our figures beside its own.

    Writes results.json, tables.txt and plots. A second run into the same folder trains only what is missing.
    """
    from roomprint.benchmark.papers.plan import Request
    from roomprint.benchmark.papers.run import reproduce
    from roomprint.labeling.survey import load_survey

    request = Request(surveys={str(path): load_survey(path) for path in surveys}, **choices)
    click.echo(reproduce(paper, out, request, scheduler, jobs))
    click.echo(f"\nTables and plots: {printable(str(out))}")
