"""Single experiments of "Deep CNN for Indoor Localization in IoT-Sensor Systems". Each returns flat rows."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from roomprint.benchmark.papers.plan import Row
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import split_reads
from roomprint.dataset.twin.paper import REALISATIONS, SIGMA_DB, PaperLayout
from roomprint.labeling.survey import Survey
from roomprint.models.base import Settings
from roomprint.models.networks.architectures import (
    CLASSIC_NN,
    CLASSIC_NN2,
    CNN_LOC_WC,
    CNN_LOC_WOC,
    Cnn,
    Perceptron,
    Shape,
)
from roomprint.models.networks.image import RadioImage
from roomprint.models.networks.training import PAPER_OPTIMISERS, Recipe, Trainer
from roomprint.models.ranging import PathLoss
from roomprint.models.registry import create_model

TRAINING_REALISATIONS = round(0.8 * REALISATIONS)
NEW_POINTS = 2_000
BAYES_STEPS_A_SIDE = 20
CURVE_POINTS = 15
SURVEY_STEPS = 200
SCORED_WINDOWS = 2_000


class Design(NamedTuple):
    widths: tuple[int, ...]
    convolutional: bool = True
    kurtosis: str | None = None


CONTROL = "CNNLocWC without the plane"
PRINTED = "CNNLocWC, eq. 3 as printed"
DESIGNS = {
    "Classic NN": Design(CLASSIC_NN, False),
    "Classic NN2": Design(CLASSIC_NN2, False),
    "CNNLocWoC": Design(CNN_LOC_WOC),
    "CNNLocWC": Design(CNN_LOC_WC, kurtosis="deviation"),
    PRINTED: Design(CNN_LOC_WC, kurtosis="printed"),
    CONTROL: Design(CNN_LOC_WC),
    "0 layers": Design((120,), False),
    "1 layer": Design((200,)),
    "3 layers": Design((120, 200, 300)),
    "4 layers": Design((40, 90, 300, 400)),
    "5 layers": Design((40, 90, 300, 400, 700)),
}


@dataclass(frozen=True)
class Scene:
    aps: int = 10
    cell_m: float = 2.0
    reads: int = 20
    layout: int = 0
    """Seeds the positions of access points and training points, and the noise."""


class Sample(NamedTuple):
    dbm: Floats
    """[window, read, ap]."""
    cell: Ints


def simulate(scene: Scene) -> tuple[PaperLayout, Sample, dict[str, Sample]]:
    """The layout, its training windows, and test windows at the `same` points and at `new` ones."""
    rng = np.random.default_rng(scene.layout)
    layout = PaperLayout.random(rng, scene.aps, scene.cell_m)
    new_points = layout.new_points(rng, NEW_POINTS // layout.cells_a_side**2)

    def sample(points: Floats, realisations: int) -> Sample:
        dbm = layout.draw(points, rng, scene.reads, realisations).reshape(-1, scene.reads, scene.aps)
        return Sample(dbm, np.repeat(layout.cell_of(points), realisations))

    training = sample(layout.points, TRAINING_REALISATIONS)
    same = sample(layout.points, REALISATIONS - TRAINING_REALISATIONS)
    return layout, training, {"same": same, "new": sample(new_points, 1)}


def _marks(layout: PaperLayout, tests: dict[str, Sample], guesses: dict[str, Ints]) -> Row:
    row = {}
    for points, test in tests.items():
        apart = np.abs(layout.cell_corners[guesses[points]] - layout.cell_corners[test.cell]).max(axis=1)
        row[f"accuracy_{points}"] = float((apart == 0).mean())
        row[f"errors_{points}"] = int((apart > 0).sum())
        row[f"errors_next_door_{points}"] = int((apart == layout.cell_m).sum())
    return row


def train_network(
    scene: Scene, method: str, optimiser: str, batch: int, steps: int, seed: int, device: str
) -> list[Row]:
    """Train for a fixed number of steps. The test windows are only ever scored, never consulted."""
    layout, training, tests = simulate(scene)
    design, dbm = DESIGNS[method], torch.from_numpy(training.dbm)
    image = RadioImage(scene.aps, design.kurtosis).fit(dbm)
    shape = Shape(image.planes, scene.aps, scene.reads, layout.cells_a_side**2)
    first_weights, batches = np.random.default_rng([scene.layout, seed]).integers(2**63, size=2).tolist()
    network = (Cnn if design.convolutional else Perceptron)(shape, design.widths).initialise(first_weights)
    recipe = Recipe(batch, PAPER_OPTIMISERS[optimiser], steps)
    trainer = Trainer(network, image(dbm), torch.from_numpy(training.cell), recipe, batches, device)

    started, curve = time.process_time(), []
    while not trainer.finished:
        loss = trainer.advance(-(-steps // CURVE_POINTS))
        curve.append((trainer.steps, loss))
    trained = time.process_time()
    guesses = {
        points: trainer.scores(image(torch.from_numpy(test.dbm))).argmax(dim=1).numpy()
        for points, test in tests.items()
    }
    costs = {
        "train_seconds": trained - started,
        "predict_ms": 1000 * (time.process_time() - trained) / sum(map(len, guesses.values())),
        "loss_curve": curve,
    }
    choices = {"method": method, "optimiser": optimiser, "batch": batch, "steps": steps, "seed": seed}
    return [vars(scene) | choices | _marks(layout, tests, guesses) | costs]


def bayes_rule(layout: PaperLayout, dbm: Floats) -> Ints:
    """The likeliest cell given the true path loss and a position uniform over the area.

    No method does better on new points. A window's mean level is a sufficient statistic.
    """
    steps = (np.arange(BAYES_STEPS_A_SIDE) + 0.5) * layout.cell_m / BAYES_STEPS_A_SIDE
    within = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    means, variance = dbm.mean(axis=1), SIGMA_DB**2 / dbm.shape[1]
    evidence = [
        logsumexp(-cdist(means, layout.mean_dbm(corner + within), "sqeuclidean") / (2 * variance), axis=1)
        for corner in layout.cell_corners
    ]
    return np.argmax(evidence, axis=0)


def run_baselines(scene: Scene) -> list[Row]:
    layout, training, tests = simulate(scene)
    fingerprints = training.dbm.reshape(len(layout.points), -1, scene.aps).mean(axis=1, dtype=np.float64)
    model, cells = PathLoss.fit(layout.aps, layout.points, fingerprints), layout.cell_of(layout.points)
    methods = {
        "Trilateration": lambda dbm: layout.cell_of(model.linear(dbm[:, 0])),
        "Trilateration, mean of T reads": lambda dbm: layout.cell_of(model.linear(dbm.mean(axis=1))),
        "Trilateration, non-linear": lambda dbm: layout.cell_of(model.nonlinear(dbm.mean(axis=1))),
        "Nearest mean": lambda dbm: cells[cdist(dbm.mean(axis=1), fingerprints).argmin(axis=1)],
        "Bayes rule": lambda dbm: bayes_rule(layout, dbm),
    }
    return [
        vars(scene)
        | {"method": method}
        | _marks(layout, tests, {points: guess(test.dbm) for points, test in tests.items()})
        for method, guess in methods.items()
    ]


def try_on_survey(
    survey: Survey, name: str, fold: int, kurtosis: str, steps: int, seed: int, device: str
) -> list[Row]:
    """`cnn2d-kurtosis` with one reading of eq. 3, or with `none`, marked on each held-out visit."""
    scheme = Scheme.choose(survey.reads, survey.site)
    split = split_reads(survey.reads, scheme, seed=seed)
    training, test = split.folds[fold].windows(Scene.reads)
    test = test.take(slice(None, None, -(-len(test) // SCORED_WINDOWS)))
    settings = Settings(max_steps=steps, seed=seed + fold, device=device, options={"kurtosis": kurtosis})
    locator = create_model("cnn2d-kurtosis", settings).fit(training, survey.site, scheme)
    right = locator.predict(test).place == locator.places.of(test.reads)[test.ends]
    _, visit = np.unique(test.reads.session[test.ends], return_inverse=True)
    accuracies = (np.bincount(visit, right) / np.bincount(visit)).tolist()
    return [{"survey": name, "split": split.name, "fold": fold, "kurtosis": kurtosis, "visits": accuracies}]
