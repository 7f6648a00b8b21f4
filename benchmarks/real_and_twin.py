"""The real-against-simulated tables of docs/benchmark.md: `python -m benchmarks.real_and_twin [TASK...]`"""

import sys
import tempfile
import time

from benchmarks.tasks import Task, task_folders
from roomprint.benchmark.report import findings, tables
from roomprint.benchmark.results import Results
from roomprint.benchmark.run import run_benchmark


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


if __name__ == "__main__":
    for folder in task_folders(sys.argv[1:] or ("minho-months", "tetam-walks")):
        survey, started = Task.load(folder).survey, time.perf_counter()
        with tempfile.TemporaryDirectory() as out:
            results = run_benchmark(survey, out)
        print(f"{folder.name}, in {time.perf_counter() - started:.0f} s\n\n{markdown(results)}\n", flush=True)
