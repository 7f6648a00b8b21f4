"""Kernel ridge regression from a window's levels to the places on the map that heard the like.

Unlike the likelihood, it discounts transmitters that move together, such as one router's many SSIDs.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.summary import Heard, strength_of

SHARPNESS = 2.5
FAINTEST_VOTE = 0.01


@dataclass(frozen=True, eq=False)
class Regression:
    spots: Floats
    """[transmitter, spot], unit columns."""
    coefficients: Floats
    """[target, spot]."""
    sharpness: Floats
    targets: Ints
    """[state], whose votes it gets: on the map its own, and for a fingerprint those of its place."""

    @classmethod
    def fit(cls, strengths: Floats, nearness: Floats, targets: Ints, ridge: Floats | float) -> Regression:
        """From `strengths` [spot, transmitter] to `nearness` [spot, target]. `ridge` discounts each spot."""
        from scipy.linalg import cho_factor, cho_solve

        strengths = (strengths / (np.linalg.norm(strengths, axis=1, keepdims=True) + 1e-9)).astype(np.float32)
        distance = 1 - strengths @ strengths.T
        sharpness = np.float32(SHARPNESS / max(np.median(distance), 1e-3))
        kernel = np.exp(-sharpness * distance)
        kernel[np.diag_indices_from(kernel)] += ridge
        coefficients = cho_solve(cho_factor(kernel), nearness)
        return cls(
            np.ascontiguousarray(strengths.T),
            np.ascontiguousarray(coefficients.T),
            np.array(sharpness),
            targets,
        )

    def likeness(self, window: Heard) -> Floats:
        """[spot], as a cosine over the transmitters that were scanned."""
        strengths = strength_of(window.level, window.rate)
        likeness = strengths @ self.spots[window.columns] / (math.sqrt(strengths @ strengths) + 1e-9)
        if len(window.unscanned):
            scanned = np.delete(self.spots, window.unscanned, axis=0)
            likeness /= np.sqrt(np.einsum("ts,ts->s", scanned, scanned) + np.float32(1e-6))
        return likeness

    def votes(self, likeness: Floats, states: Ints) -> Floats:
        """[state], the log of its share of the highest vote."""
        kernel, targets = np.exp(self.sharpness * (likeness - 1)), self.targets[states]
        few = 3 * len(targets) < len(self.coefficients)
        votes = self.coefficients[targets] @ kernel if few else (self.coefficients @ kernel)[targets]
        return np.log(np.maximum(votes / max(votes.max(), 1e-20), np.float32(FAINTEST_VOTE)))
