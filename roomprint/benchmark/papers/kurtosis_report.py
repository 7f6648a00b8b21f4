"""Our figures beside the kurtosis paper's, as tables and plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from roomprint.benchmark.papers import kurtosis_figures as paper
from roomprint.benchmark.papers.kurtosis_cells import CONTROL, PRINTED, Scene
from roomprint.benchmark.papers.plan import Row, matching
from roomprint.benchmark.papers.spread import mean_and_interval, mean_and_range, stated
from roomprint.benchmark.report.drawing import FAINT, INK, OWN, TWIN, new_axes
from roomprint.benchmark.report.tables import MISSING, Table
from roomprint.core.text import printable

POINTS = ("same", "new")
METHODS = (
    "Trilateration",
    "Trilateration, mean of T reads",
    "Trilateration, non-linear",
    "Classic NN",
    "Classic NN2",
    "CNNLocWoC",
    "CNNLocWC",
    "Nearest mean",
    "Bayes rule",
)
OURS = ["same points", "new points"]
READINGS = ("deviation", "printed")


def _runs(rows: list[Row], method: str = "CNNLocWoC", **changes: Any) -> list[Row]:
    """A method's rows in the main scene, or in one that differs from it: one for each layout."""
    wanted = {"aps": Scene.aps, "cell_m": Scene.cell_m, "reads": Scene.reads, "optimiser": "Adam", "seed": 0}
    wanted |= changes
    return [
        row
        for row in matching(rows, method=method)
        if all(value is None or row.get(key, value) == value for key, value in wanted.items())
    ]


def _first(rows: list[Row], method: str = "CNNLocWoC", **changes: Any) -> list[Row]:
    return _runs(rows, method, layout=rows[0]["layout"], **changes)


def _ours(runs: list[Row]) -> list[str]:
    return [mean_and_range([run[f"accuracy_{points}"] for run in runs]) for points in POINTS]


def _optimisers(rows: list[Row]) -> Table:
    lines = [
        [f"{cell_m:g} m, {aps} APs", optimiser, str(runs[0]["steps"]), stated(figure), *_ours(runs)]
        for (cell_m, aps), figures in paper.TABLES_3_4.items()
        for optimiser, (figure, _) in figures.items()
        if (runs := _first(rows, cell_m=cell_m, aps=aps, optimiser=optimiser))
    ]
    return Table("Tables 3-4: optimisers, %", ["scene", "optimiser", "steps", "paper", *OURS], lines)


def _window_lengths(rows: list[Row]) -> Table:
    lines = []
    for (cell_m, aps), figures in paper.TABLES_5_6.items():
        for reads, (figure, ms) in zip(paper.READS, figures, strict=True):
            for run in _first(rows, cell_m=cell_m, aps=aps, reads=reads):
                costs = [f"{run['train_seconds']:.1f}", stated(ms), f"{run['predict_ms']:.2f}"]
                lines.append([f"{cell_m:g} m, {aps} APs", str(reads), stated(figure), *_ours([run]), *costs])
    headings = ["scene", "T", "paper", *OURS, "train, CPU s", "paper, ms", "predict, ms"]
    return Table("Tables 5-6: reads in a window, %", headings, lines)


def _depths(rows: list[Row]) -> Table:
    lines = [
        [str(depth), stated(figure), *_ours(runs)]
        for depth, (method, figure) in enumerate(paper.TABLE_8.items())
        if (runs := _first(rows, method, seed=None))
    ]
    return Table("Table 8: depth, %; mean (range) over seeds", ["convolutions", "paper", *OURS], lines)


def _methods(rows: list[Row], title: str, methods: tuple[str, ...]) -> Table:
    lines = [
        [method, stated(paper.TABLE_9.get(method)), *_ours(runs)]
        for method in methods
        if (runs := _runs(rows, method))
    ]
    return Table(f"{title}, %; mean (range) over layouts", ["method", "paper", *OURS], lines)


def _gain_in_simulation(rows: list[Row]) -> Table:
    lines = []
    for method, base in (("CNNLocWC", "CNNLocWoC"), ("CNNLocWC", CONTROL), (PRINTED, CONTROL)):
        if pairs := list(zip(_runs(rows, method), _runs(rows, base), strict=False)):
            gains = [
                [a[f"accuracy_{points}"] - b[f"accuracy_{points}"] for a, b in pairs] for points in POINTS
            ]
            figure = (
                f"{paper.TABLE_9[method] - paper.TABLE_9[base]:+.2f}" if base in paper.TABLE_9 else MISSING
            )
            lines.append([method, base, figure, *map(mean_and_interval, gains)])
    title = "Gain from kurtosis in simulation, points (95% interval over layouts)"
    return Table(title, ["method", "against", "paper", *OURS], lines)


def _gain_on_surveys(rows: list[Row]) -> Table:
    lines, means = [], []
    for name in dict.fromkeys(row["survey"] for row in rows if "survey" in row):
        without, *others = (
            np.concatenate([row["visits"] for row in matching(rows, survey=name, kurtosis=reading)])
            for reading in ("none", *READINGS)
        )
        gains = [(each - without).tolist() for each in others]
        means.append(np.mean(gains, axis=1))
        about = [printable(name), matching(rows, survey=name)[0]["split"], str(len(without))]
        lines.append([*about, f"{100 * without.mean():.1f}", *map(mean_and_interval, gains)])
    if len(means) > 1:
        lines.append(["over surveys", *[MISSING] * 3, *map(mean_and_interval, np.transpose(means).tolist())])
    title = "Gain from kurtosis on surveys, points (95% interval over held-out visits)"
    return Table(title, ["survey", "split", "visits", "without, %", *READINGS], lines)


def _errors_next_door(rows: list[Row]) -> Table:
    def share(runs: list[Row], points: str) -> str:
        errors, near = (sum(run[f"{key}_{points}"] for run in runs) for key in ("errors", "errors_next_door"))
        return f"{100 * near / errors:.1f}" if errors else MISSING

    lines = [
        [method, stated(paper.ERRORS_NEXT_DOOR.get(method)), *(share(runs, points) for points in POINTS)]
        for method in ("Trilateration", "CNNLocWoC", "CNNLocWC", "Nearest mean")
        if (runs := _runs(rows, method))
    ]
    return Table(
        "Errors that fall in one of the eight neighbouring cells, %", ["method", "paper", *OURS], lines
    )


def tables(rows: list[Row]) -> list[Table]:
    return [
        _methods(rows, "Table 9: methods", METHODS),
        _methods(rows, "Table 7: kurtosis", ("CNNLocWoC", "CNNLocWC", PRINTED, CONTROL)),
        _gain_in_simulation(rows),
        _gain_on_surveys(rows),
        _optimisers(rows),
        _window_lengths(rows),
        _depths(rows),
        _errors_next_door(rows),
    ]


def _beside_paper(figures: dict[str, tuple[float | None, list[Row]]]) -> Axes:
    figures = {name: each for name, each in figures.items() if each[1]}
    axes = new_axes(1.4 + 0.3 * len(figures), xlabel="accuracy, % (mean and range)")
    levels = np.arange(len(figures))
    axes.plot(np.array([figure for figure, _ in figures.values()], float), levels, "x", c=INK, label="paper")
    for points, label, colour in zip(POINTS, OURS, (OWN, TWIN), strict=True):
        values = [100 * np.array([run[f"accuracy_{points}"] for run in runs]) for _, runs in figures.values()]
        axes.hlines(levels, list(map(min, values)), list(map(max, values)), colour)
        axes.plot(list(map(np.mean, values)), levels, "o", c=colour, label=label)
    axes.set_yticks(levels, list(figures))
    axes.invert_yaxis()
    axes.grid()
    axes.figure.legend(loc="outside upper center", ncols=3)
    return axes


def _plot_window_lengths(rows: list[Row]) -> Axes:
    axes = new_axes(xlabel="T, reads in a window", ylabel="accuracy, % (dashed: paper)")
    for ((cell_m, aps), figures), colour in zip(
        paper.TABLES_5_6.items(), (FAINT, INK, TWIN, OWN), strict=True
    ):
        runs = [run for reads in paper.READS for run in _first(rows, cell_m=cell_m, aps=aps, reads=reads)]
        ours = [run["reads"] for run in runs], [100 * run["accuracy_same"] for run in runs]
        axes.plot(*ours, "o-", c=colour, label=f"{cell_m:g} m, {aps} APs")
        axes.plot(paper.READS, np.array(figures, float)[:, 0], "x--", c=colour)
    axes.legend()
    return axes


def _plot_optimisers(rows: list[Row]) -> Axes:
    axes = new_axes(xlabel="step", ylabel="training loss, 2 m cells and 10 APs", xscale="log")
    for run in _first(rows, optimiser=None):
        axes.plot(*np.transpose(run["loss_curve"]), label=run["optimiser"])
    axes.legend()
    return axes


def plots(rows: list[Row]) -> dict[str, Axes]:
    depths = {
        f"{depth} convolutions": (figure, _first(rows, method, seed=None))
        for depth, (method, figure) in enumerate(paper.TABLE_8.items())
    }
    return {
        "methods": _beside_paper({each: (paper.TABLE_9.get(each), _runs(rows, each)) for each in METHODS}),
        "depths": _beside_paper(depths),
        "reads": _plot_window_lengths(rows),
        "optimisers": _plot_optimisers(rows),
    }
