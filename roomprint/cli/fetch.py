"""`roomprint fetch`."""

from pathlib import Path

import click

from roomprint.cli.common import Command, say
from roomprint.cli.options import survey_option
from roomprint.dataset.public.catalogue import DATA_SETS, PARTS

CHOICES = "\n\n".join(f"{each.name}: {each.about}." for each in DATA_SETS.values())


@click.command("fetch", cls=Command, epilog=CHOICES)
@click.argument("name", type=click.Choice(list(DATA_SETS), case_sensitive=False))
@survey_option
@click.option("--from", "source", metavar="PATH|URL", help="A copy: the archive, its folder, or a mirror.")
@click.option("--part", type=click.Choice(PARTS), help="Only the publisher's training or test data.")
def command(name: str, survey: Path, source: str | None, part: str | None) -> None:
    """Download a public data set and make a survey of it."""
    from roomprint.dataset.public.fetching import credit, fetch

    imported = fetch(name, survey, source, part)
    click.echo(f"{credit(DATA_SETS[name])}\n{imported}")
    say(f"Next: roomprint benchmark --survey {survey} --out out")
