"""Fitting the experts' weights, their blend and its confidence to held-out questions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from roomprint.core.reads import Bools, Floats
from roomprint.dataset.places import Places
from roomprint.models.auto.blend import (
    USUAL_CALIBRATION,
    USUAL_GATE,
    Blend,
    confidence_clues,
    gate_clues,
    leave_to_fingerprints,
    logistic,
    mean_and_median,
)
from roomprint.models.auto.expert import USUAL_WEIGHTS, Expert
from roomprint.models.auto.field import TERMS, Device
from roomprint.models.auto.validation import Key, Sheet, pick

type Loss = Callable[[Floats], tuple[float, Floats]]

MIN_QUESTIONS = 20
QUESTIONS_A_SAMPLE = 4
"""Windows of one stay are near copies, so this many count as one against a prior."""
LEAST_CHANCE = 1e-3
DISTANCE_WEIGHT = 2.0
"""How many nats an error of the usual size costs."""
MAP_SPREADS = (0.4, 0.4, 0.4, 0.2, 0.2, 0.2, 0.4, 1.0, 5.0)
FINGERPRINT_SPREADS = (*MAP_SPREADS[:-2], 0.01, 1.0)
"""Their prior stays put: holding a visit out leaves its place fewer prints, which would give it away."""
GATE_SPREAD, CALIBRATION_SPREAD = 3.0, 0.5
UNNAMED_WEIGHT = 0.1
SAME_SPOT_WEIGHT = 0.2
DECISIVENESS = np.array([0.0, 0.5, 1.0])
EXTREME_HANDICAP = np.array([1.02, 1.0, 1.02])
"""Half way is never far from the best, so near ties go to it."""
FALSE_ALARM_PERCENT = 1.0
AGEING_MARGIN = 1.1
LEAST_DOUBT_LIMITS = (0.5, 2.0)
"""A survey is too young to show ageing: with a third of its routers gone, windows pass lower limits."""


def _fit(loss: Loss, usual: Any, spreads: Any, least: Any = -np.inf) -> Floats:
    """Minimise a summed loss, given with its gradient, under a normal prior about the usual values."""
    usual, spreads = np.array(usual), np.array(spreads)

    def objective(steps: Floats) -> tuple[float, Floats]:
        value, gradient = loss(usual + steps * spreads)
        return value / QUESTIONS_A_SAMPLE + float(
            steps @ steps
        ) / 2, gradient * spreads / QUESTIONS_A_SAMPLE + steps

    bounds = [(each, np.inf) for each in (least - usual) / spreads]
    options = {"maxiter": 40, "ftol": 1e-5}
    found = minimize(objective, 0 * usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return (usual + found.x * spreads).astype(np.float32)


def _place_loss(hit: Floats, key: Key) -> tuple[float, Floats]:
    named = key.place >= 0
    return float(-np.log(hit + LEAST_CHANCE) @ named), -1.0 * named / (hit + LEAST_CHANCE)


def _distance_loss(guess: Floats, key: Key, scale: float, weight: Any = 1.0) -> tuple[float, Floats]:
    away = np.nan_to_num(guess - key.position) / scale
    distance = np.sqrt((away**2).sum(axis=1, keepdims=True) + 0.05**2)
    weight = DISTANCE_WEIGHT * weight
    return float((weight * distance).sum()), weight * away / (scale * distance)


def _usual_error(guess: Floats, key: Key) -> float:
    errors = np.linalg.norm(guess - key.position, axis=1)
    return max(float(np.nanmean(errors)), 0.1) if np.isfinite(errors).any() else 1.0


def _fit_weights(sheet: Sheet, key: Key, spreads: tuple[float, ...], device: Device) -> Floats:
    hits = sheet.hits(key.place)
    scale = _usual_error(sheet.mean_position(sheet.chances(np.array(USUAL_WEIGHTS))), key)

    def loss(weights: Floats) -> tuple[float, Floats]:
        chance = sheet.chances(weights)
        surprise, by_hit = _place_loss((chance * hits).sum(axis=1), key)
        distance, by_guess = _distance_loss(sheet.mean_position(chance), key, scale)
        by_chance = by_hit[:, None] * hits + (sheet.position @ by_guess[..., None].astype(np.float32))[..., 0]
        by_score = (chance * (by_chance - (chance * by_chance).sum(axis=1, keepdims=True))).astype(np.float32)
        return surprise + distance, (sheet.terms @ by_score[..., None]).sum(axis=0, dtype=np.float64)[:, 0]

    least = np.zeros(len(USUAL_WEIGHTS))
    if device.foreign:
        # Among several devices' prints, one as loud as the window may fit well only for sharing its antenna.
        least[TERMS.index("same_device")] = -np.inf
    return _fit(loss, USUAL_WEIGHTS, spreads, least)


def _fit_gate(clues: Floats, answers: Floats, answer_loss: Loss) -> Floats:
    """Logistic weights for the first expert's share in `answers`, which is [expert, question, ...]."""
    gain = answers[0] - answers[1]

    def loss(weights: Floats) -> tuple[float, Floats]:
        share = logistic(clues @ weights)
        value, by_answer = answer_loss(answers[1] + (share * gain.T).T)
        return value, (share * (1 - share) * (by_answer * gain).reshape(len(share), -1).sum(axis=1)) @ clues

    return _fit(loss, USUAL_GATE, GATE_SPREAD)


def _fit_calibration(clues: Floats, right: Bools) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = clues @ weights
        return float((np.logaddexp(0, odds) - right * odds).sum()), (logistic(odds) - right) @ clues

    return _fit(loss, USUAL_CALIBRATION, CALIBRATION_SPREAD)


def _fit_decisiveness(mass: Floats, points: Floats, key: Key, weight: Floats) -> Floats:
    mean, median = mean_and_median(mass, points)
    errors = np.abs(mean + DECISIVENESS[:, None] * (median - mean) - key.position @ np.array([1, 1j]))
    totals = (np.nan_to_num(errors) @ weight)[:, 0]
    return np.array(DECISIVENESS[(totals * EXTREME_HANDICAP).argmin()])


def _likeness_to_use(key: Key, places: Places) -> Floats:
    """[question]. Users stand between the surveyed spots, unless the named places are those spots."""
    unnamed = (key.place < 0) & (places.scheme.cell_size is None)
    spots_are_places = 2 * unnamed.sum() >= (~key.revisit).sum()
    return np.where(unnamed, UNNAMED_WEIGHT, np.where(key.revisit & ~spots_are_places, SAME_SPOT_WEIGHT, 1))


def _seldom_passed(values: Floats) -> Floats:
    return np.array(AGEING_MARGIN * np.percentile(values, 100 - FALSE_ALARM_PERCENT, axis=0))


def fit_blend(experts: list[Expert], sheets: list[Sheet], key: Key, places: Places, device: Device) -> Blend:
    """Set each expert's weights, and give the blend. The sheets were filled for `device`."""
    if np.isnan(experts[-1].position[:, 0]).any():
        key = key._replace(position=np.full_like(key.position, np.nan))
    by_last = sheets[-1].mean_position(sheets[-1].chances(experts[-1].weights))
    sheets = [sheet.placed_at(np.nan_to_num(by_last)) for sheet in sheets]
    # Cells made up for a survey of positions are no goal in themselves.
    goal = key._replace(place=np.full_like(key.place, -1)) if places.scheme.cell_size else key
    # Fingerprints answer for spots visited before, the map for those between.
    lessons = [(FINGERPRINT_SPREADS, key.revisit, key.place >= 0), (MAP_SPREADS, ~key.revisit, key.revisit)]
    for expert, sheet, (spreads, *choices) in zip(experts, sheets, lessons, strict=False):
        rows = next((rows for rows in choices if rows.sum() >= MIN_QUESTIONS), None)
        if rows is not None:
            expert.weights = _fit_weights(pick(sheet, rows), pick(goal, rows), spreads, device)
    answered = [(sheet, sheet.chances(expert.weights)) for expert, sheet in zip(experts, sheets, strict=True)]
    misfits = np.array([(chance * sheet.misfit).sum(axis=1) for sheet, chance in answered])
    by_place = np.array([sheet.place_chances(chance, len(places)) for sheet, chance in answered])
    doubts = sheets[-1].doubts
    if len(experts) > 1:
        doubts = leave_to_fingerprints(places.unplaced, by_place, np.array([each.doubts for each in sheets]))

    blend = Blend(
        misfit_limit=_seldom_passed(misfits.min(axis=0)),
        doubt_limits=np.maximum(_seldom_passed(doubts), LEAST_DOUBT_LIMITS),
    )
    if (key.place >= 0).sum() < MIN_QUESTIONS:
        return blend  # each place is one spot, seen once: no question was like those that users will ask
    weight = _likeness_to_use(key, places)[:, None]
    if len(experts) > 1:
        clues = gate_clues(misfits, key.size)
        hits = by_place[:, np.arange(len(key.place)), key.place]
        guesses = np.array([sheet.mean_position(chance) for sheet, chance in answered])
        scale = _usual_error(guesses.mean(axis=0), key)
        blend.gates[0] = _fit_gate(clues, hits, lambda hit: _place_loss(hit, key))
        blend.gates[1] = _fit_gate(clues, guesses, lambda guess: _distance_loss(guess, key, scale, weight))

    for_place, for_position = blend.shares(misfits, key.size)
    mass = np.hstack(
        [share[:, None] * chance for share, (_, chance) in zip(for_position, answered, strict=True)]
    )
    blend.decisiveness = _fit_decisiveness(mass, np.hstack([sheet.position for sheet in sheets]), key, weight)
    totals = np.einsum("eq,eqp->qp", for_place, by_place)
    fair = (key.place >= 0) & ~key.hard
    right = totals.argmax(axis=1) == key.place
    blend.calibration = _fit_calibration(confidence_clues(totals.max(axis=1), key.size)[fair], right[fair])
    return blend
