"""`roomprint import`."""

from pathlib import Path

import click

from roomprint.cli.common import Command, survey_option


@click.command("import", cls=Command)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@survey_option
@click.option("--transmitters", type=click.Path(exists=True, path_type=Path))
def command(files: tuple[Path, ...], survey: Path, transmitters: Path | None) -> None:
    """Add recordings from other tools to a survey."""
    from roomprint.dataset.importing.importer import import_files

    click.echo(f"Imported {import_files(files, survey, transmitters)} sessions.")
