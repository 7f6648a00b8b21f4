"""Fitting a twin to a survey: first what happens within a visit, then between visits, then the map."""

from dataclasses import replace
from functools import partial

import numpy as np

from roomprint.core.reads import Floats, Reads, factorize
from roomprint.dataset.spikes import tame_survey
from roomprint.dataset.twin.fit_change import ChangeFit
from roomprint.dataset.twin.fit_fading import fit_fading
from roomprint.dataset.twin.fit_hopping import fit_hopping, fit_nulls
from roomprint.dataset.twin.fit_map import Trend, draw_map
from roomprint.dataset.twin.fit_neighbours import match_survey
from roomprint.dataset.twin.fit_pathloss import fit_path_loss
from roomprint.dataset.twin.fit_receiver import Threshold, fit_receiver, level_step
from roomprint.dataset.twin.fit_roughness import fit_roughness
from roomprint.dataset.twin.fit_spots import find_spots, laid_out_by_sound
from roomprint.dataset.twin.itinerary import DAY_S
from roomprint.dataset.twin.links import Links
from roomprint.dataset.twin.observations import Observations
from roomprint.dataset.twin.occasions import Occasions
from roomprint.dataset.twin.twin import Twin
from roomprint.labeling.floors import with_room_floors
from roomprint.labeling.survey import AnySurvey, as_survey

MAX_TRANSMITTERS = 5000


def fit_twin(survey: AnySurvey, seed: int = 0) -> Twin:
    """Fit a twin to all labelled reads of a survey. To judge a model with it, pass the training part only.

    Many buildings would have given these reads. `seed` picks one, so the map is as rough as a real one.
    """
    notes: list[str] = []
    survey, rng = as_survey(survey), np.random.default_rng([seed, 2])
    reads = with_room_floors(_commonest_transmitters(survey.reads, notes), survey.site)
    reads, spot_of_read, spots = find_spots(tame_survey(reads), notes)
    links, step = Links.of(reads, spot_of_read), level_step(reads.dbm)
    fading, depth, power, noise = fit_fading(links, step, notes)
    receiver, duty = fit_receiver(links, power, reads.dbm, step, notes)
    fading = fit_hopping(fading, reads, links, step)
    receiver = fit_nulls(receiver, reads, links, power, duty) if fading.hopping else receiver
    spots = spots if spots.in_metres else laid_out_by_sound(spots, links, power)

    session = reads.session[links.first_read]
    begun = reads.time[np.searchsorted(reads.session, session)]
    calendar = Occasions(day_starts_s=_dead_hour(begun))
    days, day = np.unique(calendar.day_of(begun), return_inverse=True)
    device, devices = factorize([reads.sessions[each].device for each in session])
    threshold, off = Threshold.of(receiver, fading, links), np.zeros((len(days), len(links.channel)), bool)
    seen = Observations(links, spots, threshold, power, noise, day, days.tolist(), device, devices, off)
    path_loss_of = partial(fit_path_loss, transmitters=reads.transmitters, site=survey.site, spots=spots)
    found = ChangeFit(seen, path_loss_of, rng, notes)

    evidence = seen.evidence(found.change.visit_db**2 + found.change.offset_db**2, found.change.absent)
    path_loss = path_loss_of(evidence)
    trend = Trend.of(path_loss, spots)
    shadowing, shadows = draw_map(fit_roughness(evidence, trend), evidence, trend, found.radio, rng)
    shaded = trend.dbm + shadows.db(trend.sector, spots.room)
    shadowing = match_survey(shadowing, evidence, shaded, spots.in_metres, rng)
    return Twin(
        survey.site,
        reads.transmitters,
        found.radio,
        depth,
        duty,
        spots,
        path_loss,
        shadowing,
        fading,
        receiver,
        found.change,
        replace(calendar, days=found.days, devices=found.devices),
        seed,
        tuple(notes),
        shadows if spots.in_metres else None,
        found.revisited,
    )


def _commonest_transmitters(reads: Reads, notes: list[str]) -> Reads:
    if len(reads.transmitters) <= MAX_TRANSMITTERS:
        return reads
    notes.append(f"The twin has the {MAX_TRANSMITTERS} most heard of {len(reads.transmitters)} transmitters.")
    kept = np.argsort(-np.bincount(reads.transmitter), kind="stable")[:MAX_TRANSMITTERS]
    return reads.keep_readings(np.isin(reads.transmitter, kept))


def _dead_hour(times: Floats) -> float:
    """The time of day, in seconds, opposite the one at which these usually fall."""
    usual = np.angle(np.exp(2j * np.pi * (times % DAY_S) / DAY_S).sum()) / (2 * np.pi)
    return float((usual + 0.5) * DAY_S)
