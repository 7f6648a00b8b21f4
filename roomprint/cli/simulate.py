"""`roomprint simulate`."""

import math
from pathlib import Path
from typing import Any

import click

from roomprint.cli.common import Command
from roomprint.core.addresses import normal_id
from roomprint.core.limits import MAX_METRES
from roomprint.core.text import printable
from roomprint.labeling.site import Anchor

COUNT = click.IntRange(min=1)


def _placed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Anchor]:
    placed = {}
    for text in texts:
        name, _, where = text.rpartition("=")
        try:
            x, y, *floor = where.split(",")
            anchor = Anchor(float(x), float(y), floor=int(",".join(floor)) if floor else None)
        except ValueError:
            anchor = None
        if not (name.strip() and anchor and math.hypot(anchor.x, anchor.y) < MAX_METRES):
            raise click.BadParameter(f"{text!r} is not NAME=X,Y or NAME=X,Y,FLOOR, such as hall=3.5,7.")
        placed[normal_id(name.strip())] = anchor
    return placed


@click.command("simulate", cls=Command)
@click.option(
    "-o", "--out", "--survey", "out", required=True, type=click.Path(path_type=Path), help="A new folder."
)
@click.option("--like", metavar="SURVEY", help="Fit a twin to this survey's training part.")
@click.option("--whole", is_flag=True, help="With --like: fit to all of the survey.")
@click.option("--site", metavar="FILE", help="Simulate the building in this site.toml.")
@click.option(
    "--scene",
    type=click.Choice(["paper", "four-rooms", "campus"], case_sensitive=False),
    help="A ready-made building. The default is paper: path loss and 2 dB of noise in 20 x 20 m.",
)
@click.option("--visits", type=COUNT, help="Still visits to each room, a day apart.")
@click.option("--walks", type=COUNT, help="Walks from room to room.")
@click.option("--reads", type=COUNT, help="Reads in each session.")
@click.option(
    "--place", multiple=True, metavar="NAME=X,Y[,FLOOR]", callback=_placed, help="Move or add a transmitter."
)
@click.option("--remove", multiple=True, metavar="NAME", help="Leave a transmitter out.")
@click.option("--aps", type=COUNT, help="Access points in the paper's scene.  [default: 10]")
@click.option("--cell", type=float, help="Its cells' side: 2 or 5 m.  [default: 2]")
@click.option("--new-points", is_flag=True, help="Survey it at other points than its training points.")
@click.option("--rooms", type=COUNT, help="Rooms on the campus.  [default: 500]")
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Picks the building."
)
@click.option(
    "--repeat",
    type=click.IntRange(0, 1000),
    default=0,
    help="Another number gives other visits to the same building, on later days: a survey to test on.",
)
def command(out: Path, remove: tuple[str, ...], **options: Any) -> None:
    """Write a simulated survey: a paper's scene, a site file's building, or a twin of a real survey."""
    from roomprint.dataset.twin import Simulation, simulate

    reads = simulate(out, Simulation(remove=tuple(map(normal_id, remove)), **options)).reads
    click.echo(
        f"Simulated {len(reads.sessions):,} sessions into {printable(str(out))}: {len(reads):,} reads, "
        f"{len(reads.dbm):,} readings, {len(reads.transmitters):,} transmitters."
    )
