"""The networks against their papers, and each fast path against plain torch."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from roomprint.core.errors import RoomprintError
from roomprint.dataset.windows import make_windows
from roomprint.models.base import Settings
from roomprint.models.networks import architectures, bank, training
from roomprint.models.networks.architectures import Cnn, SeriesNet, Shape, Topology
from roomprint.models.networks.first_block import FirstBlock
from roomprint.models.networks.image import READINGS_OF_EQ_3, kurtosis_plane
from roomprint.models.registry import create_model
from tests.scenes import small_home


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("reading", READINGS_OF_EQ_3)
def test_kurtosis_plane_is_equations_1_to_3(reading):
    levels = np.random.default_rng(0).random((7, 5))
    expected = np.empty_like(levels)
    for k, m in np.ndindex(levels.shape):
        sigma = np.mean(levels[k] ** 2) if reading == "printed" else np.std(levels[k])
        expected[k, m] = np.mean(((levels[:, m] - levels[k].mean()) / sigma) ** 4)
    np.testing.assert_allclose(kurtosis_plane(torch.tensor(levels)[None], reading)[0], expected)


@pytest.mark.parametrize("flat", [False, True], ids=["noise", "ties"])
@pytest.mark.parametrize("shape", [(1, 10, 20), (2, 5, 25), (2, 3, 2), (1, 1, 1)])
def test_first_block_equals_convolution_relu_and_pooling(shape, flat):
    block = FirstBlock(nn.Conv2d(shape[0], 16, 2))
    images = torch.ones(3, *shape) if flat else noise(3, *shape)
    results = []
    for forward in (block, block.plain):
        output = forward(images)
        results.append((output, *torch.autograd.grad(output, block.parameters(), noise(*output.shape))))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [Shape(1, 3, 10, 4), Shape(1, 5, 3, 2), Shape(1, 1, 1, 3)])
def test_bank_takes_the_same_steps_as_torchs_sgd(shape, monkeypatch):
    monkeypatch.setattr(bank, "RATE", 0.2)  # so that a wrong gradient or momentum shows in a few steps
    monkeypatch.setattr(bank, "MOMENTUM", 0.5)
    images, places = noise(24, *shape[:3]), torch.arange(24) % shape.places
    networks = [SeriesNet(shape, Topology(5, 10, 6)).initialise(seed).eval() for seed in range(3)]
    runs = bank.SeriesBank(networks, seed=0, dropout=0.0)
    runs.train(images, places, batch=24, epochs=6)
    for network, scores in zip(networks, runs.scores(images), strict=True):
        optimiser = torch.optim.SGD(network.parameters(), 0.2, momentum=0.5, nesterov=True)
        for _ in range(6):
            optimiser.zero_grad()
            functional.cross_entropy(network(images), places).backward()
            optimiser.step()
        torch.testing.assert_close(scores, network(images), atol=1e-4, rtol=1e-4)


def test_sizes_follow_from_the_papers_layers():
    assert SeriesNet(Shape(1, 3, 10, 4), Topology()).weights == 40 + 310 + 732 + 156 + 52
    convolutions = (4 + 1) * 200 + (800 + 1) * 120
    dense = (5 * 10 * 120 + 1) * 120 + 121 * 100
    assert Cnn(Shape(1, 10, 20, 100), architectures.CNN_LOC_WOC).weights == convolutions + dense


def fit(name="mlp2", **choices):
    return create_model(name, Settings(**choices)).fit(make_windows(small_home()))


def test_bounds_are_reported_and_can_be_lifted():
    bounded = fit(max_steps=7, max_transmitters=2)
    assert len(bounded.used) == 2
    assert "bound of 7 steps" in bounded.notes[-1]
    lifted = fit(max_steps=0, max_transmitters=0)
    assert len(lifted.used) == 4
    assert "no longer fell" in lifted.notes[-1]


def test_a_cpu_without_bf16_trains_in_float32(monkeypatch):
    monkeypatch.setattr(training, "has_bf16", lambda device: False)
    locator, test = fit("cnn2d", max_steps=20), make_windows(small_home(visits=1, seed=1))
    assert (locator.predict(test).place == locator.places.of(test.reads)).mean() > 0.9


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"device": "toaster"}, "no device 'toaster'"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"options": {"kurtosis": "excess"}}, "deviation, printed"),
    ],
)
def test_a_wrong_choice_is_named(choices, message):
    with pytest.raises(RoomprintError, match=message):
        fit("cnn2d-kurtosis", **choices)
