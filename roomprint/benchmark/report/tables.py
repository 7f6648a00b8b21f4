"""The tables that the terminal and the report share, as text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from roomprint.benchmark.results import Results, Row

MISSING = "-"
SIGNAL_TRAITS = {
    "mean_dbm": "mean level, dBm",
    "readings_per_read": "readings in a read",
    "within_visit_db": "spread within a visit, dB",
    "between_visits_db": "spread between visits, dB",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    """A newline marks where a heading breaks."""
    rows: list[list[str]]

    def __str__(self) -> str:
        headings = [["", *heading.split("\n")][-2:] for heading in self.headings]
        lines = [*filter(any, zip(*headings, strict=True)), *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = (
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)])
            for line in lines
        )
        return "\n".join([self.title, *padded])


def _table(title: str, columns: dict[str, list[str]]) -> Table:
    kept = {heading: cells for heading, cells in columns.items() if set(cells) != {MISSING}}
    return Table(title, list(kept), [list(row) for row in zip(*kept.values(), strict=True)])


def _share(value: float) -> str:
    return f"{100 * value:.1f}"


def _cost(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.1f}"


def _column(rows: list[Row | None], name: str, show: Callable[[Any], str] = _share) -> list[str]:
    return [MISSING if not row or row.get(name) is None else show(row[name]) for row in rows]


def _metres(rows: list[Row | None], name: str = "mean_error_m") -> list[str]:
    return _column(rows, name, "{:.2f}".format)


def _rows(results: Results, data: str = "recorded", split: str | None = None) -> list[Row | None]:
    return [results.row(row["model"], data, split) for row in results.ranking]


def models_table(results: Results) -> Table:
    own, twin, origin = _rows(results), _rows(results, "simulated"), results.origin
    intervals = [
        f"{100 * row['accuracy_low']:.0f}-{100 * row['accuracy_high']:.0f}" for row in results.ranking
    ]
    columns = {"model": _column(own, "model", str), f"{results.split}\nsplit %": _column(own, "accuracy")}
    # The twin comes early, so that a phone shows it without scrolling.
    columns |= {"95%\ninterval": intervals, "simulated\ntwin %": _column(twin, "accuracy")}
    for split in dict.fromkeys(row["split"] for row in results.rows):
        columns[f"{split}\nsplit %"] = _column(_rows(results, split=split), "accuracy")
    columns |= {
        "floor\nright %": _column(own, "floor_accuracy"),
        "error\nm": _metres(own),
        "twin\nerror m": _metres(twin),
        "train\ns": _column(own, "train_s", "{:.1f}".format),
        "predict\nms": _column(own, "predict_ms", _cost),
    }
    return _table(f"Accuracy on the {origin} data{' and on its twin' if any(twin) else ''}", columns)


def _side_by_side(results: Results, title: str, suffixes: dict[str, str]) -> Table | None:
    own = _rows(results)
    if not any(row.get(f"accuracy{end}") is not None for row in results.ranking for end in suffixes if end):
        return None
    columns = {"model": _column(own, "model", str)}
    columns |= {f"{name}\n%": _column(own, f"accuracy{end}") for end, name in suffixes.items()}
    columns |= {f"{name}\nerror m": _metres(own, f"mean_error_m{end}") for end, name in suffixes.items()}
    return _table(title, columns)


def training_table(results: Results) -> Table | None:
    suffixes = {"": "survey", "_trained_on_twin": "twin", "_trained_on_both": "both"}
    return _side_by_side(results, f"Tested on the {results.origin} data, after training on", suffixes)


def radios_table(results: Results) -> Table | None:
    title = f"By radio, on the {results.origin} data"
    return _side_by_side(results, title, {"_wifi": "WiFi", "_ble": "BLE", "": "both"})


def signals_table(results: Results) -> Table:
    columns = {"": list(SIGNAL_TRAITS.values())}
    for data, heading in (("recorded", f"{results.origin}\ndata"), ("simulated", "simulated\ntwin")):
        traits = results.details["signals"].get(data, {})
        columns[heading] = [_column([traits], name, "{:.1f}".format)[0] for name in SIGNAL_TRAITS]
    return _table("What the signals are like", columns)
