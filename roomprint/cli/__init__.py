"""The `roomprint` command. Each subcommand is a module that parses and prints, loaded only when run."""

from importlib import import_module

import click

COMMANDS = {
    "collect": "collect",
    "doctor": "doctor",
    "sessions": "sessions",
    "label": "label",
    "import": "import_",
    "export": "export",
    "fetch": "fetch",
    "simulate": "simulate",
    "benchmark": "benchmark",
    "report": "report",
    "reproduce": "reproduce",
    "train": "train",
    "locate": "locate",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"roomprint.cli.{COMMANDS[cmd_name]}").command if cmd_name in COMMANDS else None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="roomprint")
def main() -> None:
    """Tell which room you are in from WiFi and BLE signal strength."""
