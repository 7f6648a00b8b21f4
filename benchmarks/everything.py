"""Time every command and its Python call, with peak memory, and print Markdown tables.

    python benchmarks/everything.py [--size NAME]... [--job NAME]... [--only command|call] [--work DIR]
    python benchmarks/everything.py --growth [--job NAME]...

Every measurement is a process of its own, on one thread. A short one is repeated, and the run with the least
CPU time counts. `tetam` needs ROOMPRINT_DATA. Linux and macOS only.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from statistics import fmean
from typing import NamedTuple

import click

from roomprint.benchmark.workers import ONE_THREAD

FIXTURES = Path(__file__).parent.parent / "fixtures" / "four-rooms"
SCENES = {
    "scans": {"rooms": 500, "visits": 8, "reads": 1},
    "wing": {"rooms": 50, "visits": 4},
    "wing-tenfold": {"rooms": 50, "visits": 40},
    "campus": {"rooms": 500},
}
SIZES = ("fixtures", "tetam", "scans", "campus")
GROWTH = ("wing", "wing-tenfold")
GROWTH_S = 20
PLAIN_COLUMNS = {"session", "time", "transmitter", "rssi", "room", "region", "x", "y", "floor", "device"}
BASELINES = "pandas.read_csv", "read_csv-plain"
"""Of the file that `import` is given, and of its plain columns alone."""
MOST_RUNS, ENOUGH_S = 9, 5
BENCHMARK_MODEL = "knn"
"""A quick one, so that the figure is the benchmark's own work. `train` times the default model."""


@dataclass(frozen=True)
class Job:
    command: tuple[object, ...]
    """Arguments of `roomprint`; none for what only Python can do."""
    function: str = ""
    call: Callable[..., object] | None = None
    """Given the function, once it is imported."""
    makes: Path | None = None
    needs: str | None = None
    loaded: bool = False
    """Whether the call also takes the survey's reads, loaded before the clock starts."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest process."""


def _lazy(name: str) -> Callable[..., object]:
    return lambda *arguments, **options: resolve_name(f"roomprint.{name}")(*arguments, **options)


def _drain(items) -> None:
    for _ in items:
        pass


def _densify(make_windows, reads) -> None:
    columns = _lazy("dataset.windows:Columns")(reads.transmitters)
    _drain(part.batch(columns) for part in make_windows(reads, 10, stride=10).chunks(columns))


def _source(size: str, survey: Path) -> dict[str, Job]:
    if size == "tetam":
        copy = Path(os.environ["ROOMPRINT_DATA"], "originals", "tetam.tar.xz")
        command = ("fetch", "tetam", "--from", copy, "--survey", survey)
        return {
            "fetch": Job(command, "dataset.public.fetching:fetch", lambda f: f("tetam", survey, copy), survey)
        }
    scene = {"scene": "campus", **SCENES[size]} if size in SCENES else {}
    flags = [each for name, value in scene.items() for each in (f"--{name}", value)]
    plan = _lazy("dataset.twin:Simulation")
    job = Job(
        ("simulate", "-o", survey, *flags),
        "dataset.twin:simulate",
        lambda f: f(survey, plan(**scene)),
        survey,
    )
    return {"simulate": job} if scene else {}


def jobs(size: str, work: Path) -> dict[str, Job]:
    survey, part, table, model, out, new = (
        work / name for name in ["survey", "part", "table.csv", "model", "out", "new"]
    )
    on, npz, one = ("--survey", survey), work / "windows.npz", work / "one.jsonl"
    exporter, load_model = "dataset.exporting.exporter:export_survey", _lazy("models.files:load_model")
    options, twin = _lazy("dataset.importing.options:ImportOptions"), _lazy("dataset.twin:Simulation")
    return (
        _source(size, survey)
        | {
            "export": Job(("export", *on, "-o", table), exporter, lambda f: f(survey, table), table),
            BASELINES[0]: Job((), "pandas:read_csv", lambda f: f(table), needs="export"),
            BASELINES[1]: Job(
                (), "pandas:read_csv", lambda f: f(table, usecols=PLAIN_COLUMNS.__contains__), needs="export"
            ),
            # Without the read column, import has to group the readings as it does for anyone's table.
            "import": Job(
                ("import", table, "--ignore", "read", "--survey", new),
                "dataset.importing.importer:import_files",
                lambda f: f(table, new, options=options(ignore=["read"])),
                new,
                "export",
            ),
            "load": Job((), "labeling.survey:load_survey", lambda f: f(survey)),
            "windows": Job((), "dataset.windows:make_windows", _densify, loaded=True),
            "export-npz": Job(
                ("export", *on, "-o", npz, "--stride", 10), exporter, lambda f: f(survey, npz, stride=10), npz
            ),
            "sessions": Job(("sessions", *on), "labeling.inventory:take_inventory", lambda f: f(survey)),
            "label": Job(
                ("label", "relabel", "last", "--room", "moved", *on),
                "labeling.editor:LabelEditor",
                lambda f: f(survey).relabel("last", _lazy("core.records:Labels")("moved")),
                survey / "edits.jsonl",
            ),
            "collect-replay": Job(
                ("collect", "--replay", one, "--room", "C1", "--survey", new),
                "collector.replay:replay_visit",
                lambda f: f(new, one, "C1"),
                new,
            ),
            "simulate-like": Job(
                ("simulate", "--like", survey, "-o", new),
                "dataset.twin:simulate",
                lambda f: f(new, twin(like=survey)),
                new,
            ),
            "train": Job(
                ("train", *on, "-o", model),
                "models.training:train",
                lambda f: _lazy("models.files:save_model")(f(survey), model),
                model,
            ),
            "locate": Job(
                ("locate", model, "--replay", part, "--json"),
                "locate.sources:locate_replay",
                lambda f: _drain(f(load_model(model), part)),
                needs="train",
            ),
            "benchmark": Job(
                ("benchmark", *on, "--out", out, "--models", BENCHMARK_MODEL),
                "benchmark.run:run_benchmark",
                lambda f: f(survey, out, _lazy("benchmark.options:Options")((BENCHMARK_MODEL,))),
                out,
            ),
            "report": Job(
                ("report", out), "benchmark.report:write_report", lambda f: f(out), needs="benchmark"
            ),
        }
        | (_sizeless(new) if size == "fixtures" else {})
    )


def _sizeless(new: Path) -> dict[str, Job]:
    request = _lazy("benchmark.papers.plan:Request")
    return {
        "help": Job(("--help",)),
        "doctor": Job(("doctor",), "collector.doctor:diagnose", lambda f: list(f())),
        "reproduce": Job(
            ("reproduce", "convnet-1d", "--quick", "--out", new),
            "benchmark.papers.run:reproduce",
            lambda f: f("convnet-1d", new, request(quick=True)),
            new,
        ),
    }


def _remove(path: Path | None) -> None:
    if path and path.is_dir():
        shutil.rmtree(path)
    elif path:
        path.unlink(missing_ok=True)


def measure(arguments: list[object], may_fail: bool = False) -> tuple[Cost, bytes]:
    """What a Python process and its children cost, and the end of what they printed."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=subprocess.STDOUT
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        output.seek(max(0, output.tell() - 1000))
        printed = output.read()
    if child.returncode and not may_fail:
        raise click.ClickException(
            f"{' '.join(map(str, arguments))} failed:\n{printed.decode(errors='replace')}"
        )
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak_mb), printed


def least_cost(run: Callable[[], Cost]) -> Cost:
    costs, began = [], time.perf_counter()
    while not costs or (len(costs) < MOST_RUNS and time.perf_counter() - began < ENOUGH_S):
        costs.append(run())
    return min(costs, key=lambda cost: cost.cpu)


def command_cost(job: Job) -> Cost:
    _remove(job.makes)
    return measure(["-m", "roomprint", *job.command], may_fail=job.command == ("doctor",))[0]


def call_cost(size: str, name: str, work: Path) -> Cost:
    _remove(jobs(size, work)[name].makes)
    whole, printed = measure([__file__, "--call", size, name, work])
    return Cost(*map(float, printed.split()[-2:]), whole.peak_mb)


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def time_call(size: str, name: str, work: str) -> None:
    """In the child: print the wall and CPU seconds of the call alone, its module already imported."""
    logging.disable()
    job = jobs(size, Path(work))[name]
    function = resolve_name(job.function if name in BASELINES else f"roomprint.{job.function}")
    loaded = [_lazy("labeling.survey:load_survey")(Path(work, "survey")).reads] if job.loaded else []
    start, cpu = time.perf_counter(), _cpu_seconds()
    job.call(function, *loaded)
    if loky := sys.modules.get("loky"):
        loky.get_reusable_executor(reuse=True).shutdown()  # workers' time counts only once they have ended
    print(f"\n{time.perf_counter() - start} {_cpu_seconds() - cpu}")


def prepare(size: str, work: Path, name: str) -> None:
    """The survey, its longest session to collect again, every 40th to locate, and what else the job needs."""
    survey, every = work / "survey", jobs(size, work)
    work.mkdir(parents=True, exist_ok=True)
    _remove(survey / "edits.jsonl")
    if every[name].makes == survey:
        return
    if not survey.exists() and size == "fixtures":
        shutil.copytree(FIXTURES, survey)
    elif not survey.exists():
        measure(["-m", "roomprint", *next(iter(every.values())).command])
    if not (work / "one.jsonl").exists():
        files = sorted((survey / "sessions").glob("*.jsonl"))
        (work / "part" / "sessions").mkdir(parents=True)
        for file in files[::40]:
            shutil.copy(file, work / "part" / "sessions")
        shutil.copy(max(files, key=lambda file: file.stat().st_size), work / "one.jsonl")
    if (needs := every[name].needs) and not every[needs].makes.exists():
        command_cost(every[needs])


def _chosen(name: str, names: tuple[str, ...]) -> bool:
    return not names or name in names or (name in BASELINES and bool({"import", "load"} & set(names)))


def time_size(size: str, work: Path, names: tuple[str, ...], only: str | None) -> None:
    every, calls = jobs(size, work), {}
    click.echo(f"\n### {size}\n\n| job | command s | its CPU s | call s | its CPU s | x read_csv | peak MB |")
    click.echo("|---|--:|--:|--:|--:|--:|--:|")
    for name, job in every.items():
        if not _chosen(name, names):
            continue
        prepare(size, work, name)
        command = call = None
        if job.command and (only != "call" or not job.call):
            command = least_cost(partial(command_cost, job))
        if job.call and (only != "command" or not job.command):
            call = least_cost(partial(call_cost, size, name, work))
            calls[name] = call.cpu
        cells = [
            *([f"{seconds:.2f}" for seconds in command[:2]] if command else ["", ""]),
            *([f"{seconds:.3f}" for seconds in call[:2]] if call else ["", ""]),
            " / ".join(f"{call.cpu / calls[each]:.1f}" for each in BASELINES)
            if call and name in ("import", "load")
            else "",
            f"{max(cost.peak_mb for cost in (command, call) if cost):.0f}",
        ]
        click.echo(f"| {name} | {' | '.join(cells)} |")


def time_growth(work: Path, names: tuple[str, ...]) -> None:
    """The sizes take turns and their means are compared: the best of many short runs would be too quick."""
    click.echo("| call | CPU s | tenfold, CPU s | times |\n|---|--:|--:|--:|")
    for name in filter(partial(_chosen, names=names), jobs(GROWTH[0], work)):
        seconds, began = {size: [] for size in GROWTH}, time.perf_counter()
        for size in GROWTH:
            prepare(size, work / size, name)
        while not seconds[GROWTH[0]] or time.perf_counter() - began < GROWTH_S:
            for size in (*GROWTH, GROWTH[0]):
                seconds[size].append(call_cost(size, name, work / size).cpu)
        once, tenfold = map(fmean, seconds.values())
        click.echo(f"| {name} | {once:.2f} | {tenfold:.2f} | {tenfold / once:.1f} |")


@click.command(help=__doc__)
@click.option("--size", "sizes", multiple=True, type=click.Choice(SIZES))
@click.option(
    "--job", "names", multiple=True, type=click.Choice(["fetch", "simulate", *jobs("fixtures", Path())])
)
@click.option("--growth", is_flag=True, help="Compare each call on a survey and on ten times its visits.")
@click.option("--only", type=click.Choice(["command", "call"]))
@click.option(
    "--work", type=click.Path(path_type=Path), help="Keep the surveys and models here between runs."
)
@click.option("--call", nargs=3, hidden=True)
def main(sizes, names, growth, only, work, call) -> None:
    if call:
        return time_call(*call)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(ONE_THREAD, ROOMPRINT_CACHE=str(Path(scratch, "cache")))
        if growth:
            return time_growth(Path(work or scratch), names)
        for size in sizes or SIZES:
            if size == "tetam" and "ROOMPRINT_DATA" not in os.environ:
                click.echo("\nSkipping tetam: set ROOMPRINT_DATA to the folder of public recordings.")
            else:
                time_size(size, Path(work or scratch, size), names, only)
    return None


if __name__ == "__main__":
    main()
