"""`roomprint train`."""

from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command, say
from roomprint.cli.options import FILE, settings_options, survey_option
from roomprint.core.files import check_distinct
from roomprint.core.text import counted, printable
from roomprint.models.registry import DEFAULT_MODEL, MODELS


@click.command("train", cls=Command)
@survey_option
@click.option("-o", "--output", required=True, type=FILE, metavar="MODEL", help="The model file to write.")
@click.option(
    "--model", type=click.Choice(MODELS, case_sensitive=False), default=DEFAULT_MODEL, show_default=True
)
@click.option("--onnx", type=FILE, help="Also export the network to this file.")
@settings_options
def command(survey: Path, output: Path, model: str, onnx: Path | None, **settings: Any) -> None:
    """Learn the rooms of a survey."""
    from roomprint.labeling.survey import check_outside
    from roomprint.models.base import Settings
    from roomprint.models.files import save_model
    from roomprint.models.training import train

    check_outside(survey, output, onnx)
    if onnx:
        from roomprint.models.onnx_export import check_exportable, export_onnx

        check_exportable(model)
        check_distinct(output, onnx)
    locator = train(survey, model, Settings(**settings))
    for note in locator.notes:
        say(note)
    save_model(locator, output)
    kind = "grid cell" if locator.places.scheme.cell_size else locator.settings.target
    learnt = f"{counted(len(locator.places), kind, '')}, {counted(len(locator.columns), 'transmitter', '')}"
    click.echo(printable(f"Saved {model} ({learnt}) in {output}"))
    if onnx:
        export_onnx(locator, onnx)
        click.echo(printable(f"Exported the network to {onnx}"))
