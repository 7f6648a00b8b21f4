"""Conv(p, 2), ReLU and Max-pooling(2, 2) as one matrix product.

On one or two input planes torch's convolution and pooling kernels take longer than the rest of the network.
Here the four positions of each pooling window are four contiguous matrices, so pooling is elementwise.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _PooledProduct(torch.autograd.Function):
    """relu(max over p of patches[p] @ weights), with a gradient for the weights alone."""

    @staticmethod
    def forward(context: Any, patches: Tensor, weights: Tensor) -> Tensor:
        candidates = patches @ weights
        pooled = torch.maximum(candidates[0], candidates[1])
        for other in candidates[2:]:
            torch.maximum(pooled, other, out=pooled)
        context.save_for_backward(patches, candidates, pooled.relu_())
        return pooled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        patches, candidates, pooled = context.saved_tensors
        won = torch.eq(candidates, pooled, out=candidates)
        ties = (won[0] + won[1]).add_(won[2]).add_(won[3]).clamp_(min=1)
        won.mul_(torch.div(gradient, ties, out=ties))
        return None, patches.flatten(0, 1).T @ won.flatten(0, 1)


class FirstBlock(nn.Module):
    """[window, plane, height, width] to [window, filter, height / 2, width / 2], rounded up."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def plain(self, images: Tensor) -> Tensor:
        features = self.convolution(functional.pad(images, (0, 1, 0, 1))).relu()
        return functional.max_pool2d(features, 2, ceil_mode=True)

    def forward(self, images: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return self.plain(images)
        count, planes, height, width = images.shape
        rows, columns, taps = (height + 1) // 2, (width + 1) // 2, 4 * planes
        padded = functional.pad(images, (0, 1 + width % 2, 0, 1 + height % 2))
        squares = padded.unfold(2, 2, 1).unfold(3, 2, 1).unflatten(3, (columns, 2)).unflatten(2, (rows, 2))
        # Two taps more: a 1 for the bias, and a 0 because bf16 kernels work on pairs.
        patches = images.new_zeros(2, 2, count, rows, columns, taps + 2)
        patches[..., :taps].unflatten(-1, (planes, 2, 2)).copy_(squares.permute(3, 5, 0, 2, 4, 1, 6, 7))
        patches[..., taps] = 1
        if height % 2:
            patches[1, :, :, -1] = 0
        if width % 2:
            patches[:, 1, :, :, -1] = 0
        bias: Any = self.convolution.bias
        weights = torch.cat([self.convolution.weight.flatten(1).T, bias[None], torch.zeros_like(bias)[None]])
        pooled = _PooledProduct.apply(patches.view(4, -1, taps + 2), weights.to(images.dtype))
        return pooled.view(count, rows, columns, -1).permute(0, 3, 1, 2)
