"""`auto` on surveys that grew over months, with whatever routers and laptops were there at the time."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint import load_model, locate_replay, make_windows, save_model, train
from roomprint.core.reads import Reads
from tests.scenes import CLOSE_ROOMS, MORE_ROUTERS, recorded_by, small_home

DAY_S = 86400.0


def home(seed, rooms=tuple(CLOSE_ROOMS), day=0, without=(), visits=2, reads=30, **more):
    chosen = {name: CLOSE_ROOMS[name] for name in rooms}
    found = small_home(
        visits, reads, seed, **{"positions": False, "routers": MORE_ROUTERS} | more, rooms=chosen
    )
    found = replace(found, time=found.time + day * DAY_S, heard_at=found.heard_at + day * DAY_S)
    return found.keep_readings(~np.isin([each.id for each in found.transmitters], without)[found.transmitter])


def accuracy(model, reads):
    windows = make_windows(reads, stride=10)
    return (model.predict(windows).place == model.places.of(reads)[windows.ends]).mean()


def known_to(model):
    return set(model.columns.index)


@pytest.mark.parametrize("change", ["came", "went"])
def test_a_router_that_changed_does_not_draw_answers_to_the_room_added_since(change, tmp_path):
    routers = ["ap0", "ap7"]
    before, after = (routers, ()) if change == "came" else ((), routers)
    survey = Reads.concat([home(0, ["C1", "C2", "C3"], 0, before), home(1, ["C4"], 90, after)])
    steady = Reads.concat([home(0, ["C1", "C2", "C3"], 0, routers), home(1, ["C4"], 90, routers)])
    save_model(trained := train(survey), tmp_path / "model")
    model, later = load_model(tmp_path / "model"), home(2, day=91, without=after, visits=20, reads=10)
    assert accuracy(model, later) > accuracy(train(steady), later) - 0.02
    assert np.mean([each.known for each in locate_replay(model, later)]) > 0.95
    assert "Left out 2 transmitters" in trained.notes[0]
    assert not set(routers) & {name for names in model.places.landmarks for name in names}


def test_a_new_router_is_used_once_every_room_has_been_visited_again():
    model = train(Reads.concat([home(0, without=["ap7"]), home(1, day=90)]))
    assert known_to(model) == set(MORE_ROUTERS)
    assert not model.notes


def test_the_one_room_not_visited_again_is_not_shunned():
    routers, later = ["ap0", "ap1", "ap7"], home(2, ["C4"], 91, visits=40, reads=10)
    model = train(Reads.concat([home(0, without=routers), home(1, ["C1", "C2", "C3"], 90)]))
    assert known_to(model) == set(MORE_ROUTERS)
    assert accuracy(model, later) > 0.6


def test_a_beacon_of_short_reach_is_kept_where_other_rooms_were_visited_between():
    beacon = ["ap7"]
    days = [
        home(day, [room], day, beacon * (room != "C4")) for day, room in enumerate(["C4", "C1", "C2", "C4"])
    ]
    assert known_to(train(Reads.concat(days))) == set(MORE_ROUTERS)


def test_a_router_has_not_vanished_because_a_later_laptop_cannot_hear_it():
    first, second = recorded_by(home(0), "new"), recorded_by(home(1, day=1, without=["ap7"]), "old")
    assert known_to(train(Reads.concat([first, second]))) == set(MORE_ROUTERS)


def test_a_router_has_not_vanished_because_the_last_single_scan_missed_it():
    last = home(1, ["C4"], 1, ["ap7"], visits=1, reads=1)
    assert known_to(train(Reads.concat([home(0), last]))) == set(MORE_ROUTERS)


def test_new_routers_are_kept_where_little_else_is_heard():
    new = ["ap0", "ap1", "ap2", "ap3", "ap4", "ap5", "ap7"]
    model = train(Reads.concat([home(0, without=new, visits=8), home(1, ["C3", "C4"], 90)]))
    assert model.predict(make_windows(home(2, ["C3", "C4"], 91))).known.mean() > 0.95


def test_one_long_visit_does_not_drown_a_rooms_short_ones():
    def with_first_visits_of(length, seed):
        reads = home(seed, visits=4, reads=400)
        return train(reads.take(reads.sequence < np.where(reads.session < len(CLOSE_ROOMS), length, 20)))

    later = home(99, visits=40, reads=10)
    uneven, even = ([accuracy(with_first_visits_of(n, seed), later) for seed in range(4)] for n in (400, 20))
    assert np.mean(uneven) > np.mean(even) - 0.05
