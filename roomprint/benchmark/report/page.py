"""Puts the findings, tables and figures on the page."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from roomprint.benchmark.report import charts, findings, maps, tables
from roomprint.benchmark.report.confusion import Confusion, room_order
from roomprint.benchmark.report.drawing import report_style
from roomprint.benchmark.results import Results
from roomprint.core.text import printable

ADVICE_TITLES = {
    "unlabelled": "No label",
    "revisit": "Visit again",
    "mislabelled": "Wrong label?",
    "misplaced": "Wrong position?",
    "alike": "Too alike",
    "vanished": "Vanished",
    "moved": "Moved?",
}


def _confusions(results: Results) -> dict[str, list[Confusion]]:
    """By model, on the survey and on its twin."""
    if results.by_position:
        return {}
    names, mistakes = results.details["places"], results.details["mistakes"]
    order = room_order(names)
    titles = {"recorded": f"{results.origin.capitalize()} data", "simulated": "Simulated twin"}
    return {
        row["model"]: [
            Confusion.of(title, names, order, mistakes[row["model"]][data]["confusion"])
            for data, title in titles.items()
            if data in mistakes[row["model"]]
        ]
        for row in results.ranking
    }


def _shown(value: object) -> object:
    """Control characters are spelt out, so that a name cannot reverse or hide the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def render(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = findings.percent
    lowest = min(
        *(row["accuracy_low"] for row in results.ranking), *(row["accuracy"] for row in results.rows)
    )
    with report_style():
        return environment.get_template("page.html").render(
            results=results,
            details=results.details,
            survey=results.details["survey"],
            findings=findings,
            tables=tables,
            noun=findings.noun(results),
            advice_titles=ADVICE_TITLES,
            axis_start=min(80, 20 * int(5 * lowest)),
            confusions=_confusions(results),
            cdfs=charts.error_cdfs(results),
            by_length=charts.accuracy_by_length(results),
            histograms=charts.signal_histograms(results),
            maps=maps.floor_maps(results),
        )
