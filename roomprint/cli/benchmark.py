"""`roomprint benchmark`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command
from roomprint.cli.options import cell_options, out_option, settings_options, survey_option
from roomprint.core.errors import RoomprintError
from roomprint.core.text import printable
from roomprint.models.registry import MODELS


def _share(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 <= share <= 1:
            return share
    raise click.BadParameter(f"{text!r} is not between 0 and 1. Write 0.9 or 90%.")


@click.command("benchmark", cls=Command)
@survey_option
@out_option
@click.option(
    "--models",
    metavar="A,B",
    multiple=True,
    help=f"Some of {', '.join(MODELS)}.  [default: all]",
)
@click.option(
    "--test", type=click.Path(path_type=Path), metavar="SURVEY", help="Score on this survey instead."
)
@click.option(
    "--split",
    "splits",
    metavar="A,B",
    multiple=True,
    help="What to hold out: visit, place, device or time. The first gives the headline, and shuffled is "
    "always shown beside it.  [default: visit]",
)
@click.option("--folds", type=click.IntRange(2, 100), help="The most folds of a split.  [default: 3]")
@click.option(
    "--min-accuracy", callback=_share, metavar="SHARE", help="Fail if the best model is below this."
)
@click.option("--twin/--no-twin", default=True, help="Also train and test on a simulated twin.")
@click.option("--show-addresses", is_flag=True, help="Put transmitters' addresses and SSIDs in the report.")
@click.option("--stride", type=click.IntRange(1), help="Reads between training windows.  [default: 1]")
@click.option(
    "--max-readings", type=click.IntRange(0), help="Thin a larger survey; 0 uses all.  [default: 600000]"
)
@settings_options
@cell_options
def command(
    survey: Path,
    out: Path,
    test: Path | None,
    min_accuracy: float | None,
    jobs: int | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Score every model on visits it has not seen, and on a simulated twin.

    Writes results.json and report.html. A second run into the same folder trains only what has changed.
    """
    from roomprint.benchmark.options import Options
    from roomprint.benchmark.report import REPORT_FILE
    from roomprint.benchmark.report.summary import summary
    from roomprint.benchmark.run import run_benchmark
    from roomprint.models.base import Settings

    given = {name: value for name, value in choices.items() if value not in (None, ())}
    settings = Settings(**{name: given.pop(name) for name in vars(Settings()) if name in given})
    options = Options(settings=settings, **given)
    results = run_benchmark(survey, out, options, test=test, scheduler=scheduler, jobs=jobs)
    click.echo(summary(results))
    click.echo(f"\nReport: {printable(str(out / REPORT_FILE))}")
    best = results.best
    if min_accuracy is not None and best["accuracy"] < min_accuracy:
        raise RoomprintError(
            f"The best model, {best['model']}, has accuracy {best['accuracy']:g} "
            f"in the {results.split} split, below the required {min_accuracy:g}."
        )
