"""The training loop that the locators and the reproductions share."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from roomprint.core.errors import RoomprintError
from roomprint.models.networks.architectures import Network

BF16_MULTIPLICATIONS = 500_000
"""Below this many a window, converting to bf16 costs more than it saves."""

type Optimiser = Callable[[Iterable[Tensor]], torch.optim.Optimizer]

# Table 2 of "Deep CNN for Indoor Localization in IoT-Sensor Systems", which gives SGD no momentum.
# At that rate SGD crawls, so it gets the usual 0.9.
PAPER_OPTIMISERS: dict[str, Optimiser] = {
    "SGD": partial(torch.optim.SGD, lr=0.0005, momentum=0.9, fused=True),
    "RMSProp": partial(torch.optim.RMSprop, lr=0.0005, alpha=0.99, eps=1e-7),
    "Adam": partial(torch.optim.Adam, lr=0.0005, betas=(0.9, 0.8), eps=1e-7, fused=True),
}
SMALL_NETWORK_ADAM: Optimiser = partial(torch.optim.Adam, lr=0.005, fused=True)


def find_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise RoomprintError(f"There is no device {name!r}. Choose cpu, cuda, cuda:N or mps.") from None
    found = torch.accelerator.current_accelerator(check_available=True)
    if device.type != "cpu" and not (
        found and found.type == device.type and (device.index or 0) < torch.accelerator.device_count()
    ):
        raise RoomprintError(
            f"This torch finds no device {name!r}. Use cpu, or install a torch built for it."
        )
    return device


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class Recipe:
    batch: int
    optimiser: Optimiser = PAPER_OPTIMISERS["Adam"]
    steps: int = 0
    """The most that are taken; 0 sets no bound."""
    anneal: bool = False
    """Whether the rate falls to 0 over the last third of `steps`, which settles the weights."""


class Trainer:
    """Takes steps on shuffled batches. When to stop is the caller's choice."""

    def __init__(
        self, network: Network, images: Tensor, places: Tensor, recipe: Recipe, seed: int, device: str = "cpu"
    ) -> None:
        self.device = find_device(device)
        self.network, self.recipe, self.steps = network.to(self.device), recipe, 0
        network.generator = torch.Generator(self.device).manual_seed(seed)
        self._bf16 = has_bf16(self.device) and network.multiplications >= BF16_MULTIPLICATIONS
        self._images, self._places = self._placed(images), places.to(self.device)
        self._optimiser = recipe.optimiser(network.parameters())
        self._rate = self._optimiser.defaults["lr"]
        self._batches = self._shuffled()

    def _placed(self, images: Tensor) -> Tensor:
        return images.to(self.device, torch.bfloat16 if self._bf16 else torch.float32).contiguous()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16)

    def _shuffled(self) -> Iterator[Tensor]:
        count = len(self._places)
        size = min(self.recipe.batch, count)
        while True:
            order = torch.randperm(count, generator=self.network.generator, device=self.device)
            yield from order[: count - count % size].split(size)

    @property
    def finished(self) -> bool:
        return 0 < self.recipe.steps <= self.steps

    def advance(self, steps: int) -> float:
        """Take this many steps, or those that are left, and return their mean loss."""
        self.network.train()
        steps = min(steps, self.recipe.steps - self.steps) if self.recipe.steps else steps
        total = torch.zeros((), device=self.device)
        for _, rows in zip(range(steps), self._batches, strict=False):
            if self.recipe.anneal and self.recipe.steps:
                left = 1 - self.steps / self.recipe.steps
                self._optimiser.param_groups[0]["lr"] = self._rate * min(1, 3 * left)
            with self._precision():
                loss = self.network.loss(self._images[rows], self._places[rows])
            loss.backward()
            self._optimiser.step()
            self._optimiser.zero_grad()
            total += loss.detach()
            self.steps += 1
        return total.item() / steps

    def scores(self, images: Tensor) -> Tensor:
        """[window, place] on the CPU, at the precision of training."""
        self.network.eval()
        with torch.no_grad(), self._precision():
            return self.network.scores(self._placed(images)).float().cpu()


class Plateau:
    """Says when a loss has stopped falling."""

    def __init__(self, patience: int, least_gain: float = 0.005) -> None:
        self._patience, self._least_gain = patience, least_gain
        self._mark, self._waited = math.inf, 0

    def reached(self, loss: float) -> bool:
        self._waited += 1
        if loss < self._mark - self._least_gain:
            self._mark, self._waited = loss, 0
        return self._waited >= self._patience
