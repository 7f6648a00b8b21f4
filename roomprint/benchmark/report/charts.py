"""Charts of position error, window length and signal levels."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from roomprint.benchmark.report.drawing import FAINT, OWN, TWIN, WIDTH_IN, Picture, finish, new_axes
from roomprint.benchmark.results import Results

RUNNERS_UP = ("#2a9d6f", "#8659b5")


def _side_names(results: Results) -> dict[str, str]:
    return {"recorded": f"{results.origin} data", "simulated": "twin"}


def _cdf(curves: list[tuple[list[float], str | None, str]], caption: str) -> Picture:
    axes = new_axes(xlabel="position error, m", ylabel="answers within that error", ylim=(0, 1.01))
    for order, (errors, label, colour) in enumerate(curves):
        width = 1 if colour == FAINT else 2
        axes.plot(errors, np.linspace(0, 1, len(errors)), c=colour, lw=width, label=label, zorder=50 - order)
    axes.set_xlim(0, max(0.1, *(np.quantile(errors, 0.97) for errors, *_ in curves[:3])))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="lower right")
    return finish(axes, caption)


def error_cdfs(results: Results) -> list[Picture]:
    mistakes = results.details["mistakes"]
    placed = sorted(
        (row for row in results.ranking if row["mean_error_m"] is not None),
        key=lambda row: row["mean_error_m"],
    )
    if not placed:
        return []
    colours = [OWN, *RUNNERS_UP, *[FAINT] * len(placed)]
    labels = [*(row["model"] for row in placed[:3]), "the others", *[None] * len(placed)]
    curves = [mistakes[row["model"]]["recorded"]["errors"] for row in placed]
    caption = f"Every model on the {results.origin} data. Further left is better."
    pictures = [_cdf(list(zip(curves, labels, colours, strict=False)), caption)]
    model = placed[0]["model"]
    if simulated := mistakes[model].get("simulated", {}).get("errors"):
        sides = zip((curves[0], simulated), _side_names(results).values(), (OWN, TWIN), strict=True)
        pictures.append(_cdf(list(sides), f"{model} on the {results.origin} data and on the twin."))
    return pictures


def accuracy_by_length(results: Results) -> Picture | None:
    if not (rows := results.details["by_length"]):
        return None
    reads, middle, low, high = (
        [row[name] for row in rows] for name in ("reads", "accuracy", "accuracy_low", "accuracy_high")
    )
    interval = results.details["survey"]["read_interval_s"]
    axes = new_axes(xscale="log", xlabel="T, reads in a window", ylabel="accuracy")
    axes.fill_between(reads, low, high, color=OWN, alpha=0.12, lw=0)
    axes.plot(reads, middle, "o-", c=OWN, lw=2, clip_on=False)
    waits = [f"\n{count * interval:.{int(count * interval < 10)}f} s" if interval else "" for count in reads]
    axes.set_xticks(reads, [f"{count}{wait}" for count, wait in zip(reads, waits, strict=True)])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params("y", steps=[1, 2, 5, 10], nbins=6)
    axes.grid()
    return finish(axes, f"{rows[0]['model']} on the {results.origin} data, with its 95% interval.")


def _histograms(axes: Axes, edges: list[float], sides: dict[str, list[float]]) -> None:
    for (label, shares), colour in zip(sides.items(), (OWN, TWIN), strict=False):
        axes.stairs(
            shares,
            edges,
            fill=colour == OWN,
            color=colour,
            alpha=0.4 if colour == OWN else 1,
            lw=1.6 * (colour != OWN),
            label=label,
        )
    used = np.flatnonzero(np.max(list(sides.values()), axis=0) > 0.0005)
    if len(used):
        axes.set_xlim(edges[used[0]] - 2, edges[used[-1] + 1] + 2)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def signal_histograms(results: Results) -> list[Picture]:
    signals = results.details["signals"]
    sides: dict[str, Any] = {
        name: signals[data] for data, name in _side_names(results).items() if data in signals
    }
    pictures = []
    for name, edges, unit, caption in (
        ("levels", "level_edges", "level, dBm", "All held-out readings."),
        (
            "swings",
            "swing_edges",
            "dB from the visit's mean",
            "Fading: how far a level strays within a visit.",
        ),
    ):
        if any(signals["recorded"][name]):
            axes = new_axes(2.6, xlabel=unit)
            _histograms(axes, signals[edges], {label: side[name] for label, side in sides.items()})
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
            pictures.append(finish(axes, caption))
    for first in range(0, len(names := signals["names"]), 3):
        figure = Figure((WIDTH_IN, 1.8))
        for panel, column in enumerate(range(first, min(first + 3, len(names)))):
            axes = figure.add_subplot(1, 3, panel + 1, title=names[column].partition(" = ")[0], xlabel="dBm")
            shares = {label: side["transmitters"][column] for label, side in sides.items()}
            _histograms(axes, signals["level_edges"], shares)
            axes.locator_params("x", nbins=3)
        which = "; ".join(names[first : first + 3]) if results.details["show_addresses"] else ""
        pictures.append(finish(axes, which or f"The {'next' if first else 'most heard'} transmitters."))
    return pictures
