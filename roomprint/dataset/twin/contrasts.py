"""The evidence of change. A contrast is a link's power minus what it was on an earlier visit to its spot
or, where spots were visited once, minus what the other spots predict.

Contrasts that share a stop share its offset, those that share a transmitter and days share its drift, and
the rest is each link's own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roomprint.core.reads import Bools, Floats, Ints
from roomprint.dataset.twin.links import Links

MIN_TRANSMITTERS_FOR_RADIOS = 8
MIN_CORRELATION_OF_ONE_RADIO = 0.7
MIN_Z_OF_ONE_RADIO = 4.5
MISSES_THAT_MEAN_OFF = 3.0


@dataclass(frozen=True, eq=False)
class Contrasts:
    link: Ints
    earlier: Ints
    """The link that it is compared with, or the same one where it is compared with a prediction."""
    db: Floats
    """Scaled to the variance of one visit's change."""

    def __len__(self) -> int:
        return len(self.link)

    def take(self, which: Bools) -> Contrasts:
        return Contrasts(self.link[which], self.earlier[which], self.db[which])

    @classmethod
    def between_visits(cls, links: Links, power: Floats) -> Contrasts:
        # Visits that follow each other are more alike than two picked at random, so the order is shuffled.
        turn = np.random.default_rng(0).permutation(len(links.spot))
        order = np.lexsort((turn[links.stop], links.cell))
        again = np.flatnonzero(np.diff(links.cell[order]) == 0)
        earlier, link = np.sort([order[again], order[again + 1]], axis=0)
        return cls(link, earlier, (power[link] - power[earlier]) / np.sqrt(2))

    def sharing(self, of_link: Ints) -> Ints:
        """[contrast], equal where both sides have equal values."""
        return of_link[self.link].astype(np.int64) * (int(of_link.max()) + 1) + of_link[self.earlier]

    def sharing_drift(self, links: Links, day_of_stop: Ints) -> Ints:
        """[contrast], equal for one transmitter between the same days."""
        return self.sharing(day_of_stop[links.stop]) * len(links.channel) + links.transmitter[self.link]


def shared_variance(values: Floats, groups: Ints) -> float | None:
    """The mean product of two values of one group; None where too few groups have two."""
    _, group, size = np.unique(groups, return_inverse=True, return_counts=True)
    if (size > 1).sum() < 2:
        return None
    products = np.bincount(group, values) ** 2 - np.bincount(group, values**2)
    return max(float((products / np.maximum(size - 1, 1)).sum() / size[size > 1].sum()), 0.0)


def shrunk_means(values: Floats, groups: Ints, count: int, doubt: float) -> Floats:
    """Each group's mean, as if it also held `doubt` zeros."""
    return np.bincount(groups, values, count) / (np.bincount(groups, minlength=count) + doubt)


def find_radios(links: Links, contrasts: Contrasts, day: Ints) -> Ints:
    """[transmitter], the first of those that change in step with it, as one access point's networks do."""
    radio = np.arange(len(links.channel))
    if len(radio) < MIN_TRANSMITTERS_FOR_RADIOS or not len(contrasts):
        return radio
    _, row = np.unique(contrasts.sharing(links.stop), return_inverse=True)
    _, drift = np.unique(contrasts.sharing_drift(links, day), return_inverse=True)
    own = contrasts.db - shrunk_means(contrasts.db, row, 0, 1.0)[row]
    own -= shrunk_means(own, drift, 0, 1.0)[drift]
    at, shape = (row, links.transmitter[contrasts.link]), (row.max() + 1, len(radio))
    values, ones = (sparse.csc_array((each, at), shape) for each in (own, np.ones(len(own))))
    together = sparse.triu(ones.T @ ones, 1).tocoo()
    one, other, count = (each[together.data > 7] for each in (*together.coords, together.data))
    if not len(count):
        return radio
    squares = (values.power(2).T @ ones).tocsr()
    scale = np.sqrt(squares[one, other] * squares[other, one]) + 1e-9
    correlation = np.clip((values.T @ values).tocsr()[one, other] / scale, 0, 0.999)
    alike = correlation > MIN_CORRELATION_OF_ONE_RADIO
    alike &= np.arctanh(correlation) * np.sqrt(count - 3) > MIN_Z_OF_ONE_RADIO
    for first, second in sorted(zip(one[alike].tolist(), other[alike].tolist(), strict=True)):
        if radio[first] == first and radio[second] == second:
            radio[second] = first
    return radio


def find_switched_off(links: Links, day: Ints, reliable: Bools) -> tuple[Bools, Bools]:
    """Both [day, transmitter]: where it was off, and where the day's stops would have heard it if on."""
    days, spots, count = int(day.max()) + 1, int(links.spot.max()) + 1, len(links.channel)
    heard = np.zeros((days, count), bool)
    heard[day[links.stop], links.transmitter] = True
    usually = np.bincount(links.cell[reliable], minlength=spots * count).reshape(spots, count) > 0
    expected = np.zeros((days, count))
    for channel in range(links.scans.shape[1]):
        stops, columns = links.scans[:, channel] > 0, links.channel == channel
        visited = sparse.csr_array((np.ones(stops.sum()), (day[stops], links.spot[stops])), (days, spots))
        expected[:, columns] = visited.sign() @ usually[:, columns]
    telling = expected >= MISSES_THAT_MEAN_OFF
    return telling & ~heard, telling
