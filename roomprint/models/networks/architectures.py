"""The networks' layers. Each maps radio images [window, plane, transmitter, read] to scores by place."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import skip_init

from roomprint.models.networks.first_block import FirstBlock

DROPOUT = 0.3
CONVNET_DROPOUT = 0.1
CONVNET_KERNEL = 3
POSITIONS_AT_ONCE = 2_500

CNN_LOC_WOC = (200, 120)
CNN_LOC_WC = (200, 300)
CLASSIC_NN = (1500, 3000, 2000, 1200, 120)
CLASSIC_NN2 = (100, 200, 120)


class Shape(NamedTuple):
    planes: int
    transmitters: int
    reads: int
    places: int

    @property
    def inputs(self) -> int:
        return self.planes * self.transmitters * self.reads


class Network(nn.Module):
    """Draws from its own generator, for first weights and dropout alike, and never from torch's."""

    generator: torch.Generator
    positions = 1
    """At how many positions of a window each weight outside the dense layers is used."""
    windows_at_once = 512

    def initialise(self, seed: int) -> Self:
        """Glorot's uniform weights, since they suit layers both with and without a ReLU, and zero biases."""
        generator = torch.Generator().manual_seed(seed)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter, generator=generator)
            else:
                nn.init.zeros_(parameter)
        return self

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def multiplications(self) -> int:
        """Roughly how many it takes to answer for one window."""
        dense = sum(layer.weight.numel() for layer in self.modules() if isinstance(layer, nn.Linear))
        return dense + (self.weights - dense) * self.positions

    def dropout(self, features: Tensor, rate: float) -> Tensor:
        if not self.training:
            return features
        kept = torch.rand(features.shape, generator=self.generator, device=features.device) >= rate
        return features * kept / (1 - rate)

    def scores(self, images: Tensor) -> Tensor:
        """As calling the network, but in parts that fit the processor's cache."""
        return torch.cat([self(part) for part in images.split(self.windows_at_once)])

    def loss(self, images: Tensor, places: Tensor) -> Tensor:
        return functional.cross_entropy(self(images).float(), places)


def _dense(*widths: int) -> nn.ModuleList:
    return nn.ModuleList(skip_init(nn.Linear, before, after) for before, after in pairwise(widths))


class Perceptron(Network):
    """Dense layers of these widths, each with ReLU and dropout, then one output a place."""

    def __init__(self, shape: Shape, widths: Sequence[int]) -> None:
        super().__init__()
        self.hidden = _dense(shape.inputs, *widths)
        self.output = skip_init(nn.Linear, widths[-1], shape.places)

    def forward(self, images: Tensor) -> Tensor:
        features = images.flatten(1)
        for layer in self.hidden:
            features = self.dropout(layer(features).relu(), DROPOUT)
        return self.output(features)


class Cnn(Network):
    """Conv(p, 2) for each of `filters`, with Max-pooling(2, 2) after the first, then FC(120) and dropout."""

    def __init__(self, shape: Shape, filters: Sequence[int]) -> None:
        super().__init__()
        first, *later = (skip_init(nn.Conv2d, *widths, 2) for widths in pairwise((shape.planes, *filters)))
        self.first = FirstBlock(first)
        self.later = nn.ModuleList(layer.to(memory_format=torch.channels_last) for layer in later)
        self.positions = math.ceil(shape.transmitters / 2) * math.ceil(shape.reads / 2)
        self.windows_at_once = math.ceil(POSITIONS_AT_ONCE / self.positions)
        self.hidden, self.output = _dense(self.positions * filters[-1], 120, shape.places)

    def forward(self, images: Tensor) -> Tensor:
        features = self.first(images)
        for layer in self.later:
            features = layer(functional.pad(features, (0, 1, 0, 1))).relu_()
        features = self.hidden(features.permute(0, 2, 3, 1).flatten(1)).relu()
        return self.output(self.dropout(features, DROPOUT))


class Topology(NamedTuple):
    first: int = 10
    second: int = 10
    dense: int = 12

    def __str__(self) -> str:
        return f"c{self.first}c{self.second}d{self.dense}"


class SeriesNet(Network):
    """Twice convolution, ReLU and pooling along one series, then two dense layers with dropout between."""

    def __init__(self, shape: Shape, topology: Topology) -> None:
        super().__init__()
        # Both convolutions take 2 off the length and both poolings halve it; zeros make it come out even.
        self.pooled = max(1, math.ceil((shape.inputs - 6) / 4))
        self.positions = 2 * self.pooled
        self.padding = 4 * self.pooled + 6 - shape.inputs
        self.first = skip_init(nn.Conv1d, 1, topology.first, CONVNET_KERNEL)
        self.second = skip_init(nn.Conv1d, topology.first, topology.second, CONVNET_KERNEL)
        widths = (self.pooled * topology.second, topology.dense, topology.dense, shape.places)
        self.third, self.fourth, self.output = _dense(*widths)

    def forward(self, images: Tensor) -> Tensor:
        features = functional.pad(images.flatten(1), (0, self.padding))[:, None]
        for layer in (self.first, self.second):
            features = functional.max_pool1d(layer(features), 2).relu()
        features = self.dropout(self.third(features.flatten(1)).relu(), CONVNET_DROPOUT)
        return self.output(self.fourth(features).relu())


class Recurrent(Network):
    """A GRU over the reads, oldest first. Its states are averaged and classified."""

    def __init__(self, shape: Shape, width: int = 48) -> None:
        super().__init__()
        self.gru = nn.GRU(shape.transmitters, width, batch_first=True, device="meta").to_empty(device="cpu")
        self.output = skip_init(nn.Linear, width, shape.places)
        self.positions = 10 * shape.reads  # a step through time costs far more than its few products

    def forward(self, images: Tensor) -> Tensor:
        states, _ = self.gru(images[:, 0].transpose(1, 2))
        return self.output(self.dropout(states.mean(dim=1), DROPOUT))


class Denoiser(Network):
    """Encodes each read. In training, reads are corrupted and their code must also restore them."""

    def __init__(self, shape: Shape, width: int = 128, code: int = 64) -> None:
        super().__init__()
        self.widen, self.encode, self.decode = _dense(shape.transmitters, width, code, shape.transmitters)
        self.output = skip_init(nn.Linear, code, shape.places)
        self._reads = shape.reads

    @property
    def multiplications(self) -> int:
        return self.weights * self._reads

    def _code(self, reads: Tensor) -> Tensor:
        return self.encode(self.widen(reads).relu()).relu()

    def forward(self, images: Tensor) -> Tensor:
        return self.output(self._code(images[:, 0].transpose(1, 2)).mean(dim=1))

    def loss(self, images: Tensor, places: Tensor) -> Tensor:
        reads = images[:, 0].transpose(1, 2)
        # One draw a window, not a read: a new visit shifts or hides a transmitter for all its reads.
        shift = 0.2 * torch.randn(reads[:, :1].shape, generator=self.generator, device=reads.device)
        code = self._code((reads + shift) * (self.dropout(torch.ones_like(shift), 0.1) > 0))
        restoring = functional.mse_loss(self.decode(code).float(), reads.float())
        return restoring + functional.cross_entropy(self.output(code.mean(dim=1)).float(), places)
