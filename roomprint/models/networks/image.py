"""From levels in dBm to the radio image that a network sees: scaling and the kurtosis plane."""

from typing import Self

import torch
from torch import Tensor, nn

READINGS_OF_EQ_3 = ("deviation", "printed")
UNHEARD_MARGIN_DB = 5.0
TINY = 1e-3


def kurtosis_plane(levels: Tensor, reading: str = "deviation") -> Tensor:
    """Equations 1-3 of "Deep CNN for Indoor Localization in IoT-Sensor Systems", on [window, read, AP]:

        kur[k, m] = mean over reads t of ((R[t, m] - mu[k]) / sigma[k])^4,   mu[k] = mean over APs of R[k, :]

    As `printed`, sigma[k] is the mean square of R[k, :]; the other reading takes its standard `deviation`.
    The sum over t is expanded in central moments, so the cost is linear in the number of reads.
    """
    mu = levels.mean(dim=2, keepdim=True)
    if reading == "printed":
        sigma = levels.square().mean(dim=2, keepdim=True)
    else:
        sigma = (levels - mu).square().mean(dim=2, keepdim=True).sqrt()
    own_mean = levels.mean(dim=1, keepdim=True)
    apart, shift = levels - own_mean, own_mean - mu
    squares = apart.square()
    second, third, fourth = (
        power.mean(dim=1, keepdim=True) for power in (squares, squares * apart, squares.square())
    )
    moment = fourth + shift * (4 * third + shift * shift * shift + 6 * second * shift)
    return moment.clamp(min=0) / sigma.clamp(min=TINY).square().square()


class RadioImage(nn.Module):
    """[window, read, transmitter] in dBm, NaN where unheard, to [window, plane, transmitter, read].

    Levels go to [0, 1] as in the paper, with "unheard" at 0. The kurtosis plane has a very long
    tail, so its logarithm is taken. Each plane is then centred by transmitter and scaled to unit spread.
    """

    span: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, transmitters: int, kurtosis: str | None = None) -> None:
        super().__init__()
        self.kurtosis = kurtosis
        self.planes = 2 if kurtosis else 1
        self.register_buffer("span", torch.tensor([-100.0, 0.0]))
        self.register_buffer("centre", torch.zeros(self.planes, transmitters, 1))
        self.register_buffer("spread", torch.ones(self.planes, 1, 1))

    def fit(self, dbm: Tensor) -> Self:
        if len(heard := dbm[~dbm.isnan()]):
            self.span = torch.stack([heard.min() - UNHEARD_MARGIN_DB, heard.max()])
        planes = self._planes(dbm)
        self.centre = planes.mean(dim=(0, 3))[:, :, None]
        variance = (planes - self.centre).square().mean(dim=(0, 2, 3))
        self.spread = variance.sqrt().clamp(min=TINY)[:, None, None]
        return self

    def _planes(self, dbm: Tensor) -> Tensor:
        low, high = self.span[0], self.span[1]
        levels = ((torch.where(dbm.isnan(), low, dbm) - low) / (high - low)).clamp(min=0)
        planes = [levels]
        if self.kurtosis:
            planes.append((kurtosis_plane(levels, self.kurtosis) + 1).log())
        return torch.stack(planes, dim=1).transpose(2, 3)

    def forward(self, dbm: Tensor) -> Tensor:
        return (self._planes(dbm) - self.centre) / self.spread
