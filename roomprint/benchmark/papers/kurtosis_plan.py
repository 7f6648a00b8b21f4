"""Which experiments of the kurtosis paper to run."""

from dataclasses import replace

from roomprint.benchmark.cells import Cell
from roomprint.benchmark.papers import kurtosis_figures as paper
from roomprint.benchmark.papers.kurtosis_cells import (
    CONTROL,
    PRINTED,
    SURVEY_STEPS,
    TRAINING_REALISATIONS,
    Scene,
    run_baselines,
    train_network,
    try_on_survey,
)
from roomprint.benchmark.papers.plan import Request
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import split_reads
from roomprint.dataset.twin.paper import POINTS_PER_CELL, SIDE_M

LAYOUTS = 5
SEEDS = 3
SMALL_NETWORK_STEPS = 2_000
"""The paper gives no count for its dense networks; the small ones converge in about this many."""

QUICK_CUTS = (
    "one layout and one seed, so no spread; Adam only; other T only with 5 m cells; 0 to 2 layers only; "
    "and no control or second reading for kurtosis in the simulation"
)


def _network(request: Request, scene: Scene, method: str, optimiser: str = "Adam", seed: int = 0) -> Cell:
    batch = paper.BATCH[scene.cell_m, scene.aps]
    _, steps = paper.TABLES_3_4[scene.cell_m, scene.aps][optimiser]
    if method.startswith("CNNLocWC"):
        batch, steps = paper.KURTOSIS_BATCH, paper.KURTOSIS_STEPS
    elif method in ("Classic NN2", "0 layers"):
        steps = SMALL_NETWORK_STEPS
    if request.epochs:
        points = round(SIDE_M / scene.cell_m) ** 2 * POINTS_PER_CELL[scene.cell_m]
        steps = request.epochs * (points * TRAINING_REALISATIONS // batch)
    choices = {"optimiser": optimiser, "batch": batch, "steps": steps, "seed": seed, "device": request.device}
    return Cell(train_network, scene=scene, method=method, **choices)


def plan(request: Request) -> list[Cell]:
    """The cells, the headline tables' first."""
    full, first = not request.quick, Scene(layout=request.seed)
    cells = []
    for layout in range(LAYOUTS if full else 1):
        scene = replace(first, layout=request.seed + layout)
        methods = ["CNNLocWC", "Classic NN", "CNNLocWoC", "Classic NN2"] + [PRINTED, CONTROL] * full
        cells += [_network(request, scene, method) for method in methods] + [Cell(run_baselines, scene=scene)]
    for name, survey in request.surveys.items():
        split = split_reads(survey.reads, Scheme.choose(survey.reads, survey.site), seed=request.seed)
        shared = {"steps": SURVEY_STEPS, "seed": request.seed, "device": request.device}
        cells += [
            Cell(try_on_survey, survey=survey, name=name, fold=fold, kurtosis=kurtosis, **shared)
            for fold in range(len(split.folds) if full else 1)
            for kurtosis in ("none", "deviation", "printed")
        ]
    depths = ["5 layers", "4 layers", "3 layers"] * full + ["1 layer", "0 layers"]
    cells += [_network(request, first, method) for method in depths]
    cells += [_network(request, first, "CNNLocWoC", seed=seed) for seed in range(1, SEEDS if full else 1)]
    for cell_m, aps in reversed(paper.BATCH):
        scene = replace(first, cell_m=cell_m, aps=aps)
        cells += [_network(request, scene, "CNNLocWoC", optimiser) for optimiser in ["SGD", "RMSProp"] * full]
        for reads in paper.READS if full or cell_m == 5 else [scene.reads]:
            if (varied := replace(scene, reads=reads)) != first:
                cells.append(_network(request, varied, "CNNLocWoC"))
    return cells


def notes(request: Request) -> list[str]:
    return [
        "Same points: fresh noise at the training points, as in the paper. New points: anywhere in a cell.",
        "The Bayes rule knows the true path loss; on new points no method can be expected to beat it.",
        f"In simulation every network trained for {request.epochs:,} epochs."
        if request.epochs
        else "Networks trained for the paper's number of iterations, where it gives one.",
    ]
