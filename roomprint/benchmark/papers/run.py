"""Run a paper's experiments and write our figures beside its own."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import orjson

from roomprint.benchmark.cells import run_cells
from roomprint.benchmark.papers import PAPERS
from roomprint.benchmark.papers.plan import Request, Row
from roomprint.benchmark.report.drawing import report_style
from roomprint.benchmark.report.tables import Table
from roomprint.core.errors import RoomprintError
from roomprint.core.files import make_private_folder, replacing
from roomprint.models.networks.training import find_device


@dataclass(frozen=True)
class Reproduction:
    rows: list[Row]
    """One for each trained network or baseline, as in results.json."""
    tables: list[Table]
    notes: list[str]

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.tables), "\n".join(self.notes)])


def reproduce(
    paper: str,
    out: str | os.PathLike[str],
    request: Request | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> Reproduction:
    """Write results.json, tables.txt and plots into `out`. A second run there trains only what is missing."""
    if paper not in PAPERS:
        raise RoomprintError(f"There is no paper {paper!r}. Choose from: {', '.join(PAPERS)}.")
    request, out = request or Request(), Path(out)
    if not scheduler:
        find_device(request.device)
    experiments, report = (
        import_module(f"{__package__}.{PAPERS[paper]}_{job}") for job in ("plan", "report")
    )
    cells, notes = experiments.plan(request), experiments.notes(request)
    make_private_folder(out)
    if request.quick:
        notes.append(f"--quick cut: {experiments.QUICK_CUTS}.")
    rows = [row for part in run_cells(cells, out / "cells", scheduler, jobs) for row in part]
    result = Reproduction(rows, [table for table in report.tables(rows) if table.rows], notes)

    with replacing(out / "results.json") as draft:
        draft.write_bytes(orjson.dumps(rows, option=orjson.OPT_INDENT_2))
    with replacing(out / "tables.txt") as draft:
        draft.write_text(f"{result}\n", encoding="utf-8")
    with report_style():
        for name, axes in report.plots(rows).items():
            with replacing(out / f"{name}.png") as draft:
                axes.figure.savefig(draft, format="png", dpi=160)
    return result
