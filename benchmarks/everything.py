"""Time every command and its Python call, with peak memory, and print Markdown tables.

    python benchmarks/everything.py [--size NAME]... [--job NAME]... [--only command|call] [--work DIR]

Every measurement is a process of its own. `tetam` needs ROOMPRINT_DATA. Linux and macOS only.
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
from pathlib import Path
from pkgutil import resolve_name

import click

FIXTURES = Path(__file__).parent.parent / "fixtures" / "four-rooms"
SCENES = {
    "scans": {"rooms": 500, "visits": 8, "reads": 1},
    "campus-tenth": {"rooms": 50},
    "campus": {"rooms": 500},
}
SIZES = ("fixtures", "tetam", *SCENES)
PLAIN_COLUMNS = {"session", "time", "transmitter", "rssi", "room", "region", "x", "y", "floor", "device"}
BASELINE = "pandas.read_csv"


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
            BASELINE: Job(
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
                ("benchmark", *on, "--out", out), "benchmark.run:run_benchmark", lambda f: f(survey, out), out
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


def measure(arguments: list[object], may_fail: bool = False) -> tuple[float, float, float, bytes]:
    """Wall seconds, CPU seconds, peak MB of the largest process, and the end of what it printed."""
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
    return (
        wall,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        printed,
    )


def time_call(size: str, name: str, work: str) -> None:
    """In the child: print the wall and CPU seconds of the call alone, its module already imported."""
    logging.disable()
    job = jobs(size, Path(work))[name]
    function = resolve_name(job.function if name == BASELINE else f"roomprint.{job.function}")
    loaded = [_lazy("labeling.survey:load_survey")(Path(work, "survey")).reads] if job.loaded else []
    start, cpu = time.perf_counter(), time.process_time()
    job.call(function, *loaded)
    print(f"\n{time.perf_counter() - start} {time.process_time() - cpu}")


def prepare(size: str, work: Path, every: dict[str, Job]) -> None:
    """The survey, its longest session to collect again, and every 40th session to locate."""
    survey = work / "survey"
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


def time_size(size: str, work: Path, names: tuple[str, ...], only: str | None) -> None:
    every, baseline = jobs(size, work), None
    work.mkdir(parents=True, exist_ok=True)
    click.echo(f"\n### {size}\n\n| job | command s | its CPU s | call s | its CPU s | x read_csv | peak MB |")
    click.echo("|---|--:|--:|--:|--:|--:|--:|")
    for name, job in every.items():
        if names and name not in names and not (name == BASELINE and {"import", "load"} & set(names)):
            continue
        if job.makes != work / "survey":
            prepare(size, work, every)
        if job.needs and not every[job.needs].makes.exists():
            measure(["-m", "roomprint", *every[job.needs].command])
        cells, peaks = [""] * 5, []
        if job.command and (only != "call" or not job.call):
            _remove(job.makes)
            wall, cpu, peak, _ = measure(["-m", "roomprint", *job.command], may_fail=name == "doctor")
            cells[:2], peaks = (f"{wall:.2f}", f"{cpu:.2f}"), [peak]
        if job.call and (only != "command" or not job.command):
            _remove(job.makes)
            *_, peak, printed = measure([__file__, "--call", size, name, work])
            wall, cpu = map(float, printed.split()[-2:])
            cells[2:4], peaks = (f"{wall:.3f}", f"{cpu:.3f}"), [*peaks, peak]
            baseline = cpu if name == BASELINE else baseline
            cells[4] = f"{cpu / baseline:.1f}" if name in ("import", "load") else ""
        _remove(work / "survey" / "edits.jsonl")
        click.echo(f"| {name} | {' | '.join(cells)} | {max(peaks):.0f} |")


@click.command(help=__doc__)
@click.option("--size", "sizes", multiple=True, type=click.Choice(SIZES))
@click.option(
    "--job", "names", multiple=True, type=click.Choice(["fetch", "simulate", *jobs("fixtures", Path())])
)
@click.option("--only", type=click.Choice(["command", "call"]))
@click.option(
    "--work", type=click.Path(path_type=Path), help="Keep the surveys and models here between runs."
)
@click.option("--call", nargs=3, hidden=True)
def main(sizes, names, only, work, call) -> None:
    if call:
        return time_call(*call)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ROOMPRINT_CACHE"] = str(Path(scratch, "cache"))
        for size in sizes or SIZES:
            if size == "tetam" and "ROOMPRINT_DATA" not in os.environ:
                click.echo("\nSkipping tetam: set ROOMPRINT_DATA to the folder of public recordings.")
            else:
                time_size(size, Path(work or scratch, size), names, only)
    return None


if __name__ == "__main__":
    main()
