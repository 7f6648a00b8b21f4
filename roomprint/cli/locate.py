"""`roomprint locate`."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command, stopping_cleanly


@click.command("locate", cls=Command)
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--replay",
    type=click.Path(path_type=Path),
    metavar="SURVEY|SESSION",
    help="Take a recording in place of the radio.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each read.")
@click.option("--once", is_flag=True, help="Listen for a few seconds, print one answer and stop.")
@click.option(
    "--mqtt",
    metavar="URL",
    envvar="ROOMPRINT_MQTT",
    show_envvar=True,
    help="Also publish to this broker, as mqtt://HOST.",
)
@click.option("--tracking/--no-tracking", default=True, help="Follow motion, or answer from fixed windows.")
@click.option(
    "--radio", type=click.Choice(["wifi", "ble", "both"], case_sensitive=False), help="[default: the model's]"
)
@click.option("--backend", metavar="NAME", help="One that `roomprint doctor` lists.")
@click.option("--interface", metavar="NAME", help="The adapter, where there are several.")
@click.option("--interval", type=float, help="Seconds between reads.  [default: 0.4]")
@click.option(
    "--device", metavar="NAME", help="This computer's name in the survey, if `collect` was given one."
)
def command(
    model: Path,
    replay: Path | None,
    as_json: bool,
    once: bool,
    mqtt: str | None,
    tracking: bool,
    **listening: Any,
) -> None:
    """Say which room this computer is in, until Ctrl-C."""
    from roomprint.cli.locate_view import Outlet, printer
    from roomprint.locate.sources import locate_live, locate_replay, settle
    from roomprint.models.files import load_model

    listening = {name: value for name, value in listening.items() if value is not None}
    if replay and listening:
        raise click.UsageError(
            f"--{next(iter(listening))} is for the radio, so it does not go with --replay."
        )
    locator = load_model(model)
    with ExitStack() as stack:
        if not (once or replay):
            stack.enter_context(stopping_cleanly())
        outlets: list[Outlet] = []
        if mqtt:
            from roomprint.locate.mqtt import MqttPublisher

            outlets.append(stack.enter_context(MqttPublisher(mqtt, once)).publish)
        style = (
            "json"
            if as_json
            else "word"
            if once
            else "lines"
            if replay or not sys.stdout.isatty()
            else "live"
        )
        outlets.append(stack.enter_context(printer(style, flush=not replay)))
        if replay:
            estimates = locate_replay(locator, replay, tracking)
        else:
            estimates = locate_live(locator, tracking=tracking, patient=not once, **listening)
        stack.enter_context(closing(estimates))
        for estimate in [settle(estimates, locator.reads)] if once else estimates:
            for outlet in outlets:
                outlet(estimate)
