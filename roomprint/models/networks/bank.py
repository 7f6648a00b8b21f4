"""Many runs of one 1D ConvNet, trained at once.

A network of a thousand weights spends its time in torch's overhead. Here each layer of all the runs is one
batched matrix product, with windows along the last axis, and the gradients are written out.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from roomprint.models.networks.architectures import CONVNET_DROPOUT, CONVNET_KERNEL, SeriesNet
from roomprint.models.networks.training import find_device

RATE, MOMENTUM = 0.001, 0.005
"""The paper's SGD, with Nesterov momentum."""
SCORING_WINDOWS = 256


def _where_positive(gradient: Tensor, gate: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward(gradient, gate, 0)


class SeriesBank:
    """The runs differ in first weights and dropout. They see the same batches in the same order."""

    def __init__(
        self, networks: Sequence[SeriesNet], seed: int, device: str = "cpu", dropout: float = CONVNET_DROPOUT
    ) -> None:
        self._device, self._dropout = find_device(device), dropout
        self._generator = torch.Generator(self._device).manual_seed(seed)
        self._padding, self._pooled = networks[0].padding, networks[0].pooled
        # Each is [run, output, input] or, for a bias, [run, output, 1]; all lie in one vector.
        stacks = [
            torch.stack([each.detach().reshape(len(each), -1) for each in same])
            for same in zip(*(network.parameters() for network in networks), strict=True)
        ]
        stacks[:2] = [torch.cat(stacks[:2], dim=2)]  # the first bias is a weight on a row of ones
        self._all = torch.cat([stack.flatten() for stack in stacks]).to(self._device)
        self._gradient, self._velocity = torch.zeros_like(self._all), torch.zeros_like(self._all)
        sizes = [stack.numel() for stack in stacks]
        self._weights, self._gradients = (
            [part.view_as(stack) for part, stack in zip(vector.split(sizes), stacks, strict=True)]
            for vector in (self._all, self._gradient)
        )

    def _patches(self, images: Tensor) -> Tensor:
        """[window, even or odd, tap, position]: what the first convolution multiplies."""
        series = functional.pad(images.to(self._device).flatten(1), (0, self._padding))
        taps = functional.pad(series.unfold(1, CONVNET_KERNEL, 1), (0, 1), value=1.0)
        return taps.unflatten(1, (-1, 2)).permute(0, 2, 3, 1)

    def _forward(self, patches: Tensor, kept: Tensor | None = None) -> list[Tensor]:
        """Every layer's result from patches [2, tap, position, window]. The last is the scores."""
        w1, w2, b2, w3, b3, w4, b4, w5, b5 = self._weights
        runs, count, length = len(w1), patches.shape[-1], 2 * self._pooled
        even1, odd1 = (w1.flatten(0, 1) @ half for half in patches.flatten(2))
        pooled1 = torch.maximum(even1, odd1).relu_().view(runs, -1, (length + 2) * count)
        columns = pooled1.unfold(2, length * count, count).reshape(runs, -1, length * count)
        even2, odd2 = torch.baddbmm(b2, w2, columns).view(runs, -1, 2, count).unbind(2)
        pooled2 = torch.maximum(even2, odd2).relu_()
        third = torch.baddbmm(b3, w3, pooled2).relu_()
        if kept is not None:
            third *= kept
        fourth = torch.baddbmm(b4, w4, third).relu_()
        lead1, lead2 = even1.sub_(odd1), even2 - odd2
        return [lead1, pooled1, columns, lead2, pooled2, third, fourth, torch.baddbmm(b5, w5, fourth)]

    def _back_through(self, layer: int, inputs: Tensor, gradient: Tensor) -> Tensor:
        """Store the gradients of a layer after the first, and return that of its inputs."""
        torch.bmm(gradient, inputs.mT, out=self._gradients[2 * layer - 3])
        torch.sum(gradient, dim=2, keepdim=True, out=self._gradients[2 * layer - 2])
        return torch.bmm(self._weights[2 * layer - 3].mT, gradient)

    def _step(self, patches: Tensor, wanted: Tensor, kept: Tensor) -> Tensor:
        """One update towards `wanted` [place, window], one-hot. Returns each run's loss."""
        lead1, pooled1, columns, lead2, pooled2, third, fourth, scores = self._forward(patches, kept)
        runs, count = len(scores), wanted.shape[1]
        logs = scores.log_softmax(dim=1)
        gradient = (logs.exp() - wanted) / count
        gradient = _where_positive(self._back_through(5, fourth, gradient), fourth)
        gradient = _where_positive(self._back_through(4, third, gradient), third).mul_(kept)
        gradient = _where_positive(self._back_through(3, pooled2, gradient), pooled2)
        even = _where_positive(gradient, lead2)
        gradient = torch.stack([even, gradient - even], dim=2).view(runs, -1, columns.shape[2])
        by_tap = self._back_through(2, columns, gradient).unflatten(1, (-1, CONVNET_KERNEL))
        gradient = torch.zeros_like(pooled1)
        for tap, shifted in enumerate(gradient.unfold(2, columns.shape[2], count).unbind(2)):
            shifted += by_tap[:, :, tap]
        gradient = _where_positive(gradient, pooled1).flatten(0, 1)
        on_even, on_odd = patches.flatten(2)
        first = torch.mm(gradient, on_odd.T, out=self._gradients[0].flatten(0, 1))
        first.addmm_(_where_positive(gradient, lead1), (on_even - on_odd).T)

        self._velocity.mul_(MOMENTUM).add_(self._gradient)
        self._all.sub_(self._gradient.add_(self._velocity, alpha=MOMENTUM), alpha=RATE)
        return logs.flatten(1) @ wanted.flatten() / -count

    @torch.inference_mode()
    def train(self, images: Tensor, places: Tensor, batch: int, epochs: int) -> Tensor:
        """[run]: the mean loss over these epochs."""
        patches, (runs, outputs, _) = self._patches(images), self._weights[-1].shape
        wanted = functional.one_hot(places.to(self._device), outputs).float()
        batch = min(batch, len(places))
        steps, total = len(places) // batch, self._all.new_zeros(runs)
        for _ in range(epochs):
            order = torch.randperm(len(places), generator=self._generator, device=self._device)
            order = order[: steps * batch].view(steps, batch)
            size = (steps, runs, self._weights[3].shape[1], batch)
            draws = torch.rand(size, generator=self._generator, device=self._device)
            kept = draws.ge_(self._dropout).div_(1 - self._dropout)
            inputs, targets = (each[order].movedim(1, -1).contiguous() for each in (patches, wanted))
            for step in zip(inputs, targets, kept, strict=True):
                total += self._step(*step)
        return total.cpu() / (steps * epochs)

    @torch.inference_mode()
    def scores(self, images: Tensor) -> Tensor:
        """[run, window, place]."""
        parts = self._patches(images).split(SCORING_WINDOWS)
        return torch.cat([self._forward(part.movedim(0, -1).contiguous())[-1].mT for part in parts], 1).cpu()
