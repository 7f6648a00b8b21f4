"""The networks as locators. docs/models.md lists where they depart from their papers."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Bools, Ints
from roomprint.dataset.windows import Windows
from roomprint.labeling.site import Site
from roomprint.models.base import Arrays, Prediction
from roomprint.models.features import LevelLocator, rank_in_place, thinned
from roomprint.models.networks import architectures as layers
from roomprint.models.networks.architectures import Network, Shape
from roomprint.models.networks.image import READINGS_OF_EQ_3, RadioImage
from roomprint.models.networks.training import (
    PAPER_OPTIMISERS,
    SMALL_NETWORK_ADAM,
    Plateau,
    Recipe,
    Trainer,
)

BATCH = 64
SMALL_NETWORK_RECIPE = Recipe(BATCH, SMALL_NETWORK_ADAM, anneal=True)
CHECKS = 12
PATIENCE = 3
MOST_VALIDATION_WINDOWS = 256
MOST_INPUT_VALUES = 2**25
MOST_WEIGHTS = 500_000_000

# The default number of steps is what this many multiplications buy, within bounds.
MULTIPLICATIONS_BUDGET = 2e11
UPDATE_COST = 40
"""What updating a weight costs, in multiplications."""
FEWEST_STEPS, MOST_STEPS = 150, 1_200


def _validation(place: Ints, rng: np.random.Generator) -> Bools:
    """Up to a tenth of each place's windows. They overlap the others, so they show convergence, not accuracy.

    Whole visits would often be a place's only one, and their rising loss would end training at once.
    """
    spare = np.flatnonzero(rank_in_place(place, rng) % 10 == 9)
    return np.isin(np.arange(len(place)), rng.permutation(spare)[:MOST_VALIDATION_WINDOWS])


class NetworkLocator(LevelLocator):
    default_transmitters = 32
    recipe = Recipe(BATCH, PAPER_OPTIMISERS["Adam"], anneal=True)

    image: RadioImage
    network: Network

    @abstractmethod
    def _layers(self, shape: Shape) -> Network: ...

    def _kurtosis(self) -> str | None:
        return None

    def _build(self) -> None:
        self.image = RadioImage(len(self.used), self._kurtosis())
        self.network = self._layers(Shape(self.image.planes, len(self.used), self.reads, len(self.places)))

    @property
    def pipeline(self) -> nn.Module:
        """From `inputs` to probabilities by place."""
        return nn.Sequential(self.image, self.network, nn.Softmax(dim=1))

    def inputs(self, windows: Windows) -> Tensor:
        """[window, read, used transmitter] in dBm, NaN where unheard. A short window repeats its reads."""
        back = np.arange(self.reads)[::-1]
        parts = []
        for part in windows.resized(self.reads).chunks(self.used):
            source = self.reads - 1 - back % part.sizes[:, None]
            parts.append(self.levels(part)[np.arange(len(part))[:, None], source])
        return torch.from_numpy(np.concatenate(parts))

    def _step_bound(self) -> int:
        if self.settings.max_steps is not None:
            return self.settings.max_steps
        step = BATCH * self.network.multiplications + UPDATE_COST * self.network.weights
        return int(np.clip(round(MULTIPLICATIONS_BUDGET / step, -1), FEWEST_STEPS, MOST_STEPS))

    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None:
        self._build()
        if self.network.weights > MOST_WEIGHTS:
            raise RoomprintError(
                f"{self.name} would have {self.network.weights:,} weights; the limit is {MOST_WEIGHTS:,}. "
                "Use fewer transmitters or shorter windows."
            )
        kept = thinned(place, max(MOST_INPUT_VALUES // (self.reads * len(self.used)), len(self.places)), rng)
        if len(kept) < len(place):
            self.notes.append(f"Only {len(kept):,} windows of this size are held for training.")
        dbm, places = self.inputs(windows.take(kept)), torch.from_numpy(place[kept])
        images = self.image.fit(dbm)(dbm)
        held = torch.from_numpy(_validation(place[kept], rng))
        first_weights, batches = rng.integers(2**63, size=2).tolist()
        recipe = replace(self.recipe, steps=self._step_bound())
        self.network.initialise(first_weights)
        trainer = Trainer(self.network, images[~held], places[~held], recipe, batches, self.settings.device)
        watched = held if held.any() else ~held
        self._train(trainer, images[watched], places[watched])
        self.network.cpu().eval()

    def _train(self, trainer: Trainer, images: Tensor, places: Tensor) -> None:
        between_checks = math.ceil(min(trainer.recipe.steps or MOST_STEPS, MOST_STEPS) / CHECKS)
        plateau, least = Plateau(PATIENCE), math.inf
        best: dict[str, Tensor] = {}
        while not trainer.finished:
            trainer.advance(between_checks)
            loss = functional.cross_entropy(trainer.scores(images), places).item()
            if loss < least or not best:
                least, best = loss, {name: each.clone() for name, each in self.network.state_dict().items()}
            if plateau.reached(loss):
                break
        self.network.load_state_dict(best)
        self.notes.append(
            f"Training stopped at its bound of {trainer.steps:,} steps; --max-steps 0 lifts it."
            if trainer.finished
            else f"Training stopped after {trainer.steps:,} steps, when the validation loss no longer fell."
        )

    def _predict(self, windows: Windows) -> Prediction:
        with torch.inference_mode():
            scores = self.network.scores(self.image(self.inputs(windows)))
        return self._answer(windows, scores.double().softmax(dim=1).numpy())

    def _learnt(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in self.pipeline.state_dict().items()}

    def _recall(self, arrays: Arrays) -> None:
        self._build()
        try:
            self.pipeline.eval().load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})
        except RuntimeError as error:
            raise ValueError("its weights do not fit its network") from error


class ConvNet1D(NetworkLocator):
    """c10c10d12 of "Exploiting the Use of Convolutional Neural Networks for Localization in Indoor
    Environments".

    Not given there, and chosen here: one series with each transmitter's reads in turn, kernels of 3 without
    padding, dropout 0.1. Adam replaces the paper's SGD, which needs tens of thousands of steps.
    """

    name = "convnet1d"
    recipe = SMALL_NETWORK_RECIPE

    def _layers(self, shape: Shape) -> Network:
        return layers.SeriesNet(shape, layers.Topology())


class Cnn2D(NetworkLocator):
    """CNNLocWoC of "Deep CNN for Indoor Localization in IoT-Sensor Systems".

    Chosen here: convolutions keep the image's size, a ReLU follows FC(120), the loss is cross-entropy, and
    the [0, 1] image is also centred and scaled.
    """

    name = "cnn2d"
    default_reads = 20

    def _layers(self, shape: Shape) -> Network:
        return layers.Cnn(shape, layers.CNN_LOC_WOC)


class Cnn2DKurtosis(Cnn2D):
    """CNNLocWC of the same paper: a second plane of kurtosis, and 300 filters in the second layer.

    Its eq. 3 is printed as a mean of squares where kurtosis needs a standard deviation. The option
    `kurtosis` chooses between the two readings, or `none` as a control. The plane enters as a logarithm.
    """

    name = "cnn2d-kurtosis"
    choices: ClassVar = {"kurtosis": (*READINGS_OF_EQ_3, "none")}

    def _kurtosis(self) -> str | None:
        return None if self.option("kurtosis") == "none" else self.option("kurtosis")

    def _layers(self, shape: Shape) -> Network:
        return layers.Cnn(shape, layers.CNN_LOC_WC)


class Mlp(NetworkLocator):
    """Classic NN of "Deep CNN for Indoor Localization in IoT-Sensor Systems", with ReLU between layers."""

    name = "mlp"
    default_reads = 20

    def _layers(self, shape: Shape) -> Network:
        return layers.Perceptron(shape, layers.CLASSIC_NN)


class Mlp2(Mlp):
    """Classic NN2 of the same paper, with ReLU between layers."""

    name = "mlp2"

    def _layers(self, shape: Shape) -> Network:
        return layers.Perceptron(shape, layers.CLASSIC_NN2)


class Gru(NetworkLocator):
    """The recurrent network that the 1D paper leaves for later; the design is ours."""

    name = "gru"
    recipe = SMALL_NETWORK_RECIPE

    def _layers(self, shape: Shape) -> Network:
        return layers.Recurrent(shape)


class Autoencoder(NetworkLocator):
    """The denoising autoencoder that the 1D paper leaves for later; the design is ours."""

    name = "autoencoder"
    recipe = SMALL_NETWORK_RECIPE

    def _layers(self, shape: Shape) -> Network:
        return layers.Denoiser(shape)
