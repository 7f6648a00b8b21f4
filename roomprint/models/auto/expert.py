"""An expert: candidate locations, and the evidence that a window gives for each."""

import dataclasses
from typing import NamedTuple

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.models.auto.field import TERMS, Device, Field, Match
from roomprint.models.auto.regression import Regression
from roomprint.models.auto.summary import Heard, sum_by

USUAL_WEIGHTS = (0.5, 0.5, 0.5, 0.15, 0.2, 0.1, 0.0, 1.0, 0.0)
"""For the field's terms, the prior and the regression. They stand where a survey cannot validate others."""


LEVELLING_WEIGHTS = np.array(USUAL_WEIGHTS[:-2], np.float32) / 2
OUTSIDE_WEIGHTS = np.array([1.0, 0.0, 0.5, 0.15, 0.2, 0.1, 0.5], np.float32)
"""With no preference for the surveyor's device, or a fainter laptop would be put outside."""


ABOUT_OFFSET = np.isin([*TERMS, "prior", "regression"], ("same_device", "any_device"))


class Evidence(NamedTuple):
    match: Match
    """With the prior and the regression as its last terms."""
    doubts: Floats
    """Signs of being outside: how unlike every spot the window is, and how much better it fits beyond."""


class Belief(NamedTuple):
    states: Ints
    chance: Floats
    """[state], summing to 1."""
    misfit: float
    doubts: Floats


def softmax(scores: Floats) -> Floats:
    chance = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -50))
    return chance / chance.sum(axis=-1, keepdims=True)


@dataclasses.dataclass(eq=False)
class Expert:
    field: Field
    """Its states go on past those below, into the surroundings of the surveyed area."""
    position: Floats
    """[state, 3]: x, y and floor."""
    places: Ints
    """[state, few], the places that it may lie in."""
    shares: Floats
    """[state, few], the chance of each."""
    log_prior: Floats
    regression: Regression | None = None
    weights: Floats = dataclasses.field(default_factory=lambda: np.array(USUAL_WEIGHTS, np.float32))

    def evidence(self, window: Heard, device: Device) -> Evidence:
        match = self.field.match(window, device, len(self.position))
        count = match.states.searchsorted(len(self.position))
        votes: Floats = np.zeros(count, np.float32)
        unlikeness = beyond = 0.0
        if count < len(match.states):
            scores = OUTSIDE_WEIGHTS @ match.terms
            match, beyond = match.take(slice(count)), scores[count:].max() - scores[:count].max()
        if self.regression:
            # The regression knows nothing of devices, so it gets the levels without their offset.
            offset = softmax(LEVELLING_WEIGHTS @ match.terms) @ match.offset
            likeness = self.regression.likeness(window.lowered(offset))
            votes, unlikeness = self.regression.votes(likeness, match.states), 1 - float(likeness.max())
        terms = np.concatenate([match.terms, [self.log_prior[match.states], votes]])
        return Evidence(match._replace(terms=terms), np.array([unlikeness, beyond]))

    def believe(self, window: Heard, device: Device) -> Belief:
        return self.weigh(self.evidence(window, device))

    def offset(self, match: Match) -> tuple[float, float]:
        """dB by which the window reads higher, and its variance, judged by the levels' shape alone."""
        chance = softmax((self.weights * ~ABOUT_OFFSET) @ match.terms)
        mean = float(chance @ match.offset)
        return mean, float(chance @ np.square(match.offset - mean))

    def weigh(self, evidence: Evidence) -> Belief:
        match, doubts = evidence
        chance = softmax(self.weights @ match.terms)
        return Belief(match.states, chance, float(chance @ match.misfit), doubts)

    def place_chances(self, states: Ints, chance: Floats, count: int) -> Floats:
        mass = chance[:, None] * self.shares.take(states, axis=0)
        return sum_by(self.places.take(states, axis=0).ravel(), mass.ravel(), count)
