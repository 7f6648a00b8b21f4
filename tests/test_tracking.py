"""How `auto` follows a device at rest and on a walk. All of it is simulated."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import roomprint
from roomprint import Reads, Survey
from tests.scenes import ROOMS, recorded_by, small_home, walk

ALL_AROUND = {f"ap{x},{y}": (x, y) for x in (0, 6, 12) for y in (0, 6, 12) if (x, y) != (6, 6)}


def surveyed_hall(routers, device=None):
    lattice = {f"{x},{y}": (x, y) for x in range(1, 12, 2) for y in range(1, 12, 2)}
    spots = recorded_by(small_home(visits=1, rooms=lattice, routers=routers), device)
    return roomprint.train(Survey(replace(spots, room=np.full(len(spots), "hall", object))))


@pytest.fixture(scope="module")
def hall():
    return surveyed_hall(ALL_AROUND)


def laps(count, steps=20):
    """Around the hall, at 1 m/s by default."""
    corners = [(2, 2), (10, 2), (10, 10), (2, 10)] * count + [(2, 2)]
    return np.vstack([np.linspace(*side, steps, endpoint=False) for side in pairwise(corners)])


def errors(model, reads, path, tracking=True):
    found = [(each.x, each.y) for each in roomprint.locate_replay(model, reads, tracking)]
    return np.linalg.norm(found - path, axis=1)


def rooms_along(model, reads, tracking):
    return [estimate.room for estimate in roomprint.locate_replay(model, reads, tracking)]


def test_tracking_is_steadier_at_rest_and_quicker_after_a_change():
    model = roomprint.train(Survey(small_home(visits=4)))
    doorway = walk([(4.9, 2)] * 400)
    switches = [sum(a != b for a, b in pairwise(rooms_along(model, doorway, on))) for on in (True, False)]
    assert switches[0] < switches[1] / 2
    moved = walk([ROOMS["C1"]] * 60 + [ROOMS["C4"]] * 20)
    tracked, untracked = (rooms_along(model, moved, on).index("C4") - 60 for on in (True, False))
    assert 0 <= tracked < untracked


def test_a_room_that_stays_slightly_likelier_takes_over_in_the_end():
    model = roomprint.train(Survey(small_home(visits=4, positions=False)))
    model.experts[0].weights *= 0.02  # as after a survey whose visits disagree
    creeping = np.vstack([np.linspace((4.6, 2), (5.4, 2), 200), [(5.4, 2)] * 60])
    reads = walk(creeping, noise=0)
    tracked, untracked = (rooms_along(model, reads, on) for on in (True, False))
    assert (tracked[0], tracked[-1]) == (untracked[0], untracked[-1]) == ("C1", "C2")


def test_a_survey_made_strolling_about_each_room_does_not_slow_tracking():
    rng, visits = np.random.default_rng(0), []
    for room in list(ROOMS) * 2:
        turns = ROOMS[room] + rng.uniform(-2.8, 2.8, (11, 2))
        visit = walk(np.vstack([np.linspace(*leg, 12) for leg in pairwise(turns)]), len(visits), noise=4)
        header = replace(visit.sessions[0], id=f"visit{len(visits)}")
        visits.append(replace(visit, sessions=(header,), room=np.full(len(visit), room, object)))
    model, path = roomprint.train(Survey(Reads.concat(visits))), 0.5 + 0.75 * laps(4, steps=40)
    truth = np.array(list(ROOMS))[(path > 5) @ (1, 2)]
    tracked, untracked = (
        np.mean(rooms_along(model, walk(path, noise=4), on) != truth) for on in (True, False)
    )
    assert tracked < 1.3 * untracked


def test_tracking_uses_the_time_that_really_passed():
    lattice = {f"{x},{y}": (x, y) for x in range(1, 10, 2) for y in range(1, 10, 2)}
    spots = small_home(visits=1, rooms=lattice)
    model = roomprint.train(Survey(replace(spots, room=np.full(len(spots), "hall", object))))
    path = np.linspace((1, 1), (9, 9), 24)

    def progress(interval):
        return np.mean(
            [each.x + each.y for each in roomprint.locate_replay(model, walk(path, interval=interval))]
        )

    assert progress(1.0) > progress(0.05) + 0.5, "nobody crosses a hall in a second, so the filter holds back"


def test_an_impossibly_fast_walk_is_followed_less_closely(hall):
    path = np.linspace((1, 1), (11, 11), 30)

    def error(interval):
        return errors(hall, walk(path, interval=interval, routers=ALL_AROUND), path).mean()

    assert error(0.05) > error(1.0) + 0.5


def test_tracking_keeps_up_with_a_brisk_walk(hall):
    reads = walk(path := laps(2), routers=ALL_AROUND)
    assert errors(hall, reads, path).mean() < 0.5 * errors(hall, reads, path, tracking=False).mean()


def test_scans_seconds_apart_are_not_discounted_as_if_they_overlapped():
    lattice = {f"{x},{y}": (x, y) for x in range(1, 12, 2) for y in range(1, 12, 2)}
    spots, names = small_home(visits=1, rooms=lattice, routers=ALL_AROUND), np.array(list(ROOMS), object)
    model = roomprint.train(Survey(replace(spots, room=names[(spots.position > 6) @ (1, 2)])))
    reads = walk(path := laps(8, steps=8), interval=3.0, routers=ALL_AROUND, noise=3)
    found = list(roomprint.locate_replay(model, reads))
    right = np.mean([each.room for each in found] == names[(path > 6) @ (1, 2)])
    assert np.mean([each.confidence for each in found]) == pytest.approx(right, abs=0.17)


def test_a_walk_learns_that_the_laptop_reads_lower():
    """With the routers in the middle, fainter levels could also mean further out."""
    routers = {f"ap{x},{y}": (x, y) for x in (4, 8) for y in (3, 6, 9)}
    hall, path = surveyed_hall(routers), 1.5 + 0.75 * laps(3, steps=30)
    reads = walk(path, routers=routers, noise=4)
    same, other = (errors(hall, replace(reads, dbm=reads.dbm + db), path)[80:].mean() for db in (0, -8))
    assert other < 2 * same


@pytest.mark.parametrize("tracking", [True, False])
def test_a_laptop_with_another_name_is_expected_to_read_differently(tmp_path, tracking):
    routers = {f"ap{x},{y}": (x, y) for x in (4, 8) for y in (3, 6, 9)}
    roomprint.save_model(surveyed_hall(routers, "surveyor's"), tmp_path / "model")
    assert b"surveyor's" not in (tmp_path / "model").read_bytes()
    model = roomprint.load_model(tmp_path / "model")
    still = small_home(visits=15, reads=10, seed=4, routers=routers)
    fainter = replace(still, dbm=still.dbm - 4)
    unnamed, own, other = (
        errors(model, recorded_by(fainter, name), still.position, tracking).mean()
        for name in (None, "surveyor's", "visitor's")
    )
    assert other < 0.85 * own
    assert own == unnamed


def test_a_walk_learns_that_a_router_has_grown_fainter(hall):
    reads = walk(path := laps(4), routers=ALL_AROUND)
    drifted = replace(reads, dbm=reads.dbm + np.float32([-5, 0, 4, 0, -4, 0, 0, 3])[reads.transmitter])
    same, other = (errors(hall, each, path)[-80:].mean() for each in (reads, drifted))
    assert other < 1.25 * same


def test_leaving_the_building_is_not_taken_for_another_laptop(hall):
    reads = walk(path := laps(4), routers=ALL_AROUND)
    outdoors = (reads.sequence >= 40) & (reads.sequence < 240)
    reads = replace(reads, dbm=reads.dbm - np.float32(22) * outdoors[reads.read_of_reading])
    known = np.array([each.known for each in roomprint.locate_replay(hall, reads)])
    assert not known[50:240].any()
    assert known[250:].all()
    assert errors(hall, reads, path)[260:].mean() < 1


def test_reads_that_share_a_time_or_hear_only_strangers_leave_the_walk_intact(hall):
    reads = walk(path := laps(2), routers=ALL_AROUND)
    tracker, found = roomprint.Tracker(hall), []
    for number, read in enumerate(reads.records()):
        if number % 10 == 9:
            stranger = roomprint.Reading(roomprint.Transmitter("stranger"), -60, read.time)
            assert np.isfinite(tracker.update(roomprint.Read((stranger,))).x)
        found.append(tracker.update(read))
    assert np.linalg.norm([(each.x, each.y) for each in found] - path, axis=1)[20:].mean() < 1
