"""What `auto` promises beyond the suite that every model passes."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint import Settings, Survey, load_model, locate_replay, make_windows, save_model, train
from roomprint.core.reads import Reads
from roomprint.dataset.twin.paper import PaperLayout
from roomprint.labeling.site import Site
from tests.scenes import (
    CLOSE_ROOMS,
    MORE_ROUTERS,
    ROOMS,
    recorded_by,
    small_home,
    walk,
    with_guest_networks,
    with_spikes,
)


def answers(model, reads):
    windows = make_windows(reads, stride=10)
    prediction = model.predict(windows)
    return prediction, prediction.place == model.places.of(reads)[windows.ends]


def test_it_is_no_worse_than_the_baselines_in_a_small_home_with_half_the_readings_missing():
    accuracy = {"auto": [], "knn": [], "forest": []}
    for seed in range(4):
        home = {"missing": 0.5, "positions": False, "rooms": CLOSE_ROOMS}
        survey, later = Survey(small_home(seed=seed, **home)), small_home(visits=10, seed=100 + seed, **home)
        for name, scores in accuracy.items():
            scores.append(answers(train(survey, name), later)[1].mean())
    auto, *baselines = map(np.mean, accuracy.values())
    assert 0.6 < max(baselines) < 0.99
    assert auto > max(baselines) - 0.02


@pytest.mark.parametrize("positions", [False, True])
def test_another_laptop_and_lost_routers_cost_little(positions):
    model = train(Survey(small_home(routers=MORE_ROUTERS, positions=positions)))
    later = small_home(visits=5, seed=1, routers=MORE_ROUTERS)
    for changed in (replace(later, dbm=later.dbm - 8), later.keep_readings(later.transmitter % 3 > 0)):
        prediction, right = answers(model, changed)
        assert right.mean() > 0.95
        assert prediction.known.mean() > 0.9


@pytest.mark.parametrize("visits", [1, 3])
def test_a_router_with_many_networks_does_not_outvote_the_others(visits):
    home = {"positions": False, "rooms": CLOSE_ROOMS, "routers": MORE_ROUTERS}
    later = with_guest_networks(small_home(visits=40, reads=10, seed=99, **home), 7, 4)
    surveys = [with_guest_networks(small_home(visits, 30 + seed, seed, **home), 7, 4) for seed in range(4)]
    auto, forest = (
        np.mean([answers(train(Survey(each), name), later)[1].mean() for each in surveys])
        for name in ("auto", "forest")
    )
    assert auto > forest + 0.03


def test_many_visits_teach_it_which_router_to_distrust():
    home = {"positions": False, "rooms": CLOSE_ROOMS, "routers": MORE_ROUTERS, "reads": 10}

    def shifting(reads):
        """Three routers on one shelf, at different powers, behind a door that is open on some visits."""
        door = np.random.default_rng(len(reads)).normal(0, 8, len(reads.sessions)).astype(np.float32)
        reads = with_guest_networks(reads, 2, 0)
        shelf = np.isin(reads.transmitter, [0, len(MORE_ROUTERS), len(MORE_ROUTERS) + 1])
        power = np.float32(-6) * (reads.transmitter - len(MORE_ROUTERS) + 1).clip(0)
        return replace(reads, dbm=reads.dbm + power + shelf * door[reads.session[reads.read_of_reading]])

    model, later = (
        train(Survey(shifting(small_home(visits=30, **home)))),
        shifting(small_home(80, seed=9, **home)),
    )
    right = answers(model, later)[1].mean()
    model.experts[0].regression = None
    assert right > answers(model, later)[1].mean() + 0.03


def test_rooms_are_not_told_apart_by_the_laptop_that_surveyed_them():
    def survey(seed, names):
        home = small_home(1, seed=seed, positions=False, rooms=CLOSE_ROOMS)
        own, other = (home.take((home.session % 2) == side) for side in (0, 1))
        return Reads.concat(
            [recorded_by(own, names[0]), recorded_by(replace(other, dbm=other.dbm - 5), names[1])]
        )

    later = recorded_by(small_home(40, 10, seed=99, positions=False, rooms=CLOSE_ROOMS), "mine")
    named, unnamed = (
        np.mean([answers(train(Survey(survey(seed, names))), later)[1].mean() for seed in range(6)])
        for names in (("mine", "yours"), (None, None))
    )
    assert named > unnamed + 0.03


def test_a_phone_is_not_drawn_to_the_rooms_that_it_surveyed_itself():
    rng, phones = np.random.default_rng(0), range(3)
    rooms = {f"office{number}": (number // 2 * 2, number % 2 * 2) for number in range(60)}
    routers = {f"ap{number}": rng.uniform((-3, -6), (63, 9)) for number in range(30)}
    antenna = (rng.normal(0, 3, (len(phones), len(routers))) + np.array([[-5], [0], [5]])).astype(np.float32)

    def round_of(phone, seed, visited):
        reads = small_home(1, 10, seed, positions=False, rooms=rooms, routers=routers)
        reads = recorded_by(
            replace(reads, dbm=reads.dbm + antenna[phone, reads.transmitter]), f"phone{phone}"
        )
        return reads.take(visited[reads.session])

    right = []
    for seed in range(0, 40, 10):
        first, second = rng.choice(phones, (2, len(rooms)))
        own = [(first == phone) | (second == phone) & (rng.random(len(rooms)) < 0.4) for phone in phones]
        model = train(Survey(Reads.concat([round_of(phone, seed + phone, own[phone]) for phone in phones])))
        right += [answers(model, round_of(phone, seed + 5 + phone, ~own[phone]))[1] for phone in phones]
    assert np.concatenate(right).mean() > 0.2


def test_confidence_matches_accuracy_on_later_visits():
    home = {"positions": False, "rooms": CLOSE_ROOMS}
    later, confidence, accuracy = small_home(visits=60, seed=99, **home), [], []
    for seed in range(5):
        prediction, right = answers(train(Survey(small_home(visits=6, seed=seed, **home))), later)
        confidence.append(prediction.probabilities.max(axis=1).mean())
        accuracy.append(right.mean())
    assert np.mean(accuracy) < 0.9
    assert np.mean(confidence) == pytest.approx(np.mean(accuracy), abs=0.05)


def test_outside_the_surveyed_rooms_is_unknown():
    model = train(Survey(small_home(routers=MORE_ROUTERS, positions=False)))
    yard = small_home(seed=1, routers=MORE_ROUTERS, rooms={"yard": (22, 3)})
    far_away = small_home(seed=1, routers={"stranger": (0, 0)})
    assert answers(model, yard)[0].known.mean() < 0.2
    assert not answers(model, far_away)[0].known.any()
    assert answers(model, small_home(visits=10, seed=2, routers=MORE_ROUTERS))[0].known.mean() >= 0.95


@pytest.mark.parametrize("positions", [True, False])
def test_one_moved_router_is_seldom_taken_for_leaving(positions):
    model = train(Survey(small_home(visits=8, routers=MORE_ROUTERS, positions=positions)))
    later, known = small_home(visits=5, seed=2, routers=MORE_ROUTERS), []
    for router in range(len(MORE_ROUTERS)):
        moved = replace(later, dbm=later.dbm - np.float32(15) * (later.transmitter == router))
        known.append(answers(model, moved)[0].known.mean())
    assert np.mean(known) > 0.65


def test_the_unsurveyed_end_of_a_hall_is_unknown():
    routers = {f"ap{x},{y}": (x, y) for x in (0, 8, 16, 24) for y in (0, 12)}
    lattice = {f"{x},{y}": (x, y) for x in range(1, 12, 2) for y in range(1, 12, 2)}
    spots = small_home(visits=1, rooms=lattice, routers=routers)
    model = train(Survey(replace(spots, room=np.full(len(spots), "hall", object))))
    beyond = small_home(40, 10, seed=3, rooms={"beyond": (15, 6)}, routers=routers)
    within = small_home(2, 10, seed=3, rooms=lattice, routers=routers)
    assert answers(model, beyond)[0].known.mean() < 0.4
    for lower in (0, 8):
        assert answers(model, replace(within, dbm=within.dbm - lower))[0].known.mean() >= 0.95


def test_where_few_of_a_buildings_routers_reach_is_unknown():
    routers = {f"ap{x}": (x, 4 * (x % 2)) for x in range(20)}
    model = train(Survey(small_home(routers=routers, positions=False)))
    later = small_home(visits=5, seed=1, routers=routers)
    assert answers(model, later.keep_readings(later.transmitter >= 18))[0].known.mean() < 0.1
    assert answers(model, later.keep_readings(later.transmitter % 3 > 0))[0].known.mean() >= 0.95


@pytest.mark.parametrize("knows_site", [True, False])
def test_the_map_finds_cells_at_points_never_surveyed(knows_site):
    rng = np.random.default_rng(0)
    layout = PaperLayout.random(rng, cell_m=5.0)
    survey = layout.survey(rng, realisations=3)
    model = train(Survey(survey.reads, survey.site if knows_site else Site()), settings=Settings(reads=20))
    new_points = layout.survey(rng, layout.new_points(rng, 10), realisations=1).reads
    windows = make_windows(new_points, 20, 20)
    prediction = model.predict(windows)
    assert (prediction.place == model.places.of(new_points)[windows.ends]).mean() > 0.88
    assert np.linalg.norm(prediction.position - new_points.position[windows.ends], axis=1).mean() < 0.5


def test_one_visit_a_room_trains_and_says_that_confidence_is_unchecked():
    model = train(Survey(small_home(visits=1, positions=False)))
    assert "second visit" in " ".join(model.notes)
    assert answers(model, small_home(seed=1))[1].mean() > 0.9


def test_named_spots_visited_once_are_answered_from_their_fingerprints():
    spots = {
        f"{x},{y}": (x, y) for x, y in [(1, 1), (5, 0), (9, 2), (0, 6), (4, 4), (7, 7), (2, 10), (10, 10)]
    }
    reads = small_home(visits=1, reads=60, rooms=spots, routers=MORE_ROUTERS)
    model, later = train(Survey(reads.take(reads.sequence < 40))), reads.take(reads.sequence >= 40)
    prediction, _ = answers(model, later)
    assert np.abs(prediction.position - later.position[9::10]).mean() < 0.1


def test_a_room_without_positions_can_still_be_the_answer():
    placed, unplaced = small_home(), small_home(positions=False, rooms={"hall": (5, 5)}, seed=3)
    model = train(Survey(Reads.concat([placed, unplaced])))
    assert answers(model, small_home(seed=4, rooms={"hall": (5, 5)}))[1].mean() > 0.8
    assert np.isfinite(answers(model, small_home(seed=4))[0].position).mean() > 0.9


def with_positions_left_out(reads, where):
    return replace(reads, x=np.where(where, np.nan, reads.x), y=np.where(where, np.nan, reads.y))


@pytest.mark.parametrize("left_out", ["a room", "a session"])
def test_positions_left_out_do_not_cost_the_rest_their_map(left_out, tmp_path):
    def home(visits, seed):
        return small_home(visits, 10, seed, rooms=ROOMS | {"shed": (14, 5)}, routers=MORE_ROUTERS)

    whole, later = home(3, 0), home(20, 1)
    unplaced = whole.room == "shed" if left_out == "a room" else whole.session == 4
    save_model(train(with_positions_left_out(whole, unplaced)), tmp_path / "model")
    shed, errors = later.room[9::10] == "shed", []
    for model in (train(whole.take(~unplaced)), load_model(tmp_path / "model")):
        prediction, right = answers(model, later)
        errors.append(np.linalg.norm(prediction.position - later.position[9::10], axis=1)[~shed].mean())
    assert errors[1] < 1.1 * errors[0]
    assert right.mean() > 0.95
    assert prediction.known[shed].mean() >= 0.9
    assert np.isnan(prediction.position[shed]).all() == (left_out == "a room")


def test_a_walk_leads_from_the_map_into_a_room_without_positions_and_back():
    reads = small_home(rooms=ROOMS | {"shed": (14, 2)}, routers=MORE_ROUTERS)
    model = train(with_positions_left_out(reads, reads.room == "shed"))
    there = [(x, 2) for x in np.linspace(2, 14, 40)] + [(14, 2)] * 20
    estimates = list(locate_replay(model, walk(there + there[::-1], routers=MORE_ROUTERS)))
    assert (estimates[60].room, estimates[60].x, estimates[60].known) == ("shed", None, True)
    assert estimates[-1].room == "C1"
    assert estimates[-1].x == pytest.approx(2, abs=1.5)


@pytest.mark.parametrize(
    "rooms",
    [{"only": (2, 2)}, {f"bay{number}": (number, 0) for number in range(10)}],
    ids=["one room", "one line"],
)
@pytest.mark.parametrize("reads", [1, 12])
def test_degenerate_layouts_train_and_answer(rooms, reads):
    survey = small_home(rooms=rooms, reads=reads, routers={"ap0": (0, 3)})
    flat = replace(survey, y=np.zeros(len(survey)))
    prediction, _ = answers(train(Survey(flat)), flat)
    assert np.allclose(prediction.probabilities.sum(axis=1), 1)
    assert np.isfinite(prediction.position).all()


def test_confidence_is_checked_on_other_laptops_where_the_survey_has_several():
    def visits(laptop, count):
        """Its antenna hears each router in its own way, while its own visits are near copies."""
        home = {"positions": False, "rooms": CLOSE_ROOMS, "routers": MORE_ROUTERS}
        reads = small_home(visits=count, seed=laptop, **home)
        pattern = np.random.default_rng(laptop).normal(0, 5, len(MORE_ROUTERS)).astype(np.float32)
        headers = tuple(replace(header, device=f"laptop{laptop}") for header in reads.sessions)
        time = reads.time + 3600.0 * reads.session
        heard_at = time[reads.read_of_reading]
        dbm = reads.dbm + pattern[reads.transmitter]
        return replace(reads, sessions=headers, time=time, heard_at=heard_at, dbm=dbm)

    later, gaps = Reads.concat([visits(100 + laptop, 1) for laptop in range(30)]), []
    for first in range(0, 12, 3):
        model = train(Survey(Reads.concat([visits(first + laptop, 6) for laptop in range(3)])))
        prediction, right = answers(model, later)
        gaps.append(prediction.probabilities.max(axis=1).mean() - right.mean())
    assert abs(np.mean(gaps)) < 0.08


def test_positions_may_be_those_of_a_map_projection():
    survey, later = small_home(visits=8, reads=10), small_home(seed=1)
    near, far = (
        answers(train(replace(survey, x=survey.x + x, y=survey.y + y)), later)[0].position - (x, y)
        for x, y in ((0, 0), (500_000, 9_000_000))
    )
    assert np.abs(far - near).mean() < 0.1


@pytest.mark.parametrize("in_survey", [False, True])
def test_a_radio_that_reports_spikes_is_located_as_well_as_a_sound_one(in_survey):
    survey, later = (small_home(5, 20, seed) for seed in (0, 1))
    survey, later = (replace(each, dbm=np.minimum(each.dbm, -45)) for each in (survey, later))
    sound = train(survey)
    model, faulty = (train(with_spikes(survey)), later) if in_survey else (sound, with_spikes(later))
    for locate in (
        lambda model, reads: answers(model, reads)[0].position,
        lambda model, reads: np.array([(each.x, each.y) for each in locate_replay(model, reads)])[9::10],
    ):
        assert np.linalg.norm(locate(model, faulty) - locate(sound, later), axis=1).mean() < 0.15


def test_a_laptop_that_lies_on_its_router_is_believed():
    def on_router(reads):
        beside = (reads.room[reads.read_of_reading] == "C1") & (reads.transmitter == 0)
        return replace(reads, room=np.where(reads.room == "C1", "desk", "C1"), dbm=reads.dbm + 40 * beside)

    home = {"positions": False, "rooms": {"C1": (3, 3), "C2": (3, 3)}}
    assert answers(train(on_router(small_home(**home))), on_router(small_home(seed=1, **home)))[1].all()
