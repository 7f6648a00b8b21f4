"""The 1D paper's figures 5 and 6 with our data, as tables and plots. The paper's text gives no accuracy."""

import numpy as np
from matplotlib.axes import Axes

from roomprint.benchmark.papers.convnet_plan import AVERAGED_READS, OTHER_MODELS, TOPOLOGIES
from roomprint.benchmark.papers.plan import Row, matching
from roomprint.benchmark.papers.spread import mean_and_interval, mean_and_range
from roomprint.benchmark.report.confusion import MAX_NAMED_ROOMS, MAX_TABLE_ROOMS, Confusion, room_order
from roomprint.benchmark.report.drawing import OWN, TWIN, new_axes, shortened
from roomprint.benchmark.report.tables import Table
from roomprint.core.reads import Floats
from roomprint.core.text import printable
from roomprint.models.networks.architectures import Topology

CHOSEN = str(Topology())


def _accuracies(rows: list[Row], method: str, split: str = "shuffled", averaged: bool = False) -> list[float]:
    """One for each run, over all the split's folds."""
    found = matching(rows, method=method, split=split, averaged=averaged)
    run, windows, accuracy = ([row[key] for row in found] for key in ("run", "windows", "accuracy"))
    return (np.bincount(run, np.multiply(accuracy, windows)) / np.bincount(run, windows)).tolist()


def _swept(rows: list[Row]) -> dict[Topology, Floats]:
    ran = {row["method"] for row in rows}
    return {each: 100 * np.array(_accuracies(rows, str(each))) for each in TOPOLOGIES if str(each) in ran}


def _is_small(topology: Topology) -> bool:
    return 5 in topology[:2] or topology.dense == 6


def _sweep(rows: list[Row]) -> Table:
    lines = []
    for topology, runs in _swept(rows).items():
        row = matching(rows, method=str(topology), split="shuffled", averaged=False)[0]
        epochs = f"{row['epochs']:,}" + ("" if row["converged"] else "*")
        figures = (f"{figure:.1f}" for figure in (runs.mean(), runs.min(), runs.max()))
        lines.append([str(topology), f"{row['weights']:,}", epochs, *figures])
    title = "Figure 5: ten runs of each topology, shuffled 70/30 split, %"
    if any(line[2].endswith("*") for line in lines):
        title += " (*: ended by the bound on training, not by convergence)"
    return Table(title, ["topology", "weights", "epochs", "mean", "min", "max"], lines)


def _scatter(rows: list[Row]) -> Table:
    lines = []
    for small, name, claim in ((True, "5 filters or 6 neurons", "large"), (False, "the others", "small")):
        runs = np.array([each for topology, each in _swept(rows).items() if _is_small(topology) == small])
        ranges = np.ptp(runs, axis=1)
        figures = (f"{figure:.1f}" for figure in (runs.mean(), np.median(ranges), ranges.max()))
        lines.append([name, str(len(runs)), claim, *figures])
    headings = ["topologies", "count", "paper's range", "mean, %", "median range", "widest range"]
    return Table("Scatter between runs (max less min), points", headings, lines)


def _splits(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row["split"] for row in rows))


def _models(rows: list[Row]) -> Table:
    def line(name: str, method: str, averaged: bool = False) -> list[str]:
        return [name, *(mean_and_range(_accuracies(rows, method, each, averaged)) for each in _splits(rows))]

    gains = [
        np.subtract(_accuracies(rows, CHOSEN, split, True), _accuracies(rows, CHOSEN, split)).tolist()
        for split in _splits(rows)
    ]
    lines = [
        line(f"{CHOSEN}, the paper's SGD", CHOSEN),
        line(f"after a moving average of {AVERAGED_READS}", CHOSEN, averaged=True),
        ["gain, points (95% interval)", *map(mean_and_interval, gains)],
        *(line(model, model) for model in OTHER_MODELS),
    ]
    headings = ["model", *(f"{split} split" for split in _splits(rows))]
    return Table("The filter, and other models, %; mean (range) over runs", headings, lines)


def _confusion(rows: list[Row], split: str) -> Confusion:
    """Of the best run, as in the paper, over all folds."""
    best = int(np.argmax(_accuracies(rows, CHOSEN, split)))
    folds = matching(rows, method=CHOSEN, split=split, averaged=False, run=best)
    truth, answer, count = zip(*(entry for fold in folds for entry in fold["confusion"]), strict=True)
    names, codes = np.unique([truth, answer], return_inverse=True)
    pairs, pair = np.unique(codes.reshape(2, -1).T, axis=0, return_inverse=True)
    entries = np.column_stack([pairs, np.bincount(pair.ravel(), count).astype(int)]).tolist()
    shown = [printable(name) for name in names.tolist()]
    title = f"Figure 6: the best run of {CHOSEN}, {split} split, % of each true room"
    return Confusion.of(title, shown, room_order(shown), entries)


def _confusion_table(confusion: Confusion) -> Table:
    if len(confusion.names) > MAX_TABLE_ROOMS:
        worst = [[each.truth, each.answer, f"{100 * each.share:.1f}"] for each in confusion.worst()]
        return Table(f"{confusion.title}; the commonest errors", ["true room", "answer", "%"], worst)
    grid = zip(confusion.names, confusion.grid(), strict=True)
    lines = [[name, *(f"{100 * share:.1f}" for share in shares)] for name, shares in grid]
    return Table(confusion.title, ["true room", *confusion.names], lines)


def tables(rows: list[Row]) -> list[Table]:
    confusions = (_confusion_table(_confusion(rows, split)) for split in _splits(rows))
    return [_sweep(rows), _scatter(rows), _models(rows), *confusions]


def _plot_sweep(rows: list[Row]) -> Axes:
    swept = _swept(rows)
    axes = new_axes(1.4 + 0.2 * len(swept), xlabel="accuracy, % (mean and range of ten runs)")
    for small, colour, label in ((False, OWN, "paper: steady"), (True, TWIN, "paper: scattered")):
        group = {level: runs for level, (each, runs) in enumerate(swept.items()) if _is_small(each) == small}
        values = np.array(list(group.values()))
        axes.hlines(list(group), values.min(axis=1), values.max(axis=1), colour)
        axes.plot(values.mean(axis=1), list(group), "o", c=colour, label=label)
    axes.set_yticks(range(len(swept)), list(map(str, swept)))
    axes.invert_yaxis()
    axes.figure.legend(loc="outside upper center", ncols=2)
    return axes


def _plot_confusion(confusion: Confusion) -> Axes:
    axes = new_axes(4.2, xlabel="answer", ylabel="true room")
    axes.figure.colorbar(
        axes.imshow(confusion.grid(), "Blues", vmin=0, vmax=1), label="share of the true room"
    )
    named = [shortened(name) for name in confusion.names] if len(confusion.names) <= MAX_NAMED_ROOMS else []
    axes.set_xticks(range(len(named)), named, rotation=90)
    axes.set_yticks(range(len(named)), named)
    return axes


def plots(rows: list[Row]) -> dict[str, Axes]:
    confusions = {f"confusion-{split}": _plot_confusion(_confusion(rows, split)) for split in _splits(rows)}
    return {"topologies": _plot_sweep(rows)} | confusions
