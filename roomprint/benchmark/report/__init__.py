"""The report: one HTML file that needs no network and runs no script."""

import os
from pathlib import Path

from roomprint.benchmark.results import DETAILS_FILE, ROWS_FILE, Results
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing

REPORT_FILE = "report.html"


def write_report(folder: str | os.PathLike[str]) -> Path:
    """Draw report.html from a benchmark's folder. It needs neither the survey nor any training."""
    from jinja2 import UndefinedError

    from roomprint.benchmark.report.page import render

    results = Results.load(folder)
    try:
        page = render(results)
    except (LookupError, TypeError, ValueError, UndefinedError) as error:
        raise RoomprintError(
            f"{ROWS_FILE} and {DETAILS_FILE} in {folder} are damaged or from different runs ({error!r}). "
            "Run the benchmark again."
        ) from error
    with replacing(path := Path(folder) / REPORT_FILE) as draft:
        draft.write_text(page, "utf-8")
    return path
