"""Kernel ridge regression from a window's levels to the places on the map that heard the like.

Unlike the likelihood, it discounts transmitters that move together, such as one router's many SSIDs.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.summary import Summary

RIDGE = 0.1
SHARPNESS = 2.5
FAINTEST_VOTE = 0.01


@dataclass(frozen=True, eq=False)
class Regression:
    spots: Floats
    """[transmitter, spot], unit columns."""
    coefficients: Floats
    """[state, spot]."""
    sharpness: Floats

    @classmethod
    def fit(cls, spots: Summary, nearness: Floats) -> Regression:
        """`nearness` [spot, state] is the target: a bump around each spot."""
        from scipy.linalg import cho_factor, cho_solve

        strengths = spots.strength
        scanned = spots.scanned > 0
        strengths = np.where(scanned, strengths, strengths.sum(axis=0) / np.maximum(scanned.sum(axis=0), 1))
        strengths = (strengths / (np.linalg.norm(strengths, axis=1, keepdims=True) + 1e-9)).astype(np.float32)
        distance = 1 - strengths @ strengths.T
        sharpness = np.float32(SHARPNESS / max(np.median(distance), 1e-3))
        kernel = np.exp(-sharpness * distance) + np.float32(RIDGE) * np.eye(len(distance), dtype=np.float32)
        coefficients = cho_solve(cho_factor(kernel), nearness)
        return cls(
            np.ascontiguousarray(strengths.T), np.ascontiguousarray(coefficients.T), np.array(sharpness)
        )

    def votes(self, window: Summary, states: Ints) -> Floats:
        """[state], the log of its share of the highest vote."""
        heard = window.heard.nonzero()[0]
        strengths = window.take(heard).strength
        likeness = strengths @ self.spots[heard] / (np.sqrt(strengths @ strengths) + np.float32(1e-9))
        if not window.scanned.all():
            likeness /= np.sqrt((window.scanned > 0) @ np.square(self.spots) + np.float32(1e-6))
        kernel = np.exp(self.sharpness * (likeness - 1))
        few = 3 * len(states) < len(self.coefficients)
        votes = self.coefficients[states] @ kernel if few else (self.coefficients @ kernel)[states]
        return np.log(np.maximum(votes / max(votes.max(), 1e-20), np.float32(FAINTEST_VOTE)))
