"""Fitting recovers a simulated survey's parameters, and gives a usable twin of any survey."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Transmitter
from roomprint.dataset.twin import fit_twin, routes, scenes
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.dataset.twin.paper import DBM_AT_1M, EXPONENT, SIGMA_DB, PaperLayout
from roomprint.dataset.twin.parameters import Change, Fading, Receiver, power_above_mean
from roomprint.dataset.twin.pathloss import DEVICE_HEIGHT_M
from roomprint.dataset.twin.shadowing import Roughness
from roomprint.dataset.twin.shadows import Shadows
from roomprint.labeling.site import Anchor, Site
from roomprint.labeling.survey import Survey
from tests.hall import (
    CHANGE,
    FADING,
    RECEIVER,
    ROUGHNESS,
    TRUE_EXPONENT,
    hall,
    points_of,
    rng,
    visit,
    without_positions,
)
from tests.scenes import small_home


@pytest.fixture(scope="module")
def truth():
    return hall()


@pytest.fixture(scope="module")
def reads(truth):
    return visit(truth, points_of(truth, 0), visits=4)


@pytest.fixture(scope="module")
def twin(truth, reads):
    return fit_twin(Survey(reads, truth.site))


def test_recovers_fading(twin):
    assert np.median(twin.fading.db) == pytest.approx(FADING.db[0], rel=0.08)
    assert twin.fading.unevenness == pytest.approx(FADING.unevenness, abs=0.08)
    assert twin.fading.skew == pytest.approx(FADING.skew, abs=0.3)
    assert twin.fading.seconds == pytest.approx(FADING.seconds, rel=0.25)


def test_recovers_the_receiver(twin):
    assert twin.receiver.missed == pytest.approx(RECEIVER.missed, abs=0.02)
    assert twin.receiver.half_dbm == pytest.approx(RECEIVER.half_dbm, abs=1)
    assert twin.receiver.width_db == pytest.approx(RECEIVER.width_db, rel=0.2)
    assert twin.receiver.seconds == pytest.approx(RECEIVER.seconds, rel=0.15)
    assert twin.receiver.step_db == 1


def test_recovers_change_between_visits_and_days(twin):
    assert twin.change.visit_db == pytest.approx(CHANGE.visit_db, rel=0.15)
    assert twin.change.offset_db == pytest.approx(CHANGE.offset_db, rel=0.2)
    assert twin.change.day_db == pytest.approx(CHANGE.day_db, rel=0.25)
    assert twin.change.absent == pytest.approx(CHANGE.absent, abs=0.015)
    assert len(set(twin.radio)) == len(twin.radio)
    assert twin.notes == ()


def test_recovers_path_loss_and_shadowing(twin):
    roughness = twin.shadowing.roughness
    assert np.median(twin.path_loss.exponent) == pytest.approx(TRUE_EXPONENT, abs=0.25)
    assert np.median(twin.path_loss.dbm_at_1m) == pytest.approx(-40, abs=2.5)
    assert roughness.total_db == pytest.approx(ROUGHNESS.total_db, rel=0.2)
    assert roughness.metres == pytest.approx(ROUGHNESS.metres, rel=0.5)


def test_recovers_what_shades_a_direction_or_a_room(truth):
    names = [f"{x // 6} {y // 6}" for x, y, _ in truth.spots.points]
    spots = replace(truth.spots, names=tuple((name, "") for name in names))
    shadows = Shadows.draw(Roughness(bearing_db=4.0, radians=0.5, room_db=3.0), 24, len(spots.rooms), rng())
    shaded = replace(truth, spots=spots, shadows=shadows)
    places, others = (
        [each._replace(room=name) for each, name in zip(points_of(truth, seed), names, strict=True)]
        for seed in (0, 1)
    )
    twin = fit_twin(Survey(visit(shaded, places, visits=2, reads=20), truth.site))
    roughness = twin.shadowing.roughness
    assert (roughness.bearing_db, roughness.room_db) == pytest.approx((4.0, 3.0), rel=0.3)
    points = np.array([(each.x, each.y, 0.0) for each in others])
    real = shaded.mean_dbm(points, rooms=names)
    errors = [each.mean_dbm(points, rooms=names) - real for each in (twin, replace(twin, shadows=None))]
    assert errors[0][real > -75].std() < 0.9 * errors[1][real > -75].std()


def test_finds_no_shadows_or_straying_where_there_are_none(twin):
    assert twin.shadowing.roughness.bearing_db < 2
    assert twin.change.stray < 0.05


def test_recovers_straying_towards_places_nearby(truth):
    straying = replace(truth, change=Change(3.0, 0.0, 0.0, 0.0, stray=0.4))
    places = [Labels(x=x, y=y) for x, y, _ in truth.spots.points.tolist()]
    change = fit_twin(Survey(visit(straying, places, visits=4, reads=40), truth.site)).change
    assert change.stray == pytest.approx(0.4, abs=0.12)
    assert change.visit_db == pytest.approx(3.0, rel=0.15)


def test_visits_that_follow_each_other_do_not_hide_slow_change():
    home = small_home(visits=12)
    creep = (home.session[home.read_of_reading] // 4 - 5.5) * np.where(home.transmitter % 2, 1, -1)
    before, after = (
        fit_twin(Survey(without_positions(replace(home, dbm=dbm)))).change.visit_db
        for dbm in (home.dbm, home.dbm + creep.astype(np.float32))
    )
    assert after == pytest.approx(np.hypot(before, creep.std()), rel=0.2)


def test_a_sparse_survey_bounds_the_default_change_and_keeps_it_for_other_days():
    home = small_home(visits=3)
    twin = fit_twin(Survey(home))
    assert twin.change.visit_db < 2
    assert "All visits fell on one day" in " ".join(twin.notes)
    steady = replace(twin, change=replace(twin.change, offset_db=0.0, day_db=0.0))

    def mean_levels(repeat, seed):
        reads = steady.simulate(Itinerary.of(home).repeated(repeat), rng(seed))
        link = reads.session[reads.read_of_reading] * 4 + reads.transmitter
        levels = (np.bincount(link, reads.dbm) / np.bincount(link)).reshape(-1, 4)
        return levels - levels.mean(axis=0)

    same_day, other_day = (
        np.std([mean_levels(repeat, seed) - mean_levels(0, seed + 10) for seed in range(10)]) / np.sqrt(2)
        for repeat in (0, 1)
    )
    assert same_day < 2
    assert other_day == pytest.approx(Change().visit_db, rel=0.15)


def test_a_campus_twin_leaves_out_only_transmitters_that_nobody_would_hear():
    survey = scenes.campus(rng(), rooms=200, visits=1, reads=5)
    twin = fit_twin(survey)
    assert twin.path_loss.reach_m < 80
    unbounded = replace(twin, path_loss=replace(twin.path_loss, reach_m=np.inf))
    near, every = (len(each.simulate_like(survey.reads, rng()).dbm) for each in (twin, unbounded))
    assert near == pytest.approx(every, rel=0.02)
    far_away = routes.plan(routes.revisits([Labels(x=5000.0, y=0.0)], 1), 3).ticks
    assert len(twin.simulate_like(far_away, rng())) == 3


def test_finds_transmitters_whose_positions_are_not_given(truth, reads):
    twin = fit_twin(Survey(reads, replace(truth.site, transmitters={})))
    assert np.median(np.linalg.norm(twin.path_loss.sources - truth.path_loss.sources, axis=1)) < 2.5


def test_recovers_the_floor(truth):
    deaf = replace(truth, receiver=Receiver(missed=0.0, half_dbm=-120.0, floor_dbm=-80.0, step_db=2.0))
    receiver = fit_twin(Survey(visit(deaf, points_of(truth, 0), reads=20))).receiver
    assert (receiver.floor_dbm, receiver.step_db) == (-80, 2)


def test_recovers_which_transmitters_fade_deeply_and_which_advertise_seldom(truth):
    beacon = np.arange(len(truth.transmitters)) % 3 == 0
    mixed = replace(truth, depth=np.where(beacon, 1.6, 0.7), duty=np.where(beacon, 0.3, 1.0))
    twin = fit_twin(Survey(visit(mixed, points_of(truth, 0), visits=2)))
    assert twin.depth[beacon].min() > 1.5 * twin.depth[~beacon].max()
    heard = twin.duty * twin.receiver.chance(-60.0)
    assert heard == pytest.approx(mixed.duty * (1 - RECEIVER.missed), abs=0.08)


def test_recovers_hopping_between_channels_and_the_loss_of_one(truth):
    hopping = replace(
        truth,
        fading=Fading((4.0,), unevenness=0.3, seconds=0, hopping=0.97, hop_seconds=1.2),
        receiver=Receiver(missed=0.15, half_dbm=-120.0, floor_dbm=-126.0, in_nulls=0.4),
        change=replace(CHANGE, absent=0.0),
    )
    reads = visit(hopping, points_of(truth, 0)[::2], reads=120)
    twin = fit_twin(Survey(reads))
    assert twin.fading.hopping == pytest.approx(0.97, abs=0.03)
    assert twin.fading.hop_seconds == pytest.approx(1.2, rel=0.2)
    assert twin.receiver.in_nulls == pytest.approx(0.4, abs=0.1)
    assert twin.receiver.missed == pytest.approx(0.15, abs=0.03)
    assert len(twin.simulate_like(reads, rng()).dbm) == pytest.approx(len(reads.dbm), rel=0.03)
    wifi = tuple(each._replace(radio="wifi") for each in reads.transmitters)
    assert fit_twin(Survey(replace(reads, transmitters=wifi))).fading.hopping == 0


@pytest.mark.parametrize("seconds", [0.0, 0.5])
def test_a_lost_channel_is_not_taken_for_bursts_as_well(truth, seconds):
    hopping = replace(
        truth,
        fading=Fading((4.0,), unevenness=0.3, seconds=0, hopping=0.97, hop_seconds=1.2),
        receiver=Receiver(missed=0.15, half_dbm=-120.0, floor_dbm=-126.0, seconds=seconds, in_nulls=0.6),
        change=replace(CHANGE, absent=0.0),
    )
    twin = fit_twin(Survey(visit(hopping, points_of(truth, 0)[::2], reads=200)))
    assert twin.receiver.seconds == pytest.approx(seconds, abs=0.1)


@pytest.mark.parametrize("skew", [-0.25, 0.25])
def test_hopping_keeps_the_skew_of_the_fading(truth, skew):
    fading = Fading((4.0,), unevenness=0, skew=skew, seconds=0, hopping=0.99)
    hopping = replace(truth, fading=fading, receiver=Receiver(0.0, -250.0, floor_dbm=-126.0))
    twin = fit_twin(Survey(visit(hopping, points_of(truth, 0), reads=120)))
    assert twin.fading.skew == pytest.approx(skew, abs=0.08)


def test_wifi_beside_ble_does_not_hop(truth):
    radios = tuple(each._replace(radio=("ble", "wifi")[n % 2]) for n, each in enumerate(truth.transmitters))
    fading = Fading((6.0,), unevenness=0, seconds=0, hopping=1.0)
    reads = visit(replace(truth, transmitters=radios, fading=fading), points_of(truth, 0)[:1], reads=200)
    levels = {"ble": [], "wifi": []}
    for column, each in enumerate(reads.transmitters):
        levels[each.radio].append(len(np.unique(reads.dbm[reads.transmitter == column])))
    assert max(levels["ble"]) == 3
    assert np.median(levels["wifi"]) > 10


def test_finds_no_hopping_in_plain_fading_or_in_a_step(twin):
    assert (twin.fading.hopping, twin.receiver.in_nulls) == (0, 0)
    home = small_home(reads=80)
    door_open = (home.sequence % 40 >= 20)[home.read_of_reading]
    stepped = replace(home, dbm=(home.dbm - 20 * door_open).astype(np.float32))
    assert fit_twin(Survey(stepped)).fading.hopping == 0


def test_recovers_device_offsets(reads):
    offsets = {"a": -5.0, "b": 0.0, "c": 2.0, "d": 3.0}
    turn = (np.arange(len(reads.sessions)) + np.arange(len(reads.sessions)) // 64) % 4
    sessions = tuple(replace(each, device="abcd"[i]) for each, i in zip(reads.sessions, turn, strict=True))
    shift = np.array(list(offsets.values()), np.float32)[turn][reads.session][reads.read_of_reading]
    twin = fit_twin(Survey(replace(reads, sessions=sessions, dbm=reads.dbm + shift)))
    assert twin.occasions.devices == pytest.approx(offsets, abs=0.8)


def test_finds_networks_of_one_radio_and_transmitters_that_come_and_go(truth):
    twinned = truth.with_transmitters({"guest": truth.site.transmitters["ap00"]})
    twinned = replace(twinned, radio=np.append(truth.radio, 0))
    reads = visit(twinned, points_of(truth, 0), visits=2, reads=20)
    gone = (reads.transmitter == 5) & (reads.heard_at > np.median(reads.time))
    twin = fit_twin(Survey(reads.keep_readings(~gone)))
    assert twin.radio.tolist() == twinned.radio.tolist()
    assert twin.change.switched_off == pytest.approx(1 / 50, rel=0.2)


def test_the_papers_noise_is_all_that_is_found_in_the_papers_simulator():
    survey = PaperLayout.random(rng()).survey(rng(), realisations=3)
    level = {name: replace(each, z=DEVICE_HEIGHT_M) for name, each in survey.site.transmitters.items()}
    twin = fit_twin(Survey(survey.reads, Site(transmitters=level)))
    assert np.median(twin.path_loss.exponent) == pytest.approx(EXPONENT, abs=0.1)
    at_10_m = twin.path_loss.dbm_at_1m - 10 * twin.path_loss.exponent - power_above_mean(SIGMA_DB)
    (that_day,) = twin.occasions.days.values()
    assert np.median(at_10_m + that_day) == pytest.approx(DBM_AT_1M - 10 * EXPONENT, abs=0.3)
    assert np.mean(twin.fading.db) == pytest.approx(SIGMA_DB, rel=0.05)
    assert max(twin.change.visit_db, twin.change.offset_db, twin.fading.unevenness) < 0.6
    assert twin.receiver.missed == 0


def test_says_which_defaults_stand_in():
    notes = " ".join(fit_twin(Survey(small_home(visits=1, reads=1, positions=False, missing=0.3))).notes)
    defaults = ("fading is the default 2.5 dB", "missed is a default", "4.5 dB a visit", "the default 1.3 dB")
    for default in defaults:
        assert default in notes


def test_simulate_like_keeps_sessions_and_labels_and_never_reads_levels(twin, reads):
    like = twin.simulate_like(reads, rng())
    assert [each.id for each in like.sessions] == [each.id for each in reads.sessions]
    assert like.labels() == reads.labels()
    assert (like.time == reads.time).all()
    assert len(like.dbm) == pytest.approx(len(reads.dbm), rel=0.05)
    assert np.percentile(like.dbm, [5, 50, 95]) == pytest.approx(
        np.percentile(reads.dbm, [5, 50, 95]), abs=1.5
    )
    other_levels = replace(reads, dbm=reads.dbm * 0 - 50, transmitter=reads.transmitter * 0)
    assert np.array_equal(twin.simulate_like(other_levels, rng()).dbm, like.dbm)


def test_unscanned_channels_are_not_misses(truth):
    channels = (2412, 2437)
    named = tuple(Transmitter(each.id, "wifi", channels[n % 2]) for n, each in enumerate(truth.transmitters))
    truth = replace(truth, transmitters=named)
    ticks = routes.plan(routes.revisits(points_of(truth, 0), 2), 40).ticks
    ticks = replace(ticks, channel_sets=((2412,), (2437,)), coverage=ticks.sequence % 2)
    reads = truth.simulate_like(ticks, rng())
    twin = fit_twin(Survey(reads))
    assert twin.receiver.missed == pytest.approx(RECEIVER.missed, abs=0.03)
    like = twin.simulate_like(reads, rng())
    mhz = np.array([each.mhz for each in like.transmitters])[like.transmitter]
    assert (mhz == np.array(channels)[like.coverage[like.read_of_reading]]).all()
    assert len(like.dbm) == pytest.approx(len(reads.dbm), rel=0.05)


def test_a_moved_transmitter_is_loudest_at_its_new_place_and_others_stay(twin):
    moved = twin.with_transmitters({"ap00": Anchor(60, 60), "extra": Anchor(-30, 0, dbm_at_1m=-30)})
    points = np.array([[60.0, 60, 0], [-30, 0, 0], [10, 10, 0]])
    before, after = twin.mean_dbm(points), moved.mean_dbm(points)
    assert after[:, [0, -1]].argmax(axis=0).tolist() == [0, 1]
    assert after[:, 1:-1] == pytest.approx(before[:, 1:], abs=0.01)


def test_fits_walks(truth):
    reads = truth.simulate(routes.plan(routes.walks(truth.site, rng(), 3, 400), 400), rng())
    twin = fit_twin(Survey(reads, truth.site))
    errors = (twin.mean_dbm(twin.spots.points) - truth.mean_dbm(twin.spots.points)).ravel()
    assert np.median(np.abs(errors)) < 3
    assert len(twin.simulate_like(reads, rng()).dbm) == pytest.approx(len(reads.dbm), rel=0.08)


def odd_surveys():
    home, one = small_home(), {"ap0": (0, 0)}
    yield small_home(visits=1, reads=1, rooms={"C1": (1, 1)}, routers=one)
    yield small_home(visits=1, reads=1, rooms={"C1": (1, 1)}, routers=one, positions=False)
    yield small_home(visits=8, reads=1, missing=0.5, positions=False)
    yield small_home(visits=8, reads=2, routers=one)
    yield replace(home, dbm=home.dbm * 0 - 60)
    yield without_positions(replace(home, dbm=home.dbm * 0 - 60))
    yield replace(home, dbm=home.dbm * 0 - np.where(home.transmitter, 126, 1).astype(np.float32))
    yield replace(home, x=home.x * 0, y=home.y * 0)
    yield replace(home, x=home.x + 7e6, y=home.y * 1000)
    yield replace(home, x=np.where(home.room == "C1", np.nan, home.x))
    yield replace(home, x=np.where(home.session % 3, np.nan, home.x), floor=(home.session % 2) * 1.0)
    yield replace(home, time=home.time * 0 + 1e9, heard_at=home.heard_at * 0 + 1e9)
    yield replace(home, transmitter=home.transmitter // 2, transmitters=home.transmitters[:2])
    yield replace(
        home, sessions=tuple(replace(each, device=each.id, real_visit=False) for each in home.sessions)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reads", list(odd_surveys()))
def test_odd_surveys_give_possible_levels_also_in_unknown_places(reads):
    twin = fit_twin(Survey(reads))
    elsewhere = [Labels(), Labels("attic"), Labels("C1", "desk"), Labels(x=500.0, y=0.0, floor=7)]
    asked = Reads.concat([reads, routes.plan(routes.revisits(elsewhere, 1), 3).ticks])
    like = twin.simulate_like(asked, rng())
    assert len(like) == len(asked)
    assert ((like.dbm < 0) & (like.dbm > -127)).all()
    assert {each.origin for each in like.sessions} == {"simulated"}


def test_a_survey_without_labels_is_refused():
    home = without_positions(small_home())
    with pytest.raises(UnsuitableSurveyError, match="No read has a room or a position"):
        fit_twin(Survey(replace(home, room=home.region)))
