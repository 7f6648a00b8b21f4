"""The experiments of "Exploiting the Use of Convolutional Neural Networks for Localization in Indoor
Environments". Each cell returns one row a run."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from roomprint.benchmark.cells import Cell
from roomprint.benchmark.papers.plan import Request, Row
from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Ints
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import split_reads
from roomprint.dataset.twin.scenes import four_rooms
from roomprint.dataset.windows import DEFAULT_READS, Windows
from roomprint.labeling.site import Site
from roomprint.labeling.survey import Survey
from roomprint.models.base import Settings
from roomprint.models.networks.architectures import SeriesNet, Shape, Topology
from roomprint.models.networks.bank import SeriesBank
from roomprint.models.networks.image import RadioImage
from roomprint.models.networks.locators import ConvNet1D
from roomprint.models.networks.training import Plateau
from roomprint.models.registry import create_model

TOPOLOGIES = [Topology(*sizes) for sizes in product((5, 10, 15), (5, 10, 15), (6, 12, 24))]
QUICK_TOPOLOGIES = [Topology(5, 5, 6), Topology(), Topology(15, 15, 24)]
RUNS = 10
BATCH = 16
AVERAGED_READS = 5
STEPS_BETWEEN_CHECKS = 2_000
LEAST_GAIN = 0.004
MOST_STEPS, QUICK_STEPS = 100_000, 20_000
OTHER_MODELS = ("convnet1d", "gru", "autoencoder", "forest")
OTHER_RUNS = 3

QUICK_CUTS = (
    f"3 of the 27 topologies, at most {QUICK_STEPS:,} steps, one fold of held-out visits, "
    "and one run of the other models"
)


class _InputsOnly(ConvNet1D):
    """Chooses transmitters and names places as `convnet1d` does, and learns nothing."""

    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None:
        pass


def moving_average(dbm: Tensor) -> Tensor:
    """Each read becomes the mean of the last few in its window that heard the transmitter."""
    padded = torch.nn.functional.pad(dbm, (0, 0, AVERAGED_READS - 1, 0), value=torch.nan)
    return padded.unfold(1, AVERAGED_READS, 1).nanmean(dim=3)


def _sides(survey: Survey, split: str, fold: int, seed: int) -> tuple[Scheme, Windows, Windows]:
    """Windows that share no read, to train on and to test."""
    scheme = Scheme.choose(survey.reads, survey.site)
    chosen = split_reads(survey.reads, scheme, split, seed=seed).folds[fold]
    training, test = chosen.windows(DEFAULT_READS, stride=DEFAULT_READS)
    if not len(training) or not len(test):
        raise RoomprintError("The survey is too short for windows that do not overlap. Record for longer.")
    return scheme, training, test


def series_data(
    survey: Survey, split: str, fold: int, seed: int, averaged: bool = False
) -> tuple[list[str], list[tuple[Tensor, Tensor]]]:
    """The places' names, and (images, places) for training and for the test."""
    scheme, training, test = _sides(survey, split, fold, seed)
    source = _InputsOnly(Settings(seed=seed)).fit(training, survey.site, scheme)
    training = training.take(source.places.of(training.reads)[training.ends] >= 0)
    levels = [moving_average(dbm) if averaged else dbm for dbm in map(source.inputs, (training, test))]
    image = RadioImage(len(source.used)).fit(levels[0])
    places = [torch.from_numpy(source.places.of(side.reads)[side.ends]) for side in (training, test)]
    return source.places.names, list(zip(map(image, levels), places, strict=True))


def train_topology(
    survey: Survey, topology: Topology, split: str, fold: int, averaged: bool, request: Request
) -> list[Row]:
    """Ten runs, for `request.epochs` or until their mean training loss has stopped falling."""
    names, ((images, places), (test_images, truth)) = series_data(survey, split, fold, request.seed, averaged)
    *seeds, batches = np.random.default_rng([request.seed, *topology]).integers(2**63, size=RUNS + 1).tolist()
    shape = Shape(1, images.shape[2], images.shape[3], len(names))
    networks = [SeriesNet(shape, topology).initialise(seed) for seed in seeds]
    bank, plateau = SeriesBank(networks, batches, request.device), Plateau(2, LEAST_GAIN)
    steps_an_epoch = max(1, len(places) // BATCH)
    most = request.epochs or max(1, (QUICK_STEPS if request.quick else MOST_STEPS) // steps_an_epoch)
    epochs, converged = 0, False
    while epochs < most and not converged:
        stage = min(max(1, STEPS_BETWEEN_CHECKS // steps_an_epoch), most - epochs)
        loss = bank.train(images, places, BATCH, stage).mean().item()
        epochs, converged = epochs + stage, not request.epochs and plateau.reached(loss)

    shared = {"method": str(topology), "split": split, "fold": fold, "averaged": averaged} | {
        "weights": networks[0].weights,
        "epochs": epochs,
        "converged": converged,
        "windows": len(truth),
    }
    rows = []
    for run, guess in enumerate(bank.scores(test_images).argmax(dim=2)):
        rows.append(shared | {"run": run, "accuracy": (guess == truth).double().mean().item()})
        if topology == Topology() and not averaged:
            pairs = Counter(zip(truth.tolist(), guess.tolist(), strict=True))
            rows[-1]["confusion"] = [(names[a], names[b], n) for (a, b), n in sorted(pairs.items()) if a >= 0]
    return rows


def train_model(survey: Survey, model: str, split: str, fold: int, request: Request) -> list[Row]:
    """A registry model, as `roomprint train` makes it, on the same windows."""
    scheme, training, test = _sides(survey, split, fold, request.seed)
    rows = []
    for run in range(1 if request.quick else OTHER_RUNS):
        settings = Settings(seed=request.seed + run, device=request.device)
        locator = create_model(model, settings).fit(training, survey.site, scheme)
        right = locator.predict(test).place == locator.places.of(test.reads)[test.ends]
        row = {"method": model, "split": split, "fold": fold, "averaged": False, "windows": len(test)}
        rows.append(row | {"run": run, "accuracy": float(right.mean())})
    return rows


def plan(request: Request) -> list[Cell]:
    if len(request.surveys) > 1:
        raise RoomprintError("convnet-1d runs on one survey. Give --survey once.")
    (survey,) = request.surveys.values() or [four_rooms(np.random.default_rng(request.seed))]
    held_out = split_reads(survey.reads, Scheme.choose(survey.reads, survey.site), seed=request.seed)
    folds = [("shuffled", 0)] + [
        (held_out.name, fold) for fold in range(1 if request.quick else len(held_out.folds))
    ]
    trials = [(Topology(), *fold, averaged) for fold in folds for averaged in (False, True)]
    sweep = QUICK_TOPOLOGIES if request.quick else TOPOLOGIES
    trials += [(topology, "shuffled", 0, False) for topology in reversed(sweep) if topology != Topology()]
    shared = {"survey": survey, "request": replace(request, surveys={})}
    return [
        Cell(train_topology, topology=topology, split=split, fold=fold, averaged=averaged, **shared)
        for topology, split, fold, averaged in trials
    ] + [
        Cell(train_model, model=model, split=split, fold=fold, **shared)
        for model in OTHER_MODELS
        for split, fold in folds
    ]


def notes(request: Request) -> list[str]:
    origins = sorted({each.origin for survey in request.surveys.values() for each in survey.reads.sessions})
    return [
        f"The data is your survey ({', '.join(origins)})."
        if origins
        else "The paper's data is not public, so this is a simulated four-room scene of its size.",
        f"Each topology trained for {request.epochs:,} epochs."
        if request.epochs
        else "Each topology trained until its loss stopped falling; the paper used --epochs 20000.",
    ]
