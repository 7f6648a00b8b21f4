"""Run fuzz targets. Exits 1 if one finds a fault, whose input it keeps."""

import logging
import sys
import time
from pathlib import Path

import click

from fuzz.harness import TARGETS, trials

MEMORY_BYTES = 6 * 2**30


@click.command()
@click.argument("targets", nargs=-1, type=click.Choice(TARGETS))
@click.option("--seconds", default=180.0, show_default=True, help="CPU time for each target.")
@click.option("--seed", default=0, show_default=True)
@click.option("--out", default="out/fuzz", show_default=True, type=click.Path(path_type=Path))
def main(targets: tuple[str, ...], seconds: float, seed: int, out: Path) -> None:
    logging.disable()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    faults: set[str] = set()
    for name in targets or TARGETS:
        end, before = time.process_time() + seconds, len(faults)
        for count, (data, fault) in enumerate(trials(name, seed), 1):
            if fault and (kind := fault.splitlines()[0]) not in faults:
                faults.add(kind)
                out.mkdir(parents=True, exist_ok=True)
                (kept := out / f"{name}-{seed}-{count}").write_bytes(data)
                click.echo(f"{kept}: {fault}")
            if time.process_time() > end:
                click.echo(f"{name}: {count:,} inputs, {len(faults) - before} faults")
                break
    sys.exit(bool(faults))


main()
