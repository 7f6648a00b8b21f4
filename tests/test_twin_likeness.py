"""A twin's visits are as hard, and its rooms as loud and as different, as those of its survey."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.records import Labels
from roomprint.dataset.twin import fit_twin, routes, scenes
from roomprint.dataset.twin.parameters import Change, Fading, Receiver
from roomprint.dataset.windows import Columns, make_windows
from roomprint.labeling.site import Anchor
from roomprint.labeling.survey import Survey
from tests.hall import (
    hall,
    points_of,
    rng,
    visit,
    without_positions,
)
from tests.scenes import small_home, walk, with_spikes


def nearest_fingerprint_accuracy(training, test):
    columns = Columns(training.transmitters)
    known, asked = (make_windows(reads, stride=10) for reads in (training, test))
    prints = (np.nan_to_num(each.batch(columns).dbm, nan=-100).mean(axis=1) for each in (asked, known))
    return np.mean(training.room[known.ends][cdist(*prints).argmin(axis=1)] == test.room[asked.ends])


@pytest.mark.parametrize("new_points", [False, True])
def test_new_visits_are_as_hard_as_in_the_building_itself(new_points):
    truth = hall(transmitters=10)
    places = points_of(truth, 0)
    real, real_trained, sim_trained = [], [], []
    for seed in range(1, 4):
        training = visit(truth, places, visits=2, reads=20, seed=10 * seed)
        test = visit(
            truth, points_of(truth, seed) if new_points else places, visits=3, reads=10, seed=seed + 40
        )
        twin = fit_twin(Survey(training, truth.site), seed)
        taught, asked = twin.simulate_like(training, rng(seed)), twin.simulate_like(test, rng(seed + 9))
        real.append(nearest_fingerprint_accuracy(training, test))
        real_trained.append(nearest_fingerprint_accuracy(training, asked))
        sim_trained.append(nearest_fingerprint_accuracy(taught, asked))
    assert np.mean(real_trained) == pytest.approx(np.mean(real), abs=0.08)
    assert np.mean(sim_trained) == pytest.approx(np.mean(real), abs=0.08)


def test_room_labels_are_enough():
    truth = hall()
    truth = replace(truth, site=replace(truth.site, rooms=truth.site.rooms[:32]))
    training, test = (
        without_positions(truth.simulate(routes.plan(routes.visits(truth.site, rng(n), 4), 20), rng(n)))
        for n in (1, 2)
    )
    twin = fit_twin(Survey(training))
    simulated = nearest_fingerprint_accuracy(
        *(twin.simulate_like(each, rng(n)) for n, each in enumerate([training, test]))
    )
    assert simulated == pytest.approx(nearest_fingerprint_accuracy(training, test), abs=0.15)
    with pytest.raises(UnsuitableSurveyError, match="no positions"):
        twin.with_transmitters({"new": Anchor(0, 0)})


def test_desks_labelled_as_rooms_are_not_made_alike_by_the_default_change():
    truth = replace(hall(), change=Change(2.8, 1.0, 0.0, 0.0))
    desks = [Labels(f"{x} {y}", None, 1.5 * x, 1.5 * y) for x in range(8) for y in range(5)]
    real, simulated = [], []
    for seed in range(3):
        training, test = (without_positions(visit(truth, desks, reads=30, seed=2 * seed + n)) for n in (0, 1))
        twin = fit_twin(Survey(training), seed)
        assert twin.change.visit_db < 4
        assert "a guess from the rooms that sound most alike" in " ".join(twin.notes)
        real.append(nearest_fingerprint_accuracy(training, test))
        again = (twin.simulate_like(each, rng(2 * seed + n)) for n, each in enumerate([training, test]))
        simulated.append(nearest_fingerprint_accuracy(*again))
    assert np.mean(simulated) == pytest.approx(np.mean(real), abs=0.12)


def mean_levels_by_session(reads):
    link = reads.session[reads.read_of_reading] * len(reads.transmitters) + reads.transmitter
    return (np.bincount(link, reads.dbm) / np.bincount(link)).reshape(len(reads.sessions), -1)


@pytest.mark.parametrize("seed", range(3))
def test_without_positions_rooms_differ_in_the_way_that_they_were_measured_to(seed):
    home = small_home(visits=1, positions=False)
    tables = fit_twin(Survey(home), seed).spot_dbm, mean_levels_by_session(home)
    assert np.corrcoef([(each - each.mean(axis=0)).ravel() for each in tables])[0, 1] > 0.97


def test_without_positions_drawing_alike_rooms_together_does_not_make_them_fainter():
    reads = without_positions(scenes.campus(rng(), rooms=100, visits=1, reads=5).reads)
    # A phone for each half, so that the change is the default and much of the rooms' difference is noise.
    sessions = tuple(replace(each, device="ab"[n % 2]) for n, each in enumerate(reads.sessions))
    reads = replace(reads, sessions=sessions)
    like = fit_twin(Survey(reads)).simulate_like(reads, rng())
    assert like.dbm.mean() == pytest.approx(reads.dbm.mean(), abs=0.35)
    assert len(like.dbm) == pytest.approx(len(reads.dbm), rel=0.025)


def test_a_drawn_device_offset_is_not_added_to_what_that_device_measured():
    home = small_home(visits=1, positions=False)
    home = replace(home, sessions=tuple(replace(each, device=each.id) for each in home.sessions))
    offsets = []
    for seed in range(6):
        twin = fit_twin(Survey(home), seed)
        steady = replace(twin, change=replace(twin.change, visit_db=0.0, offset_db=0.0))
        offsets += [
            *(mean_levels_by_session(steady.simulate_like(home, rng())) - mean_levels_by_session(home))
        ]
    assert np.std(np.mean(offsets, axis=1)) < 2


@pytest.mark.parametrize(("step_m", "alike"), [(0.005, True), (0.15, False)])
def test_standing_waves_are_new_at_each_step_of_a_slow_walk(step_m, alike):
    calm = {"fading": Fading((0.01,)), "receiver": Receiver(0.0, -250.0, floor_dbm=-126.0)}
    twin = replace(hall(), change=Change(6.0, 0, 0, 0), **calm)
    path = np.column_stack([np.full(100, 5.0), 5 + step_m * np.arange(100)])
    reads = twin.simulate_like(replace(walk(path), x=path[:, 0], y=path[:, 1]), rng())
    own = reads.dbm.reshape(100, -1) - twin.mean_dbm(np.column_stack([path, np.zeros(100)]))
    kept = np.mean(own[1:] * own[:-1]) / np.mean(own**2)
    assert kept > 0.8 if alike else kept < 0.15


def test_a_radio_s_spikes_are_not_taken_for_fading():
    reads = small_home(visits=5)
    sound, spiked = (np.mean(fit_twin(each).fading.db) for each in (reads, with_spikes(reads)))
    assert spiked == pytest.approx(sound, rel=0.2)
