"""The real-against-simulated tables of docs/benchmark.md: `python -m benchmarks.real_and_twin [TASK...]`"""

import tempfile
import time

import click

from benchmarks.tasks import Task, task_folders, without_positions
from roomprint.benchmark.options import Options
from roomprint.benchmark.report import findings, tables
from roomprint.benchmark.results import Results
from roomprint.benchmark.run import run_benchmark
from roomprint.models.registry import MODELS


def markdown(results: Results) -> str:
    main, training = tables.models_table(results), tables.training_table(results)
    headings = [each.replace("\n", " ") for each in main.headings] + [
        "trained on twin %",
        "trained on both %",
    ]
    rows = [[*row, *more[2:4]] for row, more in zip(main.rows, training.rows, strict=True)]
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] + ["--:"] * (len(headings) - 1), *rows)]
    twin = findings.findings(results)[-1]
    return "\n".join([*lines, "", f"{twin.topic} {twin.figure}. {twin.sentence}"])


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1)
@click.option("--models", default=",".join(MODELS), show_default=True)
@click.option("--rooms-only", is_flag=True, help="Drop the positions and the site, and keep the room labels.")
@click.option("--jobs", type=int, help="Processes.  [default: every core]")
def main(tasks: tuple[str, ...], models: str, rooms_only: bool, jobs: int | None) -> None:
    for folder in task_folders(tasks or ("minho-months", "tetam-walks")):
        survey, started = Task.load(folder).survey, time.perf_counter()
        if rooms_only:
            survey = without_positions(survey.reads)
        with tempfile.TemporaryDirectory() as out:
            results = run_benchmark(survey, out, Options(models=tuple(models.split(","))), jobs=jobs)
        print(f"{folder.name}, in {time.perf_counter() - started:.0f} s\n\n{markdown(results)}\n", flush=True)


if __name__ == "__main__":
    main()
