"""Marking a model's answers, and the figures that sum them up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from roomprint.core.reads import Floats, Ints, Texts, factorize
from roomprint.dataset.places import Places
from roomprint.dataset.windows import Windows

CONFIDENCE = 0.95
OTHER_FLOOR_M = 1e6


def interval_over_visits(right: Floats, visit: Ints) -> tuple[float, float]:
    """A 95% interval for accuracy that counts visits, since a visit's windows are right or wrong together.

    It is the Bayesian bootstrap's, by its mean and variance, with half a visit all right and half a visit
    all wrong added. So it is Jeffreys' interval where each visit is all or nothing, and a few flawless
    visits do not claim certainty.
    """
    _, member, windows = np.unique(visit, return_inverse=True, return_counts=True)
    score = np.append(np.bincount(member, right) / windows, [0, 1])
    weight = np.append(windows * (windows.sum() / (windows**2).sum()), [0.5, 0.5])
    mean = np.average(score, weights=weight)
    variance = np.average((score - mean) ** 2, weights=weight) / (weight.sum() + 1)
    size, tail = mean * (1 - mean) / variance - 1, (1 - CONFIDENCE) / 2
    low, high = betaincinv(mean * size, (1 - mean) * size, [tail, 1 - tail])
    return float(min(low, right.mean())), float(max(high, right.mean()))


def _truth(test: Windows, places: Places) -> Ints:
    """[window], its place. A grid cell that training never entered stands for the nearest one that it did."""
    truth = places.of(test.reads)[test.ends]
    if places.scheme.cell_size:
        rows = test.ends[truth == -2]
        metres = np.linalg.norm(test.reads.position[rows, None] - places.position, axis=2)
        floors = np.nan_to_num(np.abs(test.reads.floor[rows, None] - places.floor))
        truth[truth == -2] = (metres + OTHER_FLOOR_M * floors).argmin(axis=1)
    return truth


@dataclass(frozen=True, eq=False)
class Marks:
    """One entry for each window that was tested."""

    truth: Texts
    answer: Texts
    visit: Texts
    position: Floats
    floor: Floats
    error_m: Floats
    """NaN where the label or the answer has no position."""
    floors_off: Floats

    @classmethod
    def of(cls, test: Windows, places: Places, answers: dict[str, Any]) -> Marks:
        reads, truth, names = test.reads, _truth(test, places), np.array(places.names, object)
        session = np.array([header.id for header in reads.sessions], object)[reads.session[test.ends]]
        position, floor = reads.position[test.ends], reads.floor[test.ends]
        columns: tuple[Any, ...] = (
            names[truth.clip(0)],
            names[np.array(answers["place"], np.int64)],
            session if places.scheme.cell_size else session + "\n" + names[truth.clip(0)],
            position,
            floor,
            np.linalg.norm(np.array(answers["position"], np.float64).reshape(-1, 2) - position, axis=1),
            np.abs(np.array(answers["floor"], np.float64) - floor),
        )
        return cls(*(column[truth >= 0] for column in columns))

    @classmethod
    def concat(cls, parts: Sequence[Marks]) -> Marks:
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def accuracy(self) -> float:
        return float((self.truth == self.answer).mean())

    @property
    def errors(self) -> Floats:
        return self.error_m[~np.isnan(self.error_m)]

    def figures(self) -> dict[str, float | int | None]:
        visit, visits = factorize(self.visit.tolist())
        low, high = interval_over_visits((self.truth == self.answer).astype(np.float64), visit)
        errors, floors_off = self.errors, self.floors_off[~np.isnan(self.floors_off)]
        several_floors = len(floors_off) and (
            np.nanmax(self.floor) > np.nanmin(self.floor) or floors_off.any()
        )
        return {
            "accuracy": self.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "mean_error_m": float(errors.mean()) if len(errors) else None,
            "median_error_m": float(np.median(errors)) if len(errors) else None,
            "p90_error_m": float(np.quantile(errors, 0.9)) if len(errors) else None,
            "floor_accuracy": float((floors_off == 0).mean()) if several_floors else None,
            "visits": len(visits),
            "windows": len(self),
        }

    def confusion(self, index: dict[str, int]) -> list[tuple[int, int, int]]:
        """(truth, answer, windows) for each pair that occurred."""
        pairs = Counter(zip(self.truth.tolist(), self.answer.tolist(), strict=True))
        return sorted((index[truth], index[answer], count) for (truth, answer), count in pairs.items())
