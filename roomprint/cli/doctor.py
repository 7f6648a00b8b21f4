"""`roomprint doctor`."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import click

from roomprint.cli.common import Command
from roomprint.core.text import counted, printable

if TYPE_CHECKING:
    from roomprint.collector.choose import Radios
    from roomprint.collector.doctor import Diagnosis


def _lines(names: list[str], found: Diagnosis) -> Iterator[str]:
    title = ", ".join(names)
    if not found.works:
        yield f"  {title}: {found.reason}. {found.cause}"
    else:
        marks = ["collect uses this"] * found.chosen + ["emulated radio"] * (found.origin == "emulated")
        each = f", each every {found.seconds_between_readings:g} s" if found.seconds_between_readings else ""
        yield f"  {title}: works" + (f" ({'; '.join(marks)})" if marks else "")
        yield f"    {found.fresh_per_second:g} fresh reads a second, {found.fresh_share:.0%} of ticks"
        yield f"    {counted(found.transmitters, 'transmitter')}{each}"
    if found.remedy:
        yield f"    {'Tip' if found.works else 'Fix'}: {found.remedy}"


@click.command(cls=Command)
@click.option("--radio", type=click.Choice(["wifi", "ble", "both"]), help="Test only this radio.")
@click.option("--backend", metavar="NAME", help="Test only this back end.")
@click.option("--interface", metavar="NAME", help="The WiFi interface, or with --radio ble the adapter.")
@click.option(
    "--seconds", type=click.FloatRange(1, 600), default=4, show_default=True, help="Time to measure each."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, one object for each back end.")
def command(
    radio: Radios | None, backend: str | None, interface: str | None, seconds: float, as_json: bool
) -> None:
    """Test the radios and say how to fix them.

    Measures how often each back end gives fresh readings. The exit status is 1 if none works.
    """
    import orjson

    from roomprint.collector.clock import RADIO_NAMES
    from roomprint.collector.doctor import diagnose

    findings = list(diagnose(radio, backend, interface=interface, seconds=seconds))
    if as_json:
        click.echo(orjson.dumps(findings))
    else:
        for each, of_radio in groupby(findings, lambda found: found.radio):
            click.echo(RADIO_NAMES[each])
            for _, group in groupby(of_radio, lambda found: found.cause or found.backend):
                alike = list(group)
                for line in _lines([found.backend for found in alike], alike[0]):
                    click.echo(printable(line))
    if not any(found.works for found in findings):
        raise click.exceptions.Exit(1)
