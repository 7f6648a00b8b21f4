"""Surveys in which only some visits name their floor."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint import Survey, make_windows, train
from roomprint.core.reads import Reads
from roomprint.dataset.twin import fit_twin
from roomprint.labeling.site import Room, Site
from tests.scenes import ROOMS, small_home


def on_floor(reads, floor):
    return replace(reads, floor=np.full(len(reads), float(floor)))


def test_a_forgotten_floor_is_that_of_the_rooms_other_visits():
    named, later = on_floor(small_home(), 2), make_windows(small_home(seed=1), stride=10)
    forgotten = replace(named, floor=np.where(named.session % 3, named.floor, np.nan))
    assert np.array_equal(train(forgotten).predict(later).position, train(named).predict(later).position)


def test_the_ground_floor_needs_no_name_even_where_a_room_above_is_called_alike():
    rooms = {"C1": ROOMS["C1"], "attic": ROOMS["C2"]}
    upstairs = on_floor(small_home(seed=1, rooms=rooms), 1)
    upstairs, ground = replace(upstairs, dbm=upstairs.dbm - 10), small_home()
    unnamed, named = (Survey(Reads.concat([each, upstairs])) for each in (ground, on_floor(ground, 0)))
    assert np.array_equal(fit_twin(unnamed).spots.points, fit_twin(named).spots.points)
    later = make_windows(small_home(seed=2), stride=10)
    assert np.array_equal(train(unnamed).predict(later).position, train(named).predict(later).position)


def two_storeys(seed):
    above = small_home(seed=seed + 1, rooms={f"B{name}": centre for name, centre in ROOMS.items()})
    drop = np.array([0, 20, 22, 2], np.float32)[above.transmitter]
    return small_home(seed=seed), replace(above, dbm=above.dbm - drop)


@pytest.mark.parametrize("named_in", ["sessions", "site"])
def test_rooms_drawn_above_each_other_are_told_apart(named_in):
    square = np.array([(-3, -3), (3, -3), (3, 3), (-3, 3)])
    rooms = [
        Room(prefix + name, floor=floor, outline=tuple(map(tuple, (square + centre).tolist())))
        for prefix, floor in (("", None), ("B", 1))
        for name, centre in ROOMS.items()
    ]
    below, above = two_storeys(0)
    reads = Reads.concat([below, on_floor(above, 1) if named_in == "sessions" else above])
    survey = Survey(reads, Site(rooms=tuple(rooms)))
    named = Survey(Reads.concat([on_floor(below, 0), on_floor(above, 1)]), survey.site)
    later = make_windows(two_storeys(5)[1], stride=10)
    prediction = train(survey).predict(later)
    assert (prediction.floor == 1).all()
    assert np.array_equal(prediction.probabilities, train(named).predict(later).probabilities)
    assert len(np.unique(fit_twin(survey).spots.points[:, 2])) == 2
